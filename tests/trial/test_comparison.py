import pytest

from seatrial.checks.checker import Checker
from seatrial.folder.format import Case, Grounded, Manifest, Work
from seatrial.trial.comparison import compare
from seatrial.trial.corruptions import corruptions
from seatrial.trial.marking import needs_truth

SCHEMA = {"properties": {"label": {"enum": ["one two three four five six", "b"]}}}
CHECKER = Checker([Grounded("names")], SCHEMA, blind_spots=["summary", "free.json"])


def judged(got, wanted):
    found = compare(got, Case(input="x", reference=wanted), CHECKER)
    return "differs" if found.differences else "unknown" if found.uncompared else "same"


@pytest.mark.parametrize(
    ("got", "wanted", "verdict"),
    [
        ({"a": " ACME  Ltd"}, {"a": "Acme Ltd"}, "same"),
        ({"a": 12.0, "b": "1.50"}, {"a": 12, "b": 1.5}, "same"),
        ({"a": 10}, {"a": 100}, "differs"),
        ({"a": "3.1"}, {"a": "3.10"}, "differs"),
        ({"a": 7}, {"a": "007"}, "differs"),
        ({"a": 1}, {"a": True}, "differs"),
        ({"a": "null"}, {"a": None}, "differs"),
        ({"a": 0}, {"a": None}, "differs"),
        ({}, {"a": None}, "same"),
        ({"a": 1, "b": 2}, {"a": 1}, "differs"),
        ({"names": ["Bo", "Al"]}, {"names": ["Al", "Bo"]}, "same"),
        ({"names": ["Al"]}, {"names": ["Al", "Bo"]}, "differs"),
        ({"rank": ["Bo", "Al"]}, {"rank": ["Al", "Bo"]}, "differs"),
        ({"summary": "Late"}, {"summary": "Delayed"}, "unknown"),
        ({"summary": None}, {"summary": "Delayed"}, "differs"),
        ({"a": "x"}, {"a": "one two three four five six"}, "unknown"),
        ({"label": "b"}, {"label": "one two three four five six"}, "differs"),
        ("text", {"a": 1}, "differs"),
    ],
)
def test_answers(got, wanted, verdict):
    assert judged(Work(output=got), Work(output=wanted)) == verdict


@pytest.mark.parametrize(
    ("path", "got", "wanted", "verdict"),
    [
        ("a.json", '{"b": 2.0,\r\n"a": 1}', '{"a": 1, "b": 2}', "same"),
        ("a.json", '{"a": "X"}', '{"a": "x"}', "differs"),
        ("a.toml", 'python = "3.1"', 'python = "3.10"', "differs"),
        ("a.json", "[1, 2", "[1, 2]", "differs"),
        ("a.json", "[1]", "[1, 2]", "differs"),
        ("a.csv", "a;b\r\n1.50;x\r\n", "a,b\n1.5,x\n", "same"),
        ("free.json", "[1]", "[2]", "unknown"),
        ("a.py", "x = 2", "x = 1 + 1", "unknown"),
        ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", "unknown"),
        ("a.py", "x = 2\r\n", "x = 2", "same"),
        ("a.py", None, "x = 2", "differs"),
        ("a.py", "x = 2", None, "differs"),
        ("a.py", None, None, "same"),
    ],
)
def test_files(path, got, wanted, verdict):
    assert judged(Work(files={path: got}), Work(files={path: wanted})) == verdict


def test_a_change_that_the_reference_does_not_make_is_named():
    case = Case(input="x", files={"in.csv": "a"}, reference=Work(files={"out.json": "1"}))
    work = Work(files={"in.csv": None, "out.json": "1", "new.txt": "b"})
    assert compare(work, case, CHECKER).uncompared == ["in.csv", "new.txt"]


@pytest.mark.parametrize(
    ("reference", "is_loose"),
    [
        (Work(output={"summary": "Late"}), True),
        (Work(output="one two three four five six"), True),
        (Work(files={"free.json": "[1]", "a.py": "x = 1"}), True),
        (Work(output={"summary": "Late", "total": 3}), False),
        (Work(output={"names": ["one two three four five six"]}), False),
        (Work(files={"a.json": "[1]", "a.py": "x = 1"}), False),
    ],
)
def test_a_reference_that_shows_no_work_wrong_needs_a_hidden_test(reference, is_loose):
    parts = {"checks": CHECKER.checks, "output": SCHEMA, "blind_spots": CHECKER.blind_spots}
    manifest = Manifest(format=1, name="a", purpose="b", **parts)
    assert needs_truth(Case(input="x", reference=reference), manifest) == is_loose


@pytest.mark.parametrize(
    "label",
    [
        {"anyOf": [{"enum": ["a", "b"]}, {"type": "null"}]},
        {"$ref": "#/$defs/label"},
        {"allOf": [{"$ref": "#/$defs/label"}]},
    ],
)
def test_a_label_is_a_label_however_its_schema_is_written(label):
    item = {"properties": {"label": label}}
    schema = {"properties": {"all": {"items": {"$ref": "#/$defs/item"}}}}
    schema["$defs"] = {"label": {"enum": ["a", "b"]}, "item": item}
    checker = Checker([], schema, blind_spots=["all.label"])
    right, wrong = (Work(output={"all": [{"label": each}]}) for each in "ab")
    case = Case(input="some text", reference=right)
    assert compare(wrong, case, checker).differences == ['`all.label` is "b", not "a"']
    assert wrong in [each.work for each in corruptions(case, checker)]
