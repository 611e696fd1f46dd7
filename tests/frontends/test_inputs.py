"""The checks on a call's values, which every frontend shares."""

import asyncio
import json
import random
import shlex

import pytest
from support.files import plant

from seatrial.commands.confinement import allowed_roots
from seatrial.commands.context import Context, Setting
from seatrial.commands.options import declarations
from seatrial.commands.table import COMMANDS
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.frontends.calls import perform, words
from seatrial.frontends.cli.parser import parse
from seatrial.frontends.envelopes import success
from seatrial.frontends.inputs import checked
from seatrial.frontends.mode import Flags

BY_NAME = {command.name: command for command in COMMANDS}


def shaped(declared, value):
    value = [value] * declared.width if declared.width > 1 else value
    return [value] if declared.many else value


def least(command):
    return {d.key: shaped(d, "x") for d in declarations(command.parameters) if d.required}


def refusal(command, values, roots=None):
    with pytest.raises(SeatrialError) as raised:
        checked(command, least(command) | values, roots)
    return raised.value.problem


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_every_parameter_is_checked(command, work):
    (work / "link").symlink_to(work.parent)
    roots = allowed_roots()
    for declared in declarations(command.parameters):
        wrong = {
            str: ["a\x00", "a\x1b", "a\udc80", 1],
            int: [2**53, 1.5, "1"],
            float: [float("nan"), float("inf"), 10**400],
            bool: ["yes"],
        }[declared.type]
        if declared.type is str and declared.kind != "text":
            wrong += ["a\nb", "a\tb", "a" * 4097]
        for value in wrong:
            problem = refusal(command, {declared.key: shaped(declared, value)})
            assert (problem.code, declared.label in problem.message) == ("INVALID_ARGUMENT", True)
            assert problem.message.isprintable()
        if declared.kind == "path":
            outside = ("../x", "/etc", "link/x", "new/../../x", "file:///etc", "../work2")
            for path in (*outside, "~/x", "./~/x"):
                values = {declared.key: shaped(declared, path)}
                assert refusal(command, values, roots).code == "PERMISSION_DENIED"
                checked(command, least(command) | values, None)
            checked(command, least(command) | {declared.key: shaped(declared, "link/work")}, roots)


def test_whatever_is_described_as_a_file_is_a_path():
    for command in COMMANDS:
        for declared in declarations(command.parameters):
            if any(word in (declared.metavar or "") for word in ("DIR", "FILE")):
                assert declared.kind == "path", (command.name, declared.key)


@pytest.mark.parametrize(
    ("name", "values"), [("cite check", {"source": ["a=../x"]}), ("do", {"model": "local/../m"})]
)
def test_a_path_within_a_value_is_confined(name, values):
    assert refusal(BY_NAME[name], values, allowed_roots()).code == "PERMISSION_DENIED"


def test_a_document_is_confined_from_the_workspace_on(cli, work, monkeypatch):
    plant(work.parent, {"secret.md": "x", "work/sub/a.md": "x"})
    (work / "sub/link.md").symlink_to(work.parent / "secret.md")
    monkeypatch.setenv("AI_AGENT", "a test")
    assert cli("cite", "check", "link.md", "--workspace", "sub").status == 4


def test_only_an_agent_is_confined_and_its_hints_keep_what_was_allowed(cli, work, monkeypatch):
    other = plant(work.parent / "other", {"f": ""})
    create = ("skill", "new", "x", "--workspace", other)
    monkeypatch.setenv("AGENT", "1")
    error = cli(*create).error
    assert (error["exit_code"], [each.name for each in other.iterdir()]) == (4, ["f"])
    assert f"--allow-path {other}" in error["details"] and "--allow-path" not in error["hint"]
    assert cli(*create, "--allow-path", other).status == 0
    hint = cli(*create, "--allow-path", other).error["hint"]
    assert cli(*shlex.split(hint)[1:]).data["name"] == "x"
    monkeypatch.delenv("AGENT")
    monkeypatch.setenv("CI", "1")
    assert cli("skill", "show", "x", "--workspace", other).status == 0


def test_a_call_as_json_is_told_what_it_lacks_or_misnames():
    assert "did you mean `dry_run`" in refusal(BY_NAME["do"], {"dry-run": True}).message
    assert refusal(BY_NAME["do"], {"task": None}).hint == "seatrial do TASK"
    assert "10,000" in refusal(BY_NAME["do"], {"check": ["x"] * 10_001}).message
    assert checked(BY_NAME["do"], {"task": "a\tb\r\n", "model": None}, None).task == "a\tb\r\n"


def test_words_parse_back_to_the_same_call():
    rng = random.Random(8)
    for command in COMMANDS * 2:
        values = least(command)
        for declared in declarations(command.parameters):
            if declared.key != "format" and (declared.is_argument or rng.random() < 0.5):
                texts = declared.choices or ("-", "--json", "a b", "é'", "-x=1")
                options = {str: texts, int: (1, 7), float: (0.5,), bool: (True, False)}
                values[declared.key] = shaped(declared, rng.choice(options[declared.type]))
        call = parse(list(words(command, values)), Flags())
        assert checked(call.command, call.values, None) == checked(command, values, None)


def test_calls_overlap_in_one_loop_and_give_plain_json(work):
    plant(work, {"a/f": "", "b/f": ""})

    async def call(folder, roots):
        values = {"name": "x", "workspace": folder, "dry_run": True}
        context = Context((), Operator(), print, print, lambda: None, setting=Setting(roots=roots))
        return success(await perform(BY_NAME["skill new"], values, context), "c")

    async def both():
        calls = (call(folder, (work.resolve() / "a",)) for folder in "ab")
        return await asyncio.gather(*calls, return_exceptions=True)

    inside, outside = asyncio.run(both())
    assert json.loads(json.dumps(inside)) == inside and inside["metadata"]["dry_run"] is True
    assert outside.problem.code == "PERMISSION_DENIED"


@pytest.mark.parametrize("path", ["~no-such-user/x", "./~$draft.png"])
def test_a_tilde_that_names_no_home_is_refused_in_every_path(path):
    for command in COMMANDS:
        for declared in (each for each in declarations(command.parameters) if each.kind == "path"):
            problem = refusal(command, {declared.key: shaped(declared, path)})
            assert problem.message.startswith(f"`{declared.label}` starts with `~`")


def test_an_empty_path_model_or_run_does_not_stand_for_the_default():
    for command in COMMANDS:
        for declared in declarations(command.parameters):
            if declared.kind == "path" or declared.label in ("--model", "--resume"):
                problem = refusal(command, {declared.key: shaped(declared, "")})
                assert problem.message == f"`{declared.label}` is empty"


def test_every_path_takes_a_tilde_for_the_home_folder(isolated):
    """No shell expands it after `=`, and a caller over MCP has no shell."""
    for command in COMMANDS:
        for declared in (each for each in declarations(command.parameters) if each.kind == "path"):
            given = checked(command, least(command) | {declared.key: shaped(declared, "~/x")}, None)
            assert getattr(given, declared.key) in (home := str(isolated / "home/x"), (home,))


@pytest.mark.slow
def test_no_folder_is_named_tilde(cli, work, isolated):
    assert cli("new", "--from", "support-email", "--dir=~/x").status == 0
    assert (isolated / "home/x/agent.toml").exists() and not list(work.iterdir())


@pytest.mark.slow
def test_a_dot_before_a_tilde_takes_no_agent_out_of_its_folders(cli, isolated, monkeypatch):
    (outside := isolated / "home/p").mkdir(parents=True)
    monkeypatch.setenv("AI_AGENT", "1")
    outcome = cli("skill", "new", "x", "--workspace", "./~/p")
    assert not list(outside.iterdir()) and outcome.error["code"] == "PERMISSION_DENIED"


@pytest.mark.slow
@pytest.mark.parametrize("command", [("new",), ("workflow", "new")])
def test_nothing_is_built_for_a_workspace_that_is_not_there(cli, server, command):
    outcome = cli(*command, "Sort an email", "--workspace", "gone", *server.options)
    assert not server.requests and outcome.error["code"] == "NOT_FOUND"
