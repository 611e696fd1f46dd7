"""Whether a value comes from a text, or was made up."""

import re
import unicodedata
from decimal import Decimal
from functools import cached_property

from seatrial.checks.dates import date_fault
from seatrial.checks.numbers import numbers_in, written_numbers
from seatrial.core.messages import Json
from seatrial.folder.format import Match

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014", "''\"\"----")
_UNSPACED = "\u0e00-\u0e7f\u2e80-\ud7af\uf900-\ufaff"  # scripts with no spaces between words
_LETTER = rf"[^\W_{_UNSPACED}]"
_SHORTEST_WORD = 4  # shorter runs of letters occur in identifiers, as in `555 0100 ext 12`


class Source:
    """A text that values may be taken from."""

    def __init__(self, text: str) -> None:
        self._text = text

    def fault(self, value: Json, match: Match) -> str | None:
        """What is wrong with `value`, as the end of a sentence about it."""
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if match == "date":
            return date_fault(str(value), self._text)
        if match in ("quote", "identifier"):
            if not self._quotes(str(value)):
                return "does not occur in the input"
            if match == "identifier" and has_words(str(value)):
                return "has words around the identifier. Give the identifier alone"
            return None
        if is_number:
            stated = Decimal(str(value)) in self._numbers
            return None if stated else "is not a number that the input states"
        written = list(written_numbers(str(value), whole=match == "number"))
        if match == "number" and not written:
            return "is not a number"
        if any(self._numbers.isdisjoint(readings) for readings in written):
            return "has a number that the input does not state"
        return None

    @cached_property
    def _numbers(self) -> set[Decimal]:
        return numbers_in(self._text)

    @cached_property
    def _folded(self) -> str:
        return _fold(self._text)

    def _quotes(self, quote: str) -> bool:
        """Whole words only, and whole identifiers: `1042` is not a quote of `A-1042`."""
        quote = _fold(quote)
        if not re.search(r"[^\W_]", quote):
            return bool(quote) and f" {quote} " in f" {self._folded} "
        joined = re.search(r"[\d@]", quote)
        before = after = ""
        if re.match(_LETTER, quote):
            before = f"(?<!{_LETTER})" + (f"(?<!{_LETTER}[-_@])(?<!\\d[./])" if joined else "")
        if re.match(_LETTER, quote[-1]):
            after = f"(?!{_LETTER})" + (f"(?![-_@]{_LETTER})(?![./]\\d)" if joined else "")
        if "@" in quote:
            before, after = rf"{before}(?<!\w[.+])", rf"{after}(?!\.\w)"
        # The edges are few, so `re` keeps them. A pattern for each quote takes 10 ms to compile.
        opens, closes, text = re.compile(before).match, re.compile(after).match, self._folded
        start = text.find(quote)
        while start >= 0 and not (opens(text, start) and closes(text, start + len(quote))):
            start = text.find(quote, start + 1)
        return start >= 0


def has_words(text: str) -> bool:
    """An identifier may come in groups, as `GB29 NWBK 6016` does, but no group is a word."""
    groups = [group.strip(".,:;!?()") for group in text.split()]
    return len(groups) > 1 and any(
        len(group) >= _SHORTEST_WORD and group.isalpha() and group != group.upper()
        for group in groups
    )


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())
