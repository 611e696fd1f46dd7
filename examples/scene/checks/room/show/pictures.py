"""The room from five viewpoints, as PNG files."""

import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np
from bodies.shapes import Body, Link, Solid, block
from msgspec.structs import replace

from room.layout import Layout
from room.route import Point
from room.shell import SKY, THICKNESS, TRIM
from room.show.light import Daylight
from room.show.raycast import Array, Camera, Prim, array, unit
from room.vocabulary import Room

SIZE = (960, 640)
SAMPLES = 2  # along each side of a pixel
EYE = 1.55
CUT = 0.1  # the height at which a wall in front of the camera is cut off
PAPER = (0.95, 0.945, 0.93)
MARK = "#e8590c"


def ceiling(room: Room) -> Body:
    width, depth, height = room.size
    high = width + THICKNESS, depth + THICKNESS, height + THICKNESS
    slab = block((-THICKNESS, -THICKNESS, height), high, TRIM, "stone")
    return Body("ceiling", (Link("base", (slab,)),), free=False)


def pictures(layout: Layout, legs: list[list[Point]]) -> Iterator[tuple[str, bytes]]:
    room, (width, depth, height) = layout.room, layout.room.size
    size = SIZE[0] * SAMPLES, SIZE[1] * SAMPLES
    indoors = _prims([*layout.bodies, ceiling(room)])
    furniture = [prim for prim in indoors if layout.item(prim.owner) and prim.solid.collides]
    daylight = Daylight(room, furniture, [prim for prim in indoors if prim.solid.color != SKY])

    def picture(camera: Camera, prims: Sequence[Prim]) -> bytes:
        return _png(_shaded(camera, prims, daylight, room))

    middle = array((width / 2, depth / 2, height * 0.3))
    corners = array(list(product((-0.2, width + 0.2), (-0.2, depth + 0.2), (-0.15, height))))
    for walls, side in ((("south", "west"), -1), (("north", "east"), 1)):
        eye = middle + unit(array((0.75 * side, side, 0.72))) * 2.2 * math.hypot(width, depth)
        yield f"from-{'-'.join(walls)}", picture(_framing(eye, corners, size), _cut(layout, walls))

    spread = max(depth + 0.6, (width + 0.6) * SIZE[1] / SIZE[0]) / 2
    above = Camera(middle + array((0, 0, 5)), middle, spread, size, parallel=True)
    walls_cut = _cut(layout, ("north", "east", "south", "west"), keep_hung=True)
    yield "plan", picture(above, walls_cut + _trail(legs))

    door = layout.placed[room.route[0]].body.to_world((0, -0.2, EYE))
    yield "from-the-door", picture(Camera(door, (*middle[:2], 1.05), 0.62, size), indoors)
    back = (*_far_corner(layout, door[:2]), EYE)
    yield "looking-back", picture(Camera(back, (*middle[:2], 1.05), 0.62, size), indoors)


def _prims(bodies: Sequence[Body]) -> list[Prim]:
    return [Prim(body, solid) for body in bodies for solid in body.solids]


def _cut(layout: Layout, walls: Sequence[str], *, keep_hung: bool = False) -> list[Prim]:
    """The room with these walls, and what is in them, cut off just above the floor."""
    fixed = [name for name, placed in layout.placed.items() if placed.wall in walls]
    names = [f"{wall}_wall" for wall in walls]
    names += [name for name in fixed if not (keep_hung and layout.item(name))]
    prims = _prims([body for body in layout.bodies if body.name not in names])
    for body in (body for body in layout.bodies if body.name in names):
        for solid in body.solids:
            bottom = solid.centre[2] - solid.half[2]
            if body.position[2] + bottom < CUT / 2:
                half = min((CUT + 0.002 * (not solid.collides) - bottom) / 2, solid.half[2])
                centre = (*solid.centre[:2], bottom + half)
                prims.append(
                    Prim(body, replace(solid, centre=centre, half=(*solid.half[:2], half)))
                )
    return prims


def _framing(eye: Array, points: Array, size: tuple[int, int]) -> Camera:
    """A camera at `eye` that just holds the points."""
    camera = Camera(eye, points.mean(axis=0), 1, size)
    x, y, _ = camera.project(points)
    off = array([(x.min() + x.max() - size[0]) / 2, (y.min() + y.max() - size[1]) / 2])
    target = eye + camera.frame[2] + camera.pixel * off @ camera.frame[:2]
    return Camera(eye, target, float(max(np.ptp(x) / size[0], np.ptp(y) / size[1])), size)


def _far_corner(layout: Layout, door: Point) -> Point:
    """The place furthest from the door with room for a head, and nothing tall beside it."""
    width, depth, _ = layout.room.size
    tall = [
        box for item in layout.room.objects if (box := layout.placed[item.name].box())[1][2] > 1.2
    ]

    def merit(point: Point) -> float:
        gaps = (
            math.hypot(*(max(a[i] - point[i], point[i] - b[i], 0) for i in (0, 1))) for a, b in tall
        )
        return math.dist(point, door) + 5 * min([0.8, *gaps])

    places = product(np.linspace(0.3, width - 0.3, 9), np.linspace(0.3, depth - 0.3, 9))
    return max(((float(x), float(y)) for x, y in places), key=merit)


def _trail(legs: list[list[Point]]) -> list[Prim]:
    """The route as dots, with a larger one at each stop."""
    dots = [(leg[-1], 0.08) for leg in legs]
    for a, b in (pair for leg in legs for pair in pairwise(leg)):
        places = np.linspace(a, b, max(round(math.dist(a, b) / 0.12), 1), endpoint=False)
        dots += [((x, y), 0.025) for x, y in places]
    solids = [Solid("cylinder", (*at, 0.01), (r, r, 0.005), MARK, "paper") for at, r in dots]
    return _prims([Body("route", (Link("base", tuple(solids)),), free=False)])


def _shaded(camera: Camera, prims: Sequence[Prim], daylight: Daylight, room: Room) -> Array:
    depth, seen = camera.cast(prims)
    origins, directions = camera.rays()
    points = origins + directions * np.where(seen < 0, 0, depth)[..., None]
    colors = array([prim.solid.rgb for prim in prims]) ** 2.2
    glows = np.array([prim.solid.color == SKY for prim in prims])
    image = np.zeros((*SIZE[::-1], 3), np.float32)
    for number, (row, column) in enumerate(product(range(SAMPLES), repeat=2)):
        which = seen[row::SAMPLES, column::SAMPLES]
        hit = which >= 0
        at, index = points[row::SAMPLES, column::SAMPLES][hit], which[hit]
        normals = np.empty_like(at)
        order = np.argsort(index, kind="stable")
        for pixels in np.split(order, np.flatnonzero(np.diff(index[order])) + 1):
            normals[pixels] = prims[index[pixels[0]]].normals(at[pixels])
        light = daylight.at(at, normals, slice(number, None, SAMPLES**2))
        floor = np.abs(at[:, 2]) < 0.0005
        light[floor] *= _flooring(room.floor, at[floor])[:, None]
        light[glows[index]] = 1.5
        sample = np.broadcast_to(array(PAPER), image.shape).copy()
        linear = colors[index] * light
        sample[hit] = (linear / np.sqrt(np.sqrt(1 + linear**4))) ** (1 / 2.2)
        image += sample / SAMPLES**2
    return image


def _flooring(floor: str, points: Array) -> Array:
    """Boards or tiles, as a factor on the floor's colour."""
    x, y, _ = points.T
    if floor == "carpet":
        return array(np.ones_like(x))
    long, wide, stagger, varied = (1.2, 0.14, 0.37, 0.2) if floor == "wood" else (0.4, 0.4, 0, 0.06)
    row, across = np.divmod(y / wide, 1)
    column, along = np.divmod(x / long + row * stagger, 1)
    joint = (across * wide < 0.005) | (along * long < 0.005)
    return array((1 - varied * ((row * 0.618 + column * 0.377) % 1)) * np.where(joint, 0.7, 1))


def _png(image: Array) -> bytes:
    def chunk(name: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    height, width, _ = image.shape
    rows = np.rint(image.clip(0, 1) * 255).astype(np.uint8).reshape(height, -1)
    rows[1:] = rows[1:] - rows[:-1]
    filtered = np.insert(rows, 0, 2, axis=1)  # filter 2: each row less the one above
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    parts = (b"IHDR", header), (b"IDAT", zlib.compress(filtered.tobytes())), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)
