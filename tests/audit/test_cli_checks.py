"""Each check passes a good tool, and fails one that breaks just its rule."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from seatrial.audit.cli.checks import CHECKS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("any_backend")]

SKILL = "---\nname: notes\ndescription: Keeps notes.\n---\nRun `notes list`.\n"
FILES = {
    "AGENTS.md": "# Notes\n\nTest with `pytest`.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "SKILL.md": SKILL,
    "CONTRIBUTING.md": "The tests must pass.\n",
}
BROKEN_FILES = {
    "agents-md": {"AGENTS.md": "# Notes\n\nBe careful.\n"},
    "claude-md": {"CLAUDE.md": "Other rules, which drift from `@AGENTS.md`.\n"},
    "skill-md": {"SKILL.md": "See [the skill](skills/gone/SKILL.md).\n"},
    "contributing-md": {"CONTRIBUTING.md": "# Contributing\n\nTODO\n"},
}


@pytest.fixture
def audit(cli, work):
    shutil.copy(Path(__file__).with_name("notes_cli.py"), work)

    def audit(*options, fault="", files=None):
        for name, text in (FILES | (files or {})).items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(text)
        tool = (sys.executable, "-S", "notes_cli.py", f"--fault={fault}")
        return cli("cli", "audit", *options, "--", *tool)

    return audit


def statuses(done):
    checks = done.error["findings"] + done.error["other_checks"] if done.status else None
    return {check["code"]: check["status"] for check in checks or done.data["checks"]}


def test_there_are_fifteen_agent_checks():
    numbers = [check.agent_check for check in CHECKS if check.agent_check]
    assert sorted(numbers) == sorted(f"A{n}" for n in range(1, 16))


def test_a_good_tool_passes_every_check(audit, each_backend, work):
    done = audit("--strict")
    assert statuses(done) == {check.code: "passed" for check in CHECKS}
    assert done.data["sandbox"] == each_backend
    assert {path.name for path in work.iterdir()} == {*FILES, "notes_cli.py"}


@pytest.mark.parametrize("code", [check.code for check in CHECKS])
def test_a_fault_fails_its_check(audit, code):
    done = audit("--only", code, fault=code, files=BROKEN_FILES.get(code))
    assert statuses(done) == {code: "failed"}
    [finding] = done.error["findings"]
    assert done.status == 6 and finding["fix"]
    assert finding["evidence"] or code in BROKEN_FILES


@pytest.mark.parametrize(
    ("fault", "code", "said"),
    [
        ("local-time", "utc-timestamps", "not the time in UTC"),
        ("json-ignored", "json-output", "ignores it on a terminal"),
        ("hint-prose", "hints-run", "exits 2"),
        ("tty-prompt", "no-prompt", "reads an answer from an agent"),
        ("json-consents", "confirmation", "without `--yes`"),
        ("far-ref", "schema", "invalid `output_schema`"),
    ],
)
def test_another_way_to_break_a_rule_is_seen_too(audit, fault, code, said):
    [finding] = audit("--only", code, fault=fault).error["findings"]
    assert said in finding["message"]


DESCRIBED = dict.fromkeys(("tool", "version", "description", "schema_command"), "t")
DESCRIBED |= {key: [] for key in ("commands", "global_flags", "output_formats", "context_files")}
DESCRIBED |= {"mcp_available": False, "format": "json", "color": False, "interactive": False}
RED = r"printf '\033[31mred\033[0m\n'"
LEXICAL = 'case "$2" in "") exit 0;; ../*|/*) exit 4;; esac; exit 2'
TOO_LATE = 'case "$2" in ""|inside.txt) exit 0;; esac; echo > "$2"; exit 4'
LONG_HINT = """printf '{"error":{"hint":"echo %0200000d"}}' 1 >&2; [ "$1" = --help ]"""


@pytest.mark.parametrize(
    ("body", "code", "status", "said"),
    [
        (LEXICAL, "A11", "failed", "load link.txt` exits 2, not 4"),
        (TOO_LATE, "A11", "failed", "changes the file outside"),
        ('[ -z "$2" ] || exit 2', "A11", "not_checked", "even for a path inside"),
        (f'[ -z "$NO_COLOR" ] && {RED}', "no-color", "failed", "exits 1 under NO_COLOR=1"),
        (f"[ $TERM != dumb ] && {RED}", "dumb-terminal", "failed", "exits 1 under TERM=dumb"),
        ("echo {}; [ ! -t 1 ]", "A6", "failed", "does not print JSON"),
        (r"""printf %s '{"\ud800":1}'""", "portable-json", "failed", "half a surrogate"),
        (LONG_HINT, "A5", "not_checked", "longer than 64 KiB"),
        (
            f"echo '{json.dumps(DESCRIBED | {'mode': {'profile': 'agent'}})}'",
            "describe",
            "failed",
            "lists no commands",
        ),
    ],
)
def test_a_tool_that_only_seems_to_keep_a_rule_does_not_pass(cli, work, body, code, status, said):
    (work / "tool").write_text(f"#!/bin/sh\n{body}\n")
    (work / "tool").chmod(0o755)
    options = ("--only", code, "--strict", "--data", "list", "--takes-path", "load")
    [finding] = cli("cli", "audit", *options, "--", "./tool").error["findings"]
    assert finding["status"] == status and said in finding["message"]


@pytest.mark.parametrize(
    ("option", "code"),
    [
        ("--data", "json-output"),
        ("--write", "dry-run"),
        ("--write", "idempotence"),
        ("--write", "no-prompt"),
        ("--destructive", "confirmation"),
    ],
)
def test_a_named_command_that_fails_is_not_passed_over(audit, option, code):
    [check] = audit("--only", code, option, "mistyped").data["checks"]
    assert check["status"] == "not_checked" and option in check["fix"]
    assert "mistyped" in check["evidence"][0]["command"]


def test_a_seed_may_have_the_names_that_the_audit_plants(audit):
    files = {"seed/link.txt": "", "seed/inside.txt/x": ""}
    assert audit("--only", "A11", "--seed", "seed", files=files).data["passed"] == 1


def test_a_server_of_the_newest_revision_needs_no_handshake(audit):
    assert statuses(audit("--only", "mcp", fault="newest-mcp-only")) == {"mcp": "passed"}


def test_a_broken_server_that_is_advertised_is_a_blocker(audit):
    done = audit("--only", "mcp", "--fail-on", "blocker", fault="mcp")
    assert done.error["findings"][0]["severity"] == "blocker"


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"SKILL.md": "Read [this](skills/n/SKILL.md).", "skills/n/SKILL.md": SKILL}, "passed"),
        ({"SKILL.md": "\ufeff" + SKILL.replace("\n", "\r\n")}, "passed"),
        ({"SKILL.md": "Read skills/n/SKILL.md", "skills/n/SKILL.md": "No frontmatter."}, "failed"),
        ({"SKILL.md": "Read ../n/SKILL.md", "../n/SKILL.md": SKILL}, "failed"),
    ],
)
def test_a_skill_may_stand_elsewhere_in_the_repository(audit, files, status):
    assert statuses(audit("--only", "A3", files=files)) == {"skill-md": status}


def test_what_was_not_seen_is_not_checked_until_samples_are_named(audit):
    only = ("--only", "A11,A13,dry-run,idempotence,no-prompt")
    checks = audit(*only, fault="undeclared").data["checks"]
    assert {check["status"] for check in checks} == {"not_checked"}
    assert all("--" in check["fix"] for check in checks)
    assert audit(*only, "--strict", fault="undeclared").status == 6
    named = ("--write", "create tea", "--destructive", "delete tea", "--takes-path", "count")
    assert set(statuses(audit(*only, *named, fault="undeclared")).values()) == {"passed"}


def test_the_evidence_has_the_hosts_own_agent_variables(audit, monkeypatch):
    monkeypatch.setenv("AI_AGENT", "some-harness_2")
    monkeypatch.setenv("CLAUDECODE", "1")
    [finding] = audit("--only", "A6", fault="agent-detection").error["findings"]
    first = finding["evidence"][0]
    assert first["environment"] == {"AI_AGENT": "some-harness_2", "CLAUDECODE": "1"}
    assert (first["terminal"], first["stdout"]) == (True, "milk.note\tFalse\n")
    assert first["command"].endswith(" list") and "create milk" in json.dumps(first["after"])


def test_only_failures_at_or_above_the_level_fail_the_audit(audit):
    files = BROKEN_FILES["agents-md"]
    assert audit("--only", "A1", files=files).status == 6
    assert audit("--only", "A1", "--fail-on", "critical", files=files).data["failed"] == 1


def test_a_person_sees_the_call_and_the_fix(audit):
    done = audit("--only", "describe,A1", "--format", "text", fault="undeclared")
    for part in ("passed (1)", "agents-md (A1)", "failed (1)", "# piped, exit 2", "fix: Add `desc"):
        assert part in done.stderr


def test_the_manual_lists_every_check_with_its_severity():
    manual = (Path(__file__).parents[2] / "docs/cli-audit.md").read_text()
    listed = {
        (code, severity, number or None)
        for severity, table in re.findall(r"### (\w+)\n\n((?:\|.*\n)+)", manual)
        for code, number in re.findall(r"^\| `([\w-]+)` ?(A\d+)? \|", table, re.MULTILINE)
    }
    assert listed == {(c.code, c.severity.title(), c.agent_check) for c in CHECKS}
