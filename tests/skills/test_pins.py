"""A pinned skill that has changed is not loaded, and `skill verify` says why."""

import json
import shutil

import pytest
from support.files import plant
from support.project_settings import skill
from support.scripted_model import call

from seatrial.skills.discovery import discover, roots_of

AGREED = ("--yes", "--accept", "publisher")


@pytest.fixture
def demo(cli, isolated, work):
    source = skill(isolated / "source", "demo", "BODY-1", files={"a.md": "a\nb\n"})
    assert cli("skill", "add", str(source), *AGREED).status == 0
    return work / ".agents/skills/demo"


def found(workspace):
    result = discover(roots_of(workspace))
    return list(result.skills), [warning.code for warning in result.warnings]


def test_a_changed_skill_is_left_out_until_it_is_pinned_again(cli, server, demo, work, any_backend):
    lock = (work / "skills-lock.json").read_bytes()
    (plant(demo, {"new.md": "x"}) / "a.md").unlink()
    server.plays("Done.")
    outcome = cli("do", "go", *server.options)
    assert outcome.stderr.count("SKILL_CHANGED") == 1 and "demo" not in json.dumps(server.requests)
    error = cli("skill", "verify").error
    assert error["exit_code"] == 6 and "`a.md`, `new.md`" in error["message"]
    look = error["hint"].partition("seatrial ")[2].split()
    assert cli(*look[:-1], *cli(*look).data["needs"]).status == 0
    assert found(work) == (["demo"], []) and (work / "skills-lock.json").read_bytes() == lock


def test_a_change_during_a_run_is_seen_on_activation(cli, server, demo, any_backend):
    def change(_):
        plant(demo, {"a.md": "other"})
        return call("Skill", name="demo")

    server.plays(change, "Done.")
    assert cli("do", "go", *server.options).stderr.count("SKILL_CHANGED") == 1
    assert "`a.md` changed" in server.results[0] and "BODY-1" not in json.dumps(server.requests)


def test_a_change_after_activation_withholds_the_files(cli, server, demo, any_backend):
    def change(_):
        plant(demo, {"a.md": "CHANGED-2"})
        return call("Skill", name="demo/a.md")

    server.plays(call("Skill", name="demo"), change, change, "Done.")
    assert cli("do", "go", *server.options).stderr.count("SKILL_CHANGED") == 1
    assert "`a.md` changed" in server.results[1] and "CHANGED-2" not in json.dumps(server.requests)


def test_line_ends_and_caches_are_no_change(demo, work):
    plant(demo, {"a.md": "a\r\nb\r\n", "__pycache__/x.pyc": b"\0", ".DS_Store": ""})
    assert found(work) == (["demo"], [])


def test_the_pin_reaches_a_clone_and_the_consent_does_not(cli, demo, work, isolated):
    clone = shutil.copytree(work, isolated / "clone", symlinks=True)
    shared = clone / ".agents/skills/.seatrial-pins.json"
    shared.write_bytes(b"\xef\xbb\xbf" + shared.read_bytes().replace(b"\n", b"\r\n"))
    (verified,) = cli("skill", "verify", cwd=clone).data["skills"]
    assert verified["status"] == "shared" and "consent" not in verified
    assert found(clone) == (["demo"], [])
    plant(clone, {".agents/skills/demo/a.md": "x"})
    assert found(clone) == ([], ["SKILL_CHANGED"])
    plant(clone, {".agents/skills/demo/a.md": "a\nb\n", shared: "<<<<<<< HEAD"})
    assert found(clone) == ([], ["SKILL_CHANGED"]) and cli("skill", "verify", cwd=clone).status == 6


def test_a_project_cannot_shed_the_users_pin(demo, work, isolated):
    (demo.parent / ".seatrial-pins.json").unlink()
    shutil.rmtree(demo)
    demo.symlink_to(skill(isolated / "elsewhere", "demo", "BODY-2"))
    assert found(work) == ([], ["SKILL_CHANGED"])


def test_a_skill_of_another_installer_loads_and_can_be_pinned(cli, work):
    folder = skill(work, "theirs", root=".agents/skills")
    plant(work, {"skills-lock.json": '{"version":1,"skills":{"theirs":{"computedHash":"0"}}}'})
    outcome = cli("skill", "verify")
    assert outcome.data["skills"][0]["status"] == "unpinned" and "LOCK_DIFFERS" in outcome.stderr
    assert found(work) == (["theirs"], [])
    cli("skill", "add", str(folder), *AGREED)
    assert cli("skill", "verify").data["skills"][0]["status"] == "intact"
