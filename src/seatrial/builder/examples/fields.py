"""The kind of field that a column is, judged by its cells, their inputs and the sentence."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field, Kind
from seatrial.builder.answer.drafting import names_identifier, narrowed
from seatrial.builder.examples import cells
from seatrial.builder.examples.example import Refused
from seatrial.checks.grounding import Source, has_words
from seatrial.core.messages import Json

MAX_LABELS = 200  # an intent set may have a hundred; providers refuse far longer lists
_LABEL_WORDS = 5
_LABEL_NAMES = {"label", "class", "category", "type", "intent", "sentiment", "priority", "status"}
_RANGE = re.compile(r"(?<![\w.])(-?\d{1,6}) ?(?:-|\u2013|to|and) ?(\d{1,6})\b|out of (\d{1,6})\b")


class Cell(Struct, frozen=True):
    """One answer, with the `text` of its example's input."""

    origin: str
    value: Json
    text: str
    source: Source


def field_of(name: str, column: Sequence[Cell], sentence: str, kind: Kind | None) -> Field:
    """`kind` is the user's word. Otherwise most cells decide, so that a slip shows as a slip."""
    kind = kind or _kind(name, column, sentence)
    if kind == "choice":
        return Field(name, kind, _options(name, column, sentence))
    if kind == "scale":
        seen = [int(n) for cell in column for n in cells.numbers(cell.value).values()]
        return Field(name, kind, (), *_range(sentence) or (min(seen or [0]), max(seen or [0])))
    if any(has_words(cells.text_of(cell.value)) for cell in column):
        return Field(name, kind)
    return narrowed(Field(name, kind))


def _kind(name: str, column: Sequence[Cell], sentence: str) -> Kind:
    filled = [cell for cell in column if not cells.is_nothing(cell.value)]
    if not filled:
        raise Refused(f"the column `{name}` has no values; say `--column-kind {name}=quote`")

    def mostly(holds: Callable[[Cell], object]) -> bool:
        return 2 * sum(bool(holds(cell)) for cell in filled) > len(filled)

    def half(holds: Callable[[Cell], object]) -> bool:
        return not mostly(lambda cell: not holds(cell))

    def quoted(cell: Cell, text: str | None = None) -> bool:
        return not cell.source.fault(text or cells.text_of(cell.value), "quote")

    texts = [cells.text_of(cell.value) for cell in filled]
    listed = {cells.label_key(option) for option in _listed(texts, sentence)}
    if any(cells.items(cell.value) is not None for cell in column):
        return "list"
    if mostly(lambda cell: cells.truth(cell.value) is not None) and (
        mostly(lambda cell: not cells.numbers(cell.value)) or _is_flag(name, texts, sentence)
    ):
        return "yes_no"
    if mostly(lambda cell: cells.label_key(cells.text_of(cell.value)) in listed):
        return "choice"
    if names_identifier(name) and mostly(quoted):
        return "quote"
    reader = cells.dates_or_serials if "date" in name.split("_") else cells.dates
    if half(lambda cell: reader(cell.value)):
        return "date"
    if half(lambda cell: cells.numbers(cell.value)):
        if names_identifier(name) or (
            any(re.fullmatch(r"0\d+", t) for t in texts) and mostly(quoted)
        ):
            return "quote"
        return _kind_of_number(name, filled, sentence)
    split = [cell for cell in filled if len(cells.parts(cell.value)) > 1]
    if split and mostly(lambda cell: all(quoted(cell, part) for part in cells.parts(cell.value))):
        apart = sum(not quoted(cell) for cell in split)
        if 2 * apart > len(split) or (name.endswith("s") and not name.endswith("ss")):
            return "list"
    labelled = not _LABEL_NAMES.isdisjoint(name.split("_"))
    if mostly(quoted) and (not labelled or read.asks_to_extract(name, sentence)):
        return "quote"
    texts = [text for cell in column if (text := cells.text_of(cell.value))]  # "none" is a label
    distinct = {cells.label_key(text) for text in texts}
    short = all(len(text.split()) <= _LABEL_WORDS for text in texts)
    recurring = 3 * len(distinct) <= 2 * len(texts)
    if short and 1 < len(distinct) <= MAX_LABELS and (labelled or recurring):
        return "choice"
    return "quote" if len(filled) < len(column) and any(map(quoted, filled)) else "text"


def _kind_of_number(name: str, filled: list[Cell], sentence: str) -> Kind:
    readings = [(cell, list(cells.numbers(cell.value).values())) for cell in filled]
    stated = sum(any(not c.source.fault(n, "number") for n in each) for c, each in readings)
    if bounds := _range(sentence):
        inside = sum(
            any(n in range(bounds[0], bounds[1] + 1) for n in each) for _, each in readings
        )
        if 2 * inside > len(filled) and (stated < len(filled) or inside == len(filled)):
            extracted = read.asks_to_extract(name, sentence) and 2 * stated > len(filled)
            return "number" if extracted else "scale"
    if read.asks_for_arithmetic(sentence) and stated < len(filled):
        return "computed"
    if 2 * stated > len(filled) or read.asks_to_extract(name, sentence):
        return "number"
    return "computed"


def _is_flag(name: str, texts: list[str], sentence: str) -> bool:
    """Whether a column of 0 and 1 says no and yes."""
    asked = name.startswith(("is_", "has_")) or read.asks_yes_or_no(sentence)
    return asked and set(texts) <= {"0", "1"}


def _range(sentence: str) -> tuple[int, int] | None:
    if not (found := _RANGE.search(sentence)):
        return None
    low, high = (0, int(found[3])) if found[3] else (int(found[1]), int(found[2]))
    return (low, high) if low < high else None


def _listed(labels: list[str], sentence: str) -> list[str]:
    spellings = {each for label in labels for each in (label, cells.label_key(label))}
    return read.listed_with(list(spellings), sentence)


def _options(name: str, column: Sequence[Cell], sentence: str) -> tuple[str, ...]:
    """The sentence's list as it spells it, then the examples' other labels as most spell them."""
    texts = [text for cell in column if (text := cells.text_of(cell.value))]
    options = {cells.label_key(option): option for option in _listed(texts, sentence)}
    # Where the examples only join the words otherwise, as in `feature_request`, they are exact.
    for text in texts:
        if "_" in text and (key := cells.label_key(text)) in options:
            options[key] = text.casefold()
    counts = Counter(" ".join(text.split()) for text in texts)
    others: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text != text.lower(), text)):
        others.setdefault(cells.label_key(text), text)
    options |= {key: others[key] for key in sorted(others) if key not in options}
    if not 1 < len(options) <= MAX_LABELS:
        raise Refused(f"the column `{name}` has {len(options)} labels, not 2 to {MAX_LABELS}")
    return tuple(options.values())
