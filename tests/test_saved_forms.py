"""Each file that people write means the same, however their editor saves it."""

import pytest
from support.files import plant

from seatrial.folder.load import load_folder
from seatrial.models.keys import find_key
from seatrial.runtime.prompting.project_notes import project_notes
from seatrial.runtime.subagents.definitions import find_subagents
from seatrial.settings.files import read_project
from seatrial.skills.skill import read_skill

FILES = {
    "a/SKILL.md": "---\nname: a\ndescription: Café\n---\nÉcris.\nStop.\n",
    "agent.toml": 'format = 1\nname = "a"\npurpose = "Café"\n',
    "instructions.md": "Écris.\nStop.\n",
    ".env": "SOME_KEY=sk-1\n# clé\n",
    ".claude/settings.json": '{"permissions": {\n"deny": ["Read(café/**)"]}}\n',
    ".claude/agents/b.md": "---\nname: b\ndescription: Café\n---\nÉcris.\nStop.\n",
    "AGENTS.md": "Écris.\nStop.\n",
}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_mark_and_line_ends_change_nothing(work, encoding, end):
    plant(work, {n: f"\ufeff{t}".replace("\n", end).encode(encoding) for n, t in FILES.items()})
    skill, remark = read_skill(work / "a/SKILL.md", "project")
    folder, subagent = load_folder(work), find_subagents(work)[0]["b"]
    assert (skill.description, folder.manifest.purpose, remark) == ("Café", "Café", None)
    assert skill.body == folder.instructions == subagent.instructions == "Écris.\nStop."
    assert project_notes(work, 1000, lambda _: True)[0].endswith("\nÉcris.\nStop.")
    assert find_key("SOME_KEY", [work]) == "sk-1"
    deny = read_project(work, trusted=False)[0].at("permissions", "deny")
    assert (deny.value, deny.where()[-2:]) == (["Read(café/**)"], ":2")
