"""The built-in tools, through a real run."""

import random
import re
from math import ceil

import pytest
from support.files import plant
from support.scripted_model import Reply, bash, call, write
from support.waiting import TIMEOUTS

from seatrial import Agent

FILE_TOOLS = ["Read", "Write", "Edit", "Glob", "Grep", "List", "MakeDir"]


@pytest.fixture
def use(server):
    def run(*replies, tools=FILE_TOOLS):
        agent = Agent("x", model=server.plays(*replies, "ok").model, tools=tools)
        assert agent.run_sync("go", apply=True).exit == "completed"
        return server.results

    return run


def read(path, **more):
    return call("Read", file_path=path, **more)


def edit(old, new, path="f", **more):
    return call("Edit", file_path=path, old_string=old, new_string=new, **more)


def test_read_numbers_and_pages(use, work):
    plant(work, {"f": "a\r\nb\r\nc", "empty": "", "bin": b"\0", "dir/x": ""})
    found = use(
        *map(read, ("f", "empty", "bin", "dir", "ff")), read(f"{work}/f", offset=2, limit=1)
    )
    assert found[0] == "1\ta\n2\tb\n3\tc"
    assert found[5] == "2\tb\n[3 lines in all; read on with offset=3]"
    for result, said in zip(found[1:5], ["0 lines", "binary", "Use List", "is `f`"], strict=True):
        assert said in result


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\n", b"a\nc\n"),
        (b"a\r\nb\r\n", b"a\r\nc\r\n"),
        (b"\xef\xbb\xbf# ni\xf1o\na\nb", b"\xef\xbb\xbf# ni\xf1o\na\nc"),
        ("a\nb\n".encode("utf-16"), "a\nc\n".encode("utf-16")),
    ],
)
def test_edit_keeps_encoding_and_line_ends(use, work, before, after):
    plant(work, {"f": before})
    use(read("f"), edit("a\nb", "a\nc"))
    assert (work / "f").read_bytes() == after


@pytest.mark.parametrize("seed", range(5))
def test_edit_changes_no_byte_outside_its_match(use, work, seed):
    rng = random.Random(seed)
    left, right = (bytes(rng.choices(range(1, 254), k=300)) for _ in "lr")
    plant(work, {"f": left + b"<(mark)>" + right})
    use(read("f"), edit("<(mark)>", r"\1 é"))
    assert (work / "f").read_bytes() == left + "\\1 é".encode() + right


def test_edit_needs_a_read_and_one_match(use, work):
    plant(work, {"f": "x = 1\nx = 1\n"})
    tries = edit("1", "2"), read("f"), edit("1", "2"), edit("x=1", "y"), edit("1", "1")
    found = use(*tries, edit("1", "3", replace_all=True))
    assert "Call Read" in found[0]
    assert "occurs 2 times" in found[2]
    assert found[3].endswith("The nearest line is:\nx = 1")
    assert found[4].startswith("Not run (validate)")
    assert (work / "f").read_text() == "x = 3\nx = 3\n"


def test_edit_notices_a_change_by_a_command(use, work, any_backend):
    plant(work, {"f": "1"})
    found = use(read("f"), bash("printf 12 > f"), edit("1", "3"), tools=["Read", "Bash", "Edit"])
    assert "has changed since" in found[2]


def test_write_and_make_dir(use, work):
    found = use(write("a/b.py", "def ("), call("MakeDir", path="c/d"), write("a", ""))
    assert "syntax error" in found[0]
    assert "is a folder" in found[2]
    assert (work / "a/b.py").read_text() == "def ("
    assert (work / "c/d").is_dir()


def test_search_passes_over_what_is_ignored(use, work):
    plant(work, {"a.py": "x\nhit\n", "s/b.py": "hit", "s/c.md": "hit", "out/d.py": "hit"})
    plant(work, {".gitignore": "out/\n", ".env": "hit"})
    assert use(
        call("Glob", pattern="**/*.py"),
        call("Grep", pattern="h.t"),
        call("Grep", pattern="hit", path="s", glob="*.md"),
        call("Grep", pattern="hit", path="out"),
        call("List"),
    ) == [
        "a.py\ns/b.py",
        "a.py:2:hit\ns/b.py:1:hit\ns/c.md:1:hit",
        "s/c.md:1:hit",
        "out/d.py:1:hit",
        ".gitignore\na.py\nout/\ns/",
    ]


def test_file_tools_stay_in_the_workspace(use, work, isolated):
    plant(isolated, {"secret": "s3cret"})
    plant(work, {".env": "s3cret", ".gitignore": "out\n", "out/x": "1"})
    (work / "link").symlink_to(isolated / "secret")
    (work / "out/up").symlink_to("../.env")
    (work / "loop").symlink_to("loop")
    paths = ("../secret", str(isolated / "secret"), "link", "out/up", "out/../.env", "loop", "a\0")
    found = use(*map(read, paths), call("Grep", pattern="s3"), call("List", path=".."))
    assert not any("s3cret" in result for result in found)
    assert found[0].startswith("Not run (permission)")
    refused = use(*(write(path, "x") for path in ("../secret", "link", "out/x", ".env", ".git/x")))
    assert all(result.startswith("Not run (permission)") for result in refused)
    assert (isolated / "secret").read_text() == (work / ".env").read_text() == "s3cret"


def test_bash_reports_failures_and_names_the_workspace(use, work, each_backend):
    plant(work, {"f": "old\n"})
    found = use(
        bash("echo hi; exit 3"),
        bash(f"pwd; echo new > {work}/f; git diff"),
        tools=["Bash"],
    )
    assert found[0] == "Exit status 3.\nhi"
    assert found[1].startswith(f"{work}\ndiff --git")
    assert found[1].endswith("-old\n+new")
    assert sorted(path.name for path in work.iterdir()) == ["f"]


def test_bash_times_out_with_the_output_so_far_and_runs_the_next_command(use, each_backend):
    for seconds in map(ceil, TIMEOUTS):
        stuck = call("Bash", command="echo hi; sleep 600 | cat", timeout=seconds)
        found = use(stuck, bash("echo next"), tools=["Bash"])
        if found[0].endswith("hi"):
            break
    assert found == [f"The command timed out after {seconds} s.\nhi", "next"]


def test_a_long_result_can_be_read_from_disk(use, any_backend):
    def page(request):
        return read(
            re.search(r"all of it: (\S+)\]", request["messages"][-1]["content"])[1], offset=9000
        )

    found = use(bash("seq 20000"), page, tools=["Bash", "Read"])
    assert len(found[0]) < 2500
    assert found[1].startswith("9000\t9000\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_grep_sees_the_lines_that_read_shows(use, work, encoding, end):
    plant(work, {"f": end.join(["one", "t\rwo", "three ", ""]).encode(encoding)})
    patterns = ["^one$", r"\s+$", "a{99999999999}"]
    found = use(Reply(calls=[call("Grep", pattern=each).calls[0] for each in patterns]))
    assert found[:2] == ["f:1:one", "f:3:three"]
    assert "`pattern` is not valid" in found[2]


def test_braces_in_a_glob_are_alternatives(use, work):
    plant(work, dict.fromkeys(["a/x.js", "b/x.ts", "c/x.ts", "a/x.py", "{x}"], "x"))
    globs = (call("Glob", pattern=each) for each in ("{a,b}/*.{js,ts}", "{x}", "{a,b}" * 40))
    found = use(*globs, call("Grep", pattern="x", glob="*.{py,js}"))
    assert found[:2] == ["a/x.js\nb/x.ts", "{x}"]
    assert "too many alternatives" in found[2]
    assert found[3] == "a/x.js:1:x\na/x.py:1:x"
