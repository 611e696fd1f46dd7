"""Whether a text holds a quote whole, and not as a part of a word, a number or an identifier.

Quotes are looked for in the text without its case, spacing and typography. Beside that stands a
copy of the same length, in which each mark that joins, such as the comma of `1,480`, is a letter.
One rule is then enough: a quote neither starts nor ends between two letters of that copy.
"""

import re
import unicodedata
from functools import cached_property
from itertools import takewhile

from seatrial.checks.numbers import MINUS, regrouped

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2212", "''\"\"--")
# NFKC would spell these as letters, which join the word or the number beside them.
_SIGNS = str.maketrans({"™": "®", "℠": "®", "№": "N°", "º": "°"})
_DASHES = str.maketrans("\u2013\u2014", "--")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_UNSPACED = "\u0e00-\u0e7f\u2e80-\ud7af\uf900-\ufaff"  # scripts with no spaces between words
_LETTER = rf"[^\W_{_UNSPACED}]"  # or digit

_INSIDE = re.compile(rf"(?<={_LETTER}){_LETTER}")
_JOINS = re.compile(
    "|".join(
        (
            rf"(?<={_LETTER})__?(?={_LETTER})",  # order_id, but not a form's Name____Jo
            r"(?<=\d)[.,:/'\u2044](?=\d)",  # 1,480.50, 10:30, 1/2
            r"(?<![\w.])\.(?=\d)",  # .5
            MINUS,
            r"(?<=[A-Z]{2})/(?=\d)",  # INV/2026
            r"(?<=\bO)'(?=\w)|(?<=\wn)'(?=t\b)",  # O'Neil and don't, but not Neil's
        )
    ),
    re.MULTILINE,
)
_PARTS = re.compile(
    "|".join(
        (
            r"(?<=\d)\u2013(?=\d)",
            r"(?<=\d:\d\d)-(?=\d\d?:\d\d)|(?<=\d[ap]m)-(?=\d)",  # 9:00-17:00, 9am-5pm
            r"(?<=\d,\d{3})-(?=\d+,\d{3})",  # 45,000-55,000
            r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d:\d\d)",  # 2026-03-04T10:00
        )
    )
)
_HYPHENATED = re.compile(rf"(?<!{_LETTER}){_LETTER}++(?:[-\u2013]{_LETTER}++)+")
_WORDS = re.compile(r"\D+|\d{1,3}(?:-[a-z]{3,})+")  # Leeds-based and 3-bedroom are no identifiers
_AFTER_A_LETTER = re.compile(rf"(?<={_LETTER})[^\w\s\x00-\x7f]+")
_IN_AN_ADDRESS = re.compile(rf"(?<={_LETTER})[-.+@](?={_LETTER})")


class Quotable:
    def __init__(self, text: str) -> None:
        text = text.translate(_INVISIBLE)
        self._text, self._welded = _folded(_plain(text)), _welded(text)

    def holds(self, quote: str) -> bool:
        quote, text = _folded(_plain(quote.translate(_INVISIBLE))), self._text
        if not re.search(r"[^\W_]", quote):
            return bool(quote) and f" {quote} " in f" {text} "
        # `acme` may be read off `jo@acme.com`, but an address must be whole.
        welded = self._with_addresses if "@" in quote else self._welded
        start = text.find(quote)
        while start >= 0 and any(_INSIDE.match(welded, at) for at in (start, start + len(quote))):
            start = text.find(quote, start + 1)
        return start >= 0

    @cached_property
    def _with_addresses(self) -> str:
        return _IN_AN_ADDRESS.sub(_weld, self._welded)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_TYPOGRAPHY)


def _folded(text: str) -> str:
    return " ".join(text.translate(_DASHES).casefold().split())


def _welded(text: str) -> str:
    """An em dash joins nothing, so one takes the place of a mark that parts two values."""
    text = _PARTS.sub("\u2014", _plain(regrouped(text)))
    text = _JOINS.sub(_weld, _HYPHENATED.sub(_weld_identifier, text))
    return _AFTER_A_LETTER.sub(_weld_accents, _folded(text))


def _weld(found: re.Match[str]) -> str:
    return "x" * len(found[0])


def _weld_identifier(found: re.Match[str]) -> str:
    return found[0] if _WORDS.fullmatch(found[0]) else re.sub("[-\u2013]", "X", found[0])


def _weld_accents(found: re.Match[str]) -> str:
    """To `re`, a combining accent or the vowel sign of an Indic script is no part of a word."""
    marks = len(list(takewhile(lambda char: unicodedata.category(char)[0] == "M", found[0])))
    return "x" * marks + found[0][marks:]
