"""Find what a mistyped word was meant to be."""

import difflib
from collections.abc import Iterable

from seatrial.core.problem import SeatrialError

_LIKENESS = 0.6  # two swapped letters in a word of three
_LONGEST = 80  # the comparison is quadratic, and no name is as long


class Mistyped(SeatrialError):
    """The value `wrong`, given to `option`, may have been meant as one of `near`."""

    def __init__(
        self, message: str, option: str, wrong: str, near: list[str], details: str | None = None
    ) -> None:
        super().__init__("INVALID_ARGUMENT", message + did_you_mean(near), details=details)
        self.option, self.wrong, self.near = option, wrong, near


def alike(word: str, known: Iterable[str]) -> list[str]:
    """The known names that are like `word` or hold it as a part, the likeliest first."""
    by_folded = {_folded(name): name for name in known}
    folded = _folded(word[:_LONGEST])
    if folded in by_folded:
        return [by_folded[folded]]
    close = difflib.get_close_matches(folded, by_folded, 3, _LIKENESS)
    close.sort(key=lambda name: sorted(name) != sorted(folded))
    holding = (name for name in by_folded if folded in name.split("-"))
    return [by_folded[name] for name in dict.fromkeys((*close, *holding))][:3]


def did_you_mean(near: list[str]) -> str:
    return f"; did you mean {' or '.join(f'`{name}`' for name in near)}?" if near else ""


def _folded(name: str) -> str:
    return name.casefold().replace("_", "-").lstrip("-")
