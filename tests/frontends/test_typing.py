"""Help, mistyped words and completion."""

import shlex
import shutil
import subprocess
import sys
from typing import get_args

import pytest
from support.files import plant

from seatrial.commands.options import declarations
from seatrial.commands.table import GROUPS
from seatrial.commands.working.parameters import Do
from seatrial.core.permissions import MODES
from seatrial.models.model import Reasoning
from seatrial.models.providers import APIS

pytestmark = pytest.mark.slow

RUN = "20260105-093000-0a1b2c3d4e"


@pytest.mark.parametrize(
    ("typed", "meant", "hint"),
    [
        ("nwe --from refunds", "new", "new --from refunds --dry-run"),
        ("chekc", "check", "check --help"),
        ("runs lst --json", "runs list", "runs list --json"),
        ("runs get", "runs show", "runs show --help"),
        ("runs_list", "runs list", "runs list"),
        ("prune --yes", "runs prune", "runs prune --yes --dry-run"),
        ("runs list --limt=3", "--limit", "runs list --limit=3"),
        ("runs prune --dry_run", "--dry-run", "runs prune --dry-run"),
        ("--jsno runs list", "--json", "--json runs list"),
        ("runs list --format jsnol", "jsonl", "runs list --format jsonl"),
        ("memory list --scope=teem", "team", "memory list --scope=team"),
        ("runs list --fields id", "run_id", "runs list --fields run_id"),
        ("chat --mode acceptedits", "acceptEdits", "chat --help"),
        ("approve", "runs resume", "runs resume --help"),
        ("workflow resume", "runs resume", "runs resume --help"),
        ("xyzzy", None, "--help"),
        ("runs list --xyzzy", None, "runs list --help"),
        ("runs list --color xyzzy", None, "--help"),
    ],
)
def test_a_slip_is_mended_by_a_hint_that_changes_nothing(cli, work, typed, meant, hint):
    error = cli(*typed.split()).error
    assert (error["exit_code"], error["hint"]) == (2, f"seatrial {hint}")
    assert f"did you mean `{meant}`" in error["message"] if meant else "?" not in error["message"]
    assert (cli(*shlex.split(hint)).status, list(work.iterdir())) == (0, [])


def test_the_choices_are_those_that_a_run_takes():
    choices = {each.key: set(each.choices) for each in declarations(Do)}
    assert choices["mode"] == {*MODES, "manual"}
    assert (choices["api"], choices["reasoning"]) == (set(APIS), set(get_args(Reasoning)))


@pytest.mark.parametrize("group", ["", *GROUPS])
def test_a_group_has_help_with_examples(cli, group):
    shown = cli(*group.split()).stdout
    assert shown == cli(*group.split(), "--help").stdout
    assert shown.partition("Examples:")[2].count(f"  seatrial {group}") >= 2


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "seatrial", "do", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"asyncio", "httpx2", "rich", "jsonschema", "yaml", "pydantic", "mcp"}


def in_bash(line):
    script = """eval "$(seatrial --completion bash)"
    read -ra COMP_WORDS <<< "$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _seatrial_completion seatrial; printf '%s\\n' "${COMPREPLY[@]}" """
    return ["bash", "-c", script, "bash", line]


def in_fish(line):
    return ["fish", "-Nc", "seatrial --completion fish | source; complete -C $argv[1]", line]


@pytest.mark.parametrize("shell", [in_bash, in_fish])
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("runs re", {"resume", "replay", "report"}),
        ("do x --max-t", {"--max-turns", "--max-time"}),
        ("do --help --mode p", {"plan"}),
        ("runs show 2026", {RUN}),
    ],
)
def test_a_shell_completes(isolated, shell, line, offered):
    command = shell(f"seatrial {line}")
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    plant(isolated, {f"state/runs/{RUN}/journal.jsonl": ""})
    lines = subprocess.check_output(command, text=True).splitlines()
    assert {each.partition("\t")[0] for each in lines} == offered
