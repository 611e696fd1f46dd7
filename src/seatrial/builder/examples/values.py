"""A column's cells as values of its field. Nothing that has two readings is guessed."""

import difflib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import assert_never

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field
from seatrial.builder.examples import cells
from seatrial.builder.examples.example import Faults
from seatrial.builder.examples.fields import Cell
from seatrial.checks.answers import shown
from seatrial.core.messages import Json
from seatrial.core.text import names
from seatrial.folder.format import Match

_SLIP = 0.75  # of likeness; `lots` is that like `lost`, and `shipping` only 0.53 like `billing`


def values_of(field: Field, column: Sequence[Cell], faults: Faults) -> list[Json]:
    convert = _converter(field, column)
    values: list[Json] = []
    for cell in column:
        try:
            values.append(_value(field, cell, convert))
        except ValueError as error:
            faults.add(cell.origin, f"`{field.name}` is {error}")
            values.append(None)
    return values


def _value(field: Field, cell: Cell, convert: Callable[[Cell], Json]) -> Json:
    text = cells.text_of(cell.value)
    # A shop may be called "None", if the input says so.
    named = field.kind == "quote" and text.isalpha() and not cell.source.fault(text, "quote")
    if field.extracted and cells.is_nothing(cell.value) and not named:
        return [] if field.kind == "list" else None
    if not text:
        raise ValueError("empty, and a field of this kind needs a value")
    try:
        if isinstance(cell.value, dict) or (isinstance(cell.value, list) and field.kind != "list"):
            raise ValueError("is nested; a field holds one value, or a list of quotes")
        return convert(cell)
    except ValueError as error:
        raise ValueError(f"{shown(cell.value)}, which {error}") from None


def _converter(field: Field, column: Sequence[Cell]) -> Callable[[Cell], Json]:
    match field.kind:
        case "choice":
            options = {cells.label_key(option): option for option in field.options}
            return lambda cell: options[cells.label_key(cells.text_of(cell.value))]
        case "yes_no":
            return _yes_or_no
        case "number" | "computed" | "scale":
            return _Convention(column, cells.numbers, "number").value
        case "date":
            return _Convention(column, cells.dates_or_serials, "date").value
        case "list":
            return _list
        case "quote":
            return _quote
        case "text":
            return lambda cell: cells.text_of(cell.value)
        case _:
            assert_never(field.kind)


def find_slips(field: Field, column: Sequence[Cell], sentence: str, faults: Faults) -> None:
    """A label that occurs once, and is nearly another, is more likely a slip than a new label."""
    keys = [cells.label_key(cells.text_of(cell.value)) for cell in column]
    counts, said = Counter(keys), f" {cells.label_key(' '.join(read.words(sentence)))} "
    options = {cells.label_key(option): option for option in field.options}
    sure = [key for key in options if counts[key] > 1 or f" {key} " in said]
    for key, cell in zip(keys, column, strict=True):
        doubtful = key in options and key not in sure and not any(map(str.isdigit, key))
        if doubtful and (near := difflib.get_close_matches(key, sure, 1, _SLIP)):
            slip = f"{shown(cell.value)}, which looks like a slip for `{options[near[0]]}`"
            fix = f"correct it, or say `--column-kind {field.name}=choice`"
            faults.add(cell.origin, f"`{field.name}` is {slip}; {fix}")


def _yes_or_no(cell: Cell) -> Json:
    if (value := cells.truth(cell.value)) is None:
        raise ValueError("is neither yes nor no")
    return value


def _quote(cell: Cell) -> Json:
    text = cells.text_of(cell.value)
    if not cell.source.fault(text, "quote"):
        return text
    whole = text.removesuffix(".0")
    meant = (w for w in read.words(cell.text) if w.isdigit() and w.lstrip("0") == whole.lstrip("0"))
    if found := next(meant, None):
        fix = "a spreadsheet changes identifiers unless their column is formatted as text"
        raise ValueError(f"the input writes as `{found}`; {fix}")
    return text


def _list(cell: Cell) -> Json:
    if (listed := cells.items(cell.value)) is None:
        return cells.parts(cell.value)
    if any(isinstance(item, dict | list) for item in listed):
        raise ValueError("is nested; a field holds one value, or a list of quotes")
    return [cells.text_of(item) for item in listed]


class _Convention:
    """Settles a cell with two readings: by the rest of its column, or else by its own input."""

    def __init__(
        self, column: Sequence[Cell], reader: Callable[[Json], cells.Readings], match: Match
    ) -> None:
        self._reader, self._match = reader, match
        found = (reader(cell.value) for cell in column)
        self._shown = {name for readings in found if len(readings) == 1 for name in readings}

    def value(self, cell: Cell) -> Json:
        readings = self._reader(cell.value)
        values = list(dict.fromkeys(readings.values()))
        if not values:
            form = "; write it as YYYY-MM-DD" * (self._match == "date")
            raise ValueError(f"is not a {self._match}{form}")
        if len(values) == 1:
            return values[0]
        if len(self._shown) == 1:
            return readings[next(iter(self._shown))]
        stated = [value for value in values if not cell.source.fault(value, self._match)]
        if len(stated) == 1:
            return stated[0]
        # A further zero leaves no doubt that three digits are decimals.
        fixes = (f"{value}0" if isinstance(value, float) else str(value) for value in values)
        raise ValueError(f"has two readings; write one of {names(fixes)}")
