"""The copy that a stage starts from, and its private repository."""

import asyncio
import os
import shutil
import subprocess
import time

import pytest
from support.files import plant, snapshot

from seatrial.sandbox.unconfined import Unconfined
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.judge import Judge
from seatrial.workspace.site import Layout, Site


@pytest.fixture
def filled(work, isolated):
    sites = []

    def make(sandbox=None):
        layout = Layout(workspace=work, judge=Judge(work))
        sites.append(
            site := Site(layout, isolated / "scratch", FileBlobs(isolated / "blobs"), sandbox)
        )
        asyncio.run(site.fill())
        return site

    yield make
    for site in sites:
        site.close(keep=False)


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize("pause", [0, 0.06])
def test_a_write_that_keeps_size_and_time_is_seen_and_spares_the_original(filled, work, pause):
    plant(work, {"a": "old"})
    stage = filled().stage
    time.sleep(pause)  # past the clock's tick, a scan trusts what it has seen
    stage.settle()
    before = (file := stage.root / "a").stat()
    with file.open("r+") as stream:
        stream.write("new")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    stage.settle()
    assert [change.path for change in stage.changes] == ["a"]
    assert (work / "a").read_text() == "old"


@pytest.mark.parametrize(("packs", "end"), [(True, b"\n"), (True, b"\r\n"), (False, b"\n")])
def test_the_private_repository_holds_the_tracked_files_whole(
    filled, work, isolated, monkeypatch, packs, end
):
    plant(work, {".gitattributes": "*.txt text", ".gitignore": "*.log", "a\nb": "blob\ndata 9\n"})
    plant(work, {"forced.log": "kept", "other.log": "ignored", "empty": "", "big": "x" * 300_000})
    (work / "dos.txt").write_bytes(b"a" + end)
    (work / "link").symlink_to("big")
    git(work, "init")
    git(work, "add", "-f", "forced.log")
    if not packs:
        plant(isolated, {"bin/git": "#!/bin/sh\ncase $* in *fast-import*) exit 1; esac\n"})
        with (program := isolated / "bin/git").open("a") as stream:
            stream.write(f'exec {shutil.which("git")} "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    root = filled(Unconfined()).stage.root
    assert bool(list(root.glob(".git/objects/pack/*.pack"))) == packs
    committed = git(root, "ls-tree", "-rz", "--name-only", "HEAD").decode().split("\0")[:-1]
    assert set(committed) == set(os.listdir(work)) - {".git", "other.log"}
    assert git(root, "status", "--porcelain") == b""
    assert git(root, "show", "HEAD:dos.txt", "HEAD:big") == b"a\n" + b"x" * 300_000
    git(root, "fsck", "--full")


def test_a_large_stage_is_removed_without_following_its_links(filled, work, isolated):
    plant(work, {f"d{number % 40}/f{number}": "" for number in range(1000)})
    before, site = snapshot(work), filled()
    (site.stage.root / "out").symlink_to(work)
    (site.stage.root / "d0").chmod(0)
    site.close(keep=False)
    assert not (isolated / "scratch").exists()
    assert snapshot(work) == before
