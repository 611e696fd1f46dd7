import json
from pathlib import Path

import pytest
from support.files import plant, snapshot

from seatrial import shipped
from seatrial.skills.pins import digests

COPY, LINK = ".agents/skills/seatrial", ".claude/skills/seatrial"


@pytest.fixture
def older(work):
    """The project as an earlier version left it, in a clone that has only the shared pin."""
    plant(work / COPY, {"SKILL.md": "old", "references/gone.md": "old"})
    pin = {"source": "package:seatrial", "files": digests(work / COPY)}
    plant(work, {".agents/skills/.seatrial-pins.json": json.dumps({"skills": {"seatrial": pin}})})


def test_each_client_finds_the_skill_and_a_second_time_writes_nothing(cli, work):
    assert len(cli("skill", "install", "--dry-run").data["actions"]) == 2
    assert snapshot(work) == {}
    clients = cli("skill", "install").data["clients"]
    places = {"claude": LINK, "codex": COPY, "cursor": COPY}
    assert clients == {name: str(work / place) for name, place in places.items()}
    assert digests(work / LINK) == digests(shipped.SKILL) != {}
    before = snapshot(work), (work / COPY).stat().st_ino
    assert cli("skill", "install").data["changed"] is False
    assert (snapshot(work), (work / COPY).stat().st_ino) == before
    assert [each["status"] for each in cli("skill", "verify").data["skills"]] == ["intact"]


def test_for_the_user_the_project_stays_as_it_is(cli, work, isolated):
    clients = cli("skill", "install", "--user").data["clients"]
    assert clients["codex"] == str(Path.home() / COPY)
    assert digests(isolated / "user-claude/skills/seatrial") == digests(shipped.SKILL)
    assert snapshot(work) == {}


def test_an_older_copy_is_updated(cli, work, older):
    assert cli("skill", "install").data["changed"]
    assert digests(work / COPY) == digests(shipped.SKILL)


@pytest.mark.parametrize("file", ["SKILL.md", "mine.md"])
def test_an_edited_copy_stays_unless_it_is_overwritten(cli, work, older, file):
    before = snapshot(plant(work / COPY, {file: "my words"}))
    error = cli("skill", "install").error
    assert error["exit_code"] == 5 and file in error["message"]
    assert snapshot(work / COPY) == before
    kept = cli("skill", "install", "--overwrite").data["overwritten"]
    assert Path(kept, "seatrial", file).read_text() == "my words"
    assert digests(work / COPY) == digests(shipped.SKILL)


def test_a_skill_in_the_place_of_the_link_stays(cli, work):
    plant(work / LINK, {"SKILL.md": "mine"})
    outcome = cli("skill", "install")
    assert "claude" not in outcome.data["clients"] and "SKILL_NOT_LINKED" in outcome.stderr
    assert (work / LINK / "SKILL.md").read_text() == "mine"
