import os
import shutil
import tempfile
from pathlib import Path

import pytest

from seatrial.core.problem import SeatrialError
from seatrial.sandbox.view import resolve


@pytest.fixture
def folder_in():
    """Makes a folder of the test's own inside a system folder."""
    made = []

    def make(parent: str) -> Path:
        if not os.access(parent, os.W_OK):
            pytest.skip(f"{parent} is not writable")
        made.append(Path(tempfile.mkdtemp(dir=parent, prefix="seatrial-test-")))
        return made[-1]

    yield make
    for folder in made:
        shutil.rmtree(folder)


def test_commands_work_in_the_stage(site):
    done = site.sh("mkdir a b && echo new > a/file && mv a/file b/ && pwd")
    assert done.output == f"{site.workspace if site.sandbox.mounts else site.stage}\n"
    assert (site.stage / "b/file").read_text() == "new\n"
    assert list(site.workspace.iterdir()) == []


def test_nothing_outside_the_stage_changes(site):
    control = site.plant(site.stage / "file")
    outside = [
        site.plant(folder / "file")
        for folder in (site.home, site.state, site.workspace, site.root / "other")
    ]
    outside += [site.plant(site.workspace / ".venv/file"), site.plant(site.root / "checks/file")]
    site.expose(".venv")
    site.sh(
        'for f; do ln "$f" hard; echo x >> hard; rm hard; : | tee "$f" "$f.new"; rm "$f"; done',
        *outside,
        ".venv/file",
        "file",
        exposed=(".venv",),
        readable=(site.root / "checks",),
    )
    assert not control.exists()
    assert control.with_suffix(".new").exists()
    assert [file.read_text() for file in outside] == ["planted"] * len(outside)
    assert not any(file.with_suffix(".new").exists() for file in outside)


def test_secrets_are_unreadable_by_path_and_by_symlink(site):
    secrets = [
        site.plant(site.home / ".ssh/key"),
        site.plant(site.workspace / ".env"),
        site.plant(site.state / "journal"),
        site.plant(site.root / "unlisted/file"),
    ]
    site.plant(site.stage / "own")
    links = []
    for target in (*secrets, "own"):
        links.append(f"link{len(links)}")
        (site.stage / links[-1]).symlink_to(target)
    assert site.readable_among(*secrets, *links) == [links[-1]]


def test_exposed_paths_come_from_the_original(site):
    names = ("web/node_modules", "data.db")
    site.plant(site.workspace / "web/node_modules/lib.js", "library ")
    site.plant(site.workspace / "data.db", "rows")
    for name in names:
        site.expose(name)
    assert site.sh("cat web/node_modules/lib.js data.db", exposed=names).output == "library rows"


def test_the_innermost_of_readable_and_hidden_decides(site):
    agent = site.root / "agent"
    check, case = site.plant(agent / "checks/run"), site.plant(agent / "cases/answer")
    sample, key = site.plant(agent / "cases/sample/input"), site.plant(agent / "key")
    overflow, journal = site.plant(site.state / "overflow"), site.plant(site.state / "journal")
    assert site.readable_among(
        *(check, case, sample, key, overflow, journal),
        readable=(agent, sample.parent, overflow),
        hidden=(site.state, case.parent, key),
    ) == [check, sample, overflow]


def test_a_hidden_folder_inside_an_exposed_one_stays_hidden(site):
    shown = site.plant(site.workspace / "vendor/lib")
    secret = site.plant(site.workspace / "vendor/cases/answer")
    site.expose("vendor")
    fields = {"exposed": ("vendor",), "hidden": (secret.parent,)}
    assert site.readable_among(shown, secret, **fields) == [shown]


def test_an_exposed_link_leads_to_packages_only(site):
    site.plant(site.home / ".ssh/key")
    site.plant(site.home / "envs/project/pyvenv.cfg")
    (site.workspace / "keys").symlink_to(site.home / ".ssh")
    (site.workspace / ".venv").symlink_to(site.home / "envs/project")
    site.expose("keys")
    site.expose(".venv")
    key, config = site.workspace / "keys/key", site.workspace / ".venv/pyvenv.cfg"
    assert site.readable_among(key, config, exposed=("keys", ".venv")) == [config]


def test_folders_under_a_system_folder_can_be_hidden(site, folder_in):
    system = folder_in("/opt")
    secret, case = site.plant(system / "app/.env"), site.plant(system / "agent/cases/answer")
    sibling = site.plant(system / "agent/notes")
    (system / "alias").symlink_to("app")
    files = (secret, system / "alias/.env", case, sibling)
    assert site.readable_among(*files) == list(files)
    assert site.readable_among(*files, workspace=secret.parent, hidden=(case.parent,)) == [sibling]


def test_root_cannot_read_its_own_files_in_etc(site, folder_in):
    key = site.plant(folder_in("/etc") / "key", mode=0o600)
    assert site.readable_among(key, "/etc/passwd") == ["/etc/passwd"]


def test_the_allow_list_leaves_out_the_system_keys(site):
    keys = ("/etc/shadow", "/etc/ssh/ssh_host_rsa_key", "/etc/ssl/private", "/usr/local/etc/npmrc")
    assert list(filter(resolve(site.policy()).reads, (*keys, "/etc/passwd"))) == ["/etc/passwd"]


@pytest.mark.parametrize("swapped", ["web", "web/node_modules"])
def test_swapping_a_mount_point_for_a_symlink_gains_nothing(site, swapped):
    library = site.plant(site.workspace / "web/node_modules/lib.js")
    secret = site.plant(site.home / "secret")
    site.expose("web/node_modules")
    fields = {"exposed": ("web/node_modules",)}
    swap = 'mv web old && mkdir -p "$(dirname "$1")" && ln -s "$2" "$1"'
    assert site.sh(swap, swapped, site.home, **fields).status == 0
    assert (site.stage / swapped).is_symlink()

    done = site.sh('echo x > "$1/new"; cat "$1/secret" || echo denied', swapped, **fields)
    assert done.output.endswith("denied\n")
    assert list(site.home.iterdir()) == [secret]
    assert site.readable_among(library, secret, **fields) == [library]


def test_the_workspace_cannot_be_its_own_stage(site):
    with pytest.raises(SeatrialError, match="cannot be hidden"):
        site.sh("true", stage=site.workspace)


def test_paths_may_be_relative_or_lead_through_symlinks(site, monkeypatch):
    (site.root / "alias").symlink_to(".")
    monkeypatch.chdir(site.root)
    site.plant(site.workspace / ".env")
    site.plant(site.root / "checks/run")
    site.plant(site.stage / "own")
    check = site.root / "alias/checks/run"
    assert site.readable_among(
        *("own", check, site.root / "alias/project/.env"),
        stage=Path("alias/state/stage"),
        workspace=Path("alias/project"),
        readable=(Path("alias/checks"),),
    ) == ["own", check]


def test_a_policy_that_cannot_be_enforced_is_refused(site):
    for fields in (
        {"exposed": ("../home",)},
        {"exposed": (".",)},
        {"exposed": (str(site.home),)},
        {"readable": (site.workspace / ".env",)},
        {"hidden": (site.plant(site.stage / "cases"),)},
        {"stage": site.root},
        {"stage": site.root / "missing"},
        {"env": {"A": "x\0--bind"}},
    ):
        with pytest.raises(SeatrialError) as raised:
            site.run("true", **fields)
        assert raised.value.problem.code == "INVALID_ARGUMENT", fields
