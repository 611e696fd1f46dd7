"""What the page of a run says."""

import random
import re

import pytest
from support.journals import DONE, Page, reply, stored, turn

from seatrial.core import events as ev
from seatrial.core.consent import Question
from seatrial.core.exits import Exit
from seatrial.core.messages import ToolCall
from seatrial.core.position import Outset
from seatrial.core.problem import Problem
from seatrial.report.run_page import run_page
from seatrial.report.spending import turns_of
from seatrial.runtime.past.reading import read_run
from seatrial.store.journal import Journal
from seatrial.workspace.changes import remove

GATED = ev.Rules(gated=True, judges_answer=True)
REFUSAL = ev.Verified(findings=(Problem("SCHEMA", "`label` is missing", details="line 3"),))
KEY = "sk-test-0123456789abcdefghij"


def page_of(*events, **more):
    return Page(run_page(stored(*events, **more)))


def test_a_verified_answer_comes_with_what_no_check_could_judge():
    passed = ev.Verified(output={"label": "bug"}, unchecked=("label",))
    page = page_of(reply("{}"), REFUSAL, reply("x"), passed, DONE, rules=GATED)
    assert "Verified Every check passed" in page.parts["header"]
    assert "No check could judge label." in page.parts["header"]
    assert "Turns 2 Tool calls 0 Time 2.5 s Tokens 220 Cost $0.020" in page.parts["header"]
    assert page.parts["answer"] == 'Answer { "label": "bug" }'
    assert "They passed after refusing 1 attempt." in page.parts["checks"]
    assert "Checks failed SCHEMA label is missing line 3" in page.parts["timeline"]


def test_work_that_no_check_saw_is_not_called_verified():
    assert "not verified No check judged" in page_of(reply("hi"), DONE).parts["header"]
    events = (reply("hi"), ev.Verified(output="hi"), DONE)
    page = page_of(*events, rules=GATED, files={"a": (None, b"1")})
    assert "no check looked at the changed files" in page.parts["header"]


@pytest.mark.parametrize("exit", [exit for exit in Exit if exit is not Exit.COMPLETED])
def test_each_other_exit_opens_with_its_reason_and_hint(exit):
    ended = ev.Ended(exit=exit, problem=Problem("X", "it went so", hint="seatrial doctor"))
    page = page_of(reply("guess"), REFUSAL, ended, rules=GATED, files={"a": (None, b"1")})
    assert "It went so. seatrial doctor" in page.parts["header"]
    assert "Verified" not in page.parts["header"]
    assert "were not applied" in page.parts["changes"]
    assert exit is Exit.WAITING or "Not delivered" in page.parts["answer"]


def test_a_run_with_no_end_is_running_or_has_crashed():
    run = stored(*turn(command="make")[:2])
    page = Page(run_page(run))
    assert "Crashed" in page.parts["header"]
    assert f"seatrial runs resume {run.folder.id}" in page.parts["header"]
    assert "Bash make no result" in page.parts["timeline"]
    with Journal(run.folder.journal):
        assert "Still running" in Page(run_page(run)).parts["header"]


def test_a_parked_run_shows_its_question():
    asked = Question(kind="call", subject="s", text="May I?", tool="Bash", input={"command": "rm"})
    page = page_of(turn()[0], ev.Asked(question=asked), ev.Parked(), ev.Ended(exit=Exit.WAITING))
    assert page.parts["waiting-for"] == 'Waiting for May I?Bash { "command": "rm" }'


def test_calls_that_share_an_id_keep_their_own_results():
    page = page_of(*turn(command="one", result="1st"), *turn(command="two", result="2nd"))
    text = page.parts["timeline"]
    assert text.index("one") < text.index("1st") < text.index("two") < text.index("2nd")


@pytest.mark.parametrize("arguments", ["{broken", "[" * 100_000, "[1]", '{"a": "\\ud800"}', ""])
def test_arguments_need_not_be_a_json_object(arguments):
    html = run_page(stored(reply("", ToolCall("c", "Odd", arguments))))
    assert "Odd" in Page(html.encode().decode()).parts["timeline"]


def test_children_chats_and_workflows_are_shown(every_kind):
    runs = every_kind()
    timelines = " ".join(Page(run_page(run)).parts["timeline"] for run in runs)
    for words in (
        "Resumed",
        "Failed over",
        "User bye",
        "Received GO",
        "Invoked ask",
        "Approved by",
    ):
        assert words in timelines
    (parent,) = (run for run in runs if any(isinstance(e, ev.Delegated) for e in run.events))
    assert "subagent/general-purpose · 1 turn" in Page(run_page(parent)).parts["timeline"]
    remove(next(run for run in runs if run.started.parent == parent.folder.id).folder.path)
    assert "is no longer stored" in Page(run_page(parent)).parts["timeline"]


def test_the_chart_adds_up_to_the_bill(every_kind):
    for run in every_kind():
        turns = turns_of(run.events)
        assert len(turns) == max(1, run.state.turns)
        assert sum(t.usd + t.other_usd for t in turns) == pytest.approx(run.state.cost.usd)
        assert sum(t.usage.input_tokens for t in turns) == run.state.usage.input_tokens


def test_a_journal_that_lost_lines_still_has_a_page(every_kind):
    chance = random.Random(7)
    for run in every_kind():
        first, *rest = run.folder.journal.read_text().splitlines()
        for _ in range(3):
            lines = [line if chance.random() < 0.7 else line[:9] for line in rest]
            run.folder.journal.write_text("\n".join([first, *lines, "{"]))
            assert "could not be read" in Page(run_page(read_run(run.folder))).parts["header"]


def test_diffs_are_numbered_and_other_files_are_described(png):
    files = {
        "a.py": (b"1\n2\n3\n", b"1\n-- two\n3\n"),
        "dos.txt": (b"a\r\n", b"b\r\n"),
        "ends.txt": (b"a\n", b"a\r\n"),
        "gone": (b"x\n", None),
        "data.bin": (None, b"\0secret"),
        "view.png": (None, png),
        "view.svg": (None, b"<svg onload='x()'/>"),
    }
    page = page_of(files=files)
    text = page.parts["changes"]
    assert "a.py changed +1 -1 @@ -1,3 +1,3 @@ 1 -2 +-- two 3" in text
    assert [n for name, n in page.attributes if name == "data-line"][1:5] == ["1", "2", "2", "3"]
    assert "-a +b ends.txt" in text and "-a +a⟦U+000D⟧" in text and "gone deleted" in text
    assert "data.bin added 7 bytes A binary file" in text and "secret" not in text
    assert [src[:15] for name, src in page.attributes if name == "src"] == ["data:image/png;"]


def test_a_lost_blob_costs_only_its_own_diff():
    run = stored(files={"a": (None, b"first\n"), "b": (None, b"second\n")})
    (run.folder.path / "blobs" / run.folder.blobs.put(b"first\n")).unlink()
    text = Page(run_page(run)).parts["changes"]
    assert "missing or damaged" in text and "+second" in text


def test_keys_are_hidden_even_where_a_text_is_cut(work):
    (work / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    files = {"a": (None, f"{'x' * 985}{KEY}\n".encode()), "sub/.env": (None, b"OTHER=hunter2\n")}
    html = run_page(stored(*turn(command=f"{'x' * 105}{KEY}", result=KEY * 9000), files=files))
    assert "[key]" in html
    assert not any(part in html for part in (KEY[:10], KEY[-10:], "hunter2"))


def test_unseen_characters_are_shown_and_real_scripts_are_kept():
    persian = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    page = page_of(task=f"a\u202eb\x1b[2Jc\0d\u200be\U000e0041f\u200d {persian} 日本")
    shown = "a⟦U+202E⟧b⟦U+001B⟧[2Jc⟦U+0000⟧d⟦U+200B⟧e⟦U+E0041⟧f⟦U+200D⟧"
    assert page.parts["task"] == f"Task {shown} {persian} 日本"


@pytest.mark.slow
def test_a_long_run_with_huge_results_and_files_is_bounded(png):
    turns = (turn(command=f"step {n}", result="x" * 8000, failed=n == 700) for n in range(2000))
    files = {f"f{n}": (None, b"line\n" * 3000) for n in range(300)}
    files = {f"{n}.png": (None, png + bytes([n]) * (3 << 20)) for n in range(3)} | files
    html = run_page(stored(*(event for each in turns for event in each), DONE, files=files))
    page = Page(html)
    assert len(html.encode()) < 15e6
    assert all(f"step {n} " in page.parts["timeline"] for n in (0, 1000, 1999))
    assert page.parts["timeline"].count("1 failed") == 1
    assert "And 103 more files." in page.text and page.tags.count("img") == 1
    assert page.tags.count("rect") < 600


def test_text_that_grows_when_it_is_made_safe_is_cut_shorter():
    def size(char):
        return len(run_page(stored(*turn(result=char * 50_000))).encode())

    assert size("\0") < size("x") + 50_000


def test_a_workflow_shows_its_input():
    outset = Outset(document={}, dialect="current", time=0, base=".", input={"amount": 7})
    assert page_of(task="", workflow=outset).parts["task"] == 'Task { "amount": 7 }'


def test_a_long_timeline_is_grouped_by_whole_turns():
    text = page_of(*(event for _ in range(110) for event in turn()), DONE).parts["timeline"]
    assert re.findall(r"Turns (\d+) to (\d+)", text) == [("1", "50"), ("51", "110")]


@pytest.mark.parametrize(
    ("task", "blocks"), [("Say it.\nTwice.", 0), ("def f():\n    pass", 1), ('{"a": 1}', 1)]
)
def test_only_code_is_set_as_code(task, blocks):
    assert page_of(task=task).tags.count("pre") == blocks
