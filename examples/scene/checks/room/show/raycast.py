"""A ray caster for boxes, cylinders and balls. It needs numpy, and no GPU or GL library."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from bodies.shapes import Body, Solid
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float32]
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)), np.float32)
_NEAR = 0.02


def array(values: ArrayLike) -> Array:
    return np.asarray(values, np.float32)


def unit(vectors: Array) -> Array:
    return array(vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True)))


class Prim:
    """A solid in the room, as a shape of half-size 1 whose z is a cylinder's axis."""

    def __init__(self, body: Body, solid: Solid) -> None:
        self.owner, self.solid, self.centre = body.name, solid, array(body.to_world(solid.centre))
        cos, sin = math.cos(body.yaw), math.sin(body.yaw)
        axes = (
            array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]]) * array(solid.half)[:, None]
        )
        self.axes = np.roll(axes, 2 - solid.axis, axis=0)
        self.to_unit = array(np.linalg.inv(self.axes))

    def distances(self, origins: Array, directions: Array) -> Array:
        """Along each ray to the surface, or infinity."""
        o = np.moveaxis((origins - self.centre) @ self.to_unit, -1, 0)
        d = np.moveaxis(directions @ self.to_unit, -1, 0)
        curved = {"box": 0, "cylinder": 2, "ball": 3}[self.solid.shape]
        enter, leave = array(-np.inf), array(np.inf)
        with np.errstate(all="ignore"):
            if curved:
                a = sum(d[i] * d[i] for i in range(curved)) + 1e-12
                middle = -sum(o[i] * d[i] for i in range(curved)) / a
                off = sum((o[i] + middle * d[i]) ** 2 for i in range(curved))
                chord = np.sqrt((1 - off) / a)
                enter, leave = middle - chord, middle + chord
            for i in range(curved, 3):
                middle, chord = -o[i] / (d[i] + 1e-9), np.abs(1 / (d[i] + 1e-9))
                enter, leave = np.maximum(enter, middle - chord), np.minimum(leave, middle + chord)
            return array(np.where((enter <= leave) & (enter > 0), enter, np.inf))

    def normals(self, points: Array) -> Array:
        local = (points - self.centre) @ self.to_unit
        if self.solid.shape == "box":
            local = local * (np.abs(local) == np.abs(local).max(-1, keepdims=True))
        elif self.solid.shape == "cylinder":
            on_cap = np.abs(local[:, 2:]) > np.hypot(local[:, :1], local[:, 1:2])
            local = local * np.where(on_cap, array([0, 0, 1]), array([1, 1, 0]))
        return unit(local @ self.to_unit.T)


class Camera:
    """`spread` is half the picture's height: a metre away, or everywhere if rays are `parallel`."""

    def __init__(
        self,
        eye: ArrayLike,
        target: ArrayLike,
        spread: float,
        size: tuple[int, int],
        *,
        parallel: bool = False,
    ) -> None:
        self.eye, self.size, self.parallel = array(eye), size, parallel
        forward = unit(array(target) - self.eye)
        up = array((0, 1, 0) if abs(forward[2]) > 0.9999 else (0, 0, 1))
        right = unit(array(np.cross(forward, up)))
        self.frame = array([right, np.cross(forward, right), forward])  # right, down, forward
        self.pixel = 2 * spread / size[1]

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        """The column, row and depth of each point."""
        x, y, depth = self.frame @ (points - self.eye).T
        scale = self.pixel * (1 if self.parallel else np.maximum(depth, _NEAR))
        return x / scale + self.size[0] / 2, y / scale + self.size[1] / 2, depth

    def rays(self) -> tuple[Array, Array]:
        """Origins and directions. The one that all pixels share is a single vector."""
        x, y = (array((np.arange(n) + 0.5 - n / 2) * self.pixel) for n in self.size)
        offsets = x[None, :, None] * self.frame[0] + y[:, None, None] * self.frame[1]
        if self.parallel:
            return self.eye + offsets, self.frame[2]
        return self.eye, self.frame[2] + offsets

    def cast(self, prims: Sequence[Prim]) -> tuple[Array, NDArray[np.int32]]:
        """For each pixel the depth, and the index of the prim seen or -1."""
        rays = self.rays()
        depth = np.full(self.size[::-1], np.inf, np.float32)
        seen = np.full(self.size[::-1], -1, np.int32)
        for index, prim in enumerate(prims):
            x, y, z = self.project(prim.centre + _CORNERS @ prim.axes)
            if z.max() < _NEAR:
                continue
            window = _covering(y), _covering(x)
            if z.min() < _NEAR:
                window = slice(None), slice(None)
            found = prim.distances(*(ray if ray.ndim == 1 else ray[window] for ray in rays))
            closer = found < depth[window]
            depth[window][closer], seen[window][closer] = found[closer], index
        return depth, seen


def _covering(pixels: Array) -> slice:
    return slice(max(int(pixels.min()), 0), max(int(pixels.max()) + 2, 0))
