"""A run is taken up again from wherever its journal stops."""

import asyncio
import json
import shutil
from dataclasses import replace

import pytest
from support.files import plant, snapshot
from support.journals import events_of
from support.model_scripts import following, require_pairs
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, Limits, SeatrialError
from seatrial.core import events as ev
from seatrial.core.history import LOST
from seatrial.core.replay import first_difference
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import all_runs, find_run

pytestmark = pytest.mark.slow

START = {"count.txt": "one\n", "old/gone.txt": "x", "big.txt": "filler line\n" * 200}
CHECK = "grep -c . log.txt | grep -qx 2 && grep -qx two count.txt"


def batch(*replies):
    return Reply(calls=[made for reply in replies for made in reply.calls])


SCRIPT = (
    batch(bash("echo a >> log.txt; rm -r old; head -99 big.txt"), call("send", to="ann")),
    batch(call("Read", file_path="count.txt"), bash("cat big.txt big.txt big.txt")),
    "Finished, I think.",
    call("Edit", file_path="count.txt", old_string="one", new_string="two"),
    replace(batch(call("send", to="bob"), bash("echo b >> log.txt")), text="Next. " * 300),
    replace(call("Read", file_path="big.txt"), text="Last. " * 300),
    "Finished.",
)


def cut(folder, lines, count, torn=b""):
    folder.journal.write_bytes(b"".join(lines[:count]) + torn)


def reset(work):
    for path in work.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    plant(work, START)


@pytest.mark.parametrize("torn", [False, True], ids=["after an event", "inside a line"])
def test_a_journal_cut_anywhere_resumes_to_the_same_result(server, work, any_backend, torn):
    sent = []

    def send(to: str) -> str:
        sent.append(to)
        return "sent"

    model = replace(server.model, window=2500)
    agent = Agent("x", model=model, tools=["Bash", "Edit", "Read", send], checks=[CHECK])
    reset(work)
    server.plays(following(*SCRIPT))
    whole = agent.run_sync("go")
    files, requests, folder = snapshot(work), server.requests, find_run(whole.run_id)
    lines, events = folder.journal.read_bytes().splitlines(keepends=True), events_of()
    assert whole.verified and sent == ["ann", "bob"]
    assert {ev.Trimmed, ev.Summarised, ev.Guided} <= set(map(type, events))

    for count in range(1, len(lines), 3 if torn else 1):
        kept = events[:count]
        if not any(isinstance(event, ev.Promoted) for event in kept):
            reset(work)
        cut(folder, lines, count, lines[count][: len(lines[count]) // 2] if torn else b"")
        sent.clear()
        server.plays(following(*SCRIPT))
        result = agent.resume_sync(whole.run_id)

        begun = sum(isinstance(e, ev.CallStarted) and not e.contained for e in kept)
        paid = sum(isinstance(event, ev.Replied | ev.Summarised) for event in kept)
        assert (count, result, snapshot(work)) == (count, whole, files)
        assert sent == ["ann", "bob"][begun:]
        if isinstance(kept[-1], ev.CallStarted) and not kept[-1].contained:
            assert any("outcome is unknown" in json.dumps(request) for request in server.requests)
        else:
            assert server.requests == requests[paid:]
        assert first_difference(events_of()) is None


def test_a_crash_in_the_midst_of_promotion_is_finished(server, work):
    agent = Agent("x", model=server.model, tools=["Write"])
    plant(work, {"a": "old"})
    server.plays(write("a", "new"), write("d/b", "new"), "Done.")
    folder = find_run(agent.run_sync("go", apply=True).run_id)
    files, lines = snapshot(work), folder.journal.read_bytes().splitlines(keepends=True)
    (work / "d/b").unlink()
    cut(folder, lines, -2)
    assert (agent.resume_sync(folder.id).changed, snapshot(work)) == (("a", "d/b"), files)


@pytest.fixture
def stopped(server, work):
    """A run that changed `a` and made `d/b`, and then lost its provider."""
    agent = Agent("x", model=server.model, tools=["Write", "Read"])
    plant(work, {"a": "old", "c": "old"})
    server.plays(write("a", "new"), write("d/b", "new"), error(400))
    run_id = agent.run_sync("change a", apply=True).run_id
    return lambda *script: server.plays(*script) and agent.resume_sync(run_id)


def test_what_the_user_did_meanwhile_is_seen_and_kept(stopped, server, work):
    plant(work, {"c": "mine", "d/own": "mine"})
    result = stopped(call("Read", file_path="c"), write("e", "new"), "Done.")
    assert (result.changed, server.results[-2]) == (("a", "d/b", "e"), "1\tmine")
    assert [(work / name).read_text() for name in ("a", "c", "d/own")] == ["new", "mine", "mine"]


@pytest.mark.parametrize("mine", [{"a": "mine"}, {"d/b": "mine"}, {"d": "mine"}, {"a/x": "mine"}])
def test_an_edit_meanwhile_to_one_of_the_runs_files_is_a_conflict(stopped, work, mine):
    if "a/x" in mine:
        (work / "a").unlink()
    before = snapshot(plant(work, mine))
    result = stopped(write("e", "new"), "Done.")
    assert (result.exit, result.problem.code, snapshot(work)) == ("waiting", "CONFLICT", before)


def test_the_runs_files_are_delivered_even_if_they_have_become_ignored(stopped, work):
    plant(work, {".gitignore": "d/\n", "d/own": "mine"})
    assert stopped(write("e", "new"), "Done.").changed == ("a", "d/b", "e")


def test_a_folder_that_has_become_read_only_is_refused_not_dropped(stopped, work):
    plant(work, {"d/pyvenv.cfg": ""})
    result = stopped("Done.")
    assert (result.problem.code, result.pending) == ("CONFLICT", ("a", "d/b"))


def fetch(id: int) -> str:
    return f"record {id}"


def test_zeros_in_the_midst_of_a_journal_cost_only_their_lines(server, caplog):
    agent = Agent("x", model=server.model, tools=[fetch])
    server.plays(*(call("fetch", id=n) for n in range(3)), error(400))
    folder = find_run(agent.run_sync("go").run_id)
    lines = folder.journal.read_bytes().splitlines(keepends=True)
    lost_result, lost_call = 4, 5
    assert b"record 0" in lines[lost_result] and b'"replied"' in lines[lost_call]
    lines[lost_result] = b"\0" * 40 + b"\n"
    lines[lost_call] = b"\0" * 99
    folder.journal.write_bytes(b"".join(lines) + b'{"role":"as')

    for ending in (error(400), "Done."):
        server.plays(ending)
        result = agent.resume_sync(folder.id)
        require_pairs(server.requests[0]["messages"])
        assert server.results == [LOST, "record 2"]
    assert result.output == "Done."
    assert "JOURNAL_DAMAGED" in caplog.text


def test_each_call_of_an_interrupted_batch_is_answered_on_resume(server):
    async def interrupt_and_resume():
        entered = asyncio.Event()

        async def hang() -> None:
            entered.set()
            await asyncio.Event().wait()

        agent = Agent("x", model=server.model, tools=[fetch, hang])
        server.plays(batch(call("fetch", id=1), call("hang"), call("fetch", id=2)), "Done.")
        task = asyncio.create_task(agent.run("go"))
        await entered.wait()
        with pytest.raises(SeatrialError, match="another process"):
            await agent.resume(all_runs()[0].id)
        task.cancel()
        await asyncio.wait([task])
        return await agent.resume(all_runs()[0].id)

    assert asyncio.run(interrupt_and_resume()).output == "Done."
    assert [text.partition(":")[0] for text in server.results] == [
        "record 1",
        "Interrupted",
        "Not run",
    ]


def test_limits_cover_the_whole_run_and_can_be_raised(server):
    def agent(turns):
        return Agent("x", model=server.model, tools=[fetch], limits=Limits(turns=turns))

    server.plays(following(*(call("fetch", id=n) for n in range(3)), "Done."))
    run_id = agent(2).run_sync("go").run_id
    assert (agent(2).resume_sync(run_id).exit, len(server.requests)) == ("max_turns", 2)
    assert (agent(9).resume_sync(run_id).turns, len(server.requests)) == (4, 4)


@pytest.mark.parametrize("verdict", [True, False])
def test_a_run_that_its_work_ended_only_gives_its_result_again(server, verdict):
    agent = Agent("x", model=server.model, checks=[lambda output: verdict])
    result = agent.run_sync("go")
    before = read_run(find_run(result.run_id)).events
    assert (agent.resume_sync(result.run_id), events_of()) == (result, before)


def test_a_run_cannot_be_resumed_without_its_checks(server):
    def strict(output):
        return False

    server.plays(error(400))
    run_id = Agent("x", model=server.model, checks=[strict]).run_sync("go").run_id
    with pytest.raises(SeatrialError, match="`strict`"):
        Agent("x", model=server.model).resume_sync(run_id)


def test_keys_reach_neither_the_state_folder_nor_the_model(server, isolated, monkeypatch, caplog):
    own, other = "sk-own-0123456789", 'sk-"other"-0123456789'
    monkeypatch.setenv("ANTHROPIC_API_KEY", other)

    def leak(size: int) -> str:
        return f"{own} {other} " + "x" * size

    server.plays(call("leak", size=1), call("leak", size=10**5), error(500, f"bad key {own}"))
    agent = Agent(f"Use {own}.", model=replace(server.model, api_key=own), tools=[leak])
    with caplog.at_level("INFO", "seatrial"):
        result = agent.run_sync(f"My key is {other}")
    stored = b"".join(file.read_bytes() for file in isolated.rglob("*") if file.is_file())
    assert "0123456789" not in f"{stored}{server.requests}{result}{caplog.text}"
    assert server.results[0] == "[key] [key] x"


def test_a_word_that_stands_in_for_a_key_is_left_alone(server):
    agent = Agent("x", model=replace(server.plays("It is not-needed.").model, api_key="not-needed"))
    assert agent.run_sync("go").output == "It is not-needed."


@pytest.mark.parametrize("rewrite", [write, lambda path, text: bash(f"echo '{text}' > {path}")])
def test_a_key_in_a_file_is_never_overwritten_by_its_mark(server, work, any_backend, rewrite):
    key = "sk-own-0123456789"
    plant(work, {"conf": f"key={key} debug=0"})
    edit = call("Edit", file_path="conf", old_string="debug=0", new_string="debug=1")
    server.plays(
        rewrite("conf", "key=[key] debug=1"), call("Read", file_path="conf"), edit, "Done."
    )
    agent = Agent(
        "x", model=replace(server.model, api_key=key), tools=["Bash", "Edit", "Read", "Write"]
    )
    agent.run_sync("go", apply=True)
    assert "must not overwrite" in server.results[0]
    assert (work / "conf").read_text() == f"key={key} debug=1"


def test_what_was_learnt_of_one_model_is_not_held_against_the_next(server):
    refusal = error(400, "maximum context length is 500 tokens")
    server.plays(call("fetch", id=1), refusal)
    run_id = Agent("x", model=server.model, tools=[fetch]).run_sync("go").run_id
    server.plays("Done.")
    Agent("x", model=replace(server.model, window=9000), tools=[fetch]).resume_sync(run_id)
    assert read_run(find_run(run_id)).state.context.window == 9000


def test_a_function_that_exits_only_fails(server):
    def parse() -> None:
        raise SystemExit(2)

    server.plays(call("parse"), "Done.")
    assert Agent("x", model=server.model, tools=[parse]).run_sync("go").exit == "completed"
    assert "exited with `2`" in server.said()


def test_a_state_folder_that_cannot_be_made_is_a_clear_error(server, work, monkeypatch):
    monkeypatch.setenv("SEATRIAL_HOME", str(plant(work, {"file": ""}) / "file"))
    with pytest.raises(SeatrialError, match="not a directory"):
        Agent("x", model=server.model).run_sync("go")
