"""Amounts, as a page words them."""

import math

from seatrial.core.budget import Cost


def money(cost: Cost) -> str:
    return f"{'about ' * cost.estimated}{dollars(cost.usd)}" if cost.usd else "free"


def dollars(usd: float) -> str:
    """Cents, or as many more places as two digits need."""
    places = max(2, 1 - math.floor(math.log10(usd))) if usd > 0 else 2
    return f"${usd:,.{places}f}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def moment(timestamp: str) -> str:
    """`timestamp` is ISO 8601, in UTC."""
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"
