"""`runs resume`, `cancel`, `undo`, `fork`, `replay` and `prune`, and `--dry-run`."""

import json
import os
import shlex
import subprocess
import sys
import time

import pytest
from support.agent_folders import SUPPORT
from support.files import plant, snapshot
from support.model_scripts import following
from support.scripted_model import Reply, bash, call, catalogue, error, write

from seatrial import Agent
from seatrial.runtime.job import general_agent
from seatrial.store.runs import all_runs, find_run

pytestmark = pytest.mark.slow

WAIT = "while [ ! -e .venv/go ]; do touch waiting; sleep 0.05; done; rm -f waiting"
LOGGING = following(
    bash("echo a >> log"),
    Reply(calls=[*bash(f"echo b >> log; {WAIT}").calls, *bash("echo c >> log").calls]),
    "Done.",
)


@pytest.fixture
def do(cli, server):
    return lambda *more: cli("do", "the task", *more, *server.options)


@pytest.fixture
def midway(server, work, isolated):
    """A process in the midst of its second command, which waits for the file `.venv/go`."""
    plant(work, {".venv/pyvenv.cfg": ""})
    server.plays(LOGGING)
    check = "test $(wc -l < log) = 3"
    command = [sys.executable, "-m", "seatrial", "do", "log", "--check", check, *server.options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as it:
        while not list(isolated.glob("state/runs/*/work/stage/waiting")):
            assert it.poll() is None, it.stderr.read()
            time.sleep(0.02)
        yield it
        it.kill()


def test_a_killed_run_resumes_from_its_last_snapshot(each_backend, midway, cli, server, work):
    (run,) = cli("runs", "list").data
    assert run["exit"] == "running"
    assert cli("runs", "resume", run["run_id"]).error["exit_code"] == 5
    midway.kill()
    midway.wait()
    assert cli("runs", "show", run["run_id"]).data["exit"] == "crashed"

    (work / ".venv/go").touch()
    data = cli("runs", "resume", run["run_id"], cwd="/").data
    assert (data["verified"], data["turns"], data["changed"]) == (True, 3, ["log"])
    assert ((work / "log").read_text(), len(server.requests)) == ("a\nb\nc\n", 3)
    assert cli("runs", "replay", run["run_id"]).data["exit"] == "completed"
    assert cli("runs", "resume", run["run_id"]).data == data


def test_a_running_run_is_cancelled_from_outside(any_backend, midway, cli, server, work):
    run_id = all_runs()[0].id
    assert cli("runs", "prune", "--keep", "0", "--unfinished", "--yes").data["spared"] == [run_id]
    assert cli("runs", "cancel", run_id).data["cancelled"]
    streams = midway.communicate(timeout=60)
    error = cli.outcome(midway.returncode, *streams).error
    assert (error["exit"], error["hint"]) == ("aborted", f"seatrial runs resume {run_id}")
    assert cli("runs", "cancel", run_id).data["cancelled"] is False

    server.plays(bash("printf 'x\\ny\\n' >> log"), "Done.")
    assert cli(*shlex.split(error["hint"])[1:]).data["verified"]
    assert (work / "log").read_text() == "a\nx\ny\n"


def test_a_crashed_or_waiting_run_can_be_cancelled(do, cli, server, work):
    server.plays(write("a", "1"), "Done.")
    run_id = do().error["run_id"]
    assert cli("runs", "cancel", run_id).data["exit"] == "aborted"
    journal = find_run(run_id).journal
    journal.write_text(journal.read_text().partition('{"event":"call_finished"')[0])
    assert cli("runs", "cancel", run_id).data["exit"] == "aborted"
    assert cli("runs", "replay", run_id).status == 0 and not list(work.iterdir())


@pytest.mark.parametrize("words", [("resume", "--approve"), ("fork", "--turn", "9")])
def test_what_does_not_fit_the_run_hints_at_its_record(do, cli, server, words):
    server.plays(write("a", "1"))
    run_id = do("--max-turns", "1").error["run_id"]
    assert cli("runs", words[0], run_id, *words[1:]).error["hint"] == f"seatrial runs show {run_id}"


def test_a_resume_keeps_the_options_and_takes_new_ones(do, cli, server, work, monkeypatch):
    server.catalogue = catalogue("scripted", "other")
    plant(work, {"kept": "1", ".env": "SEATRIAL_API_KEY=from-the-file"})
    server.plays(write("a", "1"))
    run_id = do("--max-turns", "1", "--apply", "--protect", "kept", "--no-stream").error["run_id"]
    server.plays(write("kept", "2"), "Done.")
    data = cli("runs", "resume", run_id, "--max-turns", "3", "--model", "other", cwd="/").data
    assert (data["changed"], (work / "kept").read_text()) == (["a"], "1")
    assert (server.requests[0]["model"], "stream" in server.requests[0]) == ("other", False)
    assert server.headers[-1]["Authorization"] == "Bearer from-the-file"


def test_what_an_in_place_run_made_is_still_its_own_after_a_resume(cli, server, work, any_backend):
    server.plays(bash("echo exit 1 > run.sh; echo 1 > out.csv; echo '*.csv' > .gitignore"))
    options = ("--in-place", "--check", "test -f run.sh && sh run.sh", "--max-turns", "1")
    run_id = cli("do", "Write run.sh", *options, *server.options).error["run_id"]
    server.plays(bash("echo exit 0 > run.sh"), "Done.")
    assert cli("runs", "resume", run_id, "--max-turns", "9").data["verified"]
    assert sorted(os.listdir(work)) == [".gitignore", "out.csv", "run.sh"]


def test_a_resume_is_refused_once_its_delivered_work_is_edited_or_undone(do, cli, server, work):
    server.plays(write("a", "good"))
    run_id = do("--in-place", "--max-turns", "1").error["run_id"]
    plant(work, {"a": "mine"})
    for _ in range(2):
        error = cli("runs", "resume", run_id, "--max-turns", "9").error
        assert (error["exit_code"], error["hint"]) == (5, f"seatrial runs fork {run_id}")
        cli("runs", "undo", run_id, "--overwrite")
    assert (len(server.requests), os.listdir(work)) == (1, [])


def test_a_resume_keeps_protection_and_forgets_a_mistyped_model(cli, server, work):
    plant(work, {"kept": "1"})
    server.plays(error(400))
    run_id = cli("do", "go", "--protect", "kept", "--apply", *server.options).error["run_id"]
    assert cli("runs", "resume", run_id, "--model", "groq/x").error["code"] == "MISSING_KEY"
    server.plays(write("kept", "2"), "Done.")
    tools = general_agent(small=False, reachable=False).manifest.tools
    assert Agent("x", tools=tools).resume_sync(run_id).changed == ()


def test_a_run_with_functions_is_left_to_its_program(cli, server):
    def fetch() -> None: ...

    run_id = Agent("x", model=server.plays(error(400)).model, tools=[fetch]).run_sync("go").run_id
    assert "agent.resume" in cli("runs", "resume", run_id).error["message"]


@pytest.mark.parametrize("mode", ["--apply", "--in-place"])
def test_undo_goes_back_to_any_turn_and_apply_forward(do, cli, server, work, any_backend, mode):
    before = snapshot(plant(work, {"a": "0", "d/gone": "x"}))
    server.plays(write("a", "1"), bash("echo 2 > a; rm -r d; mkdir e; touch e/new"), "Done.")
    run_id, after = do(mode).data["run_id"], snapshot(work)
    cli("runs", "undo", run_id, "--turn", "1")
    assert snapshot(work) == before | {"a": (before["a"][0], b"1")}
    assert (cli("runs", "undo", run_id).data["changed"], snapshot(work)) == (["a"], before)
    assert cli("runs", "undo", run_id).data["changed"] == []
    assert cli("runs", "show", run_id).data["result"]["changed"] == []
    assert (cli("runs", "apply", run_id).status, snapshot(work)) == (0, after)
    assert cli("runs", "replay", run_id).status == 0


def test_undo_never_loses_a_later_edit(do, cli, server, work):
    plant(work, {"a": "0"})
    server.plays(write("a", "1"), write("b", "1"), "Done.")
    run_id = do("--apply").data["run_id"]
    edited = snapshot(plant(work, {"a": "mine"}))
    error = cli("runs", "undo", run_id).error
    assert (error["code"], snapshot(work)) == ("CONFLICT", edited)
    kept = cli(*shlex.split(error["hint"])[1:]).data["overwritten"]
    assert (os.listdir(work), (work / "a").read_text()) == (["a"], "0")
    assert snapshot(kept)["a"][1] == b"mine"
    assert cli("runs", "prune", "--keep", "0", "--yes").data["spared"] == [run_id]


def test_a_fork_has_the_work_but_not_the_conversation(do, cli, server, work, any_backend):
    server.plays(write("a", "1"), Reply("a private thought", write("b", "1").calls), "Done.")
    parent = do("--check", "test -e c").error["run_id"]
    journal = find_run(parent).journal.read_bytes()
    server.plays(bash("cat a b > c; git status --short"), "Done.")
    data = cli("runs", "fork", parent, "now join them").data
    assert (data["verified"], data["changed"]) == (True, ["a", "b", "c"])
    assert server.results == ["?? a\n?? b\n?? c"]
    first = json.dumps(server.requests[0])
    assert "now join them" in first and "the task" in first and "private thought" not in first
    assert cli("runs", "show", data["run_id"]).data["parent"] == parent
    assert find_run(parent).journal.read_bytes() == journal
    server.plays("Done.")
    cli("runs", "fork", data["run_id"])
    assert "now join them" in server.said() and "the task" in server.said()


def test_a_fork_from_an_earlier_turn_drops_the_later_work(do, cli, server, work):
    server.plays(write("a", "1"), write("b", "1"), "Done.")
    parent = do("--apply").data["run_id"]
    server.plays(call("List"), "Done.")
    assert cli("runs", "fork", parent, "--turn", "1").data["changed"] == ["b"]
    assert (server.results, os.listdir(work)) == (["a"], ["a"])
    assert cli("runs", "fork", parent, "--turn", "9").error["exit_code"] == 2


def test_a_fork_of_an_answer_is_shown_that_answer(cli, server, work):
    plant(work / "support", SUPPORT)
    server.plays({"label": "bug", "order": None})
    parent = cli("run", "support", "I was charged twice", *server.options).data["run_id"]
    server.plays({"label": "billing", "order": None})
    assert cli("runs", "fork", parent).data["output"]["label"] == "billing"
    assert '"label": "bug"' in server.said()


def test_show_says_which_tools_were_called(do, cli, server, work):
    plant(work, {"a": "1"})
    server.plays(call("Read", file_path="a"), call("Read", file_path="b"), "Done.")
    run_id = do().data["run_id"]
    calls = cli("runs", "show", run_id).data["tool_calls"]
    assert (calls["Read"], calls["Bash"]) == (2, 0)
    assert "tool calls    2 Read\n" in cli("runs", "show", run_id, "--format", "text").stdout
    server.plays("Done.")
    shown = cli("runs", "show", do().data["run_id"], "--format", "text").stdout
    assert "tool calls    none\n" in shown


def test_replay_calls_nothing_and_reports_an_edited_journal(do, cli, server, work):
    plant(work, {"a": "the original"})
    server.plays(call("Read", file_path="a"), "Done.")
    run_id = do().data["run_id"]
    server.close()
    assert cli("runs", "replay", run_id).data["turns"] == 2
    journal = find_run(run_id).journal
    journal.write_text(journal.read_text().replace("1\\tthe original", "a forgery"))
    error = cli("runs", "replay", run_id).error
    assert (error["exit_code"], error["difference"]["event"]) == (6, 7)


def test_prune_takes_old_runs_only_and_asks_first(do, cli, server, work):
    old, new = (do().data["run_id"] for _ in range(2))
    server.plays(write("a", "1"), error(400))
    waiting = do().error["run_id"]
    for run_id in (old, waiting):
        os.utime(find_run(run_id).journal, (0, time.time() - 40 * 86_400))
    rehearsal = json.loads(cli("runs", "prune", "--dry-run").stdout)
    assert (rehearsal["metadata"]["dry_run"], rehearsal["data"]["actions"]) == (
        True,
        [f"delete {old}"],
    )
    hint = cli("runs", "prune").error["hint"]
    assert len(all_runs()) == 3
    data = cli(*shlex.split(hint)[1:]).data
    assert (data["deleted"], data["spared"]) == ([old], [waiting])
    assert cli("runs", "prune", "--older-than", "1h", "--unfinished", "--yes").data["bytes"] > 0
    assert os.listdir(find_run(new).path.parent) == [new]


def test_a_dry_run_prints_the_request_that_would_be_sent(do, server, work, isolated, any_backend):
    plant(work, {"a.py": "x = 1\n"})
    options = ("--check", "grep 2 a.py", "--max-turns", "1", "--api", "anthropic")
    before, outcome = snapshot(isolated), do(*options, "--dry-run")
    assert json.loads(outcome.stdout)["metadata"]["dry_run"]
    assert (server.requests, server.gets) == ([], [])
    assert snapshot(work) == {"a.py": before["work/a.py"]} and not all_runs()
    server.plays(error(400))
    do(*options)
    assert outcome.data["request"]["body"] == server.requests[0]
    assert outcome.data["request"]["url"] == f"{server.url}/messages"


@pytest.mark.parametrize("command", ["do", "new"])
@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", "local"])
def test_a_dry_run_needs_no_key_and_shows_none(cli, monkeypatch, command, model):
    request = cli(command, "Sort an email", "--model", model, "--dry-run").data["request"]
    assert "Sort an email" in json.dumps(request["body"])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    shown = cli(command, "Sort an email", "--model", model, "--dry-run", "--format", "text").stdout
    assert shown.startswith("POST http") and "0123456789" not in shown


@pytest.mark.parametrize(
    "options",
    [
        "--max-time soon",
        "--max-time 0",
        "--price 3",
        "--price 3,-1",
        "--window 0",
        "--reasoning some",
        "--image .",
        "--image /etc/passwd",
        "--fallback-model ''",
    ],
)
def test_bad_options_cost_nothing(do, server, options):
    assert do(*shlex.split(options)).error["exit_code"] in (2, 3)
    assert (server.requests, all_runs()) == ([], [])


def test_prune_spares_a_run_that_waits_for_an_answer(cli, server, any_backend):
    server.plays(write("a", "1"))
    run_id = cli("do", "x", "--ask", "Write", "--on-ask", "wait", *server.options).error["run_id"]
    assert cli("runs", "prune", "--keep", "0", "--yes").data["spared"] == [run_id]
