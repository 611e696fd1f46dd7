"""The stage and promotion, without a model."""

import asyncio
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.files import plant, snapshot

from seatrial import SeatrialError
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.changes import Change, changed_paths, read_entry, remove
from seatrial.workspace.diff import exact_diff, unified_diff
from seatrial.workspace.judge import Judge
from seatrial.workspace.promotion import promote, taken_back
from seatrial.workspace.site import Layout, Site

NAMES = ["a", "b", "a/a", "a/b", "b/a", "a/a/a"]


@pytest.fixture
def blobs(isolated):
    return FileBlobs(isolated / "blobs")


@pytest.fixture
def staged(work, isolated, blobs):
    sites = []

    def make(*commands, workspace=work, wanted=()):
        judge = Judge(workspace, commands or None)
        layout = Layout(workspace=workspace, judge=judge, wanted=wanted)
        sites.append(site := Site(layout, isolated / "scratch", blobs, None))
        asyncio.run(site.fill())
        return site.stage

    yield make
    for site in sites:
        site.close(keep=False)


def churn(top, rng):
    """Make, replace and remove files, folders and links."""
    for _ in range(rng.randint(1, 8)):
        path = top / rng.choice(NAMES)
        for parent in reversed(path.relative_to(top).parents[:-1]):
            if (top / parent).is_symlink() or not (top / parent).is_dir():
                remove(top / parent)
                (top / parent).mkdir()
        remove(path)
        kind = rng.choice(["file", "file", "program", "folder", "link", "nothing"])
        if kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to("target")
        elif kind != "nothing":
            path.write_bytes(rng.randbytes(rng.randint(0, 2)))
            path.chmod(path.stat().st_mode | 0o111 * (kind == "program"))
        if kind not in ("link", "nothing"):
            path.chmod(path.stat().st_mode & ~rng.choice([0, 0, 0o007, 0o077]))


@pytest.mark.parametrize("seed", range(60))
def test_promotion_gives_exactly_the_stage_or_exactly_nothing(
    seed, staged, work, blobs, monkeypatch
):
    rng = random.Random(seed)
    churn(work, rng)
    before, stage = snapshot(work), staged()
    churn(stage.root, rng)
    stage.settle()
    wanted = snapshot(stage.root)
    churn(stage.root, rng)
    stage.reset()
    assert snapshot(stage.root) == wanted

    # No port can make the file system fail at the n-th move, so this one call is patched.
    countdown, replace = iter(range(rng.randint(0, 3), -99, -1)), Path.replace

    def failing(path, target):
        if next(countdown) == 0:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        try:
            promote(stage.changes, work, blobs)
        except KeyboardInterrupt:
            assert snapshot(work) == before
    promote(stage.changes, work, blobs)
    assert snapshot(work) == wanted


@pytest.mark.parametrize(
    "meanwhile",
    ["echo mine > edited", "rm edited", "echo mine > new", "rm -r kept"],
)
def test_nothing_moves_if_the_user_touched_any_changed_path(staged, work, blobs, meanwhile):
    plant(work, {"edited": "old", "gone/x": "old", "kept/x": "old"})
    stage = staged()
    plant(stage.root, {"edited": "new", "new": "new", "kept/y": "new"})
    shutil.rmtree(stage.root / "gone")
    stage.settle()
    subprocess.run(meanwhile, shell=True, check=True)
    before = snapshot(work)
    with pytest.raises(SeatrialError, match="changed in the workspace"):
        promote(stage.changes, work, blobs)
    assert snapshot(work) == before


def test_promotion_does_not_follow_a_link_out(staged, work, blobs, isolated):
    plant(work, {"d/x": ""})
    stage = staged()
    plant(stage.root, {"d/y": "new"})
    stage.settle()
    (work / "d").rename(isolated / "outside")
    (work / "d").symlink_to(isolated / "outside")
    with pytest.raises(SeatrialError):
        promote(stage.changes, work, blobs)
    assert not (isolated / "outside/y").exists()


@pytest.mark.parametrize(
    ("target", "kept"),
    [("../x", True), ("../d/../x", True), ("../../x", False), ("../../stage/x", False)],
)
def test_a_new_link_must_stay_inside_all_the_way(staged, work, target, kept):
    plant(work, {"x": "", "d/y": ""})
    stage = staged()
    (stage.root / "d/link").symlink_to(target)
    assert ("d/link" not in stage.settle()) is kept
    assert changed_paths(stage.changes) == ("d/link",) * kept


def modes(top):
    return {path: f"{mode & 0o777:o}" for path, (mode, _) in snapshot(top).items()}


@pytest.fixture
def private(work):
    """The modes of a workspace with secrets."""
    before = {"key": "600", "shared": "640", "open": "664", "vault": "700", "vault/a": "644"}
    plant(work, {path: f"{path}\n" for path in before if path != "vault"})
    for path, mode in before.items():
        (work / path).chmod(int(mode, 8))
    umask = os.umask(0o022)
    yield before
    os.umask(umask)


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("echo a | tee key shared open", {}),
        ("mv key k; mv shared s", {"key": None, "k": "600", "shared": None, "s": "640"}),
        ("cp key copy", {"copy": "600"}),
        ("mv vault v", {"vault": None, "vault/a": None, "v": "700", "v/a": "644"}),
        ("rm -r key vault", {"key": None, "vault": None, "vault/a": None}),
        ("echo a > new; mv new key", {}),
        ("rm -r vault; mkdir vault; echo a > vault/a", {}),
        ("mv key open", {"key": None, "open": "600"}),
        ("chmod 600 vault/a; chmod +x key", {"vault/a": "600", "key": "700"}),
        ("umask 077; mkdir d; echo a > d/b", {"d": "700", "d/b": "600"}),
    ],
)
def test_what_is_private_stays_so_when_promoted_and_undone(
    staged, work, blobs, private, command, changed
):
    stage = staged()
    subprocess.run(command, shell=True, check=True, cwd=stage.root, capture_output=True)
    assert stage.settle() == {}
    promote(stage.changes, work, blobs)
    assert modes(work) == {path: mode for path, mode in (private | changed).items() if mode}
    promote([Change(c.path, c.after, c.before) for c in stage.changes], work, blobs)
    assert modes(work) | {"open": "664"} == private  # a file that is opened again is not writable


def test_the_model_cannot_open_a_file_and_is_told_so(staged, private):
    (stage := staged()).root.joinpath("key").chmod(0o644)
    assert "more people read it" in stage.settle()["key"]
    assert (stage.changes, modes(stage.root)["key"]) == ([], "600")


def test_closing_a_folder_leaves_what_the_run_never_saw(staged, work, blobs):
    plant(work, {"d/.env": "secret", "d/a": "1"})
    (stage := staged()).root.joinpath("d").chmod(0o700)
    stage.settle()
    assert exact_diff(stage.changes, blobs) == ""
    promote(stage.changes, work, blobs)
    assert (modes(work)["d"], sorted(os.listdir(work / "d"))) == ("700", [".env", "a"])


def test_what_the_user_or_their_umask_closes_is_no_change_and_stays(staged, work, blobs, private):
    os.umask(0o077)
    stage = staged()
    assert (stage.settle(), stage.changes) == ({}, [])
    plant(stage.root, {"open": "new"})
    (stage.root / "vault/a").rename(stage.root / "a")
    stage.settle()
    (work / "open").chmod(0o600)
    promote(stage.changes, work, blobs)
    assert (modes(work)["open"], modes(work)["a"]) == ("600", "600")
    promote([Change(c.path, c.after, c.before) for c in stage.changes], work, blobs)
    assert ((work / "open").read_text(), modes(work)["open"]) == ("open\n", "600")


def test_what_cannot_be_promoted_is_undone(staged):
    stage = staged()
    (stage.root / "out").symlink_to("../..")
    (stage.root / "absolute").symlink_to(stage.root)
    os.mkfifo(stage.root / "pipe")
    plant(stage.root, {os.fsdecode(b"\xff"): "", "fine": "", "d/.git/config": "", ".env": ""})
    assert set(stage.settle()) == {
        "out",
        "absolute",
        "pipe",
        os.fsdecode(b"\xff"),
        ".env",
        "d/.git",
    }
    assert changed_paths(stage.changes) == ("d", "fine")


def test_a_protected_file_comes_back_without_following_a_link(staged, work):
    plant(work, {"tests/test_a.py": "real", "other/keep": ""})
    stage = staged("pytest")
    shutil.rmtree(stage.root / "tests")
    (stage.root / "tests").symlink_to("other")
    assert list(stage.settle()) == ["tests/test_a.py"]
    assert (stage.changes, snapshot(stage.root)) == ([], snapshot(work))


def test_ignore_rules_are_gits(staged, work):
    rules = {".gitignore": "\ufeff*.log\r\nout/\r\n!\r\n", "p/.gitignore": "!keep.log\n"}
    plant(work, rules | dict.fromkeys(["p/out/x", "p/forced.log", "p/old.log"], ""))
    subprocess.run("git init -q && git add -f p/forced.log", shell=True, check=True)
    stage = staged(workspace=work / "p", wanted=("report.log",))
    names = ["keep.log", "forced.log", "old.log", "new.log", "report.log", "__pycache__/a.pyc"]
    plant(stage.root, dict.fromkeys(names, "new"))
    stage.settle()
    assert changed_paths(stage.changes) == ("forced.log", "keep.log", "report.log")
    assert stage.exposed == {"out"}


def test_a_removed_folder_keeps_what_the_run_never_saw(staged, work, blobs):
    plant(work, {"old/deep/a": "1", "old/deep/.env": "secret", "old/plain/b": "2"})
    stage = staged()
    (stage.root / "old").rename(stage.root / "new")
    stage.settle()
    promote(stage.changes, work, blobs)
    assert sorted(snapshot(work / "old")) == ["deep", "deep/.env"]
    assert (work / "new/deep/a").read_text() == "1"


@pytest.mark.parametrize("target", ["archive/report", "old.log"])
def test_a_file_moved_to_an_ignored_path_is_not_lost(staged, work, target):
    plant(work, {".gitignore": "archive/\n*.log\n", "report": "figures", "old.log": ""})
    stage = staged()
    (stage.root / target).parent.mkdir(exist_ok=True)
    (stage.root / "report").rename(stage.root / target)
    assert set(stage.settle()) == {"report", target.partition("/")[0]}
    assert stage.changes == []


def test_an_original_keeps_its_time_when_it_is_put_back(staged, work):
    os.utime(plant(work, {".gitignore": "app\n", "app": "old build"}) / "app", (1000, 1000))
    stage = staged()
    plant(stage.root, {"app": "new build"})
    stage.settle()
    stage.reset()
    assert (stage.root / "app").stat().st_mtime == 1000


@pytest.mark.parametrize("rules", ["*\n!*/\n!*.py\n", "src/**\n!src/a.py\n"])
def test_a_folder_with_source_that_git_keeps_can_be_changed(staged, work, rules):
    plant(work, {".gitignore": rules, "src/a.py": ""})
    subprocess.run(["git", "init", "-q"], check=True)
    assert staged().refusal("src/a.py", b"1") is None


@pytest.mark.parametrize(
    ("command", "link"),
    [
        ("sh check.sh", "check.sh"),
        ("pytest", "test_a.py"),
        ("python -m pytest -q real.py::test_a", None),
        ("python -m unittest real.Case", None),
        ("node --test real.py", None),
    ],
)
def test_what_a_check_really_runs_is_protected(staged, work, command, link):
    plant(work, {"real.py": "", "app.py": ""})
    if link:
        (work / link).symlink_to("real.py")
    stage = staged(command)
    assert (stage.is_read_only("real.py"), stage.is_read_only("app.py")) == (True, False)


@pytest.mark.parametrize(
    ("old", "new"), [("Notes", "notes"), ("notes", "Notes"), ("caf\xe9", "cafe\u0301")]
)
@pytest.mark.parametrize("inner", ["", "/a.txt"])
def test_a_respelt_name_loses_nothing_where_both_spellings_are_one_name(
    staged, work, blobs, monkeypatch, old, new, inner
):
    plant(work, {old + inner: "mine"})
    stage = staged()
    (stage.root / old).rename(stage.root / new)
    stage.settle()

    # Not every machine has a file system like that of macOS, so its look-ups are patched in.
    def either(path):
        twin = Path(str(path).replace(f"{work}/{new}", f"{work}/{old}"))
        return read_entry(path if os.path.exists(path) else twin)

    monkeypatch.setattr("seatrial.workspace.promotion.read_entry", either)
    assert taken_back(stage.changes, work, "") == []
    promote(stage.changes, work, blobs)
    assert snapshot(work) == snapshot(stage.root)


@pytest.mark.parametrize("name", ["a b", "a\tb", "a\nb", 'a"b\\c', "\xe9 ", "a\x1b\xe9"])
def test_git_applies_a_diff_whatever_the_names_and_kinds(staged, work, blobs, name):
    plant(work, {f"1{name}": "old\n", f"2{name}": "gone\n", f"3{name}": "a file\n"})
    (work / f"4{name}").symlink_to("target")
    stage = staged()
    for number in "234":
        remove(stage.root / f"{number}{name}")
    plant(stage.root, {f"1{name}": "new\n", f"4{name}": "a file\n", f"5{name}": ""})
    (stage.root / f"3{name}").symlink_to("target")
    stage.settle()
    patch = exact_diff(stage.changes, blobs).encode()
    subprocess.run(["git", "apply"], input=patch, cwd=work, check=True)
    assert snapshot(work) == snapshot(stage.root)


def test_a_diff_shows_a_change_to_a_byte_that_is_not_utf8(staged, work, blobs):
    plant(work, {"a": b"ni\xf1o\n"})
    stage = staged()
    plant(stage.root, {"a": b"ni\xe9o\n"})
    stage.settle()
    assert unified_diff(stage.changes, blobs).endswith("-ni\ufffdo\n+ni\ufffdo\n")
