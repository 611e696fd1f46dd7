import asyncio

import pytest

from seatrial.checks.checker import Checker
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job
from seatrial.trial.bench import open_bench

TABLE = 'name,price\n"Zoë ""Z""",1.50\nBo,2\n'
RIGHT = '[{"name": "Zo\\u00eb \\"Z\\"", "price": 1.5}, {"name": "Bo", "price": 2}]'


def codes(check, before, after):
    async def judge():
        job = Job(name="", instructions="", checker=Checker([check]))
        case = fmt.Case(input="go", files=before, reference=fmt.Work())
        async with open_bench(job, case) as bench:
            return await bench.judge(fmt.Work(files=after))

    return {finding.code for finding in asyncio.run(judge()).findings}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n") + "\r\n,\r\n",
        TABLE.replace(",", ";").replace("1.50", "1,50"),
        TABLE.replace(",", "\t"),
        "sep=,\n" + TABLE,
        "Price list\nPrinted in May,\n\n" + TABLE,
    ],
)
@pytest.mark.parametrize(
    ("written", "found"),
    [
        (RIGHT, set()),
        (RIGHT.replace("2}", "3}"), {"NOT_GROUNDED", "VALUE_MISSING"}),
        ('[{"name": "Bo", "price": 2}]', {"VALUE_MISSING"}),
        (RIGHT[:-1], {"FILE_INVALID"}),
    ],
)
def test_a_conversion_neither_invents_nor_drops_a_value(table, written, found):
    check = fmt.GroundedFile("out.json", "in.csv", complete=True)
    assert codes(check, {"in.csv": table}, {"out.json": written}) == found


@pytest.mark.parametrize(
    ("format", "right", "wrong"),
    [
        ("text", "a", " \n"),
        ("json", "[1]", "[NaN]"),
        ("jsonl", "1\n\n2\n", "1\n{\n"),
        ("csv", "a;b\n1;2\n", "a;b\n1\n"),
        ("toml", "a = 1", "a ="),
        ("python", "a = 1", "def ("),
    ],
)
def test_a_file_must_parse(format, right, wrong):
    check = fmt.FileExists("f", format)
    results = [codes(check, {}, files) for files in ({"f": right}, {"f": wrong}, {})]
    assert results == [set(), {"FILE_INVALID"}, {"FILE_MISSING"}]


def test_a_conversion_that_drops_a_sign_lacks_a_value():
    check = fmt.GroundedFile("out.json", "in.csv", complete=True)
    table = {"in.csv": "name,balance\nBo,-5.50\n"}
    assert codes(check, table, {"out.json": '[{"name": "Bo", "balance": -5.5}]'}) == set()
    assert codes(check, table, {"out.json": '[{"name": "Bo", "balance": 5.5}]'}) == {
        "NOT_GROUNDED",
        "VALUE_MISSING",
    }


@pytest.mark.parametrize(("price", "found"), [("150", set()), ("2150", {"NOT_GROUNDED"})])
def test_the_cells_of_a_row_are_not_one_number(price, found):
    check, written = fmt.GroundedFile("out.json", "in.csv"), f'[{{"n": 2, "price": {price}}}]'
    assert codes(check, {"in.csv": "n,price\n2,150.00\n"}, {"out.json": written}) == found
