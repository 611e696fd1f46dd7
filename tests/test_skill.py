"""The skill that builds agents: its tables are held to the code, and installers find it alone."""

import re
import shutil
from pathlib import Path
from typing import get_args

import pytest
import skills_ref
from support.files import plant, snapshot
from support.scripted_model import call

from seatrial import Agent
from seatrial.folder import format as fmt

TOP = Path(__file__).parents[1]
SKILL = TOP / "skills/seatrial"
MANUAL = TOP / "docs/agent-folder.md"  # the skill is installed alone, so both have the keys


def rows(page, heading):
    """The code spans in each cell of the first table under a heading."""
    text = (SKILL / "references" / page).read_text().partition(f"# {heading}\n")[2]
    table = re.search(r"(?:^\|.*\n)+", text, re.MULTILINE)[0].splitlines()[2:]
    return [[re.findall(r"`(.*?)`", cell) for cell in row.split("|")[1:]] for row in table]


def test_the_catalogue_has_each_tool_as_a_model_is_offered_it(server, work, any_backend):
    def long():
        """Give more than a result may hold."""
        return "word " * 20_000

    plant(work, {"skills/a/SKILL.md": "---\nname: a\ndescription: d\n---\nx"})
    server.plays("Done.")
    Agent("x", model=server.model, tools=[*get_args(fmt.ToolName), long]).run_sync("go")
    offered = server.requests[0]["tools"]
    server.plays(call("long"), "Done.")
    Agent("x", model=server.model, tools=[long]).run_sync("go")
    offered += server.requests[-1]["tools"]

    specs = (tool["function"] for tool in offered if tool["function"]["name"] != "long")
    real = {f"{s['name']}({', '.join(s['parameters']['properties'])})" for s in specs}
    assert {tool for row in rows("tools.md", "The tool catalogue") for tool in row[0]} == real


@pytest.mark.parametrize(
    ("page", "heading", "record"),
    [
        ("folder.md", "agent.toml", fmt.Manifest),
        ("folder.md", "Cases", fmt.Case),
        ("vocabulary.md", "`[vocabulary]`", fmt.Vocabulary),
        (MANUAL, "agent.toml", fmt.Manifest),
        (MANUAL, "Cases", fmt.Case),
        (TOP / "docs/action-spaces.md", "The table `vocabulary`", fmt.Vocabulary),
    ],
)
def test_every_key_is_taught(page, heading, record):
    taught = {key for row in rows(page, heading) for key in row[0]}
    assert taught == set(record.__struct_fields__)


@pytest.mark.parametrize("page", ["folder.md", MANUAL])
def test_every_kind_of_check_is_taught_with_its_keys(page):
    real = {kind.__struct_config__.tag: set(kind.__struct_fields__) for kind in get_args(fmt.Check)}
    assert {row[0][0]: set(row[1]) for row in rows(page, "Checks")} == real


@pytest.fixture
def clone(isolated):
    """Every `SKILL.md` of the repository, where it lies."""
    for folder in ("skills", "examples/skills"):
        shutil.copytree(TOP / folder, isolated / "clone" / folder)
    return Path(shutil.copy(TOP / "SKILL.md", isolated / "clone")).parent


def test_both_validators_pass_it(cli, clone):
    assert skills_ref.validate(SKILL) == []
    linted = cli("skill", "lint", cwd=clone).data
    assert (linted["skills"], linted["findings"]) == (1, [])


def test_the_pointer_at_the_top_is_no_skill():
    """`npx skills add` stops at a first `SKILL.md` that has a name, and copies all beside it."""
    assert not (TOP / "SKILL.md").is_symlink()
    assert not (TOP / "SKILL.md").read_text().startswith("---")


def test_adding_the_repository_installs_the_skill_and_nothing_else(cli, work, clone):
    needs = cli("skill", "add", str(clone), "--dry-run").data["needs"]
    assert cli("skill", "add", str(clone), *needs).status == 0
    installed = work / ".agents/skills"
    assert [folder.name for folder in installed.iterdir() if folder.is_dir()] == ["seatrial"]
    assert snapshot(installed / "seatrial").keys() == snapshot(SKILL).keys()


@pytest.mark.parametrize(
    ("top", "inner"),
    [("Do it.", "examples/b"), ("---\nname: a\ndescription: d\n---\nDo it.", "skills/b")],
)
def test_any_other_first_page_is_the_skill_itself(cli, work, isolated, top, inner):
    files = {"SKILL.md": top, f"{inner}/SKILL.md": "---\nname: b\ndescription: d\n---\nx"}
    source = plant(isolated / "a", files)
    assert cli("skill", "add", str(source), "--yes", "--accept", "publisher").status == 0
    assert (work / ".agents/skills/a/SKILL.md").read_text() == top
    assert not (work / ".agents/skills/b").exists()
