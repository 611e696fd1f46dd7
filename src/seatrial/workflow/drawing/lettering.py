"""The words of a picture, set in rows. No font is at hand, so widths are generous estimates."""

import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from seatrial.workflow.drawing.diagram import Arrow, Node

Style = Literal[
    "title", "name", "description", "work", "wait", "stay", "fault", "event", "guard", "caption"
]

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"  # these three have the same widths
SIZES: dict[Style, int] = {"title": 17, "name": 14, "caption": 13}
SMALL = 12
BOLD = ("title", "name", "fault")

_EMS = {
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789_$#?<>=+~L", 0.57),
    **dict.fromkeys(" fijlrtI.,:;!|'`\"()[]{}/\\-*", 0.32),
    **dict.fromkeys("mwMW@%…", 0.95),
}
_BOX, _LABEL, _HEADING = 200, 170, 420  # pixels, at which a row wraps
_WORD = 300  # and at which a word is cut, so that a path in a guard stays whole


class Row(NamedTuple):
    """`steps` stand in a badge before the text."""

    text: str
    style: Style
    steps: str = ""

    @property
    def indent(self) -> float:
        return badge_width(self.steps) + 5 * bool(self.text) if self.steps else 0

    @property
    def width(self) -> float:
        return self.indent + _width(self.text, self.style)

    @property
    def height(self) -> float:
        return SIZES.get(self.style, SMALL) + (8 if self.steps else 4)


def rows_of(node: Node) -> list[Row]:
    limit = _BOX if node.parent else _HEADING
    rows = wrapped(node.name, "name" if node.parent else "title", _HEADING)
    if node.kind == "parallel":
        rows.append(Row("in parallel", "description"))
    for remark in node.remarks:
        rows += wrapped(remark.text, remark.kind, limit, remark.steps)
    return rows


def label_of(arrow: Arrow) -> list[Row]:
    rows = wrapped(arrow.event, "event", _LABEL)
    rows += wrapped(arrow.guard and f"[{arrow.guard}]", "guard", _LABEL)
    if arrow.steps:
        rows[:1] = [(rows[0] if rows else Row("", "event"))._replace(steps=arrow.steps)]
    return rows


def size_of(rows: list[Row]) -> tuple[float, float]:
    return max((row.width for row in rows), default=0), sum(row.height for row in rows)


def badge_width(steps: str) -> float:
    return max(18, _width(steps, "fault") + 10)


def wrapped(text: str, style: Style, limit: float, steps: str = "") -> list[Row]:
    lines: list[str] = []
    for word in (
        part for whole in text.split() for part in _parts(whole, style, max(limit, _WORD))
    ):
        if lines and _width(f"{lines[-1]} {word}", style) <= limit:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [Row(line, style, "" if number else steps) for number, line in enumerate(lines)]


def _parts(word: str, style: Style, limit: float) -> Iterator[str]:
    start, used = 0, 0.0
    for place, char in enumerate(word):
        if (used := used + _width(char, style)) > limit:
            yield word[start:place]
            start, used = place, _width(char, style)
    yield word[start:]


def _width(text: str, style: Style) -> float:
    ems = sum(
        _EMS.get(c) or (1.1 if unicodedata.east_asian_width(c) in "WF" else 0.74) for c in text
    )
    return ems * SIZES.get(style, SMALL) * (1.08 if style in BOLD else 1)
