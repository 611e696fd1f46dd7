"""Thresholds, periods and counts, read off English by code so that none can be invented."""

import re

from msgspec import Struct

from seatrial.builder.flow.outline import Op
from seatrial.checks.numbers import numbers_in

_SPELLED = """one two three four five six seven eight nine ten eleven twelve""".split()  # noqa: SIM905
_VALUES = {word: n for n, word in enumerate(_SPELLED, 1)} | {"a": 1, "an": 1, "zero": 0}
_VALUES |= {"fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
_FACTORS = {"hundred": 100, "k": 1000, "thousand": 1000, "m": 10**6, "million": 10**6}
_WORDS = "|".join(word for word in _VALUES if word not in ("a", "an"))
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_TEENS = "(?:thir|four|fif|six|seven|eigh|nine)teen"
_NUMERAL = rf"{_WORDS}|{_TEENS}|{_TENS}|dozen|hundred|thousand|[mb]illion"
_MULTIPLE = "k|mn|bn|grand|lakhs?|crores?"  # after a number, these make it another one
_NUMBER = (
    r"(?:[$€£¥] ?|(?:usd|eur|gbp) ?)?(?<![\w.])"
    r"(?!-?[1-9]\d{0,2}\.\d\d0\b)"  # 2.500 is as likely to be thousands
    rf"(?:-?\d{{1,12}}(?:,\d{{3}}){{0,3}}(?:\.\d{{1,6}})?|{_WORDS}|a(?= (?:hundred|thousand|mil)))"
    r"(?:k| hundred| thousand| million|(?<=\d)m)?(?![^\W_]|[-,.]\d|-[a-z])"
    rf"(?! (?:{_NUMERAL}|{_MULTIPLE}|\d{{3}})\b)"
    rf"(?:(?<!hundred)(?<!thousand)|(?! and (?:{_NUMERAL})\b))"
)
_MORE = "more|greater|higher|larger|bigger|longer|older"
_LESS = "less|fewer|lower|smaller|shorter|younger|cheaper"
_OVER, _UNDER = rf"(?:over|above|exceed\w*|(?:{_MORE}) than)", rf"(?:under|below|(?:{_LESS}) than)"
_EQUAL = "(?:at|equals?(?: to)?)"
_BEFORE: dict[Op, str] = {
    "<=": rf"at most|up to|{_EQUAL} or {_UNDER}|{_UNDER} or {_EQUAL}|not? {_OVER}|<=",
    ">=": rf"at least|reach\w*|{_EQUAL} or {_OVER}|{_OVER} or {_EQUAL}|not? {_UNDER}|>=",
    ">": rf"{_OVER}|beyond|in excess of|>",
    "<": rf"{_UNDER}|<",
}
_AFTER: dict[Op, str] = {
    ">=": rf"{_MORE}|above|over|up|better",
    "<=": rf"{_LESS}|below|under|worse",
}
_COMPARISON = re.compile(
    rf"\bbetween (?P<low>{_NUMBER}) and (?P<high>{_NUMBER})"
    rf"|(?<!\w)(?P<before>{'|'.join(_BEFORE.values())}) ?(?P<number>{_NUMBER})"
    r"(?! (?:words|characters|sentences|lines|paragraphs|bullet|times|rounds|revisions))"
    rf"|(?P<bound>{_NUMBER})%?(?: \w+)? (?:or|and) (?P<after>{'|'.join(_AFTER.values())})\b"
    r"(?! than| ?[$€£]?\d)",
    re.IGNORECASE,
)
_THRESHOLD = re.compile(
    rf"\b(?:over|above|under|below|exceeds?|than|at least|at most) "
    rf"[$€£¥]?(?:\d|(?:{_NUMERAL})\b)\S*",
    re.IGNORECASE,
)
_UNITS = {"second": "PT{}S", "minute": "PT{}M", "hour": "PT{}H", "day": "P{}D", "week": "P{}W"}
_PERIOD = re.compile(
    rf"(\d{{1,6}}(?:\.\d{{1,3}})?|an?|{_WORDS}|{_TEENS}|{_TENS}(?:[ -](?:{_WORDS}))?)"
    rf"[ -](?:business |working )?({'|'.join(_UNITS)})s?",
    re.IGNORECASE,
)
# All the words of a length of time, so that no part of one is taken for the whole.
_COUNT = rf"(?:\d[\d.,/]{{0,12}}(?<![.,])|half an?|and a half|(?:{_NUMERAL})\b)"
_LENGTH = (
    rf"(?:{_COUNT}(?:(?:[ -]| and | to | or ){_COUNT}){{0,5}}|an?(?= ))[ -]?(?:business |working )?"
    rf"(?:(?:{'|'.join(_UNITS)}|fortnight|month|year|hr|min)s?|(?<=\d)[hd])\b"
)
_DURATION = re.compile(
    rf"(?<![\w.]){_LENGTH}(?: (?:and )?{_LENGTH}){{0,3}}(?: and a half)?", re.IGNORECASE
)
_ROUNDS = re.compile(
    rf"\b(\d{{1,2}}|{_WORDS}) (?:times|rounds?|revisions?)\b|\b(twice)\b|\b(?:most|only) once\b",
    re.IGNORECASE,
)


class Comparison(Struct, frozen=True):
    """`start` and `end` are its place in the text."""

    bounds: tuple[tuple[Op, float], ...]
    start: int
    end: int


def comparisons(text: str) -> list[Comparison]:
    return [Comparison(_bounds(hit), *hit.span()) for hit in _COMPARISON.finditer(text)]


def unread(text: str) -> list[str]:
    """What looks like a threshold and is none of the `comparisons`, such as "over 1,5"."""
    spans = [range(each.start, each.end) for each in comparisons(text)]
    hits = (hit for hit in _THRESHOLD.finditer(text) if not rounds(text[hit.start() :][:24]))
    return [hit[0].rstrip(",.;") for hit in hits if not any(hit.start() in s for s in spans)]


def duration_in(text: str) -> str | None:
    """The words of the first length of time, whether or not `period` can read them."""
    hit = _DURATION.search(text)
    return hit and hit[0]


def period(text: str) -> str | None:
    """The first length of time as an ISO duration, if it is one number of one unit."""
    if not (hit := _PERIOD.fullmatch(duration_in(text) or "")):
        return None
    count = int(max(numbers_in(hit[1]), default=1)) if hit[1][0].isalpha() else _value(hit[1])
    return _UNITS[hit[2].lower()].format(count)


def rounds(text: str) -> int | None:
    hit = _ROUNDS.search(text)
    return hit and (int(_value(hit[1])) if hit[1] else 2 if hit[2] else 1)


def _bounds(hit: re.Match[str]) -> tuple[tuple[Op, float], ...]:
    if hit["low"]:
        return (">=", _value(hit["low"])), ("<=", _value(hit["high"]))
    table, words = (_BEFORE, hit["before"]) if hit["before"] else (_AFTER, hit["after"])
    op = next(op for op, pattern in table.items() if re.fullmatch(pattern, words, re.IGNORECASE))
    return ((op, _value(hit["number"] or hit["bound"])),)


def _value(text: str) -> float:
    plain = re.sub(r"[$€£¥,]|usd|eur|gbp", "", text.casefold())
    first, *factors = re.findall(r"-?[\d.]+|[^\W\d]+", plain)
    value = _VALUES[first] if first in _VALUES else float(first)
    value = round(value * (_FACTORS[factors[0]] if factors else 1), 6)
    return int(value) if value == int(value) else value
