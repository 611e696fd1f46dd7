"""Undoing what a command may not do costs no other work, and invents none."""

import asyncio

import pytest
from support.files import plant, snapshot

from seatrial.sandbox import choose_sandbox
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.changes import MAX_FILE_BYTES
from seatrial.workspace.judge import Judge
from seatrial.workspace.promotion import promote
from seatrial.workspace.site import Layout, Site

FILES = {".gitignore": "*.log\n", "a.py": "old\n", "tests/test_a.py": "assert 1\n"}


@pytest.fixture
def deliver(work, isolated):
    """Runs each command as one call, and promotes. Gives what the last call had undone."""
    plant(work, FILES)
    blobs = FileBlobs(isolated / "blobs")

    async def run(commands):
        layout = Layout(workspace=work, judge=Judge(work, ["pytest"]))
        site = Site(layout, isolated / "scratch", blobs, await choose_sandbox())
        try:
            await site.fill()
            for command in commands:
                assert (done := await site.shell.run(command, 20)).status == 0, done.output
                undone = site.stage.settle()
            promote(site.stage.changes, work, blobs)
        finally:
            site.close(keep=False)
        return undone

    return lambda *commands: asyncio.run(run(commands))


@pytest.mark.parametrize("target", ["types.py", "conftest.py", "tests/test_a.py", "a.log"])
@pytest.mark.parametrize(
    ("first", "name", "content"),
    [
        ("true", "a.py", "old\n"),
        ("echo new > a.py", "a.py", "new\n"),
        ("echo new > b.py", "b.py", "new\n"),
    ],
)
def test_a_file_moved_to_where_it_cannot_stay_comes_back(
    deliver, work, first, name, content, target
):
    undone = deliver(first, f"mv {name} {target}")
    assert set(undone) == {name, target}
    files = {path: (work / path).read_text() for path in snapshot(work) if path != "tests"}
    assert files == FILES | {name: content}


def test_a_removal_beside_a_refused_change_stays(deliver, work):
    plant(work, {"empty": ""})
    assert set(deliver("rm a.py empty; touch conftest.py")) == {"conftest.py"}
    assert not (work / "a.py").exists() and not (work / "empty").exists()


def test_a_new_file_can_be_removed_after_a_build_has_copied_it(deliver, work):
    assert deliver("echo new | tee b.py b.log", "rm b.py") == {}
    assert not (work / "b.py").exists()


def test_a_refused_change_spares_the_earlier_ones_to_its_file(deliver, work):
    plant(work, {"pyproject.toml": "[project]\n"})
    undone = deliver(
        "echo 'name = \"a\"' >> pyproject.toml", "echo '[tool.pytest]' >> pyproject.toml"
    )
    assert set(undone) == {"pyproject.toml"}
    assert (work / "pyproject.toml").read_text() == '[project]\nname = "a"\n'


def test_a_link_that_a_later_call_leads_outside_is_dropped(deliver, work):
    undone = deliver("mkdir d; ln -s d/.. up", "rmdir d; ln -s . d")
    assert set(undone) == {"up"} and not (work / "up").is_symlink()


def test_a_large_file_in_a_moved_folder_is_not_delivered_empty(deliver, work):
    plant(work, {"data/notes": "n", "data/big.csv": ""})
    with (work / "data/big.csv").open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)
    undone = deliver("mv data sets; touch sets/new")
    assert "sets/big.csv" in undone
    assert sorted(file.name for file in (work / "sets").iterdir()) == ["new", "notes"]
    assert (work / "data/big.csv").stat().st_size == MAX_FILE_BYTES + 1
