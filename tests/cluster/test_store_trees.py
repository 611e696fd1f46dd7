"""Folders that travel through the database."""

import os
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from support.files import plant

from seatrial import SeatrialError
from seatrial.store.blobs import sha256

pytest.importorskip("psycopg")
from seatrial.cluster.database import Trees

pytestmark = pytest.mark.slow


@pytest.fixture
def trees(database):
    return Trees(database)


def listed(top):
    return sorted(str(path.relative_to(top)) for path in top.rglob("*"))


def test_a_folder_arrives_without_what_must_stay_behind(trees, work, database):
    kept = {"a/b.sh": "x", "a/same": "x", "empty": "", ".gitignore": "out/\n*.log\n"}
    kept |= {"agents/s/agent.toml": "", "a/cases/1": "a project's own"}
    left = (".env", "a/.env.local", "out/x", "x.log", "cases/1", "agents/s/cases/1", "rows.csv")
    plant(work, kept | dict.fromkeys((*left, "node_modules/x", ".git/config"), "private"))
    (work / "a/b.sh").chmod(0o755)
    (work / "link").symlink_to(work / "a/b.sh")
    digest = trees.upload(work, agent=True, without=[work / "rows.csv"])
    with ThreadPoolExecutor(4) as pool:
        (copy,) = set(pool.map(trees.materialise, [digest] * 4))
    assert listed(copy) == sorted([*kept, "a", "a/cases", "agents", "agents/s", "link"])
    assert (os.readlink(copy / "link"), os.access(copy / "link", os.X_OK)) == ("a/b.sh", True)
    assert (copy.name, trees.upload(copy)) == (work.name, digest)
    bodies = [body for (body,) in database.query("SELECT body FROM seatrial.contents")]
    assert len(bodies) == 6 and b"private" not in bodies


def test_a_copy_that_is_not_used_is_swept(trees, work):
    old, new = (trees.materialise(trees.upload(plant(work, {n: n}) or work)) for n in "ab")
    os.utime(old.parent, (0, 0))
    trees.sweep()
    assert (old.exists(), listed(new)) == (False, ["a", "b"])
    assert listed(trees.materialise(old.parent.name)) == ["a"]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda file: file.symlink_to("../outside"), "a link that leaves"),
        (lambda file: (file.touch(), os.truncate(file, 65 << 20)), "larger than 64 MiB"),
        (lambda file: file.write_text("key = sk-0123456789abcdef"), "value of OPENAI_API_KEY"),
        (lambda file: file.with_name("\udcff").touch(), "not UTF-8"),
    ],
)
def test_a_folder_that_cannot_travel_is_refused(trees, work, monkeypatch, spoil, said):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    spoil(work / "file")
    with pytest.raises(SeatrialError, match=said):
        trees.upload(work)


@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("..", {"x": ("file", b"x")}),
        ("t", {"../x": ("file", b"x")}),
        ("t", {"/x": ("file", b"x")}),
        ("t", {".git": ("file", b"x")}),
        ("t", {"up": ("link", b"../..")}),
        ("t", {"here": ("link", b"."), "up": ("link", b"here/..")}),
        ("t", {"up": ("link", b"../.."), "up/x": ("file", b"x")}),
    ],
)
def test_a_listing_that_leaves_its_folder_is_refused(trees, database, isolated, name, entries):
    paths = {path: {"kind": kind, "digest": sha256(data)} for path, (kind, data) in entries.items()}
    listing = msgspec.json.encode({"name": name, "entries": paths})
    for body in {listing, *(data for _, data in entries.values())}:
        database.query("INSERT INTO seatrial.contents VALUES (%s, %s)", (sha256(body), body))
    with pytest.raises(SeatrialError, match="leaves it"):
        trees.materialise(sha256(listing))
    assert listed(isolated / "cache") == ["trees"]


def test_damaged_content_is_refused(trees, work, database):
    plant(work, {"a": "right"})
    digest = trees.upload(work)
    database.query("UPDATE seatrial.contents SET body = 'wrong' WHERE body = 'right'")
    with pytest.raises(SeatrialError, match="is damaged"):
        trees.materialise(digest)
