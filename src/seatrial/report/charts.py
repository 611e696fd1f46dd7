"""Charts in SVG. Their words are HTML, so they stay legible when a phone narrows the picture."""

import math
from collections.abc import Callable, Mapping, Sequence

import htpy as h

_MOST_BARS = 80  # each stays a few pixels wide on a phone
_FEWEST_SLOTS = 6  # or the one bar of a short run would fill the chart

_rect = h.Element("rect")


def columns(
    title: str, series: Mapping[str, Sequence[float]], words: Callable[[float], str]
) -> h.Element:
    """Stacked bars, one for each turn. In a long run a bar is the mean of several."""
    turns = len(next(iter(series.values())))
    width = math.ceil(turns / _MOST_BARS)
    spans = [range(start, min(start + width, turns)) for start in range(0, turns, width)]
    stacks = [
        [sum(values[turn] for turn in span) / len(span) for values in series.values()]
        for span in spans
    ]
    top, slot = max(map(sum, stacks)) or 1, 100 / max(len(stacks), _FEWEST_SLOTS)
    bars = []
    for place, (span, stack) in enumerate(zip(spans, stacks, strict=True)):
        label, level = _turns(span), 100.0
        for colour, (name, amount) in enumerate(zip(series, stack, strict=True)):
            level -= (height := 100 * amount / top)
            box = _box(x=(place + 0.1) * slot, y=level, width=0.8 * slot, height=height)
            tip = h.title[f"{label}, {name}: {words(amount)}"]
            bars += [_rect(box, class_=f"series{colour}")[tip]] if amount else []
    used = [(f"series{n}", name) for n, (name, values) in enumerate(series.items()) if any(values)]
    across = _turns(range(turns)).capitalize()
    return h.figure[
        h.figcaption[h.b[title], legend(used)],
        h.div(".axis")[words(top)],
        h.svg(".columns", role="img", aria_label=f"{title}, at most {words(top)}")[bars],
        h.div(".axis")[across, f"; a bar is the mean of {width}" if width > 1 else None],
    ]


def bar(parts: Mapping[str, float], whole: float, label: str) -> h.Element:
    """One bar that lies down. `parts` are keyed by the class that colours them."""
    pieces, start = [], 0.0
    for colour, amount in parts.items():
        width = 100 * amount / whole if whole else 0
        pieces.append(_rect(_box(x=start, width=width, height=100), class_=colour))
        start += width
    return h.svg(".bar", role="img", aria_label=label)[pieces]


def legend(entries: Sequence[tuple[str, str]]) -> h.Element:
    """Each entry is a class and its meaning."""
    return h.span(".legend")[(h.span[h.i(class_=colour), name] for colour, name in entries)]


def _box(**percents: float) -> dict[str, str]:
    return {name: f"{max(percent, 0):.2f}%" for name, percent in percents.items()}


def _turns(span: range) -> str:
    return f"turn {span.stop:,}" if len(span) == 1 else f"turns {span.start + 1:,} to {span.stop:,}"
