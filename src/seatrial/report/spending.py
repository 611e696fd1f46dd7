"""What a run spent: turn by turn, and by model."""

from collections.abc import Callable

import htpy as h
from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.budget import Usage
from seatrial.report.charts import columns
from seatrial.report.figures import dollars, duration, money
from seatrial.report.parts import quiet, table
from seatrial.report.room import Room
from seatrial.runtime.past.reading import PastRun


class Turn(Struct):
    """`other_usd` went to subagents, hooks, summaries and failed calls, before the next reply."""

    usd: float = 0.0
    other_usd: float = 0.0
    usage: Usage = Usage()
    model_seconds: float = 0.0
    other_seconds: float = 0.0


def turns_of(events: list[ev.Event]) -> list[Turn]:
    """Whatever precedes the first reply counts towards the first turn."""
    turns, replies, elapsed = [Turn()], 0, 0.0
    for event in events:
        seconds, elapsed = max(0.0, event.elapsed - elapsed), max(elapsed, event.elapsed)
        match event:
            case ev.Replied() | ev.Charged(turn=True):
                turns += [Turn()] if replies else []
                replies += 1
                turns[-1].usd, turns[-1].model_seconds = event.cost.usd, seconds
                turns[-1].usage += event.usage
                continue
            case (
                (ev.Charged() as bill)
                | ev.Summarised(reply=ev.Replied() as bill)
                | ev.Recalled(reply=ev.Replied() as bill)
            ):
                turns[-1].other_usd += bill.cost.usd
                turns[-1].usage += bill.usage
        turns[-1].other_seconds += seconds
    return turns


def spending(run: PastRun, room: Room) -> h.Node:
    state = run.state
    if not (state.accounts or state.spent):
        return None
    rows = [
        (
            h.code[room.line(account.model)],
            account.purpose,
            f"{account.calls:,}",
            f"{account.usage.input_tokens:,}",
            f"{account.usage.cached_tokens:,}",
            f"{account.usage.output_tokens:,}",
            money(account.cost),
        )
        for account in state.accounts
    ]
    caps = state.rules.limits.axes
    return [
        h.div(".charts")[_charts(turns_of(run.events))],
        table(("Model", "For", "Calls", "Tokens in", "Cached", "Tokens out", "Cost"), rows),
        [
            quiet(h.code[room.line(axis)], f": {used:g}", axis in caps and f" of {caps[axis]:g}")
            for axis, used in state.spent.items()
        ],
        state.cost.estimated and quiet("A price or a count of tokens had to be estimated."),
    ]


def _charts(turns: list[Turn]) -> list[h.Element]:
    cost = {"replies": [t.usd for t in turns], "other calls": [t.other_usd for t in turns]}
    tokens: dict[str, list[float]] = {
        "in": [max(0, t.usage.input_tokens - t.usage.cached_tokens) for t in turns],
        "out": [t.usage.output_tokens for t in turns],
        "cached": [t.usage.cached_tokens for t in turns],
    }
    time = {
        "model": [t.model_seconds for t in turns],
        "tools and checks": [t.other_seconds for t in turns],
    }
    charts: list[tuple[str, dict[str, list[float]], Callable[[float], str]]] = [
        ("Cost", cost, dollars),
        ("Tokens", tokens, "{:,.0f}".format),
        ("Time", time, duration),
    ]
    return [
        columns(title, series, words)
        for title, series, words in charts
        if any(map(any, series.values()))
    ]
