"""The building: floor, walls, doors and windows. The room's south-west corner is the origin."""

import math

from bodies.shapes import Body, Joint, Link, Solid, Vec, block
from msgspec.structs import replace

from room.vocabulary import BACK_TO, Opening, Room, Wall, runs_along

THICKNESS = 0.12
CORNER = 0.1  # the least wall beside an opening
DOOR_WIDTH = (0.7, 1.2)
DOOR_MASS = 20
HEIGHTS = {"door": (0.0, 2.03), "window": (0.9, 2.03)}
LOWEST_CEILING = 2.1
PROUD = 0.004  # how far trim stands out from its wall
SHELL = ("floor", *(f"{wall}_wall" for wall in BACK_TO))
FLOORS = {
    "wood": ("#c49a6c", "wood"),
    "tile": ("#d5d2ca", "stone"),
    "carpet": ("#a9a49a", "fabric"),
}
TRIM, SKY = "#f6f4ef", "#cfe6f7"


def on_wall(room: Room, wall: Wall, along: float, out: float = 0) -> Vec:
    """The point on the floor `along` a wall from its west or south end, and `out` from it."""
    across = 1 - runs_along(wall)
    depth = room.size[across] - out if wall in ("north", "east") else out
    return (along, depth, 0) if across else (depth, along, 0)


def shell(room: Room) -> list[Body]:
    width, depth, _ = room.size
    low, high = (-THICKNESS, -THICKNESS, -THICKNESS), (width + THICKNESS, depth + THICKNESS, 0)
    floor = Body("floor", (Link("base", (block(low, high, *FLOORS[room.floor]),)),), free=False)
    return [floor, *(_wall(room, wall) for wall in BACK_TO)]


def _wall(room: Room, wall: Wall) -> Body:
    """Its frame is that of furniture against it, so x runs backwards on the south and east."""
    length, height = room.length(wall), room.size[2]
    sign = 1 if wall in ("north", "west") else -1
    holes = [(sign * (o.along - length / 2), o) for o in room.openings if o.wall == wall]
    end = length / 2 + (0 if runs_along(wall) else THICKNESS)
    solids: list[Solid] = []

    def piece(left: float, right: float, bottom: float, top: float) -> None:
        if top > bottom:
            solids.append(
                block((left, 0, bottom), (right, THICKNESS, top), room.wall_color, "stone")
            )
        if top > bottom == 0:
            left, right = max(left, -length / 2), min(right, length / 2)
            solids.append(_trim((left, -PROUD / 2, 0), (right, 0, 0.09)))

    reached = -end
    for middle, opening in sorted(holes, key=lambda hole: hole[0]):
        left, right = middle - opening.width / 2, middle + opening.width / 2
        sill, lintel = HEIGHTS[opening.type]
        piece(reached, left, 0, height)
        piece(left, right, 0, sill)
        piece(left, right, lintel, height)
        reached = right
    piece(reached, end, 0, height)
    links = (Link("base", tuple(solids)),)
    return Body(f"{wall}_wall", links, False, on_wall(room, wall, length / 2), BACK_TO[wall])


def fitting(room: Room, opening: Opening) -> Body:
    """A window, or a door that opens inwards, hinged on the side of the nearer corner."""
    half, (sill, lintel) = opening.width / 2, HEIGHTS[opening.type]
    back = THICKNESS + PROUD
    frame = [
        _trim((side * (half - PROUD), -PROUD, sill), (side * (half + 0.06), back, lintel - PROUD))
        for side in (-1, 1)
    ]
    frame.append(_trim((-half - 0.06, -PROUD, lintel - PROUD), (half + 0.06, back, lintel + 0.06)))
    leaves = []
    if opening.type == "window":
        frame += [
            _trim((-half - 0.06, -PROUD, sill - 0.05), (half + 0.06, back, sill + PROUD)),
            _trim((-0.02, 0.04, sill), (0.02, 0.09, lintel)),
            _trim((-half, 0.045, lintel - 0.38), (half, 0.085, lintel - 0.35)),
            block((-half, 0.06, sill), (half, 0.07, lintel), SKY, "glass"),
        ]
    else:
        first_half = opening.along < room.length(opening.wall) / 2
        side = -1 if first_half == (opening.wall in ("north", "west")) else 1
        edge = half - 0.01
        leaf = block((-edge, 0, 0.01), (edge, 0.04, lintel - 0.01), "#b99a76", "wood")
        handle = block(
            (-side * (edge - 0.05), -0.04, 1.0),
            (-side * (edge - 0.17), 0.08, 1.02),
            "#55524d",
            "metal",
        )
        solids = (replace(leaf, mass=DOOR_MASS), replace(handle, mass=0.3))
        hinge = Joint("hinge", (side * edge, 0, 0), 2, side * math.pi / 2)
        leaves.append(Link("leaf", solids, hinge))
    position = on_wall(room, opening.wall, opening.along)
    links = (Link("base", tuple(frame)), *leaves)
    return Body(opening.name, links, False, position, BACK_TO[opening.wall])


def _trim(low: Vec, high: Vec) -> Solid:
    return block(low, high, TRIM, "wood", collides=False)
