import json
import random

import pytest
from msgspec.structs import replace
from support.batches import rows_in

from seatrial.batch.book import open_book
from seatrial.batch.delivery import folder_name
from seatrial.batch.ledger import Header
from seatrial.batch.rows import Input, Row
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError

HEADER = Header(agent="a", digest="1", model="m", fields=("note",))


class Heard(Operator):
    def __init__(self):
        self.codes = []

    def note(self, level, code, message):
        self.codes.append(code)


def work_through(output, tasks, operator=None, most=None):
    """Each task is its own answer. Gives the ids that were still pending."""
    inputs = [Input(id=id, number=n, task=task) for n, (id, task) in enumerate(tasks.items())]
    with open_book(output, HEADER, inputs, operator or Operator()) as book:
        entries = list(book.pending())[:most]
        for entry in entries:
            id, answer = entry.input.id, {"note": entry.input.task}
            row = Row(id=id, exit="completed", verdict="verified", output=answer, run_id=id)
            book.finish(entry, row)
    return [entry.input.id for entry in entries]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_output_that_is_cut_anywhere_is_made_whole(work, name):
    output, tasks = work / name, {"a": 'two\n"lines"', "b": "é"}
    work_through(output, tasks)
    whole = output.read_bytes()
    for size in (0, 1, len(whole) - 1, *random.Random(1).sample(range(len(whole)), 12)):
        output.write_bytes(whole[:size])
        assert work_through(output, tasks, heard := Heard()) == []
        assert (output.read_bytes(), heard.codes) == (whole, [])


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("kept", [0, 0.5, 1])
def test_an_output_that_ends_in_zeros_is_set_aside_and_written_again(work, name, kept):
    output, tasks = work / name, {"a": "x", "b": "y"}
    work_through(output, tasks)
    whole = output.read_bytes()
    output.write_bytes(whole[: int(len(whole) * kept)] + bytes(len(whole)))
    assert work_through(output, tasks, heard := Heard()) == []
    assert (output.read_bytes(), heard.codes) == (whole, ["OUTPUT_EDITED"])


def test_whatever_is_done_to_the_inputs_each_has_one_row(work):
    chance, output = random.Random(2), work / "out.jsonl"
    tasks, done = {"stays": "x"}, set()
    for _ in range(25):
        ids = work_through(output, tasks, most=chance.choice([1, 2, None]))
        ran = {(id, tasks[id]) for id in ids}
        assert done.isdisjoint(ran)
        done |= ran
        rows = sorted((row["id"], row["output"]["note"]) for row in rows_in(output))
        assert rows == sorted(done & set(tasks.items()))
        tasks |= {chance.choice("abcdef"): chance.choice("xy") for _ in range(2)}
        tasks.pop(chance.choice("abcdef"), None)


def test_formulas_stay_text_and_their_ids_still_match(work):
    cells = ["=1+1", "+49 30", "-2", "@x", "\t=1", " =1", "\uff1d1"]
    tasks = {cell: cell for cell in cells} | {"'=1+1": "a;=1"}
    work_through(work / "out.csv", tasks)
    rows = rows_in(work / "out.csv")
    assert [(r["id"], r["output.note"]) for r in rows[:-1]] == [(f"'{c}",) * 2 for c in cells]
    assert [row["task"] for row in rows[:-1]] == [f"'{cell}" for cell in cells]
    assert [json.loads(row["output"])["note"] for row in rows] == list(tasks.values())
    assert '"a;=1"' in (work / "out.csv").read_text()
    assert work_through(work / "out.csv", tasks) == []


@pytest.mark.parametrize(
    ("name", "shown"), [("out.csv", "x" * 16_000 + "…"), ("out.jsonl", "x" * 40_000)], ids=len
)
def test_a_row_shows_its_task_as_far_as_a_cell_holds_it(work, name, shown):
    with open_book(work / name, HEADER, [Input(id="a", task="x" * 40_000)], Operator()) as book:
        entry = next(book.pending())
        bare = replace(entry, input=Input(id="a"))  # as it comes back from a cluster
        book.finish(bare, Row(id="a", exit="completed", verdict="verified"))
        assert rows_in(work / name)[0]["task"] == shown
    assert work_through(work / name, {"a": "x" * 40_000}, heard := Heard()) == heard.codes == []


def test_a_line_of_jsonl_is_one_line_for_any_reader(work):
    work_through(work / "out.jsonl", {"a": "x\u2028y\x85z\u2029"})
    (line,) = (work / "out.jsonl").read_text().splitlines()
    assert json.loads(line)["output"] == {"note": "x\u2028y\x85z\u2029"}


def test_a_version_that_a_spreadsheet_saved_is_kept_and_costs_nothing(work):
    output = work / "out.csv"
    work_through(output, {"007": "x"})
    saved = b"id;exit;verdict;run_id;mine\r\n7;completed;verified;7;caf\xe9\r\n"
    output.write_bytes(saved)
    assert work_through(output, {"007": "x", "008": "y"}, heard := Heard()) == ["008"]
    assert [row["id"] for row in rows_in(output)] == ["007", "008"]
    assert ((work / "out.edited-1.csv").read_bytes(), heard.codes) == (saved, ["OUTPUT_EDITED"])


def test_a_file_that_is_saved_over_in_mid_batch_is_not_written_into(work):
    output = work / "out.csv"
    with open_book(output, HEADER, [Input(id="a", task="x")], Operator()) as book:
        output.write_text("mine")
        book.finish(next(book.pending()), Row(id="a", exit="completed", verdict="verified"))
    assert (work / "out.edited-1.csv").read_text() == "mine"
    assert [row["id"] for row in rows_in(output)] == ["a"]


def test_a_deleted_output_comes_back(work):
    work_through(work / "out.csv", {"a": "x"})
    (work / "out.csv").unlink()
    assert work_through(work / "out.csv", {"a": "x"}, heard := Heard()) == []
    assert (len(rows_in(work / "out.csv")), heard.codes) == (1, ["OUTPUT_RESTORED"])


@pytest.mark.parametrize("name", ["out.csv", "out.csv.ledger", "out.csv.files"])
@pytest.mark.parametrize("text", ["id,task\n1,mine\n", '"id"'])
def test_a_file_of_the_user_s_is_never_touched(work, name, text):
    (work / name).write_text(text)
    with pytest.raises(SeatrialError, match=name):
        work_through(work / "out.csv", {"a": "x"})
    assert {file.name: file.read_text() for file in work.iterdir()} == {name: text}


def test_a_file_that_took_the_output_s_place_is_refused(work):
    work_through(work / "out.csv", {"a": "x"})
    (work / "out.csv").write_text("name,age\nAda,36\n")
    with pytest.raises(SeatrialError, match="did not write it"):
        work_through(work / "out.csv", {"a": "x"})
    assert (work / "out.csv").read_text() == "name,age\nAda,36\n"


@pytest.mark.parametrize("on_cluster", [True, False])
def test_unfinished_runs_begin_anew_in_another_place_only_when_asked(work, on_cluster):
    def opened(place, **options):
        header, inputs = replace(HEADER, on_cluster=place), [Input(id="a", task="x")]
        return open_book(work / "out.csv", header, inputs, Operator(), **options)

    with opened(on_cluster) as book:
        book.begin(next(book.pending()), "r")
    with pytest.raises(SeatrialError, match="has unfinished runs on"), opened(not on_cluster):
        pass
    with opened(on_cluster) as book:
        assert next(book.pending()).run_id == "r"
    with opened(not on_cluster, may_move=True) as book:
        assert next(book.pending()).run_id is None


def test_every_id_has_a_safe_folder_of_its_own():
    ids = ["a", "A", "a/b", "a_b", "..", ".", "../x", "-rf", "é", "x" * 300, "x" * 301, "a\0"]
    folders = [folder_name(id) for id in ids]
    assert len({name.lower() for name in folders}) == len(ids)
    assert all(n[0].isalnum() and n.isascii() and "/" not in n and len(n) < 101 for n in folders)
    assert folders[0] == "a"
