"""What the model writes, and the objects that its subagents described."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from bodies.kind import Kind
from msgspec import Struct

Wall = Literal["north", "east", "south", "west"]

# The yaw of a thing that has its back to each wall.
BACK_TO: dict[Wall, float] = {
    "north": 0,
    "east": -math.pi / 2,
    "south": math.pi,
    "west": math.pi / 2,
}
OPPOSITE: dict[Wall, Wall] = {"north": "south", "south": "north", "east": "west", "west": "east"}


class Opening(Struct, frozen=True):
    name: str
    type: Literal["door", "window"]
    wall: Wall
    along: float
    width: float


class Item(Struct, frozen=True):
    name: str
    kind: str
    against: Wall | None = None
    along: float | str | None = None
    height: float | None = None
    on: str | None = None
    level: int | None = None
    beside: str | None = None
    side: Literal["left", "right", "front", "back"] | None = None
    gap: float | None = None
    facing: str | None = None
    shift: tuple[float, float] | None = None

    @property
    def anchor(self) -> str | None:
        """What must be placed before it."""
        return self.on or self.beside or (self.along if isinstance(self.along, str) else None)


class Room(Struct, frozen=True):
    title: str
    size: tuple[float, float, float]
    floor: Literal["wood", "tile", "carpet"]
    wall_color: str
    openings: list[Opening]
    objects: list[Item]
    route: list[str]

    def length(self, wall: Wall) -> float:
        return self.size[runs_along(wall)]


class _Saved(Struct):
    task: str
    output: Kind


def runs_along(wall: Wall) -> int:
    return 0 if wall in ("north", "south") else 1


def key(description: str) -> str:
    return " ".join(description.casefold().split())


def described(folder: Path = Path("objects")) -> dict[str, Kind]:
    """The kinds that subagents have delivered, by the `key` of their task."""
    kinds = {}
    for path in sorted(folder.glob("*.json")):
        with suppress(msgspec.DecodeError, OSError):  # the folder may hold files of the user's
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
            kinds[key(saved.task)] = saved.output
    return kinds
