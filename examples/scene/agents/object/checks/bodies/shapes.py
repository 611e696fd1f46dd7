"""The records that every output is written from. Units are metres, kilograms and radians.

x is east, y north and z up. At a yaw of 0 a body's front faces south.
"""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Vec = tuple[float, float, float]
Shape = Literal["box", "cylinder", "ball"]


class Material(Struct, frozen=True):
    density: float
    """Only shares an object's stated mass among its parts."""
    friction: float


MATERIALS = {
    "wood": Material(650, 0.5),
    "metal": Material(4000, 0.4),
    "plastic": Material(900, 0.4),
    "glass": Material(2500, 0.35),
    "ceramic": Material(2000, 0.5),
    "stone": Material(2500, 0.6),
    "fabric": Material(80, 0.8),
    "paper": Material(700, 0.5),
    "leaves": Material(30, 0.6),
}


class Solid(Struct, frozen=True):
    """`half` is half the bounding box. `axis` is the one along which a cylinder lies."""

    shape: Shape
    centre: Vec
    half: Vec
    color: str
    material: str
    axis: int = 2
    mass: float = 0
    collides: bool = True

    @property
    def radius(self) -> float:
        return self.half[(self.axis + 1) % 3]

    @property
    def volume(self) -> float:
        share = {"box": 1, "cylinder": math.pi / 4, "ball": math.pi / 6}[self.shape]
        return 8 * math.prod(self.half) * share

    @property
    def rgb(self) -> Vec:
        red, green, blue = bytes.fromhex(self.color[1:])
        return red / 255, green / 255, blue / 255


class Joint(Struct, frozen=True):
    """Shut at 0 and open at `travel`, whose sign gives the direction along or about `axis`."""

    kind: Literal["hinge", "slide"]
    anchor: Vec
    axis: int
    travel: float


class Link(Struct, frozen=True):
    """Solids that move as one, in the frame of their body."""

    name: str
    solids: tuple[Solid, ...]
    joint: Joint | None = None

    @property
    def mass(self) -> float:
        return sum(solid.mass for solid in self.solids)


class Body(Struct, frozen=True):
    """The first link is the base, and each other hangs on it by a joint."""

    name: str
    links: tuple[Link, ...]
    free: bool
    position: Vec = (0, 0, 0)
    yaw: float = 0

    @property
    def solids(self) -> list[Solid]:
        return [solid for link in self.links for solid in link.solids]

    def to_world(self, point: Vec) -> Vec:
        x, y = turned(point[0], point[1], self.yaw)
        return self.position[0] + x, self.position[1] + y, self.position[2] + point[2]


def turned(x: float, y: float, yaw: float) -> tuple[float, float]:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x * cos - y * sin, x * sin + y * cos


def vec(values: Iterable[float]) -> Vec:
    x, y, z = values
    return x, y, z


def bounds(solids: Iterable[Solid]) -> tuple[Vec, Vec]:
    every = list(solids)
    low = vec(min(s.centre[i] - s.half[i] for s in every) for i in range(3))
    return low, vec(max(s.centre[i] + s.half[i] for s in every) for i in range(3))


def block(low: Vec, high: Vec, color: str, material: str, *, collides: bool = True) -> Solid:
    centre = vec((a + b) / 2 for a, b in zip(low, high, strict=True))
    half = vec(abs(b - a) / 2 for a, b in zip(low, high, strict=True))
    return Solid("box", centre, half, color, material, collides=collides)


def number(value: float) -> str:
    """Rounded, so that the last bits of a sine cannot change a file."""
    return f"{round(value, 6) + 0.0:.10g}"
