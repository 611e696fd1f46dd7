import random

import pytest
import yaml

from seatrial.core.frontmatter import quoted, read_frontmatter
from seatrial.core.problem import Malformed


def read(block, **options):
    return read_frontmatter(f"---\n{block}\n---\nBody\n", **options)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use for: invoices", "Use for: invoices"),
        ("[file] [format]", "[file] [format]"),
        ("*", "*"),
        ("`x` is code", "`x` is code"),
        ('"Say "hi" now"', 'Say "hi" now'),
        ("One\n  and: two", "One and: two"),
    ],
)
def test_a_value_that_is_not_yaml_is_text_and_spares_the_others(written, meant):
    head = read(f"a: {written}\nb: [1, x]")
    assert (head.fields, head.mended, head.body) == ({"a": meant, "b": [1, "x"]}, ("a",), "Body")
    assert head.line("b", 1) == 3 + written.count("\n")


def test_scalars_have_their_types_and_keep_their_spelling():
    head = read(
        "a: 1.10\nb: no\nc: True\nd: '3'\ne:\nf: 2026-01-05\ng: C # x\nh: C # x", verbatim="h"
    )
    assert list(head.fields.values()) == [1.1, "no", True, "3", None, "2026-01-05", "C", "C # x"]
    assert head.text("a") == "1.10"


@pytest.mark.parametrize(
    "block",
    ["- a", "a:\n  - &x [1]\n  - *x", "a:\n " + "[" * 30_000, "a: " + "x" * 70_000, "a:\n b: c: d"],
    ids=["list", "alias", "deep", "long", "nested"],
)
def test_what_cannot_be_read_is_refused(block):
    with pytest.raises(Malformed):
        read(block)


def test_any_text_survives_quoting_and_no_text_crashes_the_reader():
    chance = random.Random(4)
    pieces = [*"a :#-[]{}\"'\\\n\t*&!|>%@é\x00\x85\u2028😀", "---", "k: ", "\n  "]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randrange(12)))
        assert (
            read(f"a: {quoted(text)}").fields == {"a": text} == yaml.safe_load(f"a: {quoted(text)}")
        )
        try:
            assert isinstance(read(f"k: {text}").fields, dict)
        except Malformed as error:
            assert error.line >= 1
