"""What a run may spend, and what it has spent."""

import math
import operator

from msgspec import Struct
from msgspec.structs import astuple

from seatrial.core.problem import SeatrialError

DEFAULT_TURNS = 40  # room for a real repair, yet a lost model stops within minutes
DEFAULT_USD = 5.0  # a cap is on by default, because these agents run unattended


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Caps on one run. `None` lifts a cap. `axes` caps things other than money, by name."""

    turns: int | None = DEFAULT_TURNS
    usd: float | None = DEFAULT_USD
    seconds: float | None = None
    axes: dict[str, float] = {}

    def __post_init__(self) -> None:
        if not (isinstance(self.axes, dict) and all(isinstance(a, str) and a for a in self.axes)):
            raise SeatrialError("INVALID_ARGUMENT", "the limit `axes` must map names to caps")
        caps = {"turns": self.turns, "usd": self.usd, "seconds": self.seconds}
        given = [(name, value) for name, value in caps.items() if value is not None]
        for name, value in (*given, *((f"axes.{a}", cap) for a, cap in self.axes.items())):
            if wanted := _unmet(value, whole=name == "turns"):
                message = f"the limit `{name}` must be {wanted}, not `{value!r}`"
                raise SeatrialError("INVALID_ARGUMENT", message)


def _unmet(cap: float, *, whole: bool) -> str | None:
    if type(cap) not in ((int,) if whole else (int, float)):
        return "a whole number" if whole else "a number"
    if cap == math.inf:
        return "finite"
    return None if cap > 0 else "above zero"


class Reservation(Struct):
    """Set `used` to what the work really took. Otherwise the estimate counts."""

    used: float


class Usage(Struct, frozen=True):
    """`input_tokens` includes cache reads and writes, and `output_tokens` includes reasoning."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, astuple(self), astuple(other)))


class Price(Struct, frozen=True):
    """USD for a million tokens. Without a price of their own, cached tokens cost `input`."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        optional = (rate for rate in (self.cache_read, self.cache_write) if rate is not None)
        for rate in (self.input, self.output, *optional):
            if not (type(rate) in (int, float) and 0 <= rate < math.inf):
                message = f"a price must be zero or more, not `{rate!r}`"
                raise SeatrialError("INVALID_ARGUMENT", message)

    def of(self, usage: Usage) -> float:
        read = min(usage.cached_tokens, usage.input_tokens)
        written = min(usage.cache_write_tokens, usage.input_tokens - read)
        return (
            (usage.input_tokens - read - written) * self.input
            + read * (self.input if self.cache_read is None else self.cache_read)
            + written * (self.input if self.cache_write is None else self.cache_write)
            + usage.output_tokens * self.output
        ) / 1e6


class Cost(Struct, frozen=True):
    """`estimated` is set when a price or a token count had to be guessed."""

    usd: float = 0.0
    estimated: bool = False

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.estimated or other.estimated)

    def rounded(self) -> "Cost":
        """For showing. Sums are made from the exact amounts."""
        return Cost(round(self.usd, 8), self.estimated)
