"""From relations to coordinates."""

import math
from collections.abc import Mapping
from graphlib import TopologicalSorter

from bodies.kind import Kind, build
from bodies.protocol import Refused
from bodies.shapes import Body, Solid, Vec, bounds, turned, vec
from msgspec import Struct
from msgspec.structs import replace

from room.shell import fitting, on_wall, shell
from room.validation import refusals
from room.vocabulary import BACK_TO, OPPOSITE, Item, Room, Wall, key, runs_along

WALL_GAP = 0.005
GAP = 0.05  # between neighbours, unless stated
EYE_LEVEL = 1.5  # of the middle of what hangs, unless stated
HEADROOM = 0.04  # the least space over a surface that makes it a level
SQUARE = math.radians(25)  # a thing that nearly faces its target is not turned
TURN = math.radians(15)
_SIDES = {"left": (-1, 0), "right": (1, 0), "front": (0, -1), "back": (0, 1)}
_COMPASS = {str(wall): BACK_TO[OPPOSITE[wall]] for wall in BACK_TO}


class Placed(Struct, frozen=True):
    """`low` and `high` bound the body in its own frame. `wall` is the one that it is fixed to."""

    body: Body
    low: Vec
    high: Vec
    support: str | None = None
    wall: Wall | None = None

    def span(self, yaw: float = 0) -> tuple[Vec, Vec]:
        """Its bounds around its position, in a frame turned by `yaw`."""
        corners = [
            turned(x, y, self.body.yaw - yaw)
            for x in (self.low[0], self.high[0])
            for y in (self.low[1], self.high[1])
        ]
        xs, ys = zip(*corners, strict=True)
        return (min(xs), min(ys), self.low[2]), (max(xs), max(ys), self.high[2])

    def box(self) -> tuple[Vec, Vec]:
        """Its bounds in the room."""
        low, high = (
            vec(a + b for a, b in zip(self.body.position, corner, strict=True))
            for corner in self.span()
        )
        return low, high

    def levels(self, x: float, y: float) -> list[float]:
        """The heights of its free, flat surfaces over a point of the floor, lowest first."""
        origin = self.body.position
        x, y = turned(x - origin[0], y - origin[1], -self.body.yaw)
        column = [solid for solid in self.body.solids if _covers(solid, x, y)]
        spans = [(s.centre[2] - s.half[2], s.centre[2] + s.half[2]) for s in column]
        tops = {
            round(origin[2] + top, 6)
            for _, top in spans
            if not any(low < top + HEADROOM and high > top + 1e-6 for low, high in spans)
        }
        return sorted(tops)

    def at(self, position: Vec, yaw: float) -> "Placed":
        return replace(self, body=replace(self.body, position=position, yaw=yaw))


class Layout(Struct, frozen=True):
    room: Room
    shell: list[Body]
    placed: dict[str, Placed]
    """Openings, then objects, in the order of the vocabulary."""

    @property
    def bodies(self) -> list[Body]:
        return [*self.shell, *(placed.body for placed in self.placed.values())]

    def item(self, name: str) -> Item | None:
        return next((item for item in self.room.objects if item.name == name), None)

    def to_wall(self, name: str, wall: Wall) -> float:
        (low, high), axis = self.placed[name].box(), 1 - runs_along(wall)
        return self.room.size[axis] - high[axis] if wall in ("north", "east") else low[axis]

    def changed(self, item: Item) -> "Layout":
        """The layout with one object placed anew, and with it all that is placed by it."""
        objects = [item if each.name == item.name else each for each in self.room.objects]
        return _arrange(replace(self, room=replace(self.room, objects=objects)))


def lay_out(room: Room, kinds: Mapping[str, Kind]) -> Layout:
    """Raises `Refused`, with every reason, for a room that cannot be built."""
    if findings := list(refusals(room, kinds)):
        raise Refused(findings)
    placed = {}
    for opening in room.openings:
        body = fitting(room, opening)
        low, high = bounds(body.links[0].solids)
        face = (low[0], -WALL_GAP, low[2]), (high[0], -WALL_GAP, high[2])
        placed[opening.name] = Placed(body, *face, wall=opening.wall)
    for item in room.objects:
        kind = kinds[key(item.kind)]
        body = build(item.name, kind)
        wall = _wall_of(item, room) if kind.mount == "wall" else None
        # What is made for a wall but not put on one has only its own weight to hold it.
        body = replace(body, free=kind.mount != "rug" and not wall)
        placed[item.name] = Placed(body, *bounds(body.solids), wall=wall)
    return _arrange(Layout(room, shell(room), placed))


def _wall_of(item: Item, room: Room) -> Wall | None:
    """The wall at its back: its own, or that of what it is side by side with."""
    if not item.beside or item.side in ("front", "back"):
        return item.against
    for other in room.objects:
        if other.name == item.beside:
            return _wall_of(other, room)
    return next(opening.wall for opening in room.openings if opening.name == item.beside)


def _arrange(layout: Layout) -> Layout:
    """Two things may face each other, so a first pass finds where they are."""
    items = {item.name: item for item in layout.room.objects}
    needs = {name: [item.anchor] if item.anchor else [] for name, item in items.items()}
    order = [items[name] for name in TopologicalSorter(needs).static_order() if name in items]
    placed, first = dict(layout.placed), None
    for _ in range(2):
        for item in order:
            placed[item.name] = _place(item, layout.room, placed, first)
        first = dict(placed)
    return replace(layout, placed=placed)


def _place(
    item: Item, room: Room, placed: dict[str, Placed], first: dict[str, Placed] | None
) -> Placed:
    this = placed[item.name]
    this = replace(this, wall=_wall_of(item, room) if this.wall else None)
    this = this.at((0, 0, 0), _yaw(item, placed, first))
    usual = max(EYE_LEVEL - this.high[2] / 2, 0) if this.wall else 0
    support, z = item.on, usual if item.height is None else item.height
    if item.against:
        x, y = _against(item, item.against, this, room, placed)
    elif item.beside:
        x, y = _beside(item, this, placed[item.beside])
        support = placed[item.beside].support
    elif item.on:
        x, y, _ = placed[item.on].body.position
    else:
        x, y = room.size[0] / 2, room.size[1] / 2
    east, north = item.shift or (0, 0)
    x, y = x + east, y + north
    if support:
        # With no surface under it, it is left in the air for the physics to find.
        levels = placed[support].levels(x, y) or [placed[support].box()[1][2]]
        z = levels[min(item.level or len(levels), len(levels)) - 1]
        if item.beside:
            z = min(levels, key=lambda level: abs(level - placed[item.beside or ""].box()[0][2]))
    return replace(this.at((x, y, z), this.body.yaw), support=support)


def _yaw(item: Item, placed: dict[str, Placed], first: dict[str, Placed] | None) -> float:
    yaw = 0.0
    if item.against:
        yaw = BACK_TO[item.against]
    elif item.anchor:
        yaw = placed[item.anchor].body.yaw
    if placed[item.name].wall:
        return yaw
    if item.facing in _COMPASS:
        return _COMPASS[item.facing]
    if item.beside and (item.facing == item.beside or item.side == "front"):
        x, y = _SIDES[item.side or "right"]
        yaw += math.atan2(-x, y)
    if item.facing and item.facing != item.beside and first:
        here, there = first[item.name].body.position, first[item.facing].body.position
        bearing = math.atan2(there[0] - here[0], here[1] - there[1])
        if abs(math.remainder(bearing - yaw, math.tau)) > SQUARE:
            yaw = round(bearing / TURN) * TURN
    return math.remainder(yaw, math.tau)


def _against(
    item: Item, wall: Wall, this: Placed, room: Room, placed: dict[str, Placed]
) -> tuple[float, float]:
    axis, length = runs_along(wall), room.length(wall)
    along = length / 2 if item.along is None else item.along
    if isinstance(along, str):
        along = placed[along].body.position[axis]
    low, high = this.span()
    along = min(max(along, WALL_GAP - low[axis]), length - WALL_GAP - high[axis])
    return on_wall(room, wall, along, this.span(BACK_TO[wall])[1][1] + WALL_GAP)[:2]


def _beside(item: Item, this: Placed, anchor: Placed) -> tuple[float, float]:
    """Side by side, backs are in line. What faces its anchor is centred on it."""
    low, high = this.span(anchor.body.yaw)
    gap = GAP if item.gap is None else item.gap
    point = [0.0, 0.0 if item.facing == item.beside else anchor.high[1] - high[1], 0.0]
    for axis, sign in enumerate(_SIDES[item.side or "right"]):
        if sign > 0:
            point[axis] = anchor.high[axis] + gap - low[axis]
        elif sign < 0:
            point[axis] = anchor.low[axis] - gap - high[axis]
    return anchor.body.to_world(vec(point))[:2]


def _covers(solid: Solid, x: float, y: float) -> bool:
    x, y = x - solid.centre[0], y - solid.centre[1]
    if solid.shape != "box" and solid.axis == 2:
        return math.hypot(x, y) <= solid.radius
    return abs(x) <= solid.half[0] and abs(y) <= solid.half[1]
