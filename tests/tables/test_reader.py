import csv
import io
import json
import os
import random
import threading
from itertools import islice
from pathlib import Path

import pytest

from seatrial.core.problem import SeatrialError
from seatrial.tables import BadRow, Row, column_key, open_table
from seatrial.tables.rows import MAX_COLUMNS, MAX_ROW_CHARACTERS

KNOWN = ("id", "task")
PIECES = ["a", "word", " ", ",", ";", "\t", "|", '"', "\n", "\xe9 ", "\u20ac ", "1,5", "#", "'"]


def read(content, name="rows.csv", known=KNOWN):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(Path(name), known) as table:
        return list(table)


def refusal(content, name="rows.csv"):
    with pytest.raises(SeatrialError) as raised:
        read(content, name)
    return str(raised.value)


def some_rows(rng):
    def cell():
        return "".join(rng.choices(PIECES, k=rng.randrange(6))).strip()

    count = rng.randrange(1, 8)
    return [{"id": f"r{n}", "task": f"t{cell()}", "my_note": cell()} for n in range(count)]


def saved(text, rng):
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def test_a_csv_gives_its_rows_and_their_lines_however_it_is_saved():
    for seed in range(250):
        rng = random.Random(seed)
        rows, separator, out = some_rows(rng), rng.choice(",;\t|"), io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(out, delimiter=separator, quoting=quoting, lineterminator="\n")
        left, right = [""] * rng.randrange(2), [""] * rng.randrange(3)
        out.write(f"sep={separator}\n" * (rng.random() < 0.2))
        titles = [["Tasks, March; all"], ["Exported:", "2024-03-01"], [], ["", "", ""]]
        writer.writerows(rng.sample(titles, rng.randrange(4)))
        header = rng.choice([["id", "task", "my_note"], ["ID", " Task ", "My Note"]])
        writer.writerow(left + header + right)
        expected = []
        for row in rows:
            writer.writerows([[""] * rng.randrange(5)] * rng.randrange(2))
            expected.append(Row(out.getvalue().count("\n") + 1, row))
            cells = list(row.values())
            writer.writerow(left + (cells + right if cells[-1] else cells[:-1]))
        assert read(saved(out.getvalue(), rng)) == expected, seed


def test_json_gives_its_rows_however_it_is_laid_out():
    for seed in range(150):
        rng = random.Random(seed)
        rows, how = some_rows(rng), {"ensure_ascii": rng.random() < 0.5}
        indented = how | {"indent": rng.choice([None, 2])}
        text = rng.choice(
            [
                "\n\n".join(json.dumps(row, **how) for row in rows),
                "\n".join(json.dumps(row, indent=2, **how) for row in rows),
                json.dumps(rows, **indented),
                json.dumps({"examples": rows}, **indented),
            ]
        )
        found = read(saved(text, rng), rng.choice(["rows.json", "rows.jsonl"]))
        assert [row.cells for row in found] == rows, seed
        for row in found:
            assert f'"{row.cells["id"]}"' in "".join(text.split("\n")[row.line - 1 : row.line + 1])


def test_any_bytes_give_rows_or_a_refusal():
    pieces = [*(p.encode() for p in PIECES), b"task", b"{", b"}", b"[", b"]", b":", b"\xff", b"\0"]
    pieces += [b"\xff\xfe", b"\r", b"sep=", b'"task"', b"\\ud800"]
    read_some = 0
    for seed in range(400):
        rng = random.Random(seed)
        try:
            rows = read(
                b"".join(rng.choices(pieces, k=rng.randrange(30))),
                f"a.{'csv' if seed % 3 else 'json'}",
            )
        except SeatrialError:
            continue
        lines = [row.line for row in rows]
        assert lines == sorted(lines), seed
        json.dumps([row.cells for row in rows if isinstance(row, Row)], ensure_ascii=False).encode()
        read_some += bool(rows)
    assert read_some > 40


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (b"2,a,b", "3 cells"),
        (b'2,"never closed', "nothing closes it"),
        (b'2,"said "hi" twice"', "closing mark"),
        ("2,\u043f\u0440\u0438\u0432\u0435\u0442".encode("cp1251"), "save the file as UTF-8"),
        pytest.param(b"2," + b"x" * 2 * MAX_ROW_CHARACTERS, "longer than", id="long"),
    ],
)
def test_one_bad_row_of_a_csv_costs_no_other(bad, said):
    first, second, third = read(b"id,task\n1,a\n" + bad + b"\n3,c\n")
    assert (first, third) == (Row(2, {"id": "1", "task": "a"}), Row(4, {"id": "3", "task": "c"}))
    assert second.line == 3 and said in second.message


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ('{"id": ', "not JSON"),
        ("7", "not a JSON object"),
        ('{"id": NaN}', "not finite"),
        ('{"id": 1, "ID": 2}', "two of its keys"),
        pytest.param('{"id": ' + "[" * 100_000, "nested deeper", id="deep"),
    ],
)
def test_one_bad_line_of_jsonl_costs_no_other(bad, said):
    first, second, third = read(f'{{"id": 1}}\n{bad}\n{{"Id": 3}}', "rows.jsonl")
    assert (first, third) == (Row(1, {"id": 1}), Row(3, {"id": 3}))
    assert isinstance(second, BadRow) and second.line == 2 and said in second.message


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("task\nHi, you\nGo, now\n", [{"task": "Hi, you"}, {"task": "Go, now"}]),
        ('task\n"a,b"\n"c,d"\n', [{"task": "a,b"}, {"task": "c,d"}]),
        ("Task\na,b\n1,2\n", [{"a": "1", "b": "2"}]),
        (
            "Sales, March\nx,y,z\n1,2,3\n4,5,6\n",
            [dict(zip("xyz", r, strict=True)) for r in ("123", "456")],
        ),
        ("who;via\nAl;task\nBo;task\n", [{"who": w, "via": "task"} for w in ("Al", "Bo")]),
        ("a;b\n1,5;2,5\n", [{"a": "1,5", "b": "2,5"}]),
        (",task\n0,a\n", [{"column_1": "0", "task": "a"}]),
        ('id, task\n1, "a, b" \n', [{"id": "1", "task": "a, b"}]),
        ('id\ttask\n1\t"Good" buy\n', [{"id": "1", "task": '"Good" buy'}]),
        ("id,task\n1,a\nid,task\n2,b\n", [{"id": "1", "task": "a"}, {"id": "2", "task": "b"}]),
        ("", []),
    ],
)
def test_layouts(content, cells):
    assert [row.cells for row in read(content)] == cells


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1,Charged twice\n2,Crash; again\n3,Hi | there\n", ("1", "charged_twice")),
        ("1;Charged, sadly\n2;Crash, again\n3;Hi\n", ("1", "charged_sadly")),
        ("1\tCharged, twice\tbill\n2\tCrash, again\tbug\n", ("1", "charged_twice", "bill")),
        ("Last, First;Town;Zip\nBo, Al;Leeds;1\nAl, Jo;York\n", ("last_first", "town", "zip")),
        ("2023,2024,name\n1,2,a; b\n3,4,c\n", ("2023", "2024", "name")),
        ("Charged twice\nCrash, again\nHi\nOh, no, no\n", ("charged_twice",)),
    ],
)
def test_a_mark_in_some_cells_is_not_taken_for_the_separator(content, columns):
    assert {tuple(row.cells) for row in read(content)} == {columns}


def test_the_warning_on_a_guessed_code_page_shows_what_it_gave():
    Path("a.csv").write_bytes("id,task\n1,a\n2,Ma\u0142a k\xf3zka Ma\u0142a\n".encode("cp1250"))
    with open_table(Path("a.csv")) as table:
        assert len(list(table)) == 2
    assert table.encoding_warning.startswith("line 3 of")
    assert "garbles `Ma\xb3a`, `k\xf3zka`, save" in table.encoding_warning


@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        (b"PK\x03\x04...", "rows.xlsx", "save the sheet as CSV UTF-8"),
        ("Title\nid,Task,task\n1,a,b\n", "rows.csv", "line 2: two columns are named `task`"),
        ("id,task\n".encode("utf-16-le"), "rows.csv", "save it as UTF-8"),
        ("id,task\n".encode("utf-16")[:-1], "rows.csv", "UTF-16 is damaged"),
        ('[{"id": 1},\n{"id" 2}]', "rows.json", "line 2: it is not JSON"),
        ('[{"id": 1},\n{"id": 2}', "rows.json", "cut short"),
        pytest.param(
            ",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)), "a", "more than", id="wide"
        ),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, name, said):
    assert said in refusal(content, name)


def test_an_array_longer_than_the_window_keeps_its_rows_and_lines():
    rows = [{"task": str(n) * 300_000} for n in range(10)]
    found = read("[\n" + ",\n".join(map(json.dumps, rows)) + "]", "rows.json")
    assert found == [Row(n, row) for n, row in enumerate(rows, 2)]


@pytest.mark.parametrize(("head", "row"), [("id,task\n", "1,a\n"), ("[", '{"id":"1","task":"a"},')])
def test_rows_come_from_a_pipe_that_never_ends(head, row):
    def pour():
        with open("pipe", "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
            pipe.write(head.encode())
            while True:
                pipe.write(row.encode() * 1000)

    os.mkfifo("pipe")
    (writer := threading.Thread(target=pour, daemon=True)).start()
    with open_table(Path("pipe")) as table:
        assert [row.cells for row in islice(table, 500)] == [{"id": "1", "task": "a"}] * 500
    writer.join()


def test_names_that_differ_in_case_or_spacing_have_one_key():
    names = ("Order Number", " ORDER-NUMBER", "orderNumber", "order\xa0number:")
    assert set(map(column_key, names)) == {"order_number"}
