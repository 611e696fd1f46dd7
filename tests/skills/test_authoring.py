import os
import random
from pathlib import Path

import pytest
import skills_ref
from support.files import plant, snapshot
from support.skill_mutations import mutated

from seatrial.skills.lint import lint_file

EXAMPLES = Path(__file__).parents[2] / "examples" / "skills"
HEAD = "---\nname: a\ndescription: d\n"


def test_a_new_skill_is_linked_passes_both_validators_and_keeps_its_description(work, cli):
    about = 'Use for: "café" # ----- \\ x'
    assert cli("skill", "new", "123", "--dry-run").data["actions"] and not os.listdir(work)
    made = cli("skill", "new", "123", "--description", about).data
    assert os.readlink(made["link"]) == "../../.agents/skills/123"
    assert skills_ref.read_properties(Path(made["file"]).parent).description == about
    linted = cli("skill", "lint").data
    assert (linted["skills"], linted["findings"]) == (1, [])
    assert [(s["name"], s["description"]) for s in cli("skill", "list").data] == [("123", about)]


def test_new_never_writes_over_anything_or_outside_its_folder(work, cli):
    plant(work, {"skills/other/SKILL.md": HEAD + "---\n", ".claude/skills/b/notes": "mine"})
    (work / ".claude/skills/c").symlink_to("gone")
    before = snapshot(work)
    assert [cli("skill", "new", name).status for name in "abc"] == [5, 5, 5]
    assert cli("skill", "new", "../My Skill").error["hint"].endswith("new my-skill --dry-run")
    assert snapshot(work) == before


def test_new_makes_no_link_where_the_two_folders_are_one(work, cli):
    (work / ".agents/skills").mkdir(parents=True)
    (work / ".claude").symlink_to(".agents")
    outcome = cli("skill", "new", "a", "--format", "text")
    assert "WARN" not in outcome.stderr and (work / ".claude/skills/a/SKILL.md").is_file()


def test_the_examples_pass_without_a_warning(cli):
    linted = cli("skill", "lint", str(EXAMPLES), str(EXAMPLES / "poster/SKILL.md")).data
    assert (linted["skills"], linted["findings"]) == (3, [])


def test_an_error_exits_6_with_its_place_and_its_fix(work, cli):
    plant(work, {"s/a/SKILL.md": HEAD + "licence: MIT\n---\nBody", "empty/x": ""})
    error = cli("skill", "lint", "s", "empty").error
    found = [(f["code"], f["file"], f["line"]) for f in error["findings"]]
    assert found == [("NO_SKILL", "empty", 1), ("UNKNOWN_FIELD", "s/a/SKILL.md", 4)]
    shown = cli("skill", "lint", "--format", "text", cwd=work / "s/a")
    assert "SKILL.md:4: error UNKNOWN_FIELD" in shown.stderr
    assert "  fix: write `license`" in shown.stderr
    assert (error["exit_code"], shown.status, cli("skill", "lint", "nope").status) == (6, 6, 3)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (
            "---\n\nA\n[x](no.md) `[y](code.md)` [z](a%20b.md#top) [w](https://x)",
            ("LINK_BROKEN", 7),
        ),
        ("---\n![x](../up.png)", ("LINK_OUTSIDE", 5)),
        ("---\n" + "line\n" * 501, ("BODY_LONG", 5)),
        ("---", ("BODY_EMPTY", 4)),
        ("metadata:\n  version: 1.0\n---\nA", ("FIELD_TYPE", 5)),
        ("license: a --- b\n---\nA", ("DASHES", 4)),
    ],
    ids=lambda each: each[0] if isinstance(each, tuple) else "",
)
def test_what_is_only_advised_is_a_warning(work, rest, expected):
    file = plant(work / "a", {"SKILL.md": HEAD + rest, "a b.md": ""}) / "SKILL.md"
    assert [(f.code, f.line, f.severity) for f in lint_file(file)] == [(*expected, "warning")]


def test_lint_gives_the_verdict_of_the_reference_validator(work):
    chance, verdicts = random.Random(2), []
    for number in range(250):
        text, name = mutated(HEAD + "---\nBody\n", "a", chance)
        folder = plant(work / str(number) / name, {"SKILL.md": text})
        verdicts.append(any(f.severity == "error" for f in lint_file(folder / "SKILL.md")))
        assert verdicts[-1] == bool(skills_ref.validate(folder)), text
    assert 50 < sum(verdicts) < 200
