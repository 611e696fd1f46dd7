"""Distances between a MuJoCo model's shapes in any pose. No time passes here."""

import math
from collections.abc import Iterable, Iterator

import mujoco
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bodies.shapes import Body

OVERLAP = 0.005  # metres; less is the give of any real surface
SWEEP_STEPS = 40  # so that a door cannot step over a chair's leg
CLEAR, STRIDE = 0.2, 4  # with this many metres free, a part is moved by this many steps at once
MUST_OPEN = 0.9  # of a joint's travel

Geoms = NDArray[np.intp]


class Jam(Struct, frozen=True):
    """The moving `part` meets `obstacle` after `reached` of its travel."""

    part: str
    obstacle: str
    reached: float


def movable_joints(model: mujoco.MjModel) -> list[int]:
    return [int(joint) for joint in np.flatnonzero(model.jnt_limited)]


def travel(model: mujoco.MjModel, joint: int) -> float:
    return float(model.jnt_range[joint].sum())  # one end of each range is 0


def owner(name: str) -> str:
    return name.partition(".")[0]


class Probe:
    """It moves fixed bodies too, so it needs a model of its own."""

    def __init__(self, xml: str) -> None:
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        self.geoms = np.flatnonzero(self.model.geom_contype)
        self._roots = self.model.body_rootid[self.model.geom_bodyid]
        self._update()

    def pose(self, bodies: Iterable[Body]) -> None:
        for body in bodies:
            turn = (math.cos(body.yaw / 2), 0, 0, math.sin(body.yaw / 2))
            if body.free:
                self.data.joint(body.name).qpos = (*body.position, *turn)
            else:
                fixed = self.model.body(body.name)
                fixed.pos, fixed.quat = body.position, turn
        self._update()

    def overlaps(self, names: Iterable[str]) -> dict[tuple[str, str], float]:
        """How deep each two of these bodies are in each other, where that is too deep."""
        roots = [self.model.body(name).id for name in names]
        geoms = self.geoms[np.isin(self._roots[self.geoms], roots)]
        found: dict[tuple[str, str], float] = {}
        for one, other in self._near(geoms, geoms, -OVERLAP):
            if self._roots[one] < self._roots[other]:
                pair = owner(self._name(one)), owner(self._name(other))
                if (depth := -self.distance(one, other)) > found.get(pair, OVERLAP):
                    found[pair] = depth
        return found

    def jams(self, *, own: bool) -> Iterator[Jam]:
        """Sweep each moving part alone, against its `own` body or else against all others."""
        for joint in movable_joints(self.model):
            body, address = self.model.jnt_bodyid[joint], self.model.jnt_qposadr[joint]
            moves = self.model.geom_bodyid[self.geoms] == body
            same = self._roots[self.geoms] == self.model.body_rootid[body]
            part, rest = self.geoms[moves], self.geoms[(same == own) & ~moves]
            found: dict[str, float] = {}
            step = 0
            while step <= SWEEP_STEPS:
                self.data.qpos[address] = travel(self.model, joint) * step / SWEEP_STEPS
                self._update()
                for one, other in self._near(part, rest, -OVERLAP):
                    name = self._name(other) if own else owner(self._name(other))
                    if name not in found and self.distance(one, other) < -OVERLAP:
                        found[name] = max(step - 1, 0) / SWEEP_STEPS
                step += 1 if any(self._near(part, rest, CLEAR)) else STRIDE
            self.data.qpos[address] = 0
            self._update()
            for obstacle, reached in found.items():
                yield Jam(self.model.body(body).name, obstacle, reached)

    def distance(self, one: int, other: int) -> float:
        """Negative where two geoms overlap."""
        return float(mujoco.mj_geomDistance(self.model, self.data, one, other, 10, None))

    def _name(self, geom: int) -> str:
        return str(self.model.body(self.model.geom_bodyid[geom]).name)

    def _update(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        turns = np.abs(self.data.geom_xmat.reshape(-1, 3, 3))
        self._half = np.einsum("gij,gj->gi", turns, self.model.geom_aabb[:, 3:])

    def _near(self, some: Geoms, others: Geoms, within: float) -> Iterator[tuple[int, int]]:
        """The pairs whose bounding boxes are less than `within` apart."""
        near = np.ones((len(some), len(others)), bool)
        for centre, half in zip(self.data.geom_xpos.T, self._half.T, strict=True):
            apart = np.abs(centre[some, None] - centre[others])
            near &= apart - half[some, None] - half[others] < within
        rows, columns = np.nonzero(near)
        return zip(some[rows].tolist(), others[columns].tolist(), strict=True)
