import random
from datetime import date, timedelta

import pytest

from seatrial.checks.grounding import Source


@pytest.mark.parametrize(
    ("text", "value", "grounded"),
    [
        ("order A-1042.", "A-1042", True),
        ("order #55120, thanks", "55120", True),
        ("GREEN\n GROCER", "Green Grocer", True),
        ("at O\u2019Neil\u2019s", "O'Neil", True),
        ("a Leeds-based firm", "Leeds", True),
        ("订单号A1042已发货", "A1042", True),
        ("我住在北京市", "北京", True),
        ("mail a.b@x.io.", "a.b@x.io", True),
        ("order A-1042", "1042", False),
        ("order A-1042", "A-104", False),
        ("version 1.2.3", "1.2", False),
        ("mail a.b@x.io", "b@x.io", False),
        ("category", "cat", False),
        ("a, b", ",", False),
        ("anything", " ", False),
    ],
)
def test_quotes(text, value, grounded):
    assert (Source(text).fault(value, "quote") is None) is grounded


@pytest.mark.parametrize(
    ("value", "is_bare"),
    [
        ("E-12", True),
        ("abcdef", True),
        ("GB29 NWBK 6016", True),
        ("+44 20 7946 0000 ext 12", True),
        ("sw1a 1aa", True),
        ("order E-12", False),
        ("Order: E-12", False),
        ("Größe 12", False),
        ("Thanks for the quick delivery of E-12", False),
    ],
)
def test_an_identifier_is_a_quote_without_words_around_it(value, is_bare):
    assert Source(f"So: {value}!").fault(value, "quote") is None
    assert (Source(f"So: {value}!").fault(value, "identifier") is None) is is_bare
    assert Source("nothing").fault(value, "identifier") == "does not occur in the input"


@pytest.mark.parametrize(
    ("text", "stated", "not_stated"),
    [
        ("total $4.30.", [4.3], [430, 4, 30, -4.3]),
        ("1,480.50 EUR", [1480.5], [1, 480.5, 148050]),
        ("1.480,50 EUR", [1480.5], [1.48]),
        ("1 480,50 or 1'200", [1480.5, 1200], [148050]),
        ("1.234", [1234, 1.234], [234]),
        ("1,00,000 rupees", [100000], [1]),
        ("£72k, or 1.2 million", [72000, 1200000], [7200]),
        ("serves four, for twenty-five minutes", [4, 25], [20, 5]),
        ("two hundred and ten", [210], [10]),
        ("fell to -3.5; order A-17", [-3.5, 17], [-17]),
        ("sizes 1,2,3", [1, 2, 3], [123]),
    ],
)
def test_numbers(text, stated, not_stated):
    source = Source(text)
    assert [n for n in stated + not_stated if not source.fault(n, "number")] == stated


@pytest.mark.parametrize("seed", range(20))
def test_any_amount_is_found_in_any_style_and_its_neighbour_is_not(seed):
    cents = random.Random(seed).randrange(10**9)
    written = f"{cents / 100:,.2f}"
    for marks in (",.", ".,", " ,", "'."):
        source = Source(f"Pay ${written.translate(str.maketrans(',.', marks))} now")
        assert source.fault(cents / 100, "number") is None
        assert source.fault((cents + 1) / 100, "number")


@pytest.mark.parametrize("seed", range(20))
def test_any_date_is_found_in_any_style_and_its_neighbours_are_not(seed):
    day = date(2020, 1, 1) + timedelta(random.Random(seed).randrange(3000))
    styles = ["%Y-%m-%dT10:00", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%Y"]
    for style in [*styles, "%-d %B %Y", "%b. %-dth, %Y", "the %-dth of %B, %Y"]:
        source = Source(f"Due {day.strftime(style)}.")
        assert source.fault(day.isoformat(), "date") is None
        for wrong in (day + timedelta(1), day + timedelta(1461)):
            assert source.fault(wrong.isoformat(), "date")


def test_a_year_is_neither_invented_nor_dropped():
    assert "`--03-04`" in Source("by 4 March at 10:30").fault("2026-03-04", "date")
    assert Source("by 4 March").fault("--03-04", "date") is None
    assert Source("by 4 March 2026").fault("--03-04", "date")
    assert Source("4 March to 9 March 2026").fault("2026-03-04", "date") is None
    assert Source("30 February 2026").fault("2026-02-30", "date")


def test_numbers_in_free_text():
    source = Source("Sales rose 12% to 1,500")
    assert source.fault("Up 12 percent, at 1500.", "numbers") is None
    assert source.fault("Up 13%.", "numbers")


@pytest.mark.parametrize(
    ("text", "value", "match", "grounded"),
    [
        ("5 items", "-5", "number", False),
        ("fell to -5", "-5", "number", True),
        ("5 items", "5 million", "number", False),
        ("5,000,000 items", "5 million", "number", True),
        ("5 million items", "5 million", "number", True),
        ("12 were sold", "Sales (12) rose", "numbers", True),
        ("5 metres", "5 m", "number", True),
        ("a loss of (5)", "(5)", "number", True),
        ("on 4 March 10:30", "--03-10", "date", False),
        ("at 10:30 March 4", "--03-30", "date", False),
        ("on 4 March 10:30", "--03-04", "date", True),
        ("March 4: the start", "--03-04", "date", True),
    ],
)
def test_a_sign_a_scale_or_a_part_makes_another_value(text, value, match, grounded):
    assert (Source(text).fault(value, match) is None) is grounded
