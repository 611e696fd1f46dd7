import codecs
import hashlib
import json
import subprocess

import pytest
from support.files import plant, snapshot

LOCK = "citations.lock.json"
CODE = "import os\n\n\ndef add(a, b):\n    return a + b\n\n\nLIMIT = 3\n"
PROJECT = {"src/pkg/calc.py": CODE, "doc.md": "# Calc\n\nIt adds (`pkg/calc.py:4-5`).\n"}


@pytest.fixture
def cite(cli):
    return lambda *more, **options: cli("cite", "check", *more, **options)


@pytest.fixture
def anchored(cite, work):
    def start(files=PROJECT, *more):
        plant(work, files)
        assert cite("--update", *more).data["anchored"]

    return start


def codes(outcome):
    assert outcome.status == 6
    return [finding["code"] for finding in outcome.error["findings"]]


def git(folder, *words):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.org")
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def test_a_citation_fails_until_it_is_anchored(cite, work):
    plant(work, PROJECT)
    (finding,) = cite().error["findings"]
    assert (finding["code"], finding["path"], finding["line"]) == ("UNLOCKED", "doc.md", 3)
    assert cite("--update").data["changed"] == [LOCK]
    text = "def add(a, b): return a + b"
    anchor = {"document": "doc.md", "source": "default", "file": "src/pkg/calc.py", "excerpt": text}
    anchor["fingerprint"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    assert json.loads((work / LOCK).read_text())["citations"] == {"pkg/calc.py:4-5": [anchor]}
    assert cite(cwd=work / "src").data["citations"] == 1
    assert cite("--update").data["changed"] == []


def test_drift_shows_the_first_difference_and_spacing_is_none(cite, work, anchored):
    anchored({"a.py": f"{'x' * 100}1{'y' * 100}\n", "doc.md": "a.py:1"})
    plant(work, {"a.py": f"\t {'x' * 100}1{'y' * 100}  \r\n"})
    assert cite().status == 0
    plant(work, {"a.py": f"{'x' * 100}2{'y' * 100}\n"})
    (finding,) = cite("--fix").error["findings"]
    was, now = (f"…{'x' * 45}{digit}{'y' * 44}…" for digit in "12")
    assert (finding["code"], finding["details"]) == ("DRIFTED", f"was: {was}\nnow: {now}")
    assert cite("--update").status == cite().status == 0


def test_a_span_is_clipped_and_so_is_its_excerpt(cite, work, anchored):
    lines = [f"line {n}\n" for n in range(1, 301)]
    anchored({"a.py": "".join(lines), "doc.md": "a.py:1-300"})
    plant(work, {"a.py": "".join(lines).replace("line 201", "other")})
    assert cite().status == 0
    plant(work, {"a.py": "".join(lines).replace("line 200", "other")})
    assert "past the 400 characters" in cite().error["findings"][0]["details"]


def test_what_is_broken_says_why_and_is_never_anchored(cite, work):
    reasons = {
        "gone.py:1": "no source has",
        "alc.py:1": "no source has",
        "calc.py:2-3": "blank",
        "calc.py:8-9": "ends at line 8",
        "calc.py:0": "count from 1",
        "calc.py:5-4": "forwards",
        "twin.py:1": "`a/twin.py`, `b/twin.py`",
        "data.bin:1": "not text",
        "link.py:1": "no source has",
        "../outside.py:1": "no source has",
    }
    plant(work, PROJECT | {"doc.md": "\n".join(reasons), "data.bin": b"ab\0\0\0\0"})
    plant(work, {"a/twin.py": "a", "b/twin.py": "b", "../outside.py": "secret"})
    (work / "link.py").symlink_to("../outside.py")
    findings = cite("--update", "--fix").error["findings"]
    for finding, reason in zip(findings, reasons.values(), strict=True):
        assert finding["code"] == "BROKEN" and reason in finding["message"]
    assert not (work / LOCK).exists()


def test_copies_and_namesakes_raise_no_alarm(cite, work, anchored):
    copies = (".venv/lib", "node_modules/x", "build/lib", "vendor", "ignored")
    files = {f"{folder}/pkg/calc.py": "other" for folder in copies} | {".gitignore": "ignored/"}
    files |= {"vendor/README.md": "gone.py:1", "main.py": "a", "tests/main.py": "b"}
    files |= {"src/_private.py": "c", "src/private.py": "d", "src/build/plan.py": "e"}
    files |= {".agents/skills/x/SKILL.md": "gone.py:1", "skills-lock.json": '{"skills":{"x":{}}}'}
    anchored(PROJECT | files | {"b.md": "main.py:1, _private.py:1 and build/plan.py:1"})
    cited = json.loads((work / LOCK).read_text())["citations"].values()
    assert sorted(each[0]["excerpt"][0] for each in cited) == ["a", "c", "d", "e"]
    plant(work, {"tests/pkg/calc.py": "a namesake that came later"})
    assert cite().data["citations"] == 4


@pytest.mark.parametrize(
    ("mark", "codec", "end"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (b"", "latin-1", "\n"),
    ],
)
def test_a_fix_changes_only_the_numbers(cite, work, anchored, mark, codec, end):
    def saved(text):
        return mark + text.replace("\n", end).encode(codec)

    page = "calc.py:{}\n\ncafé `calc.py:{}` calc.py:{}\n\n```\ncalc.py:1\n```\n"
    anchored({"calc.py": CODE, "doc.md": page.format(1, "4-5", 8)})
    plant(work, {"calc.py": saved(CODE), "doc.md": saved(page.format(1, "4-5", 8))})
    plant(work, {LOCK: saved((work / LOCK).read_text())})
    assert cite().status == 0
    plant(work, {"calc.py": saved("#\n" * 7 + CODE)})
    (work / "doc.md").chmod(0o640)
    before = snapshot(work)
    assert codes(cite("--update")) == ["MOVED"] * 3
    assert "write doc.md" in cite("--fix", "--dry-run").data["actions"]
    assert snapshot(work) == before
    assert len(cite("--fix").data["fixed"]) == 3
    assert snapshot(work)["doc.md"] == (before["doc.md"][0], saved(page.format(8, "11-12", 15)))
    assert cite().status == 0


def test_a_changed_line_has_not_moved_to_its_twin(cite, work, anchored):
    anchored({"a.py": "pass\nx\npass\n", "doc.md": "a.py:3"})
    plant(work, {"a.py": "pass\nx\nbreak\n"})
    assert codes(cite("--fix")) == ["DRIFTED"]
    plant(work, {"a.py": "y\npass\nx\npass\n"})
    assert cite("--fix").status == 0 and (work / "doc.md").read_text() == "a.py:4"


def test_a_fix_neither_undoes_one_by_hand_nor_hides_a_drift(cite, work, anchored):
    anchored({"a.py": "a\nb\n", "doc.md": "a.py:1 a.py:2"})
    plant(work, {"a.py": "new\na\nchanged\n"})
    assert codes(cite("--fix")) == ["MOVED", "DRIFTED"]
    plant(work, {"a.py": "new\na\nb\n", "doc.md": "a.py:2 a.py:3"})
    assert cite("--fix", "--update").data["changed"] == [LOCK]


def test_updating_one_document_leaves_the_anchors_of_others(cite, work, anchored):
    anchored({"a.py": "old\n", "one.md": "a.py:1", "two.md": "a.py:1"})
    plant(work, {"a.py": "new\n"})
    assert cite("one.md", "--update").status == 0
    assert [finding["path"] for finding in cite().error["findings"]] == ["two.md"]
    (work / "two.md").unlink()
    assert cite("--update").status == 0 and "two.md" not in (work / LOCK).read_text()


def test_excerpts_stay_out_once_they_are_declined(cite, work, anchored):
    anchored(PROJECT, "--no-excerpts")
    plant(work, {"src/pkg/calc.py": "\n" + CODE, "b.md": "calc.py:1-2"})
    assert cite("--fix", "--update").status == 0
    assert "return" not in (work / LOCK).read_text() and "import" not in (work / LOCK).read_text()


def test_sources_have_names_and_an_absent_one_fails(cite, work, anchored):
    plant(work.parent, {"one/a.py": "1", "two/a.py": "2"})
    anchored({"doc.md": "x/a.py:1 y/a.py:1"}, "--source", "x=../one", "--source", "y=../two")
    assert cite("--source", "x", "--version", "1.0", "--update").status == 0
    assert '"version": "1.0"' in (work / LOCK).read_text()
    assert cite("--version", "2").status == cite("--source", "../one").status == 2
    (work.parent / "two").rename(work.parent / "moved")
    assert "`y` is absent" in cite("--update").error["message"]
    assert cite("--source", "y=../moved").status == 0


def test_a_version_selects_a_revision(cite, work, anchored):
    library = plant(work.parent / "library", {"src/calc.py": CODE, "src/.env": "KEY=hush"})
    for words in (("init",), ("add", "."), ("commit", "-m", "x"), ("tag", "v1")):
        git(library, *words)
    plant(library, {"src/calc.py": CODE.replace("+", "-")})
    anchored({"doc.md": "calc.py:5"}, "--source", "../library/src", "--version", "v1")
    assert cite().status == 0
    assert "since v1" in cite("--version", "").error["findings"][0]["message"]
    assert cite("--version", "v2").status == cite("--version=--help").status == 3
    plant(work, {"doc.md": "calc.py:5 .env:1"})
    cite("--update")
    assert "hush" not in (work / LOCK).read_text()


@pytest.mark.parametrize("lock", ["<<<<<<< HEAD", "[]", '{"format": 2}', ""])
def test_a_damaged_lock_is_not_overwritten(cite, work, lock):
    before = snapshot(plant(work, PROJECT | {LOCK: lock}))
    assert cite("--update").error["exit_code"] == 2 and snapshot(work) == before


def test_nobody_is_told_to_delete_the_lock_of_a_newer_version(cite, work):
    plant(work, PROJECT | {LOCK: '{"anchors": [], "format": 2}'})
    error = cite().error
    assert "a newer version" in error["message"] and "delete" not in error["details"]


def test_nothing_to_check_is_said(cite, work):
    assert cite().status == cite("missing.md").status == 3
    plant(work, {"doc.md": "No citation."})
    assert "NO_CITATIONS" in cite().stderr


@pytest.fixture
def released(work):
    """A source whose folder has moved on since `v1`."""
    plant(work, {"lib/p.py": "old\n", "site/doc.md": "p.py:1"})
    for words in (("init",), ("add", "."), ("commit", "-m", "a"), ("tag", "v1")):
        git(work / "lib", *words)
    plant(work, {"lib/p.py": "new\n"})
    return ("--workspace", "site", "--version", "v1", "--update", "--source")


def test_a_repository_that_git_refuses_is_not_read_as_it_stands(cite, work, released):
    (work / "lib/.git/config").write_text("[broken")
    error = cite(*released, "lib").error
    assert error["code"] == "TOOL_UNAVAILABLE" and "config" in error["details"]
    assert not (work / "site" / LOCK).exists()


@pytest.mark.parametrize("kind", ["--no-checkout", "--bare"])
def test_a_clone_needs_no_checkout(cite, work, released, kind):
    git(work, "clone", kind, "lib", "clone")
    assert cite(*released, "clone").status == 0
    assert '"excerpt": "old"' in (work / "site" / LOCK).read_text()


def test_a_partial_clone_fetches_nothing(cite, work, released):
    git(work / "lib", "config", "uploadpack.allowFilter", "true")
    git(work, "clone", "--no-checkout", "--filter=blob:none", (work / "lib").as_uri(), "clone")
    before = snapshot(work / "clone")
    assert cite(*released, "clone").error["code"] == "NOT_FOUND"
    assert snapshot(work / "clone") == before


def test_a_lock_does_not_lead_an_agent_outside(cite, work, monkeypatch):
    plant(work, {"private/p.py": "old\n", "site/doc.md": "p.py:1"})
    assert cite("--source", "../private", "--update", cwd=work / "site").status == 0
    monkeypatch.setenv("AI_AGENT", "test")
    assert cite(cwd=work / "site").status == 4
    assert cite("--allow-path", "../private", cwd=work / "site").status == 0


def test_an_agent_writes_nothing_above_its_folder(cite, work, anchored, monkeypatch):
    anchored()
    monkeypatch.setenv("AI_AGENT", "test")
    assert cite(cwd=work / "src").status == 0
    plant(work, {"src/pkg/calc.py": f"\n{CODE}"})
    before = snapshot(work)
    assert cite("--fix", cwd=work / "src").status == 4
    assert snapshot(work) == before
