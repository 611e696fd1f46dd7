"""The pieces that pages are made of."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import htpy as h

from seatrial.core.findings import by_priority, distinct
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, Severity
from seatrial.core.text import counted
from seatrial.report.room import Room

Tone = Literal["good", "bad", "warn", "plain"]

_TONES: dict[Severity, Tone] = {"error": "bad", "warning": "warn", "note": "plain"}
_LISTED_FINDINGS = 20
_CODE = re.compile(r'\A\[?\{"|^(?:```|    |\t)', re.MULTILINE)  # JSON, a fence or indentation
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


def badge(tone: Tone, text: str) -> h.Element:
    return h.span(class_=["badge", tone])[text]


def banner(tone: Tone, headline: str, *more: h.Node) -> h.Element:
    return h.div(class_=["banner", tone])[h.h1[headline], more]


def tiles(figures: Mapping[str, str]) -> h.Element:
    return h.dl(".tiles")[(h.div[h.dt[name], h.dd[value]] for name, value in figures.items())]


def facts(rows: Mapping[str, h.Node]) -> h.Element:
    """A row with no value is left out."""
    return h.dl(".facts")[((h.dt[name], h.dd[value]) for name, value in rows.items() if value)]


def table(heads: Sequence[str], rows: Iterable[Sequence[h.Node]]) -> h.Element:
    """On a phone each row is a card, whose cells are labelled from `data-head`."""
    body = (
        h.tr[(h.td(data_head=head)[h.div[cell]] for head, cell in zip(heads, row, strict=True))]
        for row in rows
    )
    return h.table[h.thead[h.tr[(h.th(scope="col")[head] for head in heads)]], h.tbody[body]]


def fold(summary: h.Node, *body: h.Node, opened: bool = False) -> h.Element:
    return h.details(open=opened)[h.summary[summary], h.div(".inside")[body]]


def quiet(*text: h.Node) -> h.Element:
    return h.p(".quiet")[text]


def sentence(message: str) -> list[h.Node]:
    """One of our messages, in which backticks mark code."""
    pieces = _CODE_SPAN.split(message)
    return [h.code[piece] if place % 2 else piece for place, piece in enumerate(pieces)]


def prose(text: str, room: Room) -> h.Node:
    """What a person or a model wrote. Its Markdown stays as it was typed."""
    if not text.strip():
        return None
    text = text.strip("\r\n")
    return block(text, room) if _CODE.search(text) else h.div(".prose", dir="auto")[room.text(text)]


def block(text: str, room: Room) -> h.Element:
    return h.pre[h.code[room.text(text)]]  # a `pre` alone would drop a leading line end


def value(data: Json, room: Room) -> h.Node:
    if isinstance(data, str):
        return prose(data, room)
    return block(json.dumps(data, indent=2, ensure_ascii=False), room)


def findings(problems: Iterable[Problem], room: Room) -> h.Node:
    ordered = distinct(by_priority(problems))
    if not ordered:
        return None
    shown, rest = ordered[:_LISTED_FINDINGS], len(ordered) - _LISTED_FINDINGS
    each = room.share(len(shown))
    more = quiet(f"And {counted(rest, 'more finding')}.") if rest > 0 else None
    return [h.ul(".findings")[(_finding(problem, each) for problem in shown)], more]


def _finding(problem: Problem, room: Room) -> h.Element:
    unsaid = (at for at in (problem.path, problem.source) if at and at not in problem.message)
    return h.li[
        badge(_TONES[problem.severity], room.line(problem.code, 40)),
        " ",
        sentence(room.text(problem.message)),
        h.span(".quiet")[(f" · {room.line(place)}" for place in unsaid)],
        block(problem.details, room) if problem.details else None,
    ]
