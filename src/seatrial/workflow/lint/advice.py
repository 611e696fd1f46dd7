"""Guess which name was meant."""

import difflib
from collections.abc import Collection

_LIKENESS = 0.6  # difflib's own threshold
_MAX_COMPARISONS = 20_000  # thousands of wrong names, each against thousands, would take minutes


class Advisor:
    """Stops guessing once it has done its share of work."""

    def __init__(self) -> None:
        self._room = _MAX_COMPARISONS

    def meant(self, wrong: str, known: Collection[str]) -> str | None:
        self._room -= len(known)
        if self._room < 0:
            return None
        by_folded = {name[:80].casefold(): name for name in known}
        found = difflib.get_close_matches(wrong[:80].casefold(), by_folded, 1, _LIKENESS)
        return by_folded[found[0]] if found else None

    def or_write(self, wrong: str, known: Collection[str]) -> str:
        """The end of a fix, or nothing."""
        return f", or write `{best}`" if (best := self.meant(wrong, known)) else ""
