import random
from datetime import date, timedelta
from itertools import combinations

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
        ("orders 1042,1043", "1043", True),
        ("sizes 1,2,3", "2", True),
        ("Bo,2,150.00", "150.00", True),
        ("7,25,Leeds", "25", True),
        ("Nails 2 150.00", "150.00", True),
        ("ports 80 443", "443", True),
        ("1\n480,50", "480,50", True),
        ("1,480 or 480", "480", True),
        ("fell to \u22125", "-5", True),
        ("buy:\n-2 eggs", "2 eggs", True),
        ("10%-20%", "20%", True),
        ("open 9:00-17:00", "17:00", True),
        ("pages 10\u201320", "20", True),
        ("my order\u2014A-1042\u2014is late", "A-1042", True),
        ("A-1042/A-1043", "A-1043", True),
        ("x.io/orders/1042", "1042", True),
        ("No.1042", "1042", True),
        ("a 3-bedroom flat", "3", True),
        ("Neil's flat", "Neil", True),
        ("jo@acme.com", "Acme", True),
        ("Ver\u00adtrag", "Vertrag", True),
        ("Stra\u00dfe 12, \u0130zmir", "\u0130zmir", True),
        ("A-1042,150", "A-1042", True),
        ("42,2026-03-04", "2026-03-04", True),
        ("2026-03-04 150,00 \u20ac", "2026-03-04", True),
        ("id,amount\nINV1042,15", "INV1042", True),
        ("due 2026-03-04T10:00:00Z", "2026-03-04", True),
        ("pays 45,000-55,000", "45,000", True),
        ("Name____Jo Bloggs", "Jo Bloggs", True),
        ("Acme\u2122 Ltd", "Acme", True),
        ("\u21161042 or N\u00ba7", "1042", True),
        ("set user__name", "name", False),
        ("1,480.50", "480.50", False),
        ("1,480.50", ",480.50", False),
        ("1 480 \u20ac", "480 \u20ac", False),
        ("12 000 people", "12", False),
        ("12,50 EUR", "50 EUR", False),
        ("up .5", "5", False),
        ("owes -$5.50", "$5.50", False),
        ("at 10:30", "30", False),
        ("ABC-123", "ABC", False),
        ("A\u20131042", "1042", False),
        ("INV/2026/001", "2026/001", False),
        ("set user_name", "user", False),
        ("O'Neil", "Neil", False),
        ("I can't", "I can", False),
        ("jim-bob@x.io", "bob@x.io", False),
        ("\u0915\u092e\u0940", "\u0915\u092e", False),
        ("\u0130zmir", "zmir", False),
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
        ("1 480,50 or 1'200", [1480.5, 1200], [148050, 480.5, 1]),
        ("ports 80 443", [80, 443, 80443], []),
        ("1.5 200", [1.5, 200], [5200]),
        ("Bo,1,1.50\nAl,2,150.00", [1, 1.5, 2, 150], [50]),
        ("orders 1042,1043", [1042, 1043], []),
        ("-2 eggs, 10%-20%, (7)", [2, 20, 7, -7], []),
        ("1.234", [1234, 1.234], [234]),
        ("1,00,000 rupees", [100000], [1]),
        ("£72k, or 1.2 million", [72000, 1200000], [7200]),
        ("serves four, for twenty-five minutes", [4, 25], [20, 5]),
        ("two hundred and ten", [210], [10]),
        ("fell to -3.5; order A-17", [-3.5, 17], [3.5, -17]),
        ("sizes 1,2,3", [1, 2, 3], [123]),
        ("id,amount\r\n7,150.00\r\n8,75\r\nSum 1,480,50", [7, 150, 8, 75], []),
        ('id,amount\n7,"1,480.50"\n\nOwed: 2,300', [1480.5, 2300], [480.5, 300]),
        ("Hi Jo,\nit is 12,50", [12.5], [50]),
        ("Well, Jo\nit is 12,50", [12.5], [50]),
        ("04/03/2026,150 and A-104,250.00", [150, 250], []),
        ("04/03/26 150,00 \u20ac\nINV-001 250,00\n10:30 1 480,50", [150, 250, 1480.5], [480.5]),
        ("2026-03-04,2,150.00", [2, 150], []),
        ("Widget 2 100 $200", [2, 100, 200], []),
        ("Paid $1,480,thanks", [1480], [480]),
        ("Buy:\n  -3 apples\n-2x pears\nat -4 degrees", [3, 2, -4], [4]),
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


FRAMES = [
    "{}",
    "Pay {}.",
    "Is it {}, or not?",
    "({})",
    'He said "{}", twice',
    "to: {}\nme",
    "共{}元",
]


def an_amount(chance):
    whole, cents = chance.randrange(10 ** chance.randint(1, 9)), chance.randrange(100)
    marks = chance.choice([",.", ".,", " ,", "'.", "\u00a0.", "\u202f,"])
    return f"{whole:,}.{cents:02}".translate(str.maketrans(",.", marks))


def an_identifier(chance):
    parts = ["".join(chance.choices("ABKZ0189", k=chance.randint(1, 4))) for _ in range(3)]
    return chance.choice("-_").join([*parts[: chance.randint(1, 3)], "7"])


def a_word(chance):
    syllables = ["ka", "\u00df", "e\u0301", "q\u0323", "\u0130", "\u0436", "\u0915\u0940"]
    return "".join(chance.choices(syllables, k=chance.randint(1, 5)))


@pytest.mark.parametrize("make", [an_amount, an_identifier, a_word])
def test_a_value_is_a_quote_and_no_part_of_it_is(make):
    chance = random.Random(1)
    for _ in range(150):
        value = make(chance)
        source = Source(chance.choice(FRAMES).format(value))
        assert source.fault(value, "quote") is None, value
        for start, end in combinations(range(len(value) + 1), 2):
            assert end - start == len(value) or source.fault(value[start:end], "quote"), value


def test_a_negative_amount_keeps_its_sign():
    chance = random.Random(2)
    for _ in range(150):
        size = an_amount(chance)
        value = chance.choice(["-", "\u2212", "-$"]) + size
        source = Source(chance.choice(FRAMES[:-1]).format(value))
        for match in ("quote", "number"):
            assert source.fault(value, match) is None and source.fault(size, match), value


def test_a_number_without_its_minus_is_told_so():
    assert "minus" in Source("Discount -$15.00").fault(15, "number")
    assert "minus" not in Source("Total $15.00").fault(-15, "number")


def test_each_cell_of_a_pasted_table_is_a_quote_and_each_amount_a_number():
    chance = random.Random(4)
    makers = [
        an_identifier,
        lambda chance: chance.randrange(10 ** chance.randint(1, 5)),
        lambda chance: chance.randrange(-(10**5), 10**5) / 100,
        lambda chance: (date(2020, 1, 1) + timedelta(chance.randrange(3000))).isoformat(),
    ]
    for _ in range(150):
        columns = chance.choices(makers, k=chance.randint(2, 4))
        rows = [[make(chance) for make in columns] for _ in range(3)]
        lines = [",".join(map(str, row)) for row in ("abcd"[: len(columns)], *rows)]
        source = Source(text := "See this:\n" + chance.choice(["\n", "\r\n"]).join(lines))
        for cell in (cell for row in rows for cell in row):
            assert source.fault(cell, "quote") is None, (text, cell)
            assert isinstance(cell, str) or source.fault(cell, "number") is None, (text, cell)


def test_any_text_quotes_itself_and_what_stands_between_its_semicolons():
    chance = random.Random(3)
    marks = [
        *"aB10-_.,:/'@$( \n\u00a0\u2013\u2212\u00df\u0130\u0301\u00bd\u00ad\u00b4",
        "480",
        "\u5317",
    ]
    for _ in range(500):
        parts = ["k" + "".join(chance.choices(marks, k=chance.randrange(12))) for _ in range(3)]
        source = Source(text := "; ".join(parts))
        assert not any(source.fault(part, "quote") for part in (text, *parts)), text
        assert source.fault(text, "numbers") is None, text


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
        ("fell to -5", "5", "number", False),
        ("sales: -5%", "Sales fell by 5%", "numbers", True),
        ("sizes 1 and 2", "Sizes 1,2,9", "numbers", False),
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
