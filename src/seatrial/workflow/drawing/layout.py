"""Where everything in a picture goes. Each state is laid out after those inside it.

Boxes and labels stand in layers. A line runs straight down through a layer, in room of its own,
and moves sideways only in the empty channel between two. So it meets no box and no label.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from seatrial.workflow.drawing.diagram import Arrow, Diagram, Node
from seatrial.workflow.drawing.layers import Cell, link, ordered
from seatrial.workflow.drawing.legs import Leg, Legs, Point
from seatrial.workflow.drawing.lettering import label_of, rows_of, size_of
from seatrial.workflow.drawing.spacing import axes, spread

MAX_STATES, MAX_ARROWS = 1000, 3000  # nobody reads a larger picture
MAX_CELLS = 250_000  # one for each layer that each arrow spans; these take a few seconds

PAD, CORNER, LOOP = 16, 16, 26
_PORT_GAP, _STUB, _DOT = 16, 9, 12


class TooLarge(Exception):
    """Says what there is too much of."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Route(NamedTuple):
    """From the source to the target. Two points that differ in x are joined by a curve."""

    points: list[Point]
    label: Box | None


class Layout(NamedTuple):
    boxes: dict[Node, Box]
    routes: dict[Arrow, Route]


def lay_out(diagram: Diagram, least_width: float = 0) -> Layout:
    """Raises `TooLarge`, before the work that would take long."""
    if sum(node.kind != "initial" for node in diagram.root.below()) > MAX_STATES:
        raise TooLarge(f"more than {MAX_STATES:,} states")
    if len(diagram.arrows) > MAX_ARROWS:
        raise TooLarge(f"more than {MAX_ARROWS:,} arrows")
    return _Planner(diagram, least_width).layout()


@dataclass(slots=True)
class _Strand:
    """A leg's cells, from end to end, and the x at which it meets each end."""

    leg: Leg
    cells: list[Cell]
    label: Cell | None
    ends: list[float]


class _Planner:
    def __init__(self, diagram: Diagram, least_width: float) -> None:
        self._least_width = least_width
        self._root, self._legs = diagram.root, Legs(diagram)
        self._labels = {arrow: _label_size(arrow) for arrow in diagram.arrows}
        self._sizes: dict[Node, Point] = {}
        self._corners: dict[Node, Point] = {self._root: (0, 0)}
        self._ports: dict[Node, dict[Arrow, float]] = defaultdict(dict)  # where legs cross it

    def layout(self) -> Layout:
        nodes, legs = [self._root, *self._root.below()], self._legs
        floors = {node: legs.floor(node) for node in nodes if node.children}
        self._spans = {
            leg: range(
                legs.layer[leg.upper] + 1 if leg.upper else 0,
                legs.layer[leg.lower] if leg.lower else floors[leg.within] + 1,
            )
            for listed in legs.of.values()
            for leg in listed
        }
        if sum(map(len, self._spans.values())) > MAX_CELLS:
            raise TooLarge("too many transitions between states that are far apart")
        for node in reversed(nodes):
            self._sizes[node] = self._fill(node) if node.children else self._leaf_size(node)
        boxes: dict[Node, Box] = {}
        routes: dict[Arrow, Route] = {}
        for node in nodes:
            corner = self._corners[node]
            x, y = _moved(corner, boxes[node.parent]) if node.parent else corner
            boxes[node] = Box(x, y, *self._sizes[node])
            routes |= self._loops(node, boxes[node])
        return Layout(boxes, routes | {arrow: self._route(arrow, boxes) for arrow in legs.of})

    def _leaf_size(self, node: Node) -> Point:
        assert node.parent
        legs = self._legs.inside[node.parent]
        if node.kind == "initial":
            badge = next(self._labels[leg.arrow] for leg in legs if leg.upper is node)
            return max(_DOT, badge[0]), max(_DOT, badge[1] - 6)
        width, height = size_of(rows_of(node))
        ports = max(sum(x.upper is node for x in legs), sum(x.lower is node for x in legs))
        width = max(width + 2 * PAD + 8 * (node.kind in ("choice", "final")), 72)
        height += 20 if node.kind == "final" else 14 if node.kind == "choice" else 18
        return max(width, 2 * CORNER + _PORT_GAP * ports), max(height, self._loop_height(node))

    def _loop_height(self, node: Node) -> float:
        slots = [self._slot(arrow) for arrow in self._legs.loops[node]]
        return sum(slots) + (2 * CORNER if node.kind == "choice" else 12) if slots else 0

    def _slot(self, loop: Arrow) -> float:
        return max(30, self._labels[loop][1] + 2)

    def _loops(self, node: Node, box: Box) -> dict[Arrow, Route]:
        """They are stacked on its right side, each with its label beyond it."""
        routes, loops, x = {}, self._legs.loops[node], box.x + box.width
        top = box.y + (box.height - sum(map(self._slot, loops))) / 2
        for arrow in loops:
            (width, height), y = self._labels[arrow], top + self._slot(arrow) / 2
            label = Box(x + LOOP + 2, y - height / 2, width, height) if width else None
            points = [(x, y - 9), (x + LOOP, y - 9), (x + LOOP, y + 9), (x, y + 9)]
            routes[arrow] = Route(points, label)
            top += self._slot(arrow)
        return routes

    def _fill(self, node: Node) -> Point:
        """Place its children and the legs between them. Gives its size."""
        boxes = {child: self._cell(child, column) for column, child in enumerate(node.children)}
        strands = [
            self._strand(leg, column, boxes)
            for column, leg in enumerate(self._legs.inside[node], len(boxes))
        ]
        cells = list(dict.fromkeys((*boxes.values(), *(c for s in strands for c in s.cells))))
        layers = ordered(cells)
        heading = size_of(rows_of(node))
        least = 0 if node.parent else self._least_width - 2 * PAD
        x, width = _framed(axes(layers), cells, max(heading[0], least))
        self._attach(strands, boxes, x)
        heights = [max((cell.height for cell in layer), default=0) for layer in layers]
        heights[0] = heading[1] + 10
        channels = _channels(strands, x, len(layers))
        tops = [0, *accumulate(map(sum, zip(heights, channels, strict=True)))]

        def top_of(cell: Cell) -> float:
            return tops[cell.layer] + (heights[cell.layer] - cell.height) / 2 * (cell.layer % 2)

        for child, cell in boxes.items():
            self._corners[child] = x[cell.column] - cell.left, top_of(cell)
        height = max(tops[-1] + PAD, self._loop_height(node))
        for strand in strands:
            leg, (first, second, *_), last = strand.leg, strand.cells, strand.cells[-1]
            (start, end), axis = strand.ends, x[second.column]
            leg.points = [(start, top_of(first) + first.height if leg.upper else 0)]
            if leg.upper and second is not last:
                below = tops[first.layer] + heights[first.layer] + _STUB * leg.is_turned
                leg.points += (start, below), (axis, tops[second.layer])
            if leg.lower:
                above = tops[last.layer] - channels[last.layer - 1]
                leg.points += (leg.points[-1][0], above), (end, tops[last.layer] - _STUB)
            leg.points.append((end, top_of(last) if leg.lower else height))
            if label := strand.label:
                leg.label = axis, top_of(label) + label.height / 2
            if not (leg.upper and leg.lower):
                self._ports[node][leg.arrow] = end if leg.upper else start
        return width, height

    def _cell(self, node: Node, column: int) -> Cell:
        width, height = self._sizes[node]
        loops = max((LOOP + 2 + self._labels[a][0] for a in self._legs.loops[node]), default=0)
        return Cell(column, self._legs.layer[node], width / 2, width / 2 + loops, height)

    def _strand(self, leg: Leg, column: int, boxes: dict[Node, Cell]) -> _Strand:
        cells = [Cell(column, layer) for layer in self._spans[leg]]
        label, (width, height) = None, self._labels[leg.arrow]
        if leg.has_label and width and cells:  # It stands next to the source.
            label = cells[-1 if leg.is_turned else 0 if leg.upper else 1]
            label.left, label.right, label.height = width / 2, width / 2, height
        cells = [boxes[leg.upper], *cells] if leg.upper else cells
        cells = [*cells, boxes[leg.lower]] if leg.lower else cells
        leaves, arrives = (self._offset(end, leg.arrow) for end in (leg.upper, leg.lower))
        for n in range(len(cells) - 1):
            link(cells[n], cells[n + 1], leaves * (n == 0), arrives * (n == len(cells) - 2))
        return _Strand(leg, cells, label, [leaves, arrives])

    def _offset(self, node: Node | None, arrow: Arrow) -> float:
        if node is None or arrow not in self._ports[node]:
            return 0
        return self._ports[node][arrow] - self._sizes[node][0] / 2

    def _attach(self, strands: list[_Strand], boxes: dict[Node, Cell], x: dict[int, float]) -> None:
        """An arrow that ends at a box meets it as near to straight on as the others allow."""
        free: dict[tuple[Node, int], list[tuple[float, _Strand]]] = defaultdict(list)
        for strand in strands:
            leg, cells = strand.leg, strand.cells
            for side, node, near in ((0, leg.upper, cells[1]), (-1, leg.lower, cells[-2])):
                strand.ends[side] += x[cells[side].column]
                if node and node.kind != "initial" and leg.arrow not in self._ports[node]:
                    free[node, side].append((x[near.column], strand))
        for (node, side), wishes in free.items():
            wishes.sort(key=lambda each: each[0])
            left = x[boxes[node].column] - boxes[node].left
            inset = CORNER + 3 if node.kind == "choice" or node.waits else CORNER - 4
            low, high = left + inset, left + self._sizes[node][0] - inset
            taken = [left + port for port in self._ports[node].values()]
            places = spread([wish for wish, _ in wishes], low, high, _PORT_GAP)
            for place, (_, strand) in zip(places, wishes, strict=True):
                tries = (place + step for step in (0, 8, -8, 16, -16, 24, -24, 32, -32))
                clear = (t for t in tries if all(abs(t - other) >= 8 for other in taken))
                strand.ends[side] = next((t for t in clear if low <= t <= high), place)
                taken.append(strand.ends[side])

    def _route(self, arrow: Arrow, boxes: dict[Node, Box]) -> Route:
        legs, (width, height) = self._legs.of[arrow], self._labels[arrow]
        points = [_moved(point, boxes[leg.within]) for leg in legs for point in leg.points]
        main = next(leg for leg in legs if leg.has_label)
        x, y = _moved(main.label, boxes[main.within])
        has_label = width and arrow.source.kind != "initial"
        label = Box(x - width / 2, y - height / 2, width, height) if has_label else None
        return Route(points[::-1] if main.is_turned else points, label)


def _framed(
    x: dict[int, float], cells: list[Cell], heading: float
) -> tuple[dict[int, float], float]:
    """The axes within a frame, and its width. Lines come through its top right of the heading."""
    left = min(x[cell.column] - cell.left for cell in cells)
    right = max(x[cell.column] + cell.right for cell in cells)
    shift = PAD - left + max(0, heading - (right - left)) / 2
    shift = max([shift, *(heading + 2 * PAD - x[c.column] for c in cells if c.layer == 0)])
    return {column: at + shift for column, at in x.items()}, max(right + shift, heading + PAD) + PAD


def _channels(strands: list[_Strand], x: dict[int, float], count: int) -> list[float]:
    """The room below each layer. A line that moves far sideways needs more, to stay legible."""
    room = [4.0] * count
    for strand in strands:
        cells, (start, end) = strand.cells, strand.ends
        axis = x[cells[1].column] if len(cells) > 2 else start
        for node, layer, at in (
            (strand.leg.upper, cells[0].layer, start),
            (strand.leg.lower, cells[-2].layer, end),
        ):
            if node:
                room[layer] = max(room[layer], 22 + min(70, abs(at - axis) / 5))
    return room


def _label_size(arrow: Arrow) -> Point:
    width, height = size_of(label_of(arrow))
    return (width + 8, height + 4) if width else (0, 0)


def _moved(point: Point, box: Box) -> Point:
    return point[0] + box.x, point[1] + box.y
