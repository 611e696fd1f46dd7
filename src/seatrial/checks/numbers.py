"""The numbers that a text states, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: n for n, word in enumerate(_UNITS)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SUFFIXES = _SCALES | {"k": 10**3, "m": 10**6, "mn": 10**6, "bn": 10**9}

_PLAIN = r"\d{1,40}(?:[.,'\u2019]\d{1,40}){0,12}|(?<![\w.])\.\d{1,40}"
_SPACED = r"\d{1,3}(?: \d{3}){1,12}(?:[.,]\d{1,40})?(?!\d)"
_AROUND = r"(?P<minus>(?<!\w)[-\u2212(][^\w\s]?)?(?<!\d)(?P<digits>{})(?: ?(?P<scale>{})\b)?"
_FORMS = [re.compile(_AROUND.format(form, "|".join(_SUFFIXES))) for form in (_PLAIN, _SPACED)]
_WORD = "|".join((*_WORDS, *_SCALES))
_SPELLED = re.compile(rf"\b(?:{_WORD})\b(?:(?:[ -]| and )(?:{_WORD})\b){{0,12}}")


def numbers_in(text: str) -> set[Decimal]:
    """Every reading counts: `1.234` may be a thousand and more, or one and a bit."""
    found = {number for readings in written_numbers(text) for number in readings}
    for match in _SPELLED.finditer(_fold(text)):
        found |= set(map(Decimal, _spelled(match[0])))
    for match in _FORMS[1].finditer(_fold(text)):
        found |= _readings(match)
    return found


def written_numbers(text: str, *, whole: bool = False) -> Iterator[set[Decimal]]:
    """The readings of each number in digits. Taken `whole`, it must keep its sign and scale."""
    return (_readings(match, whole) for match in _FORMS[0].finditer(_fold(text)))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _readings(match: re.Match[str], whole: bool = False) -> set[Decimal]:
    digits = re.sub(r"[ '\u2019]", "", match["digits"])
    values = set()
    for group, point in (",.", ".,"):
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
        if re.fullmatch(rf"(?:{grouped}|\d*)(?:[{point}]\d+)?", digits):
            values.add(Decimal(digits.replace(group, "").replace(point, ".")))
    if not values:  # a list, a version or a date, such as 1,2,3
        values = set(map(Decimal, re.findall(r"\d+", digits)))
    scale, minus = match["scale"], match["minus"] or ""
    # An `m` may be metres, and a bracket only a bracket.
    factors = {_SUFFIXES.get(scale, 1)} | (set() if whole and scale != "m" else {1})
    signs = {-1 if minus else 1} | (set() if whole and not minus.startswith("(") else {1})
    return {value * factor * sign for value in values for factor in factors for sign in signs}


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
