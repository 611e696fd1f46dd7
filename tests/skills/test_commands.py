import json

from support.agent_folders import SUPPORT
from support.files import plant


def skill(name, description="Does a job.", more="", body="Body"):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def warnings_of(outcome):
    found = (json.loads(line).get("diagnostic") for line in outcome.stderr.splitlines())
    return [(each["code"], each["message"]) for each in found if each]


def test_every_skill_is_listed_by_name_and_every_collision_is_a_warning(work, isolated, cli):
    assert cli("skill", "list").data == []
    assert "no skills" in cli("skill", "list", "--format", "text").stderr
    names = [f"s{number:02}" for number in range(60)]
    plant(work, {f".claude/skills/{name}/SKILL.md": skill(name) for name in names})
    mine = {f"{name}/SKILL.md": skill(name, "Mine.") for name in ("a", *names[:12])}
    home = plant(isolated / "home/.agents/skills", mine)
    outcome = cli("skill", "list")
    assert [each["name"] for each in outcome.data] == ["a", *names]
    first = {"name": "a", "description": "Mine.", "scope": "user", "path": str(home / "a")}
    assert (outcome.data[0], outcome.data[1]["description"]) == (first, "Does a job.")
    assert [code for code, _ in warnings_of(outcome)] == ["SKILL_SHADOWED"] * 12
    assert cli("skill", "list", "--limit", "1").data == [first]


def test_an_agent_has_the_skills_that_its_runs_would_have(work, cli):
    plant(work, {"other/skills/ours/SKILL.md": skill("ours")})
    agent = plant(work / "agent", SUPPORT | {"skills/own/SKILL.md": skill("own")})
    listing = ("skill", "list", "--agent", "agent", "--workspace", "other")
    assert [(s["name"], s["scope"]) for s in cli(*listing).data] == [("own", "agent")]
    plant(agent, {"agent.toml": 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Skill"]\n'})
    assert [s["name"] for s in cli(*listing).data] == ["ours", "own"]
    error = cli("skill", "show", "onw", *listing[2:]).error
    assert (error["code"], error["message"][-5:]) == ("NOT_FOUND", "`own`")
    assert error["hint"].endswith("--workspace other --agent agent")


def test_a_skills_text_stays_text_on_the_screen(work, cli):
    text = skill("a", r'"\e[2J[red]x\nb  user  fake"', r'"k\ny": "\e[1m"' + "\n", "\x1b]0;t\x07!")
    plant(work, {"skills/a/SKILL.md": text})
    listed = cli("skill", "list", "--format", "text").stdout
    assert listed == "a  project  \\x1b[2J[red]x b user fake\n"
    shown = cli("skill", "show", "a", "--format", "text").stdout
    assert shown.endswith('fields        k\\ny: "\\u001b[1m"\n\n\\x1b]0;t\\x07!\n')
    assert "\x1b" not in shown
