"""The files that `cli scaffold` writes, and those that it leaves."""

import json
import os
import random
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt
from support.files import plant

from seatrial.audit.scaffold import program
from seatrial.audit.scaffold.markup import code, plain
from seatrial.audit.scaffold.plan import plan, write
from seatrial.skills.lint import lint_file

pytestmark = pytest.mark.slow

NODE = {"package.json": '{"name": "app", "scripts": {"test": "jest", "lint": "eslint ."}}'}
FOUR = ["AGENTS.md", "CLAUDE.md", "SKILL.md", "CONTRIBUTING.md"]
ODD = [
    *"`*_[]<>|~&${}#@!\\\"':-+=.\n\t\x1b\u2028é a1",
    "---",
    "](x)",
    "&amp;",
    "<b>",
    "1. ",
    "!`ls`",
]


def contents(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def statuses(root):
    return {outcome.path: outcome.status for outcome in plan(root, {}).outcomes}


def applied(root):
    diffs = "".join(outcome.diff or "" for outcome in plan(root, {}).outcomes)
    subprocess.run(["git", "apply", "--allow-empty"], input=diffs.encode(), cwd=root, check=True)
    return diffs


def test_it_writes_four_files_once_and_a_dry_run_shows_them(cli, work):
    before = contents(plant(work, NODE))
    preview = cli("cli", "scaffold", "--dry-run").data
    assert preview["actions"] == [f"write {name}" for name in FOUR]
    assert contents(work) == before
    data = cli("cli", "scaffold").data
    assert {"task": "test", "command": "npm test", "evidence": "package.json"} in data["commands"]
    assert "No command was found to format or check types." in data["gaps"]
    after = contents(work)
    for file in preview["files"]:
        assert (
            re.sub(r"(?m)^\+", "", file["diff"].split("\n", 3)[3]).encode() == after[file["path"]]
        )
    assert after["CLAUDE.md"] == b"@AGENTS.md\n"
    assert b"- Test: `npm test` (from `package.json`)\n" in after["AGENTS.md"]
    assert lint_file(work / "SKILL.md") == []
    assert {file["status"] for file in cli("cli", "scaffold").data["files"]} == {"unchanged"}
    assert contents(work) == after


def test_a_person_sees_the_diff(cli, work):
    plant(work, NODE | {"CLAUDE.md": "Be brief.\n"})
    shown = cli("cli", "scaffold", "--format", "text").stdout
    assert "to_merge   CLAUDE.md\n" in shown
    assert shown.endswith(" Be brief.\n+\n+@AGENTS.md\n")
    assert (work / "CLAUDE.md").read_text() == "Be brief.\n"


def test_a_folder_that_cannot_name_a_skill_gets_a_link_to_one(work):
    root = plant(work / "My_Repo", NODE)
    write(root, plan(root, {}).new)
    assert lint_file(root / ".agents/skills/app/SKILL.md") == []
    assert "](.agents/skills/app/SKILL.md)" in (root / "SKILL.md").read_text()
    assert list(statuses(root).values()) == ["unchanged"] * 5


def test_a_new_command_joins_its_section_and_one_with_other_options_counts(work):
    own = "# Ours\n\n## Commands\n\n- `npm test -- --ci`, always\n\n## Style\n\nTabs.\n"
    plant(work, NODE | {"AGENTS.md": own})
    applied(work)
    assert (work / "AGENTS.md").read_text() == own.replace(
        "always\n",
        "always\n- Set up: `npm install` (from `package.json`)\n"
        "- Lint: `npm run lint` (from `package.json`)\n",
    )


def test_any_diff_applies_keeps_every_line_and_leaves_nothing_to_merge(work):
    chance = random.Random(2)
    lines = ["", "", "# T", "## Commands", "## Setting up", "- x", "é\x0c", "```", "-- a", "Go\n=="]
    for number in range(25):
        root, old = plant(work / f"r{number}", NODE), {}
        for name in FOUR:
            end = chance.choice(["\n", "\r\n"])
            text = "\n".join(chance.choices(lines, k=chance.randrange(14))).replace("\n", end)
            old[name] = chance.choice(["", "", "\ufeff"]) + text + chance.choice([end, end, ""])
            (root / name).write_bytes(old[name].encode())
        diffs = applied(root)
        removed = re.findall(r"(?m)^-(?!-- a/).*\n(.)", diffs)
        assert set(removed) <= {"\\"}  # only a last line without an end
        for name, text in old.items():
            now = iter((root / name).read_bytes().decode().splitlines())
            assert all(line in now for line in text.splitlines())
        assert set(statuses(root).values()) == {"unchanged"}


def test_nothing_is_written_through_a_link_or_beside_another_case(work):
    outside = plant(work / "outside", {"secret.md": "hidden\n"})
    root = plant(work / "repo", NODE | {"agents.md": "Ours.\n", ".github/CONTRIBUTING.rst": "Hi"})
    (root / "SKILL.md").symlink_to(outside / "secret.md")
    planned = plan(root, {})
    assert planned.new == {"CLAUDE.md": "@agents.md\n"}
    assert "hidden" not in repr(planned)
    (root / "CLAUDE.md").symlink_to(outside / "absent.md")
    assert statuses(root) == {
        "agents.md": "to_merge",
        "CLAUDE.md": "kept",
        "SKILL.md": "kept",
        ".github/CONTRIBUTING.rst": "kept",
    }
    with pytest.raises(FileExistsError):  # the link came after the plan
        write(root, {"new/first.md": "", **planned.new})
    assert not (root / "new").exists()
    assert contents(outside) == {"secret.md": b"hidden\n"}


def test_files_that_point_elsewhere_lack_nothing(work):
    pointers = {"SKILL.md": "See [it](skills/a/SKILL.md).", "CONTRIBUTING.md": "See AGENTS.md."}
    plant(work, NODE | pointers)
    (work / "CLAUDE.md").symlink_to("AGENTS.md")
    assert list(plan(work, {}).new) == ["AGENTS.md"]
    assert list(statuses(work).values()) == ["created", *["unchanged"] * 3]


def test_any_text_stays_text_in_markdown():
    chance, parser = random.Random(3), MarkdownIt().enable(["table", "strikethrough"])
    for _ in range(600):
        text = "".join(chance.choices(ODD, k=chance.randrange(1, 7))) + "x"
        opening, inline, _ = parser.parse(plain(text))
        assert opening.type == "paragraph_open"
        assert {token.type for token in inline.children} <= {"text", "code_inline"}
        assert not any("@" in t.content for t in inline.children if t.type == "text")
        assert "!`" not in plain(text) + code(text)
        if text.isprintable() and "!`" not in text:
            assert "".join(token.content for token in inline.children) == " ".join(text.split())
        assert [token.type for token in parser.parseInline(code(text))[0].children] == [
            "code_inline"
        ]


def test_joiners_are_spelling_and_other_invisible_characters_are_shown():
    assert plain("👩\u200d🔬 \u202e") == "👩\u200d🔬 \\\\u202e"


def test_any_name_and_description_give_a_valid_skill(work):
    chance = random.Random(4)
    for number in range(30):
        name, about = ("".join(chance.choices(ODD, k=k)) for k in (8, chance.choice((9, 900))))
        manifest = json.dumps({"name": name, "description": about, "bin": {about: name}})
        root = plant(work / f"r{number}", {"package.json": manifest})
        write(root, plan(root, {}).new)
        assert lint_file(root / "SKILL.md") == []
        head = yaml.safe_load((root / "SKILL.md").read_text().split("---")[1])
        assert list(head) == ["name", "description"]


@pytest.mark.parametrize(
    "name", ["My Tool", "../up", "json", "class", "test", "a--b", "", "a" * 31]
)
def test_a_name_that_would_not_work_is_refused_with_one_that_does(name):
    assert program.name_fault(name)
    assert program.name_fault(program.name_like(name)) is None


def test_bad_input_writes_nothing(cli, work):
    before = contents(plant(work, {"jot/pyproject.toml": "mine", "file": ""}))
    error = cli("cli", "scaffold", "--new", "My Tool").error
    assert error["exit_code"] == 2
    assert "write src/my_tool/cli.py" in cli(*shlex.split(error["hint"])[1:]).data["actions"]
    assert cli("cli", "scaffold", "--new", "jot").error["code"] == "CONFLICT"
    assert cli("cli", "scaffold", "absent").error["code"] == "NOT_FOUND"
    assert cli("cli", "scaffold", "file").error["code"] == "INVALID_ARGUMENT"
    assert contents(work) == before


def test_a_new_program_is_repeatable_and_enters_no_linked_folder(cli, work):
    assert len(cli("cli", "scaffold", "--new", "jot").data["commands"]) == 5
    again = cli("cli", "scaffold", "--new", "jot").data
    assert {file["status"] for file in again["files"]} == {"unchanged"}
    assert lint_file(work / "jot/SKILL.md") == []
    (work / "other").mkdir()
    (work / "other/src").symlink_to(work / "jot/src")
    assert cli("cli", "scaffold", "other", "--new", "pad").error["code"] == "CONFLICT"
    assert os.listdir(work / "jot/src") == ["jot"]


@pytest.mark.parametrize("name", ["q", "w" * (program.MAX_NAME - 4) + "-cli"])
def test_a_new_program_passes_its_own_checks(cli, work, name):
    assert cli("cli", "scaffold", "--new", name).status == 0
    commands = ["ruff check .", "ruff format --check .", "pytest -q"]
    for command in commands + ["mypy"] * (len(name) > 1):
        done = subprocess.run(
            [sys.executable, "-m", *command.split()],
            cwd=work / name,
            env=os.environ | {"PYTHONPATH": "src"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_new_program_passes_the_audit(cli, work, any_backend):
    assert cli("cli", "scaffold", "--new", "jot").status == 0
    launcher = work / "jot/src/jot.py"  # what an installer would write
    launcher.write_text("from jot.cli import main\nraise SystemExit(main())\n")
    command = ("cli", "audit", "--strict", "--", sys.executable, str(launcher))
    checks = cli(*command, cwd=work / "jot").data["checks"]
    assert {c["code"] for c in checks if c["status"] != "passed"} == {"mcp", "mcp-size"}
