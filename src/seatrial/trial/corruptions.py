"""Wrong work, made mechanically from right work. Equal input gives equal corruptions."""

import copy
import re
import string
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.checks.grounding import Source
from seatrial.core.fields import WHOLE, Place, is_blank, leaves, name_of
from seatrial.core.messages import Json
from seatrial.folder.format import Case, Compare, Work
from seatrial.folder.schema import keywords_at

EMPTY = "empty result"
KNOWN_WRONG = "known-wrong answer"
INVENTED = "value invented"
CUT_SHORT = "file cut short"
SWAPPED = "wrong but plausible value"
INPUT_CHANGED = "input file changed"
LEFT_OUT = "value left out"
NUMBER_ADDED = "number added"
RULE_BROKEN = "rule broken"
WORD_CHANGED = "last word changed"
OF_CONTENT = (KNOWN_WRONG, INVENTED, CUT_SHORT, SWAPPED, NUMBER_ADDED, RULE_BROKEN, WORD_CHANGED)
"""The kinds that say something wrong, where the others only lack a field or a file."""

_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


class Corruption(Struct, frozen=True):
    """`target` is a field or a path. One that need not fail shows what the checker cannot see."""

    kind: str
    target: str
    work: Work
    must_fail: bool = True


def corruptions(case: Case, checker: Checker) -> Iterator[Corruption]:
    reference = case.reference
    for empty in _empty_outputs(reference.output) if checker.judges_answer else [None]:
        if (work := Work(output=empty)) != reference:
            yield Corruption(EMPTY, WHOLE, work)
    for wrong in case.wrong:
        yield Corruption(KNOWN_WRONG, WHOLE, wrong)
    if checker.judges_answer and reference.output is not None:
        for kind, target, output, must_fail in _of_answer(case, checker):
            if output != reference.output:
                yield Corruption(kind, target, replace(reference, output=output), must_fail)
    for kind, target, files, must_fail in _of_files(case):
        if files != reference.files:
            yield Corruption(kind, target, replace(reference, files=files), must_fail)


def _empty_outputs(output: Json) -> list[Json]:
    if isinstance(output, dict):
        return [{}, {key: [] if isinstance(v, list) else None for key, v in output.items()}]
    return [[]] if isinstance(output, list) else [""]


def _of_answer(case: Case, checker: Checker) -> Iterator[tuple[str, str, Json, bool]]:
    output, source = case.reference.output, Source(case.input)
    for key in output if isinstance(output, dict) else ():
        yield "field dropped", key, {k: v for k, v in output.items() if k != key}, True
    found: dict[str, tuple[Place, Json]] = {}
    for place, value in leaves(output):
        if not is_blank(value):
            found.setdefault(name_of(place), (place, value))
    for field, (place, value) in found.items():
        yield INVENTED, field, _with(output, place, _invented(value, source)), True
        schema = keywords_at(checker.schema, place)
        if (other := _plausible(value, schema, case.input, source)) is not None:
            yield SWAPPED, field, _with(output, place, other), False
        if place:
            yield LEFT_OUT, field, _without(output, place), False
        if isinstance(value, str):
            yield "value emptied", field, _with(output, place, ""), True
            padded = f"{value} {_invented(1000, source)}"
            yield NUMBER_ADDED, field, _with(output, place, padded), False
    for rule in (check for check in checker.checks if isinstance(check, Compare)):
        if rule.left in found and rule.right in found:
            (left, first), (right, second) = found[rule.left], found[rule.right]
            equal = _with(output, left, second)
            broken = equal if rule.op == "!=" else _with(equal, right, first)
            yield RULE_BROKEN, rule.left, broken, False


def _of_files(case: Case) -> Iterator[tuple[str, str, dict[str, str | None], bool]]:
    files = case.reference.files
    for path, content in files.items():
        if content == case.files.get(path):
            continue
        if len(files) > 1:
            yield "file dropped", path, {p: c for p, c in files.items() if p != path}, True
        if content and content.strip():
            yield "file emptied", path, files | {path: ""}, True
            yield CUT_SHORT, path, files | {path: _cut(content)}, True
            if words := list(re.finditer(r"\w+", content)):
                word = words[-1]
                invented = _invented(word[0], Source(" ".join(case.files.values())))
                altered = content[: word.start()] + invented + content[word.end() :]
                yield WORD_CHANGED, path, files | {path: altered}, False
    for path in sorted(case.files.keys() - files.keys()):
        yield INPUT_CHANGED, path, files | {path: case.files[path] + "\n"}, False


def _cut(content: str) -> str:
    return content[: len(content.rstrip()) // 2]


def _invented(value: Json, source: Source) -> Json:
    """A value of the same shape that the input does not hold, so that form alone cannot tell."""
    if isinstance(value, bool):
        return "perhaps"
    if isinstance(value, int | float):
        numbers = (value + 1009 * step for step in range(1, 1000))
        return next((n for n in numbers if source.fault(n, "number")), -value)
    if not source.fault(value, "date"):
        days = (date(2031, 1, 17) + timedelta(37 * step) for step in count())
        return next(day.isoformat() for day in days if source.fault(day.isoformat(), "date"))
    for shift in range(3, 10):
        rotated = "".join(alphabet[shift:] + alphabet[:shift] for alphabet in _ALPHABETS)
        scrambled = value.translate(str.maketrans("".join(_ALPHABETS), rotated))
        if scrambled != value and source.fault(scrambled, "quote"):
            return scrambled
    return f"{value} zqxj"


def _plausible(value: Json, schema: Json, text: str, source: Source) -> Json:
    """Another value that a careless reader could give: a label, or something else in the input."""
    options: list[Json]
    if isinstance(value, bool):
        options = [not value]
    elif "enum" in schema:
        options = schema["enum"]
    elif "minimum" in schema and "maximum" in schema:
        options = [schema["minimum"], schema["maximum"]]
    elif isinstance(value, str):
        options = [word for word in re.findall(r"\w{3,}", text) if not source.fault(word, "quote")]
    else:
        options = [int(n) for n in re.findall(r"\d{1,15}", text) if not source.fault(n, "number")]
    return next((option for option in options if option != value), None)


def _with(output: Json, place: Place, value: Json) -> Json:
    if not place:
        return value
    changed = copy.copy(output)
    changed[place[0]] = _with(output[place[0]], place[1:], value)
    return changed


def _without(output: Json, place: Place) -> Json:
    """The value made null, or taken out of its list."""
    if isinstance(last := place[-1], str):
        return _with(output, place, None)
    items = output
    for part in place[:-1]:
        items = items[part]
    return _with(output, place[:-1], items[:last] + items[last + 1 :])
