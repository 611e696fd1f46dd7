"""The prices that ship with Seatrial. `scripts/price-table` derives the file from genai-prices.

Tests hold every answer of `Table.find` to that of the package.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache, cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from seatrial.models.listed.rows import UNLISTED, Period, Row

FILE = Path(__file__).with_name("table.json")

_GATEWAY = "litellm"  # whose models' names start with their seller's
_COMPACT_DATE = re.compile(r"(?<=-)20[0-9]{6}(?=[-:]|$)")
_KEPT_ANSWERS = 256  # so that the runs of one process search once


class Names(Struct, frozen=True, omit_defaults=True):
    """A set of lower-case names. One match in any field is enough; in `both`, of a whole group."""

    equal: tuple[str, ...] = ()
    start: tuple[str, ...] = ()
    end: tuple[str, ...] = ()
    hold: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    both: tuple[tuple["Names", ...], ...] = ()

    def __contains__(self, name: str) -> bool:
        return (
            name in self.equal
            or name.startswith(self.start)
            or name.endswith(self.end)
            or any(part in name for part in self.hold)
            or any(re.search(pattern, name) for pattern in self.match)
            or any(all(name in each for each in group) for group in self.both)
        )


class Listing(Struct, frozen=True, array_like=True):
    names: Names
    window: int | None
    periods: tuple[Period, ...]


class Seller(Struct, frozen=True, dict=True):
    """It `makes` some models, and has the prices of the sellers in `resells` for those it lacks."""

    id: str
    aliases: Names
    url_pattern: str
    makes: Names
    resells: tuple[str, ...]
    models: Raw  # most of the file, so only a seller that is asked is decoded

    @cached_property
    def listings(self) -> tuple[Listing, ...]:
        return msgspec.json.decode(self.models, type=tuple[Listing, ...])


class Table(Struct, frozen=True, eq=False):
    """`version` is that of genai-prices. The first seller or listing that fits is the one."""

    source: str
    version: str
    sellers: tuple[Seller, ...]

    @lru_cache(maxsize=_KEPT_ANSWERS)  # noqa: B019 (the one table lives as long as the process)
    def find(self, seller: str | None, url: str, name: str) -> Row:
        name = name.lower()
        routed = seller is not None and seller.lower() == _GATEWAY
        found = self._called(seller) if seller else None
        if found is None and url and (routed or not seller):
            found = next((s for s in self.sellers if re.match(s.url_pattern, url)), None)
        guessed = found is None
        prefix, slash, rest = name.partition("/")
        if routed and slash and (behind := self._called(prefix)):
            found, name = found or behind, rest
        if found is None and (routed or not seller):
            found = next((s for s in self.sellers if name in s.makes), None)
        listing = next(self._listings(found, name), None) if found else None
        return Row(listing.periods, listing.window, guessed) if listing else UNLISTED

    def _called(self, word: str) -> Seller | None:
        word = word.lower().strip()
        exact = next((each for each in self.sellers if each.id == word), None)
        return exact or next((each for each in self.sellers if word in each.aliases), None)

    def _listings(self, seller: Seller, name: str) -> Iterator[Listing]:
        """Those that fit, best first."""
        others = [each for other in seller.resells for each in self.sellers if each.id == other]
        for spelling in (name, _COMPACT_DATE.sub(_with_dashes, name)):
            for each in (seller, *others):
                yield from (listing for listing in each.listings if spelling in listing.names)


@cache
def shipped_table() -> Table:
    return msgspec.json.decode(FILE.read_bytes(), type=Table)


def _with_dashes(digits: re.Match[str]) -> str:
    with suppress(ValueError):
        return date.fromisoformat(digits[0]).isoformat()
    return digits[0]
