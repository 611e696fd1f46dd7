"""Formats, fields and pages."""

import json
import shlex
import subprocess

import pytest
from support.files import plant, snapshot

from seatrial.commands.table import COMMANDS
from seatrial.core.problem import SeatrialError
from seatrial.frontends import selection
from seatrial.frontends.mode import Flags, resolve

AGENT = {"a/agent.toml": 'format = 1\nname = "a"\npurpose = "p"\n', "a/instructions.md": "Do."}


def skills(work, count):
    text = "---\nname: s{0:02}\ndescription: Number {0}.\n---\nDo."
    plant(work, {f".claude/skills/s{n:02}/SKILL.md": text.format(n) for n in range(count)})


@pytest.mark.parametrize(
    ("env", "on_terminal", "expected"),
    [
        ({}, True, ("human", "text", True, "ok")),
        ({}, False, ("pipe", "json", False, "ok")),
        ({"AI_AGENT": "0", "CI": "1"}, True, ("agent", "json", False, "warn")),
        ({"AGENT": "some agent 2.0", "FORCE_COLOR": "1"}, True, ("agent", "json", False, "warn")),
        ({"CI": "true"}, True, ("ci", "json", False, "ok")),
        ({"CI": "False", "AI_AGENT": "", "CLAUDECODE": "1"}, True, ("human", "text", True, "ok")),
        ({"NO_COLOR": "1"}, True, ("human", "text", False, "ok")),
        ({"CLICOLOR": "0"}, True, ("human", "text", False, "ok")),
        ({"TERM": "dumb"}, True, ("human", "text", False, "ok")),
    ],
)
def test_the_cascade(monkeypatch, env, on_terminal, expected):
    monkeypatch.setattr("seatrial.frontends.mode.is_terminal", lambda _: on_terminal)
    for name, value in ({"TERM": "xterm"} | env).items():
        monkeypatch.setenv(name, value)
    mode = resolve(Flags())
    assert (mode.profile, mode.format, mode.color, mode.floor) == expected
    assert mode.interactive == (mode.profile == "human")
    assert resolve(Flags(format="jsonl", verbose=True)).floor == "info"


def test_fields_reach_into_records_in_the_order_given(cli, server, work):
    run = ("run", plant(work, AGENT) / "a", "a\tb\\\nc", *server.options)
    data = cli(*run, "--fields", "verified,usage.input_tokens", "--fields=accounts.model").data
    assert list(data.items()) == [
        ("verified", False),
        ("usage", {"input_tokens": 100}),
        ("accounts", [{"model": "scripted"}]),
    ]
    (record,) = cli("runs", "list", "--fields", "run_id").data
    shown = cli("runs", "show", *record.values(), "--fields", "task,parent,turns", "--format=text")
    assert shown.stdout == "a\\tb\\\\\\nc\t\t1\n"


def test_an_unknown_field_is_refused_before_any_work(cli, server, work):
    before = snapshot(plant(work, AGENT))
    error = cli("run", "a", "x", *server.options, "--fields", "exit,usage.inputtokens").error
    assert "did you mean `usage.input_tokens`" in error["message"]
    assert "`usage.cached_tokens`" in error["details"]
    assert error["hint"].endswith("--fields exit,usage.input_tokens --dry-run")
    assert cli(*shlex.split(error["hint"])[1:]).data["actions"]
    assert (server.requests, snapshot(work), cli("runs", "list").data) == ([], before, [])


@pytest.mark.parametrize(
    "command", [each for each in COMMANDS if not (each.needs or each.bare)], ids=lambda c: c.name
)
def test_every_command_knows_its_fields_beforehand(command):
    with pytest.raises(SeatrialError, match="no field `zz`"):
        selection.require_known(("zz",), command.load())


def test_a_users_json_keeps_its_nulls_under_fields():
    data = {"output": {"a": None, "b": [{"c": None, "d": 1}]}}
    assert selection.select(data, ["output.a", "output.b.c"]) == {
        "output": {"a": None, "b": [{"c": None}]}
    }
    assert selection.select(data, ["output.a", "output"]) == data


def test_an_agent_gets_pages_that_lead_to_every_record(cli, work, monkeypatch):
    skills(work, 52)
    everything = cli("skill", "list", "--fields", "name").data
    monkeypatch.setenv("AI_AGENT", "a test")
    first = json.loads(cli("skill", "list", "--page=1", "--fields", "name").stdout)
    assert first["data"] == cli("skill", "list", "--fields", "name").data
    following = first["metadata"]["pagination"]["next"]
    second = json.loads(cli(*shlex.split(following)[1:]).stdout)
    assert (len(first["data"]), first["data"] + second["data"]) == (50, everything)
    assert second["metadata"]["pagination"] == {"page": 2, "per_page": 50, "total": 52}
    assert len(cli("skill", "list", "--limit", "60").data) == 52


def test_runs_are_paged_by_their_limit(cli, server, work):
    for task in "abc":
        cli("run", plant(work, AGENT) / "a", task, *server.options)
    page = json.loads(cli("runs", "list", "--limit", "2", "--page", "2").stdout)
    assert [run["task"] for run in page["data"]] == ["a"]
    assert page["metadata"]["pagination"] == {"page": 2, "per_page": 2, "total": 3}
    assert cli("runs", "list", "--page", "9").data == []


def test_jsonl_is_a_record_a_line_and_tells_of_the_rest(cli, work):
    skills(work, 3)
    outcome = cli("skill", "list", "--limit", "2", "--format", "jsonl")
    assert [json.loads(line)["name"] for line in outcome.stdout.splitlines()] == ["s00", "s01"]
    assert "--page 2" in json.loads(outcome.stderr)["diagnostic"]["message"]
    assert cli("skill", "lst", "--format", "jsonl").error["code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("fields", [(), ("--fields", "name,description")])
def test_text_suits_awk(cli, work, fields):
    skills(work, 2)
    text = cli("skill", "list", "--format", "text", *fields).stdout
    assert subprocess.check_output(["awk", "{print $1}"], input=text, text=True) == "s00\ns01\n"


@pytest.mark.parametrize("arguments", [("runs", "list", "--page", "0"), ("doctor", "--page", "1")])
def test_a_page_that_cannot_be(cli, arguments):
    assert "`--page`" in cli(*arguments).error["message"]
