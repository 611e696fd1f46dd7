"""A run's limits: an option first, then the environment, then the agent's own."""

import os
from collections.abc import Callable

from msgspec.structs import replace

from seatrial.core.budget import Limits
from seatrial.core.duration import seconds_in
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten

_VARIABLES: dict[str, tuple[str, Callable[[str], float]]] = {
    "turns": ("SEATRIAL_MAX_TURNS", int),
    "usd": ("SEATRIAL_MAX_USD", float),
    "seconds": ("SEATRIAL_MAX_TIME", seconds_in),
}


def with_environment(limits: Limits) -> Limits:
    """Blank means unset."""
    for field, (variable, parse) in _VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            try:
                limits = changed(limits, **{field: parse(text)})
            except (ValueError, SeatrialError):
                message = f"`{variable}` must be a number above zero, not `{shorten(text, 40)}`"
                raise SeatrialError("INVALID_ARGUMENT", message) from None
    return limits


def changed(limits: Limits, **caps: float | None) -> Limits:
    """With those of `caps` that are given. Raises `SeatrialError` for one that is out of range."""
    limits = replace(limits, **{field: cap for field, cap in caps.items() if cap is not None})
    limits.__post_init__()
    return limits
