"""Whether a value comes from a text, or was made up."""

from decimal import Decimal
from functools import cache, cached_property, partial

from seatrial.checks.dates import date_fault
from seatrial.checks.numbers import numbers_in, written_numbers
from seatrial.checks.quotes import Quotable
from seatrial.checks.units import Measured, unit_of
from seatrial.core.messages import Json
from seatrial.folder.format import Match

_SHORTEST_WORD = 4  # shorter runs of letters occur in identifiers, as in `555 0100 ext 12`


class Source:
    """A text that values may be taken from."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._measured = cache(partial(Measured, text))

    def fault(self, value: Json, match: Match, field: str = "") -> str | None:
        """What is wrong with `value`, as the end of a sentence. `field` may name its unit."""
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if match == "date":
            return date_fault(str(value), self._text)
        if match in ("quote", "identifier"):
            if not self._quotable.holds(str(value)):
                return "does not occur in the input"
            if match == "identifier" and has_words(str(value)):
                return "has words around the identifier. Give the identifier alone"
            return None
        if is_number:
            number = Decimal(str(value))
            if (unit := unit_of(field)) and number.is_finite():
                if self._measured(unit).converts_to(number):
                    return None
                if due := self._measured(unit).mistaken(number):
                    return f"has the wrong unit: the input says {due}"
            if number in self._numbers:
                return None
            if number in self._sizes:
                return "lacks the minus that the input gives it"
            return "is not a number that the input states"
        written = list(written_numbers(str(value), whole=match == "number"))
        if match == "number" and not written:
            return "is not a number"
        known = self._numbers if match == "number" else self._sizes
        if any(known.isdisjoint(readings) for readings in written):
            return "has a number that the input does not state"
        return None

    @cached_property
    def _numbers(self) -> set[Decimal]:
        return numbers_in(self._text)

    @cached_property
    def _sizes(self) -> set[Decimal]:
        """Prose gives a sign in words: `-5%` is "fell by 5%"."""
        return self._numbers | {-number for number in self._numbers if number < 0}

    @cached_property
    def _quotable(self) -> Quotable:
        return Quotable(self._text)


def has_words(text: str) -> bool:
    """An identifier may come in groups, as `GB29 NWBK 6016` does, but no group is a word."""
    groups = [group.strip(".,:;!?()") for group in text.split()]
    return len(groups) > 1 and any(
        len(group) >= _SHORTEST_WORD and group.isalpha() and group != group.upper()
        for group in groups
    )
