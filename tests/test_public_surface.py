"""Programs that work with a release keep working: see docs/compatibility.md."""

import json
import re
from pathlib import Path

import pytest
from surface import breaks, recorded, surface

import seatrial

PAGE = Path(__file__).parents[1] / "docs/python.md"


@pytest.fixture
def now(cli):
    return surface(json.loads(cli("schema").stdout))


@pytest.mark.slow
def test_nothing_public_is_removed_renamed_or_newly_required(now):
    assert list(breaks(recorded(), now)) == []


def test_additions_are_no_break_unless_they_are_required():
    before = {"f()": {"a", "b"}, "f() requires": {"a"}, "g()": {"a"}}
    assert list(breaks(before, before | {"f()": {"a", "b", "c"}, "f() requires": set()})) == []
    assert list(breaks(before, {"f()": {"a", "c"}, "f() requires": {"a", "c"}})) == [
        "f(): b is gone",
        "f() requires: c is new",
        "g(): is gone",
    ]


def first_column(heading):
    section = PAGE.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)", cell)}


def test_the_python_page_has_exactly_the_public_names():
    assert first_column("Names") == set(seatrial.__all__)
    assert first_column("Result") == set(seatrial.Result.__struct_fields__)
