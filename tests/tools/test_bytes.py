"""No tool loses what the model has not seen, or changes a byte that it did not mean to."""

import codecs
import random

import pytest
from support.files import plant
from support.scripted_model import Reply, bash, call, write

from seatrial import Agent

pytestmark = pytest.mark.slow

ENCODINGS = [
    (b"", "utf-8", "é€😀\u2028\x85"),
    (codecs.BOM_UTF8, "utf-8", "é€😀\ufeff"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "é😀\u0a0d"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "é😀\u0d0a"),
    (b"", "cp1252", "ñ€é"),
    (b"", "shift_jis", "表ソあ"),
]


@pytest.fixture
def use(server):
    """Makes all the calls in one turn."""

    def run(*replies, tools=("Read", "Write", "Edit", "Patch"), task="go"):
        batch = Reply(calls=[made for reply in replies for made in reply.calls])
        agent = Agent("x", model=server.plays(batch, "ok").model, tools=tools)
        assert agent.run_sync(task, apply=True).exit == "completed"
        return server.results

    return run


def read(path):
    return call("Read", file_path=path)


def edit(path, old, new):
    return call("Edit", file_path=path, old_string=old, new_string=new)


def patch(path, *lines):
    body = "\n".join(lines)
    return call("Patch", input=f"*** Begin Patch\n*** Update File: {path}\n{body}\n*** End Patch")


@pytest.mark.parametrize("tool", ["Edit", "Patch"])
def test_nothing_outside_the_match_changes(use, work, tool):
    rng, calls, wanted = random.Random(7), [], {}
    for number in range(72):
        mark, encoding, letters = ENCODINGS[number % len(ENCODINGS)]
        ends = rng.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        noise = [
            "".join(rng.choices(f"ab \t\f\r{letters}", k=rng.randrange(9))) + "." + rng.choice(ends)
            for _ in range(rng.randrange(9))
        ]
        at, end, other = rng.randint(0, len(noise)), rng.choice(ends), rng.choice(ends)
        left, right = "".join(noise[:at]), "".join(noise[at:]) + rng.choice(["", "tail"])
        before = f"{left}KEEP{other}OLD{end}{right}"
        after = f"{left}KEEP{other}NEW{end}\\1{end}{right}"
        plant(work, {(path := f"f{number}"): mark + before.encode(encoding)})
        wanted[path] = mark + after.encode(encoding)
        if tool == "Edit":
            calls += [read(path), edit(path, "KEEP\nOLD", "KEEP\nNEW\n\\1")]
        else:
            calls.append(patch(path, " KEEP", "-OLD", "+NEW", "+\\1"))
    use(*calls)
    assert {path: (work / path).read_bytes() for path in wanted} == wanted


def test_a_legacy_byte_outlives_every_tool(use, work):
    plant(work, dict.fromkeys("epw", b"# ni\xf1o\r\nn=1\n"))
    found = use(
        *(read("e"), edit("e", "ni?o\nn=1", "ni?o\nn=2"), edit("e", "n=1", "n=2")),
        patch("p", " # ni?o", "-n=1", "+n=2"),
        *(read("w"), write("w", "# ni?o\nn=2\n")),
    )
    assert "not UTF-8" in found[1]
    assert {(work / path).read_bytes() for path in "epw"} == {b"# ni\xf1o\r\nn=2\n"}


def test_write_keeps_the_encoding_and_line_ends_that_read_hides(use, work):
    plant(work, {"f": "a\r\nb\r\n".encode("utf-16"), "odd": b"\xff\xfea"})
    found = use(read("f"), write("f", "a\nc\nd"), read("odd"))
    assert (work / "f").read_bytes() == "a\r\nc\r\nd".encode("utf-16")
    assert found[2] == "1\t??a"


def test_edits_to_one_file_in_one_turn_all_land(use, work):
    plant(work, {"f": "red\nblue\ngreen\n"})
    use(read("f"), edit("f", "red", "R"), patch("./f", "-green", "+G"), edit("f", "blue", "B"))
    assert (work / "f").read_text() == "R\nB\nG\n"


def test_matches_that_overlap_are_ambiguous(use, work):
    plant(work, {"f": "x\nx\nx\n"})
    assert "occurs 2 times" in use(read("f"), edit("f", "x\nx", "y"))[1]
    assert (work / "f").read_text() == "x\nx\nx\n"


def test_write_replaces_only_what_the_model_has_seen(use, work, any_backend):
    names = ("unread", "stale", "patched", "fresh", "briefed")
    plant(work, dict.fromkeys(names, "old\n"))
    found = use(
        *(read("stale"), bash("echo more >> stale"), patch("patched", "+more"), read("fresh")),
        *(write(name, "new\n") for name in names),
        tools=["Bash", "Patch", "Read", "Write"],
        task="see briefed",
    )
    assert "is not read yet" in found[4] and "has changed since" in found[5]
    contents = [(work / name).read_text() for name in names]
    assert contents == ["old\n", "old\nmore\n", "old\nmore\n", "new\n", "new\n"]


def test_an_agent_without_read_can_still_replace_a_file(use, work):
    plant(work, {"report": "old"})
    use(write("report", "new"), tools=["Write"])
    assert (work / "report").read_text() == "new"


def test_no_command_waits_for_a_person(use, any_backend, monkeypatch):
    for name in ("EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_PAGER"):
        monkeypatch.setenv(name, "sleep 60 #")
    waits = "cat; read x; echo $?; touch f; git add f; git commit; git -p log >/dev/null; echo end"
    (result,) = use(call("Bash", command=waits, timeout=20), tools=["Bash"])
    assert result.startswith("1\n") and "empty commit message" in result and result.endswith("end")
