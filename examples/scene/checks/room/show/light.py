"""Daylight: soft light from a dome of directions, and the sun through the first window.

The page's shader lights the room in the same way, from the directions and colours given here.
"""

import math
from collections.abc import Sequence

import numpy as np
from bodies.shapes import Vec, turned

from room.show.raycast import Array, Camera, Prim, array, unit
from room.vocabulary import BACK_TO, Room

DOME_SIZE = 48
BOUNCED = (0.19, 0.18, 0.17)
DOME = (1.0, 1.0, 1.02)
REACH = 1.1  # metres; a soft shadow fades with the distance from what casts it
SUN = (0.95, 0.80, 0.55)


def dome() -> Array:
    """Directions to the light, spread evenly over the upper half of a sphere."""
    z = 0.08 + 0.92 * (np.arange(DOME_SIZE) + 0.5) / DOME_SIZE
    turn, across = np.arange(DOME_SIZE) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - z * z)
    return array(np.stack([across * np.cos(turn), across * np.sin(turn), z], axis=1))


def sun(room: Room) -> Array:
    yaw = next((BACK_TO[each.wall] for each in room.openings if each.type == "window"), 0)
    return unit(array([*turned(0.45, 1, yaw), 0.8]))


class Shadow:
    """What the light from one direction falls on first."""

    def __init__(self, prims: Sequence[Prim], direction: Array, size: Vec, pixels: int) -> None:
        centre, radius = array(size) / 2, math.hypot(*size) / 2 + 0.3
        eye = centre + direction * radius
        self.camera = Camera(eye, centre, radius, (pixels, pixels), parallel=True)
        self.direction, self.depth = direction, self.camera.cast(prims)[0]

    def light(self, points: Array, normals: Array, reach: float = math.inf) -> Array:
        # Step off the surface, or it would shade itself.
        x, y, depth = self.camera.project(points + normals * (1.2 * self.camera.pixel))
        cells = y.astype(np.int32) * len(self.depth) + x.astype(np.int32)
        behind = np.maximum(depth - self.depth.take(cells, mode="clip"), 0)
        lit = 1 - (behind > 0) / (1 + (behind / reach) ** 2)
        return array(np.maximum(normals @ self.direction, 0) * lit)


class Daylight:
    def __init__(self, room: Room, furniture: Sequence[Prim], opaque: Sequence[Prim]) -> None:
        self.size = array(room.size)
        self.dome = [Shadow(furniture, direction, room.size, 512) for direction in dome()]
        self.sun = Shadow(opaque, sun(room), room.size, 2400)

    def at(self, points: Array, normals: Array, share: slice) -> Array:
        """The light's colour, from a `share` of the dome. Neighbouring samples take the rest."""
        shadows = self.dome[share]
        soft = sum(shadow.light(points, normals, REACH) for shadow in shadows) * 1.85 / len(shadows)
        # Corners are darker, and one side is brighter so that upright faces differ.
        walls = np.maximum(np.minimum(points, self.size - points), 0)
        corners = 1 - 0.28 * np.exp(-walls * 3.5) * (1 - np.abs(normals))
        tone = (
            corners[:, 0] * corners[:, 1] * corners[:, 2] * (1 + normals @ array([0.1, -0.06, 0]))
        )
        bounce = 1 + 3.8 * np.maximum(-normals[:, 2:], 0) + 1.5 * (1 - np.abs(normals[:, 2:]))
        light = (array(BOUNCED) * bounce + array(soft)[:, None] * array(DOME)) * tone[:, None]
        indoors = points[:, 2] < self.size[2] - 0.01
        return array(light + (self.sun.light(points, normals) * indoors)[:, None] * array(SUN))
