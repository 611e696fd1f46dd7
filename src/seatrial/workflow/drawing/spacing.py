"""Give each column of ordered layers its x, near those that it is linked to and clear of all."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import median_low

from seatrial.workflow.drawing.layers import Cell

_GAP, _LINE_GAP = 24, 16
_ROUNDS = 40
_GRAVITY = 0.02  # of one link's pull: it keeps together what no link does

_Distances = dict[int, dict[int, float]]


def axes(layers: Sequence[Sequence[Cell]]) -> dict[int, float]:
    before: _Distances = {cell.column: {} for layer in layers for cell in layer}
    after: _Distances = {column: {} for column in before}
    pulls: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for layer in layers:
        for one, other in pairwise(layer):
            room = one.right + other.left + (_GAP if one.right and other.left else _LINE_GAP)
            room = max(room, before[other.column].get(one.column, 0))
            before[other.column][one.column] = after[one.column][other.column] = room
        for cell in layer:
            for to, here, there in cell.downs:
                if to.column != cell.column:
                    pulls[cell.column].append((to.column, there - here))
                    pulls[to.column].append((cell.column, here - there))
    order = list(TopologicalSorter(before).static_order())
    x = dict.fromkeys(order, 0.0)
    for _ in range(_ROUNDS):
        for column in order:
            wishes = [x[other] + offset for other, offset in pulls[column]]
            x[column] = sum(wishes) / (len(wishes) + _GRAVITY)
        # Pushing right makes room, and so does pushing left. Then so does their mean.
        right, left = _pushed(x, order, before, 1), _pushed(x, order[::-1], after, -1)
        x = {column: (right[column] + left[column]) / 2 for column in order}
    for column in (*order, *reversed(order), *order):  # Straighten what there is room for.
        if wishes := [x[other] + offset for other, offset in pulls[column]]:
            middle = median_low(wishes), -median_low(-wish for wish in wishes)
            wish = min(middle, key=lambda each: abs(each - x[column]))
            wish = wish if len(wishes) % 2 or middle[1] - middle[0] < 40 else x[column]
            wish = max([wish, *(x[other] + room for other, room in before[column].items())])
            x[column] = min([wish, *(x[other] - room for other, room in after[column].items())])
    return x


def spread(wishes: Sequence[float], low: float, high: float, gap: float) -> list[float]:
    """Places between `low` and `high` for ascending wishes, `gap` apart if there is room."""
    last = len(wishes) - 1
    gap = min(gap, (high - low) / max(last, 1))
    places = [min(max(x, low + n * gap), high - (last - n) * gap) for n, x in enumerate(wishes)]
    right, left = list(places), list(places)
    for n in range(last):
        right[n + 1] = max(right[n + 1], right[n] + gap)
        left[last - n - 1] = min(left[last - n - 1], left[last - n] - gap)
    return [(one + other) / 2 for one, other in zip(right, left, strict=True)]


def _pushed(
    x: dict[int, float], order: list[int], behind: _Distances, sign: int
) -> dict[int, float]:
    far: dict[int, float] = {}
    for column in order:
        far[column] = max([sign * x[column], *(far[c] + d for c, d in behind[column].items())])
    return {column: sign * value for column, value in far.items()}
