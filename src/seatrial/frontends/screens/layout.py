"""The parts that screens are made of."""

import textwrap
from collections.abc import Iterable

from seatrial.core.findings import distinct
from seatrial.core.problem import Problem

Line = tuple[str, str | None]
"""Text and its colour."""

Row = tuple[str, str | Iterable[str] | None]
"""A label, and what stands beside it."""

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_LISTED_FINDINGS = 10


def labelled(rows: list[Row]) -> list[Line]:
    lines: list[Line] = []
    for label, value in rows:
        for index, text in enumerate([value] if isinstance(value, str) else value or ()):
            lines.append((f"{'' if index else label:<13} {text}", None))
    return lines


def problem_lines(problems: Iterable[Problem]) -> list[Line]:
    lines: list[Line] = []
    for problem in distinct(problems)[:_LISTED_FINDINGS]:
        lines.append((f"  - {problem.message}", "red" if problem.severity == "error" else "yellow"))
        more = (problem.details, problem.hint and f"hint: {problem.hint}")
        lines += [(textwrap.indent(text, "    "), None) for text in more if text]
    return lines


def diff_lines(diff: str) -> list[Line]:
    return [(line, _DIFF_COLORS.get(line[:1])) for line in diff.split("\n")[:-1]]
