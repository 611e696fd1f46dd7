"""Money on a terminal. It keeps four places, so that a running total keeps its width."""

from seatrial.core.budget import Cost


def usd(cost: Cost) -> str:
    return f"{'about ' * cost.estimated}${cost.usd:.4f}" if cost.usd else "free"
