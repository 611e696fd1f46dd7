"""A promotion, an apply or an undo is killed at each of its steps, then finished or taken back."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest
from support.files import plant, snapshot
from support.scripted_model import bash
from support.terminal import Seat

from seatrial.runtime.past.aftercare import apply_run, undo_run
from seatrial.store.runs import all_runs

pytestmark = pytest.mark.slow

START = {"edited": "old", "gone/x": "old", "to_folder": "old", "to_file/x": "old"}
WORK = (
    "echo new > edited; rm -r gone to_folder to_file; mkdir to_folder; "
    "echo new | tee to_folder/x to_file added"
)
# It dies just before its n-th rename in the workspace, or on clearing up after the last.
DYING = """
import os, signal, sys
from seatrial.__main__ import main
left = int(sys.argv.pop(1))
def hear(event, arguments):
    global left
    if event in ("os.rename", "shutil.rmtree") and str(arguments[0]).startswith(here):
        if (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
here = os.getcwd()
sys.addaudithook(hear)
main()
"""


def is_killed(step, *arguments):
    done = subprocess.run([sys.executable, "-c", DYING, str(step), *arguments], capture_output=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@pytest.fixture
def ends(cli, server, work, any_backend):
    """The workspace before and after a run, which is then undone."""
    before = snapshot(plant(work, START))
    server.plays(bash(WORK), "Done.")
    cli("do", "go", "--apply", *server.options)
    after = snapshot(work)
    undo_run(all_runs()[0], 0, overwrite=False)
    return {"undo": before, "apply": after}


@pytest.mark.parametrize("killed", ["apply", "undo"])
@pytest.mark.parametrize("then", ["apply", "undo"])
def test_a_killed_move_goes_on_either_way_and_leaves_nothing_behind(ends, work, killed, then):
    folder = all_runs()[0]
    moves = {"apply": lambda: apply_run(folder, False), "undo": lambda: undo_run(folder, 0, False)}
    for step in count(1):
        moves["undo" if killed == "apply" else "apply"]()
        if not is_killed(step, "runs", killed, folder.id):
            break
        moves[then]()
        assert (step, snapshot(work)) == (step, ends[then])
    assert step > 8


@pytest.mark.parametrize("then", [["resume"], ["undo"], ["cancel", "undo"]], ids=" ".join)
def test_a_run_that_is_killed_in_its_promotion(ends, cli, server, work, then):
    server.plays(bash(WORK), "Done.")
    assert is_killed(7, "do", "go", "--apply", *server.options)
    assert not os.path.lexists(work / "to_folder")
    assert [cli("runs", each, all_runs()[0].id).status for each in then] == [0] * len(then)
    assert snapshot(work) == ends["apply" if then == ["resume"] else "undo"]


def test_a_half_undone_run_says_so_is_not_pruned_and_spares_a_later_edit(ends, cli, work):
    apply_run(folder := all_runs()[0], overwrite=False)
    assert is_killed(4, "runs", "undo", folder.id)
    assert "MOVE_CUT_SHORT" in cli("runs", "show", folder.id).stderr
    assert cli("runs", "diff", folder.id).data["applied"] is False
    assert cli("runs", "prune", "--keep", "0", "--yes").data["spared"] == [folder.id]
    before = snapshot(plant(work, {"edited": "mine"}))
    assert (cli("runs", "undo", folder.id).error["code"], snapshot(work)) == ("CONFLICT", before)


def test_a_half_undone_run_is_forked_only_once_its_move_is_settled(ends, cli, server):
    apply_run(folder := all_runs()[0], overwrite=False)
    assert is_killed(7, "runs", "undo", folder.id)
    server.plays("Done.")
    refused = cli("runs", "fork", folder.id).error
    assert (refused["code"], refused["hint"]) == ("CONFLICT", f"seatrial runs show {folder.id}")
    assert (server.requests, all_runs()) == ([], [folder])
    apply_run(folder, overwrite=False)
    assert cli("runs", "fork", folder.id).data["output"] == "Done."


def test_another_run_neither_sees_nor_deletes_what_a_killed_move_set_aside(ends, cli, server, work):
    assert is_killed(7, "runs", "apply", all_runs()[0].id)
    (holding,) = work.glob(".seatrial-*")
    before = snapshot(holding)
    plant(work, {".seatrial-notes/a": "mine"})
    server.plays(bash("echo .seatrial-*; rm -r .seatrial-*"), "Done.")
    cli("do", "tidy up", "--apply", *server.options)
    assert (server.results, snapshot(holding)) == ([".seatrial-notes"], before)


@pytest.mark.parametrize("keys", ["/undo", "hello"])
def test_a_chat_that_goes_on_after_a_killed_undo_loses_no_file(ends, cli, server, work, keys):
    def chat(line, reply, *options):
        with closing(Seat("chat", "--allow", "Bash", *options, *server.options)) as seat:
            seat.ready()
            seat.say(line, reply)

    server.plays(bash(WORK), "Done.")
    chat("go", "Done.")
    run_id = all_runs()[0].id
    assert is_killed(7, "runs", "undo", run_id)
    assert not os.path.lexists(work / "to_folder")
    chat(keys, "Undone" if keys == "/undo" else "Done.", "--resume", run_id)
    assert snapshot(work) == ends["undo" if keys == "/undo" else "apply"]
    assert (cli("runs", "undo", run_id).status, snapshot(work)) == (0, ends["undo"])
