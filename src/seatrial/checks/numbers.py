"""The numbers that a text states, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from seatrial.checks.separators import separated

_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: n for n, word in enumerate(_UNITS)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SUFFIXES = _SCALES | {"k": 10**3, "m": 10**6, "mn": 10**6, "bn": 10**9}

CURRENCY = "$€£¥₹"
_BULLET = r"(?:^|(?<=^[ \t])|(?<=^  )|(?<=^    ))-\d+x? [^\W\d]"
MINUS = rf"(?<![^\s(\[=,;|\"{CURRENCY}])(?!{_BULLET})[-\u2212][{CURRENCY}]?(?=\.?\d)"
"""A sign beyond doubt, unlike the hyphen of `A-17`, `10%-20%`, or a line that lists `-2 eggs`."""

_DIGITS = r"\d{1,40}(?:[.,'\u2019]\d{1,40}){0,12}|(?<![\w.])\.\d{1,40}"
_GROUPS = r"(?<!\d)(?<!\d[.,])\d{1,3}(?:[ \u00a0\u2009\u202f]\d{3}){1,12}(?:[.,]\d{1,40})?(?!\d)"
_AROUND = (
    rf"(?:(?P<minus>{MINUS})|(?P<maybe>(?<!\w)[-\u2013\u2212(][{CURRENCY}]?))?"
    rf"(?<!\d)(?P<digits>@)(?: ?(?P<scale>{'|'.join(_SUFFIXES)})\b)?"
)
_PLAIN, _SPACED = (
    re.compile(_AROUND.replace("@", form), re.MULTILINE) for form in (_DIGITS, _GROUPS)
)
_WITH_SPACES = re.compile(_GROUPS)
_SIGN_AFTER = re.compile(rf"\s?[{CURRENCY}](?!\d)")  # in `2 100 $200` it is the next number's
_WITH_COMMAS = re.compile(r"(?<![\d.'])[\d.']*\d(?:,\d[\d.']*+)+")
_WORD = "|".join((*_WORDS, *_SCALES))
SPELLED = rf"\b(?:{_WORD})\b(?:(?:[ -]| and )(?:{_WORD})\b){{0,12}}"


def numbers_in(text: str) -> set[Decimal]:
    """Every reading counts: `1.234` may be a thousand and more, and `2 150` one number or two."""
    found = {Decimal(n) for phrase in re.findall(SPELLED, _fold(text)) for n in _spelled(phrase)}
    joined = _WITH_SPACES.sub(_joined, text)
    for form, spelling in {(_SPACED, text), (_PLAIN, joined), (_PLAIN, regrouped(text))}:
        for match in form.finditer(_fold(spelling)):
            found.update(*_readings(match))
    return found


def written_numbers(text: str, *, whole: bool = False) -> Iterator[set[Decimal]]:
    """The readings of each number in digits. Taken `whole`, it must keep its sign and scale."""
    for match in _PLAIN.finditer(_fold(regrouped(text))):
        for readings in _readings(match, whole):
            yield readings if whole else readings | set(map(abs, readings))


def regrouped(text: str) -> str:
    """At the same length, with `'` for a space inside a number and `;` for a mark between two."""
    return _WITH_COMMAS.sub(partial(_parted, text), _WITH_SPACES.sub(_joined, separated(text)))


def _joined(found: re.Match[str]) -> str:
    """`80 443` may be two numbers, but not `1 480,50`, `1 480 €`, `12 000` or a no-break space."""
    text, (start, end) = found.string, found.span()
    has_sign = text.endswith(tuple(CURRENCY), 0, start) or _SIGN_AFTER.match(text, end)
    is_money = has_sign and "." not in found[0]
    is_one = is_money or re.search(r",\d\d?$| 0|[\u00a0\u2009\u202f]", found[0])
    return re.sub(r"\s", "'", found[0]) if is_one else found[0]


def _parted(text: str, found: re.Match[str]) -> str:
    """Commas part the numbers of `1,2,3`, of `1042,1043`, and of a table's row: `Bo,2,150.00`."""
    start, end = found.span()
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    in_a_row = re.fullmatch(r"\S,", before) or re.fullmatch(r",[^\s\"'\u201d]", after)
    if re.fullmatch(rf"\s[{CURRENCY}]", before):  # prose that lacks a space: `paid $1,480,thanks`
        in_a_row = None
    is_list = re.search(r"\d{4},\d{4}", found[0]) or not _values(found[0].strip(".'"))
    return found[0].replace(",", ";") if in_a_row or is_list else found[0]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _readings(match: re.Match[str], whole: bool = False) -> list[set[Decimal]]:
    """Of one number, or of each part of a list, a version or a date, such as `1.2.3`."""
    if not (values := _values(match["digits"])):
        items = match["digits"].split(",")
        parts = (p for item in items for p in ([item] if _values(item) else item.split(".")))
        return [_values(part) for part in parts if part]
    scale, maybe = match["scale"], match["maybe"]
    # An `m` may be metres, and a bracket only a bracket.
    factors = {_SUFFIXES.get(scale, 1)} | (set() if whole and scale != "m" else {1})
    is_negative = match["minus"] or (whole and maybe and maybe[0] != "(")
    signs = (-1,) if is_negative else (-1, 1) if maybe else (1,)
    return [{value * factor * sign for value in values for factor in factors for sign in signs}]


def _values(digits: str) -> set[Decimal]:
    """With a decimal point, and with a decimal comma, wherever it is well formed so."""
    digits = re.sub(r"[ '\u2019]", "", digits)
    values = set()
    for group, point in (",.", ".,"):
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
        if re.fullmatch(rf"(?:{grouped}|\d*)(?:[{point}]\d+)?", digits):
            values.add(Decimal(digits.replace(group, "").replace(point, ".")))
    return values


def _spelled(phrase: str) -> Iterator[int]:
    if not re.search("|".join(_SCALES), phrase) and " and " in phrase:
        for part in phrase.split(" and "):
            yield from _spelled(part)
        return
    total = current = 0
    for word in re.findall(r"\w+", phrase.replace(" and ", " ")):
        if word in _WORDS:
            current += _WORDS[word]
        elif _SCALES[word] < 1000:
            current = (current or 1) * _SCALES[word]
        else:
            total, current = total + (current or 1) * _SCALES[word], 0
    yield total + current
