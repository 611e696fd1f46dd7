"""What is listed about one model: its rates at every date, hour and tier, and its window."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from msgspec import Meta, Struct

_Amount = Annotated[float, Meta(ge=0)]


class Rate(Struct, frozen=True, array_like=True):
    """Each tier is a size of prompt, and the rate for the whole of any request above that."""

    base: _Amount
    tiers: tuple[tuple[int, _Amount], ...] = ()

    def at(self, input_tokens: int) -> float:
        passed = (rate for start, rate in reversed(self.tiers) if input_tokens > start)
        return next(passed, self.base)


class Period(Struct, frozen=True, omit_defaults=True):
    """`rates` go by the package's names. They hold from `since` on, or between `hours` of UTC."""

    rates: dict[str, Rate]
    since: date | None = None
    hours: tuple[time, time] | None = None

    def holds(self, now: datetime) -> bool:
        if self.hours:
            (start, end), hour = self.hours, now.time()
            return start <= hour < end if start <= end else not end <= hour < start
        return self.since is None or now.date() >= self.since


class Row(Struct, frozen=True):
    """An unknown model has no `periods`. `guessed` says that only its name chose the seller."""

    periods: tuple[Period, ...]
    window: Annotated[int, Meta(gt=0)] | None
    guessed: bool

    def rates(self, now: datetime) -> dict[str, Rate] | None:
        now = now.astimezone(UTC)
        current = (period for period in reversed(self.periods) if period.holds(now))
        return next(current, self.periods[0]).rates if self.periods else None


UNLISTED = Row((), None, False)
