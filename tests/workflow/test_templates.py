import random

import pytest

from seatrial.workflow.templates import parse_template, render
from seatrial.workflow.values import MISSING, compare, is_truthy

SCOPE = {
    "c": {"s": "ship", "n": 2.0, "l": [0, [True, None], {"k": "é"}], "t": "{{ c.s }}", "o": {}}
}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{c.l.1}}", [True, None]),
        ("{{ c..l.length }}", 3),
        ("{{ c.l.01 }}", MISSING),
        ("{{ c.s.length }}", MISSING),
        ("{{ c.s.upper }}", MISSING),
        ("{{ c.n > 1 }}", MISSING),
        ("{{ c.t }}", "{{ c.s }}"),
        ("={{ c.t }} {{ c.n }}{{ c.no }}", "={{ c.s }} 2"),
        ("={{ c.l }}", '=0,true,,{"k":"é"}'),
        ("{{ c.s }}, {{ c.s }}", "ship, ship"),
        ("{{ open", "{{ open"),
        ({"{{ c.s }}": ["{{ c.no }}"], "gone": "{{ c.no }}"}, {"{{ c.s }}": [None]}),
    ],
)
def test_a_template_gives(template, value):
    assert render(parse_template(template), SCOPE) == value


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (-0.0, "0"),
        (100.0, "100"),
        (1e20, "1" + "0" * 20),
        (2e21, "2e+21"),
        (1.5e-7, "1.5e-7"),
        (1e-6, "0.000001"),
    ],
)
def test_a_number_reads_as_in_javascript(number, text):
    assert render(parse_template("={{ n }}"), {"n": number}) == f"={text}"


def test_truth_is_javascripts_and_comparing_converts_nothing():
    assert all(map(is_truthy, ([], {}, "0", -1))) and not any(
        map(is_truthy, (MISSING, None, "", 0.0))
    )
    assert compare(1.0, "==", 1) and compare(MISSING, "!=", None) and compare(2, ">=", 2)
    wrong = [(True, "==", 1), ("1", "==", 1), ("5", ">", 1), (None, "<=", 0), (2, "<", 2)]
    assert not any(compare(*each) for each in wrong)


def test_no_text_fails_and_one_without_braces_stays():
    chance = random.Random(1)
    for _ in range(1000):
        text = "".join(chance.choices(["{{", "}}", "{", "c", ".", "l", "1", " ", "\n"], k=7))
        rendered = render(parse_template(text), SCOPE)
        assert rendered == text or "}}" in text.partition("{{")[2]
