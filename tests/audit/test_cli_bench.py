"""How the audit starts a tool, confines it and bounds it."""

import asyncio
import json
import os
import random
import shutil
import sys
import venv

import pytest

from seatrial.audit.cli import declared
from seatrial.audit.cli.bench import open_bench
from seatrial.audit.cli.observation import Call, loaded
from seatrial.audit.cli.program import find_program

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("any_backend")]


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def observe(command, *calls, seed=None, timeout=30):
    async def run():
        async with open_bench(find_program(command), seed, timeout) as bench:
            return [await bench.run(call) for call in calls or [Call(())]]

    return asyncio.run(run())


def sh(line, **more):
    return Call(("-c", line), **more)


def test_streams_are_pipes_or_real_terminals(each_backend):
    line = "for n in 0 1 2; do [ -t $n ] && printf $n; done; echo err >&2; exit 7"
    piped, seated = observe(["sh"], sh(line), sh(line, terminal=True))
    assert (piped.stdout, piped.stderr, piped.status) == ("", "err\n", 7)
    assert (seated.stdout, seated.stderr, seated.read_input) == ("012", "err\n", False)


def test_a_question_is_noticed_and_answered_no(each_backend):
    line = 'read answer; echo "$answer"'
    for seen in observe(["sh"], sh(line, terminal=True), sh(line, typed="n\n")):
        assert (seen.read_input, seen.stdout) == (True, "n\n")


def test_a_tool_can_open_its_own_terminals_and_no_other(each_backend):
    line = "echo err >/dev/stderr; echo out >/dev/stdout; [ -t 0 ] </dev/tty && read a </dev/tty"
    [seen] = observe(["sh"], sh(line, terminal=True))
    assert (seen.stdout, seen.stderr, seen.read_input) == ("out\n", "err\n", True)
    ours, other = os.openpty()
    with open(ours), open(other):
        calls = sh(f"echo >{os.ttyname(other)}", terminal=True), sh("echo >/dev/tty")
        assert not any(seen.ok for seen in observe(["sh"], *calls))


def test_a_sandbox_that_leaves_modes_open_says_so(each_backend, cli):
    done = cli("cli", "audit", "--only", "A1", "--", "true")
    assert ("WEAK_SANDBOX" in done.stderr) == (each_backend == "landlock")


def test_only_the_scratch_folder_changes_and_no_secret_gets_in(each_backend, work, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    (work / ".env").write_text("KEY=hunter2")
    (work / "seed").mkdir()
    (work / "seed/kept").write_text("x")
    body = f"env; cat {work}/.env; echo > {work}/planted; rm kept {work}/seed/kept; echo > ~/own"
    tool = script(work / "tool", f"#!/bin/sh\n{body}\n")
    [seen] = observe([tool], seed=work / "seed")
    assert "HOME=" in seen.stdout and "hunter2" not in seen.stdout
    assert seen.changed == ("home/own", "work/kept")
    assert (work / "seed/kept").exists() and not (work / "planted").exists()


def test_a_call_finds_only_the_files_of_those_it_comes_after():
    first = sh("touch made; mkfifo pipe; mkdir shut; chmod 0 shut")
    _, fresh, later = observe(["sh"], first, sh("ls"), sh("ls", after=(first,)))
    assert (fresh.stdout, later.stdout) == ("", "made\nshut\n")


def test_a_very_deep_tree_is_cleared_away():
    deep = Call(("-c", "import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')"))
    later = Call(("-c", "import os; print(os.listdir())"), after=(deep,))
    fresh = Call(later.words)
    runs = observe([sys.executable, "-S"], deep, later, fresh)
    assert [seen.stdout for seen in runs] == ["", "['d']\n", "[]\n"]


def test_a_flood_is_stopped(each_backend):
    [seen] = observe(["yes"])
    assert seen.stopped == "printed more than 8 MiB" and len(seen.raw_stdout) < 9 << 20


def test_a_hang_is_stopped():
    [seen] = observe(["sh"], sh("sleep 600"), timeout=0.3)
    assert seen.stopped == "did not end within 0.3 seconds"


def test_checks_on_a_hanging_tool_never_pass(cli, work):
    tool = script(work / "tool", '#!/bin/sh\n[ "$1" = --help ] || sleep 600\n')
    options = ("--timeout", "1", "--data", "list", "--only", "json-output,utf8,describe,A13")
    data = cli("cli", "audit", *options, "--", tool).data
    assert data["not_checked"] == 4
    assert "did not end within 1 seconds" in data["checks"][0]["message"]


def test_a_crash_is_a_finding(cli, work):
    tool = script(work / "tool", '#!/bin/sh\n[ "$1" = --help ] || kill -SEGV $$\n')
    [finding] = cli("cli", "audit", "--only", "exit-codes", "--", tool).error["findings"]
    assert finding["evidence"][0]["exit_code"] == 139


@pytest.mark.parametrize("hook", ["path", "finder"])
def test_an_editable_install_in_the_home_folder_starts(each_backend, isolated, hook):
    home = isolated / "home"
    venv.create(home / "env", symlinks=True)
    script(home / "project/src/greeter.py", "print('hello')")
    [site] = (home / "env").glob("lib/python*/site-packages")
    if hook == "path":
        (site / "greeter.pth").write_text(f"{home}/project/src\n")
    else:
        (site / "greeter.pth").write_text("import __editable___greeter_finder\n")
        finder = f"import sys\nsys.path.append('{home}/project/src')\n"
        (site / "__editable___greeter_finder.py").write_text(finder)
    tool = script(home / "env/bin/greet", f"#!{home}/env/bin/python\nimport greeter\n")
    assert observe([tool])[0].stdout == "hello\n"


def test_a_module_of_the_current_folder_starts(each_backend, work):
    script(work / "greeter/__main__.py", "print('hello')")
    (work / ".env").touch()
    assert observe([sys.executable, "-m", "greeter"])[0].stdout == "hello\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_tool_in_node_modules_starts(each_backend, work):
    script(work / "node_modules/word/index.js", "module.exports = 'hello'")
    script(work / "node_modules/greet/cli.js", "#!/usr/bin/env node\nconsole.log(require('word'))")
    (work / "node_modules/.bin").mkdir()
    (work / "node_modules/.bin/greet").symlink_to("../greet/cli.js")
    assert observe(["node_modules/.bin/greet"])[0].stdout == "hello\n"
    assert not find_program(["node_modules/.bin/greet"]).comes_from(work)


def test_another_projects_files_do_not_count(cli, work):
    (work / "AGENTS.md").write_text("Run `make`.")
    audit = ("cli", "audit", "--only", "A1")
    assert cli(*audit, "--", "ls").data["not_checked"] == 1
    assert cli(*audit, "--repository", ".", "--", "ls").data["passed"] == 1
    (work / "pyproject.toml").write_text("[project.scripts]\nls = 'ls:main'\n")
    assert cli(*audit, "--", "ls").data["passed"] == 1


def test_a_tool_is_never_run_unconfined(cli, work, monkeypatch):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "dangerously-none")
    tool = script(work / "tool", f"#!/bin/sh\ntouch {work}/ran\n")
    assert cli("cli", "audit", "--", tool).error["code"] == "SANDBOX_UNAVAILABLE"
    assert not (work / "ran").exists()


def test_an_agent_cannot_open_a_file_outside_by_naming_it(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AI_AGENT", "test")
    (tmp_path / "private").write_text("x")
    error = cli("cli", "audit", "--", "cat", str(tmp_path / "private")).error
    assert error["exit_code"] == 4 and "--allow-path" not in error["hint"]


def test_a_tool_that_cannot_start_gets_one_error(cli, work):
    tool = script(work / "tool", "#!/bin/sh\necho no module named x >&2; exit 1\n")
    error = cli("cli", "audit", "--", tool).error
    assert error["code"] == "TOOL_UNAVAILABLE" and "no module named x" in error["details"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ((), "MISSING_ARGUMENT"),
        (("--", "no-such-program"), "NOT_FOUND"),
        (("--seed", "gone", "--", "ls"), "NOT_FOUND"),
        (("--only", "nocolour", "--", "ls"), "INVALID_ARGUMENT"),
        (("--data", "'open", "--", "ls"), "INVALID_ARGUMENT"),
        (("--timeout", "0", "--", "ls"), "INVALID_ARGUMENT"),
        (("--allow-read", os.sep, "--", "ls"), "INVALID_ARGUMENT"),
    ],
)
def test_a_wrong_call_is_refused(cli, arguments, code):
    assert cli("cli", "audit", *arguments).error["code"] == code


@pytest.mark.parametrize(
    "text",
    [
        "Commands:\n  add   Add one.\n  list  List them.\n\nOptions:\n  -h  Help.",
        "usage: x [-h] {add,list} ...",
        "start here\n   add       Add one\n\nlook\n   list      List them\n",
        "│ add    Add one.   │\n│ \x1b[1mlist\x1b[0m   List them. │",
    ],
)
def test_commands_are_read_from_help(text):
    assert declared.commands_in_help(text) == ["add", "list"]


def test_any_json_can_be_read_as_a_schema():
    chance = random.Random(8)
    keys = ("commands", "command", "name", "examples", "parameters", "properties", "items", "path")

    def value(depth):
        if depth == 0 or chance.random() < 0.2:
            return chance.choice([None, 1, True, "", "t a", "t 'a", "t a\0", "t a \ud800"])
        if chance.random() < 0.3:
            return [value(depth - 1) for _ in range(2)]
        return {key: value(depth - 1) for key in chance.sample(keys, 4)}

    found = [e for _ in range(150) for e in declared.entries(value(3), value(5), {"t"})]
    assert found
    for entry in found:
        assert all(isinstance(name, str) for name in entry.paths())
        assert all(" ".join(words).isprintable() for words in (entry.name, *entry.examples))
    assert loaded(json.dumps([[]]).join(("[" * 5000, "]" * 5000))) is None
