"""Where a person fits, on a grid over the floor, and the way from each stop to the next."""

import heapq
import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from bodies.protocol import Finding
from bodies.shapes import Body, Solid, turned
from msgspec.structs import replace
from numpy.typing import NDArray

from room.layout import Layout

RADIUS = 0.25
HEIGHT = 1.75
STEP = 0.03  # what is lower is stepped over
CELL = 0.05
TOUCH = 0.3  # from the person's side to furniture that counts as reached
ARM = 0.75  # the same for a window, and for what hangs or stands on something
COMFORT = 0.45  # the clearance that the way keeps where it can

Cell = tuple[int, int]
Point = tuple[float, float]
Field = NDArray[np.float64]
Mask = NDArray[np.bool_]
_AROUND = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]


class Floor:
    """The room's doors stand open, and all else is shut."""

    def __init__(self, layout: Layout) -> None:
        self.layout, size = layout, layout.room.size[:2]
        self.doors = [each.name for each in layout.room.openings if each.type == "door"]
        bodies = [_opened(b) if b.name in self.doors else b for b in layout.bodies]
        self.names = [body.name for body in bodies]
        self.distances = np.stack([_distances(body, size, low=True) for body in bodies])
        self.clearance: Field = self.distances.min(axis=0)
        self.start = _cell(layout.placed[layout.room.route[0]].body.position[:2], size)

    def unreached(self) -> list[str]:
        reached, stops = self._flood(RADIUS), dict.fromkeys(self.layout.room.route[1:])
        return [stop for stop in stops if not (reached & self._near(stop)).any()]

    def blocked(self) -> list[Finding]:
        """The stops that cannot be reached, each with the narrowest place on the best way."""
        return [self._narrows(stop) for stop in self.unreached()]

    def legs(self) -> list[list[Point]]:
        """For a route that is not blocked, the points from each stop to the next."""
        here, legs = self.start, []
        for stop in self.layout.room.route[1:]:
            cells = self._search(here, self._near(stop))
            legs.append([(i * CELL, j * CELL) for i, j in self._straightened(cells)])
            here = cells[-1]
        return legs

    def _near(self, stop: str) -> Mask:
        placed, size = self.layout.placed[stop], self.layout.room.size[:2]
        if stop in self.doors:
            near = np.zeros(self.clearance.shape, bool)
            near[_cell(placed.body.position[:2], size)] = True
            return near
        reach = ARM if placed.support or placed.wall else TOUCH
        return _distances(placed.body, size, low=False) <= RADIUS + reach

    def _flood(self, radius: float) -> Mask:
        free = self.clearance >= radius - 1e-9
        reached = np.zeros_like(free)
        reached[self.start] = free[self.start]
        while True:
            grown = reached.copy()
            grown[1:] |= reached[:-1]
            grown[:-1] |= reached[1:]
            grown[:, 1:] |= reached[:, :-1]
            grown[:, :-1] |= reached[:, 1:]
            if np.array_equal(grown := grown & free, reached):
                return reached
            reached = grown

    def _narrows(self, stop: str) -> Finding:
        """Find the widest person who would get there, and what that one brushes against."""
        near, fits, too_wide = self._near(stop), 0.0, RADIUS
        for _ in range(7):
            middle = (fits + too_wide) / 2
            if (self._flood(middle) & near).any():
                fits = middle
            else:
                too_wide = middle
        cells = self._search(self.start, near, fits) if near.any() else [self.start]
        i, j = min(cells, key=lambda cell: self.clearance[cell])
        order = np.argsort(self.distances[:, i, j], kind="stable")
        sides = [self.names[n] for n in order[:2]]
        message = (
            f"a person cannot get to `{stop}`: the widest way there narrows between "
            f"`{sides[0]}` and `{sides[1]}`, {i * CELL:.2f} m east and {j * CELL:.2f} m north"
        )
        entity = tuple(dict.fromkeys([stop, *sides]))
        width = round(2 * float(self.clearance[i, j]), 2)
        return Finding("ROUTE_BLOCKED", entity, message, min(width, 0.49), 2 * RADIUS, "m")

    def _search(self, start: Cell, goal: Mask, radius: float = RADIUS) -> list[Cell]:
        """Dijkstra's way to the goal, on which a cell costs more the tighter it is."""
        cost = 1 + 400 * np.maximum(COMFORT - self.clearance, 0) ** 2
        free = {(i, j) for i, j in np.argwhere(self.clearance >= radius - 1e-9).tolist()}
        came: dict[Cell, Cell] = {}
        queue = [(0.0, start, start)]
        while queue:
            spent, cell, before = heapq.heappop(queue)
            if cell in came:
                continue
            came[cell] = before
            if goal[cell]:
                break
            for i, j in _AROUND:
                onward = cell[0] + i, cell[1] + j
                beside = (onward[0], cell[1]) in free or (cell[0], onward[1]) in free
                if onward in free and beside and onward not in came:
                    heapq.heappush(queue, (spent + math.hypot(i, j) * cost[onward], onward, cell))
        cells = [cell]
        while cells[-1] != start:
            cells.append(came[cells[-1]])
        return cells[::-1]

    def _straightened(self, cells: list[Cell]) -> list[Cell]:
        """Cut each corner where that brings the person no closer to anything."""
        kept, last = [cells[0]], 0
        for index in range(2, len(cells)):
            line = np.rint(np.linspace(cells[last], cells[index], 2 * (index - last) + 1))
            tightest = min(COMFORT, *(self.clearance[cell] for cell in cells[last : index + 1]))
            if self.clearance[tuple(line.astype(int).T)].min() < max(
                tightest - 0.02, RADIUS + 0.02
            ):
                last = index - 1
                kept.append(cells[last])
        return [*kept, cells[-1]]


def length(points: list[Point]) -> float:
    return sum(math.dist(a, b) for a, b in pairwise(points))


def _cell(point: Point, size: Point) -> Cell:
    i, j = (min(round(point[n] / CELL), int(size[n] / CELL + 1e-6)) for n in range(2))
    return i, j


def _opened(door: Body) -> Body:
    """The door with its leaf turned by a right angle about the hinge."""
    base, leaf = door.links
    assert leaf.joint
    (left, front, _), travel = leaf.joint.anchor, leaf.joint.travel

    def swung(solid: Solid) -> Solid:
        x, y = turned(solid.centre[0] - left, solid.centre[1] - front, travel)
        half = solid.half[1], solid.half[0], solid.half[2]
        return replace(solid, centre=(left + x, front + y, solid.centre[2]), half=half)

    return replace(door, links=(base, replace(leaf, solids=tuple(map(swung, leaf.solids)))))


@lru_cache(maxsize=256)  # a search for a fix moves one thing, and asks about all again
def _distances(body: Body, size: Point, *, low: bool) -> Field:
    """From each cell to the body, seen from above. With `low`, to what a person would hit."""
    east, north = (np.arange(int(extent / CELL + 1e-6) + 1) * CELL for extent in size)
    east, north = east[:, None] - body.position[0], north[None, :] - body.position[1]
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    x, y = east * cos + north * sin, north * cos - east * sin
    nearest: Field = np.full(x.shape, np.inf)
    for solid in body.solids:
        middle = body.position[2] + solid.centre[2]
        in_the_way = middle + solid.half[2] > STEP and middle - solid.half[2] < HEIGHT
        if low and not (solid.collides and in_the_way):
            continue
        across, along = np.abs(x - solid.centre[0]), np.abs(y - solid.centre[1])
        if solid.shape != "box" and solid.axis == 2:
            distance = np.maximum(np.hypot(across, along) - solid.radius, 0)
        else:
            across, along = across - solid.half[0], along - solid.half[1]
            distance = np.hypot(np.maximum(across, 0), np.maximum(along, 0))
        nearest = np.minimum(nearest, distance)
    return nearest
