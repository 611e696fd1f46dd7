"""What a run may spend, and what it has spent."""

import math

from msgspec import Struct

from seatrial.core.problem import SeatrialError

DEFAULT_TURNS = 40  # room for a real repair, yet a lost model stops within minutes
DEFAULT_USD = 5.0  # a cap is on by default, because these agents run unattended


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Caps on one run. `None` lifts a cap."""

    turns: int | None = DEFAULT_TURNS
    usd: float | None = DEFAULT_USD

    def __post_init__(self) -> None:
        for name, kinds in (("turns", (int,)), ("usd", (int, float))):
            value = getattr(self, name)
            if value is not None and not (type(value) in kinds and 0 < value < math.inf):
                raise SeatrialError(
                    "INVALID_ARGUMENT", f"the limit `{name}` must be above zero, not `{value}`"
                )


class Usage(Struct, frozen=True):
    """`input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
        )


class Cost(Struct, frozen=True):
    """`estimated` is set when a price or a token count had to be guessed."""

    usd: float = 0.0
    estimated: bool = False

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.estimated or other.estimated)
