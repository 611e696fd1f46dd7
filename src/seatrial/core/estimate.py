"""What carrying out a plan is likely to cost, for the person who approves it."""

from collections.abc import Mapping

from msgspec import Struct

from seatrial.core.budget import Cost, Limits, Price, Usage

REPLY_TOKENS = 1500  # assumed for each reply: a page of JSON, or a file


class Estimate(Struct, frozen=True, kw_only=True):
    """`usd` is for the fewest and the most `calls` still to come. `spent` went on the plan.

    `axes` is what one attempt reserves. Only the `limits` are enforced.
    """

    usd: tuple[float, float]
    calls: tuple[int, int]
    spent: Cost
    axes: dict[str, float]
    limits: Limits

    def lines(self) -> list[str]:
        (low, high), (fewest, most), limits = self.usd, self.calls, self.limits
        guessed = ", at a guessed price" * self.spent.estimated
        caps = [
            *([] if limits.usd is None else [f"${limits.usd:g}"]),
            *([] if limits.turns is None else [f"{limits.turns} turns"]),
            *([] if limits.seconds is None else [f"{limits.seconds:g} s"]),
            *(f"{cap:g} {axis}" for axis, cap in limits.axes.items()),
        ]
        return [
            f"Estimate: ${low:.4f} to ${high:.4f} for {fewest} to {most} model calls{guessed}",
            *(f"Each attempt reserves {amount:g} {axis}" for axis, amount in self.axes.items()),
            f"Spent on the plan: ${self.spent.usd:.4f}",
            f"Caps: {', '.join(caps) or 'none'}",
        ]


def estimate(
    price: Price,
    tokens: int,
    calls: tuple[int, int],
    spent: Cost,
    axes: Mapping[str, float],
    limits: Limits,
) -> Estimate:
    """Each call reads the `tokens` so far and every earlier reply, with no help from a cache."""

    def cost(count: int) -> float:
        read = count * tokens + REPLY_TOKENS * count * (count - 1) // 2
        usd = price.of(Usage(input_tokens=read, output_tokens=count * REPLY_TOKENS))
        return round(usd if limits.usd is None else min(usd, max(limits.usd - spent.usd, 0)), 8)

    return Estimate(
        usd=(cost(calls[0]), cost(calls[1])),
        calls=calls,
        spent=spent.rounded(),
        axes=dict(axes),
        limits=limits,
    )
