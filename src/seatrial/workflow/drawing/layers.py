"""Put a flat graph in layers, and order each layer so that few links cross (Sugiyama's method)."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_SWEEPS = 8


class Link(NamedTuple):
    """To a cell of the next layer up or down. Each end is that far right of its cell's axis."""

    cell: "Cell"
    here: float
    there: float


@dataclass(eq=False, slots=True)
class Cell:
    """A box, a label, or a line on its way through. It reaches `left` and `right` of its axis.

    Cells with one `column` share their axis.
    """

    column: int
    layer: int
    left: float = 0
    right: float = 0
    height: float = 0
    ups: list[Link] = field(default_factory=list)
    downs: list[Link] = field(default_factory=list)
    place: int = 0


def link(upper: Cell, lower: Cell, leaves: float = 0, arrives: float = 0) -> None:
    upper.downs.append(Link(lower, leaves, arrives))
    lower.ups.append(Link(upper, arrives, leaves))


def ranks(nodes: Sequence[T], edges: Iterable[tuple[T, T]]) -> dict[T, int]:
    """An edge's ends differ in rank. It points down, unless it closes a loop."""
    onward: dict[T, list[T]] = {node: [] for node in nodes}
    for source, target in edges:
        onward[source].append(target)
    order = {node: place for place, node in enumerate(reversed(_finished(onward)))}
    below: dict[T, list[T]] = {node: [] for node in nodes}
    pull = dict.fromkeys(nodes, 0)
    for source, targets in onward.items():
        for target in targets:
            upper, lower = sorted((source, target), key=order.__getitem__)
            below[upper].append(lower)
            pull[upper] += 1
            pull[lower] -= 1
    rank = dict.fromkeys(nodes, 0)
    for node in order:
        for lower in below[node]:
            rank[lower] = max(rank[lower], rank[node] + 1)
    for node in reversed(order):  # Where more edges lead down than up, sinking shortens them.
        if pull[node] > 0:
            rank[node] = min(rank[lower] for lower in below[node]) - 1
    return rank


def ordered(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The layers, each from left to right. No two columns cross, as a sweep keeps their order."""
    layers: list[list[Cell]] = [[] for _ in range(max(cell.layer for cell in cells) + 1)]
    for cell in cells:
        cell.place = len(layers[cell.layer])
        layers[cell.layer].append(cell)
    tried = []
    for sweep in range(_SWEEPS):
        is_down = sweep % 2 == 0
        for number in range(len(layers))[:: 1 if is_down else -1]:
            # To swap the ties of every layer at once would only mirror the picture.
            _sort(layers[number], is_down, swaps_ties=number // 2 % 3 == sweep // 2 - 1)
        tried.append((sum(map(_crossings, layers)), [list(layer) for layer in layers]))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda each: each[0])[1]


def _finished(onward: dict[T, list[T]]) -> list[T]:
    """In the order in which a depth-first search is done with them."""
    done, seen = [], set()
    for start in (node for node in onward if node not in seen):
        seen.add(start)
        stack = [(start, iter(onward[start]))]
        while stack:
            if (node := next((n for n in stack[-1][1] if n not in seen), None)) is None:
                done.append(stack.pop()[0])
            else:
                seen.add(node)
                stack.append((node, iter(onward[node])))
    return done


def _sort(layer: list[Cell], is_down: bool, swaps_ties: bool) -> None:
    """By the mean place of each cell's neighbours. A cell that has none stays where it is."""
    means = {
        cell: sum([_at(each.cell, each.there) for each in links]) / len(links)
        for cell in layer
        if (links := cell.ups if is_down else cell.downs)
    }
    moving = iter(sorted(reversed(means) if swaps_ties else means, key=means.__getitem__))
    for place, cell in enumerate(layer):
        layer[place] = next(moving) if cell in means else cell
        layer[place].place = place


def _crossings(layer: list[Cell]) -> int:
    pairs = [(_at(c, each.here), _at(each.cell, each.there)) for c in layer for each in c.downs]
    ends: list[float] = []
    count = 0
    for _, end in sorted(pairs):
        count += len(ends) - bisect_right(ends, end)
        insort(ends, end)
    return count


def _at(cell: Cell, offset: float) -> float:
    return cell.place + offset / (cell.left + cell.right) if offset else cell.place
