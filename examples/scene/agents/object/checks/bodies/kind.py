"""The vocabulary of one kind of object, and the body that it stands for."""

import math
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bodies.shapes import MATERIALS, Body, Joint, Link, Solid, Vec, block, bounds, vec

PANEL = 0.018  # the thickness of a hollow box's sides, as of furniture board
DRAWER_OUT = 0.7  # of its depth, as on ordinary runners
RUG_TOP = 0.002  # a rug is let into the floor, so that furniture can stand half on it


class Copies(Struct, frozen=True):
    count: int = 1
    step: Vec = (0, 0, 0)

    def offsets(self) -> list[Vec]:
        return [vec(n * along for along in self.step) for n in range(self.count)]


class Part(Struct, frozen=True):
    name: str
    shape: Literal["box", "open_front", "open_top", "cylinder", "rod_x", "rod_y", "ball"]
    size: Vec
    at: Vec
    material: str
    color: str
    mirror: Literal["x", "y", "xy"] | None = None
    repeat: Copies | None = None


class Moving(Struct, frozen=True):
    name: str
    joint: Literal["drawer", "door_left", "door_right", "lid"]
    parts: list[Part]
    repeat: Copies | None = None

    def names(self) -> list[str]:
        count = (self.repeat or Copies()).count
        return [f"{self.name}_{n + 1}" for n in range(count)] if count > 1 else [self.name]


class Kind(Struct, frozen=True):
    size: Vec
    mass: float
    mount: Literal["stands", "wall", "rug"]
    parts: list[Part]
    moving: list[Moving] = []


def solids_of(part: Part) -> Iterator[Solid]:
    mirror = part.mirror or ""
    for offset in (part.repeat or Copies()).offsets():
        x, y, z = (a + b for a, b in zip(part.at, offset, strict=True))
        for each_x in sorted({x, -x} if "x" in mirror else {x}):
            for each_y in sorted({y, -y} if "y" in mirror else {y}):
                yield from _shaped(part, (each_x, each_y, z + part.size[2] / 2))


def _shaped(part: Part, centre: Vec) -> Iterator[Solid]:
    half = vec(length / 2 for length in part.size)
    match part.shape:
        case "box" | "ball":
            yield Solid(part.shape, centre, half, part.color, part.material)
        case "cylinder" | "rod_x" | "rod_y":
            axis = ("rod_x", "rod_y", "cylinder").index(part.shape)
            yield Solid("cylinder", centre, half, part.color, part.material, axis)
        case "open_front" | "open_top":
            # Each panel is cut from what the earlier ones left, so none overlaps another.
            low = [c - h for c, h in zip(centre, half, strict=True)]
            high = [c + h for c, h in zip(centre, half, strict=True)]
            thickness = min(PANEL, min(half) / 3)
            sides = [(2, 1), (0, 0), (0, 1), (2, 0), (1, 1)]
            if part.shape == "open_top":
                sides = [(1, 0), (1, 1), (0, 0), (0, 1), (2, 0)]
            for axis, upper in sides:
                start, end = low.copy(), high.copy()
                if upper:
                    start[axis] = high[axis] = high[axis] - thickness
                else:
                    end[axis] = low[axis] = low[axis] + thickness
                yield block(vec(start), vec(end), part.color, part.material)


def build(name: str, kind: Kind) -> Body:
    """Hinges, travels and each solid's mass are derived here, never stated by a model."""
    links = [Link("base", tuple(solid for part in kind.parts for solid in solids_of(part)))]
    for moving in kind.moving:
        offsets = (moving.repeat or Copies()).offsets()
        for label, offset in zip(moving.names(), offsets, strict=True):
            parts = [[_moved(s, offset) for s in solids_of(part)] for part in moving.parts]
            solids = tuple(solid for part in parts for solid in part)
            links.append(Link(label, solids, _joint(moving, parts[0], solids)))

    def weight(solid: Solid) -> float:
        return solid.volume * MATERIALS[solid.material].density

    scale = kind.mass / sum(weight(solid) for link in links for solid in link.solids)
    sunk = (0, 0, RUG_TOP - bounds(links[0].solids)[1][2] if kind.mount == "rug" else 0)

    def finished(solid: Solid) -> Solid:
        return replace(_moved(solid, sunk), mass=weight(solid) * scale, collides=collides)

    collides = kind.mount != "rug"
    links = [replace(link, solids=tuple(map(finished, link.solids))) for link in links]
    return Body(name, tuple(links), free=kind.mount == "stands")


def _moved(solid: Solid, offset: Vec) -> Solid:
    return replace(solid, centre=vec(a + b for a, b in zip(solid.centre, offset, strict=True)))


def _joint(moving: Moving, panel: list[Solid], solids: tuple[Solid, ...]) -> Joint:
    """A hinge lies on an outer edge of the panel, so the panel swings clear of its neighbours."""
    (left, front, bottom), (right, back, top) = bounds(panel)
    match moving.joint:
        case "drawer":
            depth = bounds(solids)[1][1] - front
            return Joint("slide", ((left + right) / 2, front, bottom), 1, -DRAWER_OUT * depth)
        case "door_left":
            return Joint("hinge", (left, front, bottom), 2, -math.pi / 2)
        case "door_right":
            return Joint("hinge", (right, front, bottom), 2, math.pi / 2)
        case "lid":
            return Joint("hinge", (left, back, top), 0, -math.radians(75))
