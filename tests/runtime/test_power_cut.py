"""What a power cut leaves, imitated on the files of real runs, and what is synced against it."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from support.files import plant, snapshot
from support.mcp_servers import Mock, configure, echo
from support.scripted_model import bash, call, error, write
from support.workflows import FINAL, flow

from seatrial import Agent, Permissions, SeatrialError, Workflow
from seatrial.runtime.past.aftercare import apply_run, undo_run
from seatrial.runtime.past.moving import was_cut_short
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import result_of
from seatrial.store.blobs import sha256
from seatrial.store.runs import all_runs, find_run
from seatrial.store.syncing import resting_on

pytestmark = pytest.mark.slow

START, WANTED = {"a": "old a", "d/b": "old b"}, {"a": "new a", "d/b": "new b"}
ASKING = Permissions(ask=["send"], on_ask="wait")
LOSSES = {
    "gone": Path.unlink,
    "empty": lambda file: file.write_bytes(b""),
    "short": lambda file: file.write_bytes(file.read_bytes()[:-1]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
}


def texts(folder):
    return {path: (folder / path).read_text() for path in START}


def is_done(workspace):
    return texts(workspace) == WANTED


def diligent(request):
    """Reads and writes each file, and begins again when it is told that something is amiss."""
    steps = [s for p, t in WANTED.items() for s in (call("Read", file_path=p), write(p, t))]
    roles = [message["role"] for message in reversed(request["messages"])]
    return [*steps, "Done."][min(roles[: roles.index("user")].count("assistant"), len(steps))]


@pytest.fixture
def agent(server):
    return Agent("x", model=server.plays(diligent).model, tools=["Read", "Write"], checks=[is_done])


@pytest.fixture
def unpromoted(agent, work):
    """A run as it was just after its checks had passed."""
    plant(work, START)
    folder = find_run(agent.run_sync("go").run_id)
    folder.journal.write_bytes(b"".join(folder.journal.read_bytes().splitlines(True)[:-2]))
    plant(work, START)
    return folder


@pytest.mark.parametrize("loss", LOSSES)
def test_a_run_goes_on_and_can_be_undone_whichever_blob_is_lost(unpromoted, agent, work, loss):
    kept = shutil.copytree(unpromoted.path, work.parent / "kept")
    for blob in sorted((kept / "blobs").iterdir()):
        shutil.rmtree(unpromoted.path)
        shutil.copytree(kept, unpromoted.path)
        LOSSES[loss](unpromoted.path / "blobs" / blob.name)
        assert (agent.resume_sync(unpromoted.id).verified, texts(work)) == (True, WANTED)
        undo_run(unpromoted, 0, overwrite=False)
        assert texts(work) == START


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_blob_is_never_applied_and_a_lost_original_is_kept_anew(unpromoted, work, loss):
    LOSSES[loss](unpromoted.path / "blobs" / sha256(b"old a"))
    LOSSES[loss](unpromoted.path / "blobs" / sha256(b"new b"))
    before = snapshot(work)
    with pytest.raises(SeatrialError, match="missing or damaged"):
        apply_run(unpromoted, overwrite=False)
    assert (snapshot(work), was_cut_short(unpromoted)) == (before, False)
    unpromoted.blobs.put(b"new b")
    apply_run(unpromoted, overwrite=False)
    undo_run(unpromoted, 0, overwrite=False)
    assert snapshot(work) == before


@pytest.mark.parametrize("seed", range(12))
def test_a_pass_counts_only_for_the_work_that_it_judged(unpromoted, agent, work, seed):
    lines, chance = unpromoted.journal.read_bytes().splitlines(True), random.Random(seed)
    lost = {len(lines) - 3, *chance.sample(range(1, len(lines)), seed % 4)}  # the last write's too
    zeroed = (bytes(len(line)) if n in lost else line for n, line in enumerate(lines))
    unpromoted.journal.write_bytes(b"".join(zeroed))
    assert not read_run(unpromoted).state.verified
    assert (agent.resume_sync(unpromoted.id).verified, texts(work)) == (True, WANTED)
    assert result_of(unpromoted, read_run(unpromoted).state).verified


def test_an_ending_whose_verdict_is_lost_is_a_crash(agent, work):
    plant(work, START)
    folder = find_run(agent.run_sync("go").run_id)
    *early, verdict, promoted, ended = folder.journal.read_bytes().splitlines(True)
    folder.journal.write_bytes(b"".join([*early, bytes(len(verdict)), promoted, ended]))
    assert read_run(folder).status == "crashed"
    assert agent.resume_sync(folder.id).verified


def test_a_workflows_pass_does_not_outlive_the_record_of_its_work(work, any_backend):
    manifest = 'format = 1\nname = "a"\npurpose = "p"\n[[script_tools]]\nname = "mark"\n'
    manifest += 'description = "d"\npath = "tools/mark.sh"\ninput.type = "object"\n'
    files = {
        "agent.toml": f'{manifest}[[checks]]\nkind = "command"\nrun = "test -e mark"',
        "workflow.json": json.dumps(flow({"end": FINAL | {"entry": {"type": "mark"}}})),
        "tools/mark.sh": 'touch mark; echo null > "$SEATRIAL_RESULT"',
    }
    folder = find_run(Workflow.load(plant(work.parent / "own", files)).run_sync().run_id)
    lines = folder.journal.read_bytes().splitlines(True)
    for lost, is_verified in ((b'"acting"', True), (b'"acted"', False)):
        zeroed = (bytes(len(line)) if b'"event":' + lost in line else line for line in lines)
        folder.journal.write_bytes(b"".join(zeroed))
        past = read_run(folder)
        assert past.damaged and past.state.accepted == is_verified
        assert past.status == ("completed" if is_verified else "crashed")


def test_a_lost_long_result_or_baseline_does_not_hold_a_resume_up(cli, server, work, any_backend):
    server.plays(bash("seq 99999"), error(400))
    run_id = cli("do", "go", "--advise", "echo clean", *server.options).error["run_id"]
    blobs = list((find_run(run_id).path / "blobs").iterdir())
    for blob in blobs:
        blob.write_bytes(b"")
    server.plays("Done.")
    assert (len(blobs), cli("runs", "resume", run_id).data["output"]) == (2, "Done.")


@pytest.fixture
def synced(monkeypatch, work):
    """Each sync, as the file's inode, its size, and the text of the user's `a` at that time.

    No port shows a sync, so the call is patched.
    """
    seen, fsync = [], os.fsync

    def noting(file):
        about, users = os.fstat(file), work / "a"
        seen.append((about.st_ino, about.st_size, users.exists() and users.read_text()))
        fsync(file)

    monkeypatch.setattr(os, "fsync", noting)
    return seen


def inodes(*paths):
    return {path.stat().st_ino for path in paths}


def test_all_that_an_undo_needs_is_synced_before_a_file_moves(agent, work, synced):
    plant(work, START)
    folder = find_run(agent.run_sync("go").run_id)
    before, after = ({i for i, _, text in synced if text == t} for t in ("old a", "new a"))
    blobs = folder.path / "blobs"
    assert before >= inodes(*blobs.iterdir(), blobs, folder.journal, folder.path)
    assert before >= inodes(work / "a", work / "d/b")
    assert after >= inodes(work, work / "d", folder.journal)


def test_an_overwritten_file_is_synced_before_it_is_replaced(unpromoted, work, synced):
    plant(work, {"a": "mine"})
    _, kept = apply_run(unpromoted, overwrite=True)
    assert {inode for inode, _, text in synced if text == "mine"} >= inodes(kept / "a", kept)


def send(to: str) -> str:
    return "sent"


def test_a_run_of_python_functions_syncs_nothing(server, synced):
    server.plays(call("send", to="ann"), "Done.")
    assert Agent("x", model=server.model, tools=[send]).run_sync("go").exit == "completed"
    assert synced == []


def size_at_the_call(folder):
    """Of the journal, up to the start of its last call."""
    text = folder.journal.read_bytes()
    return text.index(b"\n", text.rindex(b'"call_started"')) + 1


def test_the_start_of_an_approved_function_is_synced_with_what_led_to_it(server, synced):
    server.plays(call("send", to="ann"), "Done.")
    agent, outer = Agent("x", model=server.model, tools=[send], permissions=ASKING), []
    folder = find_run(agent.run_sync("go").run_id)
    with resting_on(lambda: outer.append("synced")):
        assert agent.resume_sync(folder.id, approve=True).exit == "completed"
    assert (folder.journal.stat().st_ino, size_at_the_call(folder), False) in synced
    assert outer == ["synced"]


def test_a_subagents_call_to_a_server_is_synced_in_its_parent_too(server, work, synced):
    configure(work, m=(mock := Mock()))
    server.plays(call("Delegate", task="echo"), echo(text="hi"), "Echoed.", "Done.")
    rights = Permissions(allow=["mcp__m"], trust=True)
    agent = Agent("x", model=server.model, tools=["Delegate", "mcp__m"], permissions=rights)
    assert (agent.run_sync("go").exit, mock.calls) == ("completed", ["echo"])
    child, parent = all_runs()
    assert (child.journal.stat().st_ino, size_at_the_call(child), False) in synced
    assert parent.journal.stat().st_ino in {inode for inode, _, _ in synced}


def test_the_start_of_a_workflows_action_is_synced_before_it_acts(synced):
    def pay(params):
        journal = all_runs()[0].journal
        seen.append((journal.stat().st_ino, journal.stat().st_size, False) in synced)

    seen, paying = [], flow({"end": FINAL | {"entry": {"type": "pay"}}})
    assert (Workflow(paying, actions={"pay": pay}).run_sync().exit, seen) == ("completed", [True])
