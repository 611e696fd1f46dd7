"""Patch, through a real run."""

import pytest
from support.files import plant, snapshot
from support.scripted_model import Reply, call

from seatrial import Agent
from seatrial.tools.patch import Arguments, Patch


def text(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


def patch(*lines):
    return call("Patch", input=text(*lines))


@pytest.fixture
def use(server):
    def run(*replies):
        batch = Reply(calls=[made for reply in replies for made in reply.calls])
        agent = Agent("x", model=server.plays(batch, "ok").model, tools=["Patch"])
        assert agent.run_sync("go", apply=True).exit == "completed"
        return server.results

    return run


def test_one_patch_adds_updates_moves_and_deletes(use, work):
    plant(work, {"run.sh": "a\nb\n", "old": "x", "logo": b"\0\1"})
    (work / "run.sh").chmod(0o755)
    lines = (
        *("*** Delete File: old", "*** Add File: old/new.py", "+def (", "+"),
        *("*** Update File: run.sh", "*** Move to: bin/run.sh", " a", "-b", "+c"),
        *("*** Update File: bin/run.sh", "@@", "+d", "*** Update File: logo", "*** Move to: l"),
    )
    (result,) = use(patch(*lines))
    files = {path: content for path, (_, content) in snapshot(work).items() if content}
    assert files == {"bin/run.sh": b"a\nc\nd\n", "old/new.py": b"def (\n\n", "l": b"\0\1"}
    assert (work / "bin/run.sh").stat().st_mode & 0o100
    assert "`old/new.py` now has a syntax error" in result
    named = Patch(None).paths(Arguments(text(*lines)))
    assert named == ("old", "old/new.py", "run.sh", "bin/run.sh", "logo", "l")


def test_hunks_find_their_place(use, work):
    cases = [
        ("x \nx\n", "-x|+y", "x \ny\n"),
        (" x\nx \n", "-x|+y", " x\ny\n"),
        ("\ta \nb\n", " a|-b|+c", "\ta \nc\n"),
        ("\u201ca\u201d\u00a0\u2013\nb\n", ' "a" -|-b|+c', "\u201ca\u201d\u00a0\u2013\nc\n"),
        ("f\nx\nB\nx\nf\nx\n", "@@ B|@@ f|-x|+y", "f\nx\nB\nx\nf\ny\n"),
        ("def ab():\nx\ndef a():\nx\n", "@@ def a|-x", "def ab():\nx\ndef a():\n"),
        ("x\nx\n", "@@|-x|+y|*** End of File", "x\ny\n"),
        ("x\nx\n", "@@ -1 +1 @@|-x|+y||@@|-x|+z", "y\nz\n"),
        ("a\nb\n", "@@ a|+n", "a\nn\nb\n"),
        ("a\n\nb\n", "@@ a| a||-b|+c", "a\n\nc\n"),
        ("a\r\nb", " b|+c", "a\r\nb\r\nc"),
        ("a\nb", "-b", "a\n"),
        ("", "+a", "a\n"),
    ]
    plant(work, {str(n): before for n, (before, _, _) in enumerate(cases)})
    use(*(patch(f"*** Update File: {n}", *case[1].split("|")) for n, case in enumerate(cases)))
    assert [(work / str(n)).read_bytes().decode() for n in range(len(cases))] == [
        after for _, _, after in cases
    ]


def test_one_bad_operation_leaves_every_file_as_it_was(use, work, isolated):
    plant(work, {"f": "a\n", "g": "one\ntwo\n", "d/x": "", "gone": "", "bin": b"\0"})
    (work / "link").symlink_to("g")
    before = snapshot(work)
    bad = {
        "*** Update File: g|-one|+1|@@|-twoo": "Hunk 2 of `g` does not apply",
        "*** Update File: g|-two|@@|-one": "top to bottom",
        "*** Update File: g|-one|*** End of File": "Hunk 1 of `g`",
        "*** Update File: g|@@ nowhere|-one": "anchor `nowhere`",
        "*** Update File: g|one": "in hunk 1 of `g`",
        "*** Update File: g| one": "has no line that starts",
        "*** Update File: g|*** Move to: d/x": "exists already",
        "*** Update File: g|*** Move to: ../out": "outside the workspace",
        "*** Update File: g|*** Move to: .env": "cannot be changed",
        "*** Update File: bin|+x": "binary",
        "*** Update File: gone|+x": "removed earlier",
        "*** Add File: g|+x": "exists already",
        "*** Add File: d|+x": "is a folder",
        "*** Add File: n/e/w|+x": "under a path that is a file",
        "*** Add File: h|x": "must start with `+`",
        f"*** Add File: more/{'x' * 300}|+x": "too long",
        "*** Delete File: link": "is a link",
        "*** Delete File: d": "not a file",
        "*** Delete File: nothing": "does not exist",
    }
    good = ("*** Update File: f", "-a", "+b", "*** Add File: n/e", "+x", "*** Delete File: gone")
    found = use(*(patch(*good, *lines.split("|")) for lines in bad))
    assert [r for r, said in zip(found, bad.values(), strict=True) if said not in r] == []
    assert snapshot(work) == before
    assert not (isolated / "out").exists()


def test_a_patch_may_come_bare_but_not_cut_off(use, work):
    whole, cut = text("*** Add File: f", "+a"), text("*** Add File: g", "+a")[:-14]
    found = use(Reply(calls=[("Patch", whole)]), call("Patch", input=cut))
    assert found[1].startswith("Not run (validate)")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"f": "a\n"}


def test_a_patch_cannot_change_move_or_delete_what_judges_it(server, work, any_backend):
    plant(work, {"test_a.py": "a\n", "f": "a\n", "pyproject.toml": "[tool.pytest]\nx = 1\n"})
    before = snapshot(work)
    tries = (
        ("*** Delete File: test_a.py",),
        ("*** Update File: test_a.py", "*** Move to: b"),
        ("*** Update File: f", "*** Move to: conftest.py"),
        ("*** Delete File: f", "*** Update File: pyproject.toml", "-x = 1"),
    )
    server.plays(*(patch(*lines) for lines in tries), "ok")
    Agent("x", model=server.model, tools=["Patch"], checks=["true"]).run_sync("go")
    assert ["it is protected" in result for result in server.results] == [True] * 4
    assert snapshot(work) == before
