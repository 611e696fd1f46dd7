"""Path rules hold on the stage, whatever made the change."""

import asyncio
import os
import shutil

import pytest
from support.files import plant, snapshot
from support.permissions import policy

from seatrial import SeatrialError
from seatrial.core.events import UNCHANGED
from seatrial.core.permissions import Target
from seatrial.sandbox import choose_sandbox
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.judge import Judge
from seatrial.workspace.site import Layout, Site

FILES = {"a.py": "a", "db/schema.sql": "old", "keys/id": "SECRET", "sub/b.pem": "SECRET"}
HIDING = ["Read(keys/**)", "Read(*.pem)"]


@pytest.fixture
def open_site(work, isolated):
    plant(work, FILES)
    sites = []

    def make(revision=UNCHANGED, sandbox=None, **settings):
        layout = Layout(
            workspace=work, judge=Judge(work), policy=policy(workspace=work, **settings)
        )
        scratch = isolated / f"scratch{len(sites)}"
        sites.append(site := Site(layout, scratch, FileBlobs(isolated / "blobs"), sandbox))
        asyncio.run(site.fill(revision))
        return site

    yield make
    for site in sites:
        site.close(keep=False)


def changed(stage):
    return [change.path for change in stage.changes]


def listed(site, top="."):
    return [place.shown for place in site.view.files(site.view.locate(top))]


def test_a_file_denied_for_reading_is_absent_and_cannot_be_made(open_site):
    stage = open_site(deny=HIDING).stage
    before = snapshot(stage.root)
    assert sorted(before) == ["a.py", "db", "db/schema.sql", "sub"]
    assert "Read(*.pem)" in stage.refusal("new.pem", b"")
    plant(stage.root, {"keys/id": "mine", "sub/b.pem": "mine"})
    undone = stage.settle(approved=os.listdir(stage.root))
    assert "Read(keys/**)" in undone["keys"] and "Read(*.pem)" in undone["sub/b.pem"]
    assert (snapshot(stage.root), stage.changes) == (before, [])


def test_tools_do_not_see_it_in_a_folder_that_is_not_copied(open_site, work):
    plant(work, {"node_modules/x/c.pem": "SECRET", "node_modules/x/index.js": ""})
    (work / "alias").symlink_to("node_modules/x/c.pem")
    site = open_site(deny=HIDING)
    assert listed(site, "node_modules") == ["node_modules/x/index.js"]
    for path in ("node_modules/x/c.pem", "alias", "keys/id"):
        with pytest.raises(SeatrialError, match="is denied by the rule"):
            site.view.locate(path)
    assert site.view.target("alias") == Target(f"{work}/alias", f"{work}/node_modules/x/c.pem")


def test_no_command_can_read_it(open_site, work, each_backend):
    plant(work, {"node_modules/x/c.pem": "SECRET", "node_modules/keys/id": "SECRET"})
    plant(work, {"node_modules/x/index.js": "open"})
    site = open_site(sandbox=asyncio.run(choose_sandbox()), deny=HIDING)
    command = "cat keys/id sub/b.pem node_modules/{x/index.js,x/c.pem,keys/id}; git log -p"
    output = asyncio.run(site.shell.run(command, 30)).output
    assert "open" in output and "SECRET" not in output


def test_a_search_passes_over_files_that_need_asking(open_site):
    site = open_site(ask=["Read(keys/**)"], deny=["Edit(db/**)"])
    assert listed(site) == ["a.py", "db/schema.sql", "sub/b.pem"]
    assert listed(site, "keys") == ["keys/id"]


def swap_for_link(root):
    shutil.rmtree(root / "db")
    (root / "db").symlink_to("sub")


@pytest.mark.parametrize(
    "act",
    [
        lambda root: (root / "db/schema.sql").write_text("new"),
        lambda root: (root / "db/schema.sql").chmod(0o755),
        lambda root: (root / "db/new.sql").write_text("new"),
        lambda root: (root / "a.py").rename(root / "db/a.sql"),
        lambda root: shutil.rmtree(root / "db"),
        swap_for_link,
    ],
)
def test_a_denied_change_is_undone_even_if_the_call_was_approved(open_site, act):
    stage = open_site(deny=["Edit(db/*.sql)"]).stage
    before = snapshot(stage.root)
    act(stage.root)
    assert any(
        "Edit(db/*.sql)" in why for why in stage.settle(approved=os.listdir(stage.root)).values()
    )
    assert (snapshot(stage.root), stage.changes) == (before, [])


def test_a_link_is_no_way_round_a_rule(open_site, work):
    (work / "current.sql").symlink_to("db/schema.sql")
    stage = open_site(deny=["Edit(current.sql)", "Edit(live/b.pem)"]).stage
    (stage.root / "current.sql").write_text("new")
    (stage.root / "live").symlink_to("sub")
    assert (set(stage.settle()), stage.changes) == ({"db/schema.sql", "live"}, [])


@pytest.mark.parametrize("path", ["db/schema.sql", ".mcp.json", "sub/.claude/settings.json"])
def test_a_change_that_needs_approval_stays_only_with_it(open_site, path):
    stage = open_site(ask=["Edit(db/**)"], mode="bypassPermissions").stage
    assert stage.refusal(path, b"new") is None
    plant(stage.root, {path: "unasked", "a.py": "fine"})
    assert "approval" in stage.settle()[path]
    assert changed(stage) == ["a.py"]

    plant(stage.root, {path: "approved"})
    assert stage.settle(approved=[path]) == {}
    resumed = open_site(stage.revision, ask=["Edit(db/**)"]).stage
    for each in (stage, resumed):
        plant(each.root, {"a.py": "later"})
        assert each.settle() == {}
        for tamper in (lambda file: file.write_text("unasked"), lambda file: file.unlink()):
            tamper(each.root / path)
            assert list(each.settle()) == [path]
            assert (each.root / path).read_text() == "approved" and path in changed(each)


def test_plan_mode_undoes_every_change_until_it_is_left(open_site, work):
    plant(work, {".gitignore": "*.log\n", "old.log": "old"})
    site = open_site()
    plant(site.stage.root, {"a.py": "before the plan"})
    site.stage.settle()
    site.enforce(policy("plan", work))
    before = snapshot(site.stage.root)
    plant(site.stage.root, dict.fromkeys(["a.py", "new/b.py", "old.log", "new.log"], "x"))
    assert set(site.stage.settle(approved=os.listdir(site.stage.root)).values()) == {
        "plan mode allows no changes"
    }
    assert snapshot(site.stage.root) == before

    site.enforce(policy("default", work))
    plant(site.stage.root, {"b.py": "x"})
    assert (site.stage.settle(), changed(site.stage)) == ({}, ["a.py", "b.py"])


@pytest.mark.skipif(os.geteuid() == 0, reason="root can list any folder")
def test_an_exposed_folder_that_cannot_be_searched_for_denied_files_is_hidden(open_site, work):
    folder = plant(work, {"node_modules/locked/a.pem": "SECRET"}) / "node_modules/locked"
    folder.chmod(0o100)
    stage = open_site(deny=HIDING).stage
    assert folder in stage.guard.hidden(stage.exposed)
    folder.chmod(0o700)


def test_a_resume_does_not_bring_back_a_file_that_is_now_hidden(open_site):
    stage = open_site().stage
    plant(stage.root, {"sub/b.pem": "SECRET, edited"})
    stage.settle()
    with pytest.raises(SeatrialError, match="now hidden by the rule"):
        open_site(stage.revision, deny=HIDING)


def test_a_hidden_path_may_be_a_loop_of_links(work, isolated):
    plant(work, FILES)
    (loop := work / "loop").symlink_to("loop")
    layout = Layout(workspace=work, judge=Judge(work), hidden=(loop,))
    site = Site(layout, isolated / "scratch", FileBlobs(isolated / "blobs"), None)
    asyncio.run(site.fill())
    assert listed(site) == sorted(FILES)
    site.close(keep=False)
