"""Agents that work on files, that wait for a person, and that are workflows."""

import json
import shutil

import pytest
from support.agent_folders import SUPPORT
from support.batches import PRICE, emails, rows_in, sort_email, warnings
from support.files import plant, snapshot
from support.scripted_model import bash, error, write
from support.terminal import Seat

from seatrial.shipped import EXAMPLES
from seatrial.store.blobs import sha256
from seatrial.store.runs import all_runs

pytestmark = pytest.mark.slow

MANIFEST = 'format = 1\nname = "notes"\npurpose = "Write a note"\ntools = ["Bash", "Write"]\n'
CHECK = '[[checks]]\nkind = "command"\nrun = "test -s out/note.txt"\n'


def in_turns(*replies):
    return lambda request: replies[sum(m["role"] == "assistant" for m in request["messages"])]


@pytest.fixture
def batch(cli, server, work, any_backend):
    plant(work / "notes", {"agent.toml": MANIFEST + CHECK, "instructions.md": "Do."})
    return lambda inputs, *options, agent="notes": cli(
        "batch", agent, inputs, "--output", "out.jsonl", *server.options, *options
    )


def test_each_subfolder_is_a_workspace_that_stays_as_it_is(batch, cli, server, work):
    plant(work / "in", {"one/old.txt": "1", "two/old.txt": "2"})
    before = snapshot(work / "in")
    server.plays(in_turns(bash("mkdir out; mv old.txt out/note.txt"), "Done."))
    assert batch("in", "--jobs", "2").data["rows"]["verified"] == 2
    row = min(rows_in(work / "out.jsonl"), key=lambda row: row["id"])
    assert (row["files"], row["deleted"]) == (["out.jsonl.files/one/out/note.txt"], ["old.txt"])
    assert (work / "out.jsonl.files/two/out/note.txt").read_text() == "2"
    assert "a batch's" in cli("runs", "apply", row["run_id"]).error["message"]
    assert snapshot(work / "in") == before

    (work / "in/two/old.txt").write_text("3")
    assert (warnings(batch("in")), len(server.requests)) == (["INPUT_CHANGED"], 6)
    assert (work / "out.jsonl.files/two/out/note.txt").read_text() == "3"
    (work / "in/two/old.txt").write_text("2")
    assert (batch("in").status, len(server.requests)) == (0, 6)
    assert (work / "out.jsonl.files/two/out/note.txt").read_text() == "2"


def test_a_run_whose_stage_cannot_be_rebuilt_begins_again(batch, server, work):
    plant(work, {"in.csv": "task\ngo\n"})
    server.plays(write("old2.txt", "x"), error(401), write("out/note.txt", "2"), "Done.")
    assert batch("in.csv").status == 8
    assert batch("in.csv", "--deny", "Read(old2.txt)").status == 0
    assert (work / rows_in(work / "out.jsonl")[0]["files"][0]).read_text() == "2"


def test_no_run_sees_the_results_of_another(batch, server, work, each_backend):
    plant(work, {"in.csv": "id,task\n../a,go\nb,go\n", "out.edited-1.jsonl": "earlier rows"})
    server.plays(in_turns(bash("mkdir out; cat *.* *.files/*/out/* >out/note.txt"), "Done."))
    assert batch("in.csv").status == 0
    notes = [(work / row["files"][0]).read_text() for row in rows_in(work / "out.jsonl")]
    assert notes == [(work / "in.csv").read_text()] * 2
    assert not (work / "out").exists()


def test_an_edit_in_the_shared_workspace_is_told_once(batch, server, work):
    plant(work, {"in.csv": "task\ngo\n", "src/a.txt": "1", ".gitignore": "*.log"})
    server.plays(in_turns(write("out/note.txt", "x"), "Done."))
    assert batch("in.csv").status == 0
    plant(work, {"in.csv": "task\ngo\nmore\n", "batch.log": "x"})
    assert warnings(batch("in.csv")) == []
    plant(work, {"src/a.txt": "22"})
    assert [warnings(batch("in.csv")) for _ in range(2)] == [["WORKSPACE_CHANGED"], []]
    assert len(server.requests) == 4


def test_a_run_whose_files_cannot_be_written_still_counts_against_the_cap(batch, server, work):
    def finish(request):
        (work / "out.jsonl.files").write_text("in the way")
        return "Done."

    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("out/note.txt", "x"), finish)
    assert batch("in", *PRICE).error["batch"]["cost"]["usd"] == 0.02
    assert [(row["verdict"], row["cost"]) for row in rows_in(work / "out.jsonl")] == [
        ("error", 0.02)
    ]


def test_an_edit_that_mends_the_agent_reaches_the_runs_in_error(batch, server, work):
    plant(
        work,
        {"in/one/old.txt": "1", "notes/agent.toml": MANIFEST + CHECK.replace("test", "no-such")},
    )
    server.plays(write("out/note.txt", "x"), "Done.")
    assert batch("in").error["code"] == "CHECK_UNAVAILABLE"
    plant(work, {"notes/agent.toml": MANIFEST + CHECK})
    server.plays(write("out/note.txt", "x"), "Done.")
    assert batch("in").data["rows"]["verified"] == 1


def test_a_finished_run_that_lost_its_files_before_it_had_a_row_begins_anew(batch, server, work):
    def finish(request):
        (work / "out.jsonl.files").write_text("in the way")
        return "Done."

    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("out/note.txt", "x"), finish, write("out/note.txt", "y"), "Done.")
    assert batch("in").status != 0
    (work / "out.jsonl.files").unlink()
    (all_runs()[0].path / "blobs" / sha256(b"x")).write_bytes(b"")
    assert batch("in").data["rows"]["verified"] == 1
    assert (work / "out.jsonl.files/one/out/note.txt").read_text() == "y"


def test_refused_work_is_not_delivered(batch, server, work):
    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("wrong.txt", "x"), "Done.")
    assert batch("in").error["code"] == "ROWS_FAILED"
    assert not (work / "out.jsonl.files").exists()


def test_a_run_that_a_person_approves_gets_its_row_and_changes_no_input(batch, cli, server, work):
    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("out/note.txt", "x"), "Done.")
    options = ("--ask", "Write", "--on-ask", "wait")
    assert [batch("in", *options).status for _ in range(2)] == [9, 9]
    (row,) = rows_in(work / "out.jsonl")
    assert cli("runs", "resume", row["run_id"], "--approve").status == 0
    assert batch("in", *options).status == 0
    (row,) = rows_in(work / "out.jsonl")
    assert ((work / row["files"][0]).read_text(), len(server.requests)) == ("x", 2)
    assert not (work / "in/one/out").exists()


def test_a_cancelled_run_goes_on_only_when_a_person_says_so(batch, cli, server, work):
    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("out/note.txt", "x"))
    options = ("--ask", "Write", "--on-ask", "wait")
    batch("in", *options)
    run_id = rows_in(work / "out.jsonl")[0]["run_id"]
    assert cli("runs", "cancel", run_id).data["cancelled"]
    assert [batch("in", *options).status for _ in range(2)] == [6, 6]
    (row,) = rows_in(work / "out.jsonl")
    assert (row["exit"], row["verdict"], len(server.requests)) == ("aborted", "refused", 1)
    assert cli("runs", "resume", run_id).status == batch("in", *options).status == 9


def test_no_run_passes_a_stop_hook_that_the_cap_kept_from_judging(batch, server, work):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}]}}
    plant(work, {"in.csv": "task\ngo\n", ".claude/settings.json": json.dumps(hooks)})
    server.plays(write("out/note.txt", "x"), "Done.", {"reason": "It is.", "ok": True})
    assert batch("in.csv", "--trust", *PRICE, "--max-usd", "0.015").status == 7
    assert (batch("in.csv", "--trust", *PRICE).status, len(server.requests)) == (0, 3)


def test_prune_spares_a_run_until_its_row_is_written(batch, cli, server, work):
    plant(work / "in", {"one/old.txt": "1"})
    server.plays(write("out/note.txt", "x"), "Done.")
    assert batch("in", "--max-turns", "1").status == 6
    run_id = rows_in(work / "out.jsonl")[0]["run_id"]
    assert cli("runs", "resume", run_id, "--max-turns", "2").status == 0
    assert cli("runs", "prune", "--keep", "0", "--yes").data["spared"] == [run_id]
    assert (batch("in").status, len(server.requests)) == (0, 2)
    assert cli("runs", "prune", "--keep", "0", "--yes").data["deleted"] == [run_id]


def test_a_workflow_takes_its_input_from_columns(batch, cli, server, work):
    shutil.copytree(EXAMPLES / "refunds", work / "refunds")
    claims = "order;amount;message\nA-1;25;Broken\nA-2;900;Broken\nA-3;much;Broken\n"
    (work / "in.csv").write_text(claims)
    server.plays({"result": "damaged"})
    assert batch("in.csv", agent="refunds").status == 9
    rows = rows_in(work / "out.jsonl")
    assert [row["exit"] for row in rows] == ["completed", "waiting", "invalid_input"]
    assert cli("runs", "resume", rows[1]["run_id"], "--event", "APPROVE").status == 0
    assert batch("in.csv", agent="refunds").error["code"] == "ROWS_FAILED"
    exits = {row["id"]: row["exit"] for row in rows_in(work / "out.jsonl")}
    assert (exits["2"], len(exits), len(server.requests)) == ("completed", 3, 2)


def test_a_terminal_shows_a_bar_and_ctrl_c_leaves_the_counts(server, work):
    plant(work, {"in.csv": emails(1, 2, 3)} | {f"a/{k}": v for k, v in SUPPORT.items()})
    server.plays(sort_email, lambda request: server.closed.wait(60) and "late")
    seat = Seat("batch", "a", "in.csv", "--output", "out.csv", "--price", "100,0", *server.options)
    try:
        seat.sees("1 verified, 0 refused, $0.0100")
        assert "█" * 10 + "░" * 20 + " 1 of 3" in seat.text
        seat.type("\x03")
        assert seat.status() == 130
        assert "out.csv: 1 verified, 0 refused ($0.0100)" in seat.text
        assert "█" not in seat.text
    finally:
        seat.close()


def test_a_file_that_only_its_folder_hid_is_delivered_to_the_user_alone(batch, server, work):
    plant(work / "in", {"one/out/note.txt": "1"})
    (work / "in/one/out").chmod(0o700)
    server.plays(in_turns(bash("echo 2 >>out/note.txt"), "Done."))
    assert batch("in").status == 0
    assert (work / "out.jsonl.files/one/out/note.txt").read_text() == "12\n"
    assert (work / "out.jsonl.files").stat().st_mode & 0o077 == 0


def test_an_output_without_a_name_is_refused(batch, work):
    plant(work, {"in.csv": "task\ngo\n"})
    assert batch("in.csv", "--output", "/").error["code"] == "INVALID_ARGUMENT"
