"""Envelopes, exit codes, hints, and what bad input does."""

import json
import os
import pty
import resource
import shlex
import signal
import socket
import subprocess
import sys
import threading

import pytest
from support.files import plant, snapshot
from support.scripted_model import bash, write

from seatrial.commands.table import COMMANDS
from seatrial.frontends.cli.parser import Wanted, parse
from seatrial.frontends.mode import Flags, resolve

SEATRIAL = [sys.executable, "-m", "seatrial"]
AGENT = {"a/agent.toml": 'format = 1\nname = "a"\npurpose = "p"\n', "a/instructions.md": "Do."}


def on_terminal(*arguments, typed=b""):
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*SEATRIAL, *arguments], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed)
    shown = b""
    try:
        while chunk := os.read(ours, 4096):
            shown += chunk
    except OSError:
        pass  # the other end has closed
    os.close(ours)
    return process.wait(), shown.decode()


def test_the_success_envelope(cli, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    outcome = cli("doctor")
    envelope = json.loads(outcome.stdout)
    assert list(envelope) == ["metadata", "data"]
    assert set(envelope["metadata"]) == {
        "tool",
        "version",
        "command",
        "timestamp",
        "invoking_agent",
    }
    assert envelope["metadata"]["invoking_agent"] == "claude-code"
    assert "null" not in outcome.stdout
    assert outcome.stdout.count("\n") == 1
    assert envelope["data"]["model"] == "local"


def test_doctor_names_keys_without_showing_them(cli, work):
    plant(work, {".env": "DEEPSEEK_API_KEY=sk-hush"})
    outcome = cli("doctor", "--format", "text")
    assert "DEEPSEEK_API_KEY: set" in outcome.stdout
    assert "sk-hush" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_every_command_has_help_and_examples_that_parse(command):
    assert callable(command.load())
    assert any("--json" in example for example in command.examples) == (not command.needs)
    for example in command.examples:
        assert parse(shlex.split(example.partition(" <")[0]), Flags()).command is command
    with pytest.raises(Wanted) as wanted:
        parse([*command.name.split(), "-h"], Flags())
    assert len([each for each in command.examples if each in wanted.value.text]) >= 2


def test_version(cli):
    assert cli("--version").stdout.startswith("seatrial 0.")
    assert cli("--version", "--json").data["tool"] == "seatrial"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["new", " "], 2, "the sentence is empty"),
        (["new", "word " * 200], 2, "longer than"),
        (["new", "Sort an email", "--dir", "a"], 5, "`a` already exists"),
        (["do", "x", "--max-turns", "0"], 2, "above zero"),
        (["do", "x", "--max-usd", "nan"], 2, "finite"),
        (["do", "x", "--check", " "], 2, "never fail"),
        (["do", "x", "--workspace", "gone"], 3, "not a folder"),
        (["do", "x", "--workspace", "/"], 2, "home folder"),
        (["do", "x", "--base-url", "http://127.0.0.1:9"], 2, "needs `--model`"),
        (["do", "x\x1b"], 2, "control character"),
        (["do", os.fsdecode(b"\xff")], 2, "not UTF-8"),
        (["doctor", "-v", "-q"], 2, "exclude"),
        (["run", "gone", "x"], 3, "not an agent folder"),
        (["run", "a", "x", "--model", "openai/gpt-4.1"], 8, "`OPENAI_API_KEY`"),
        (["runs", "show", "../x"], 3, "no run"),
        (["runs", "list", "--limit", "0"], 2, "`--limit`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gives_one_error_and_a_hint_that_runs(cli, work, arguments, status, said):
    before = snapshot(plant(work, AGENT))
    error = cli(*arguments).error
    assert (error["exit_code"], snapshot(work)) == (status, before)
    assert said in error["message"]
    tool, *hint = shlex.split(error["hint"])
    assert tool == "seatrial"
    if status == 5:
        assert parse(hint, Flags()).values["dir"] == "a-2"
    elif hint[-1] == "--help":
        with pytest.raises(Wanted):
            parse(hint, Flags())
    else:
        assert cli(*hint).status == 0


def test_a_missing_argument_is_shown_as_a_placeholder(cli, work):
    plant(work, AGENT)
    for arguments, hint in (
        (["new"], "seatrial new SENTENCE"),
        (["run", "a"], "seatrial run a TASK"),
    ):
        error = cli(*arguments).error
        assert (error["code"], error["hint"]) == ("MISSING_ARGUMENT", hint)


def test_a_hint_runs_where_the_tool_is_not_on_the_path(cli, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    hint = cli("runs", "show", "x").error["hint"]
    assert subprocess.run(hint, shell=True, capture_output=True).returncode == 0


def test_an_unreachable_server(cli, work):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        error = cli("new", "Sort an email", "--model", "m", "--base-url", f"http://{address}").error
    assert (error["exit_code"], error["exit"], error["code"]) == (8, "model_error", "NETWORK_ERROR")
    assert address in error["message"]
    assert snapshot(work) == {}


@pytest.mark.parametrize("stdin", [b"hi\nthere\n", b"\xef\xbb\xbfhi\r\nthere\r\n"])
def test_the_task_may_come_on_stdin(cli, server, work, stdin):
    plant(work, AGENT)
    assert cli("run", "a", *server.options, stdin=stdin).data["output"] == "Done."
    assert server.said() == "hi\nthere"


def test_stdin_has_a_limit(cli, work):
    plant(work, AGENT)
    assert "16 MiB" in cli("run", "a", stdin=b"x" * (17 << 20)).error["message"]


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 3000, 50_000])
def test_a_full_disk_leaves_the_workspace_as_it_was(cli, server, work, each_backend, room):
    """A cap on file size stands in for the disk, at the journal's start, middle and end."""
    before = snapshot(plant(work, {"a": "old"}))
    server.plays(write("a", "new"), write("b", "x" * 100_000), "Done.")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    error = cli("do", "change a", "--apply", *server.options, preexec_fn=limit).error
    assert (error["exit_code"], error["code"], snapshot(work)) == (8, "DISK_FULL", before)
    assert cli("runs", "list").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "number", "status"),
    [("do", signal.SIGINT, 130), ("do", signal.SIGTERM, 143), ("new", signal.SIGINT, 130)],
)
def test_a_signal_ends_the_command_cleanly(cli, server, work, any_backend, command, number, status):
    before = snapshot(plant(work, {"a": "old"}))
    waiting, released = threading.Event(), threading.Event()

    def hang(_):
        waiting.set()
        released.wait(60)
        return "late"

    server.plays(write("a", "new"), hang)
    pipe = subprocess.PIPE
    arguments = [*SEATRIAL, command, "Sort an email", *server.options]
    process = subprocess.Popen(arguments, stdout=pipe, stderr=pipe, text=True)
    assert waiting.wait(60)
    process.send_signal(number)
    streams = process.communicate(timeout=60)
    released.set()
    error = cli.outcome(process.returncode, *streams).error
    assert (error["exit_code"], error["code"], snapshot(work)) == (status, "ABORTED", before)
    assert cli("runs", "list", "--all").data[0]["exit"] == "aborted"


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 9)])
def test_a_terminal_shows_the_diff_and_asks(server, work, any_backend, typed, status):
    server.plays(bash("printf 'new\\033]0;title\\n' > a"), "Done.")
    ended, shown = on_terminal("do", "x", "--no-color", *server.options, typed=typed)
    assert (ended, (work / "a").exists()) == (status, status == 0)
    assert "+new\\x1b]0;title" in shown
    assert "Apply them? [y/N]" in shown
    assert "\x1b" not in shown


@pytest.mark.slow
def test_a_run_that_waits_is_no_error_to_a_person(cli, server, any_backend):
    command = ("do", "x", "--mode", "plan", *server.plays("A plan.", "A plan.").options)
    error, shown = cli(*command).error, cli(*command, "--format", "text")
    assert (error["code"], shown.status, shown.stdout) == ("WAITING", 9, "")
    (said,) = (line for line in shown.stderr.splitlines() if line.endswith("waits for approval"))
    assert said.startswith("[INFO] ") and "[ERROR]" not in shown.stderr


@pytest.mark.slow
def test_people_get_text_and_agents_get_json_even_on_a_terminal(monkeypatch):
    status, shown = on_terminal("runs", "show", "x", "--no-color")
    assert (status, shown) == (3, "[ERROR] there is no run `x`\r\n  hint: seatrial runs list\r\n")
    monkeypatch.setenv("AI_AGENT", "0")
    assert json.loads(on_terminal("runs", "show", "x")[1])["error"]["code"] == "NOT_FOUND"


@pytest.mark.parametrize(
    ("flag", "env", "colored"),
    [
        ("auto", {}, False),
        ("auto", {"FORCE_COLOR": "1", "NO_COLOR": "1"}, True),
        ("never", {"FORCE_COLOR": "1"}, False),
        ("always", {"NO_COLOR": "1"}, True),
    ],
)
def test_colour(monkeypatch, flag, env, colored):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert resolve(Flags(format="text", color=flag)).color is colored
    assert resolve(Flags(format="json", color=flag)).color is False
