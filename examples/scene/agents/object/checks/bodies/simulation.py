"""Time passing in MuJoCo: things are let go, and their moving parts are pulled open."""

import copy
import math
from collections.abc import Iterator

import mujoco
import numpy as np
from msgspec import Struct

from bodies.probe import MUST_OPEN, movable_joints, owner, travel
from bodies.protocol import Finding

SETTLE_SECONDS = 2.0
PULL_SECONDS = 1.0
PULL_SLACK = 0.05  # of the travel; friction stops a part short of where it is pulled
MAX_DROP = 0.01  # metres
MAX_DRIFT = 0.02  # metres
MAX_TILT = 3.0  # degrees
MAX_PULL = 150.0  # newtons on a drawer, or newton metres on a hinge
RESPONSE = 0.04  # seconds in which a hand or a walker corrects its speed


class Motion(Struct, frozen=True):
    """How far a free body has come since an earlier state."""

    name: str
    drop: float
    drift: float
    tilt: float

    @property
    def excess(self) -> tuple[float, float, str] | None:
        """The measured value, its threshold and their unit, if the body did not stay put."""
        if self.drift > MAX_DRIFT:
            return round(self.drift, 3), MAX_DRIFT, "m"
        return (round(self.tilt, 1), MAX_TILT, "degrees") if self.tilt > MAX_TILT else None


class Simulation:
    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data, self.seconds = model, mujoco.MjData(model), 0.0

    def step(self, data: mujoco.MjData, steps: int = 1) -> None:
        mujoco.mj_step(self.model, data, steps)
        self.seconds += steps * self.model.opt.timestep
        # MuJoCo resets a state that has blown up, which would look like perfect rest.
        if data.warning.number.any():
            raise ArithmeticError("the simulation became unstable")

    def settle(self) -> list[Finding]:
        start = copy.copy(self.data)
        self.step(self.data, round(SETTLE_SECONDS / self.model.opt.timestep))
        findings = []
        for motion in self.motions(start, self.data):
            who = (motion.name,)
            if motion.drop > MAX_DROP and motion.tilt <= MAX_TILT:
                message = "nothing holds it up, so it fell when let go"
                drop = round(motion.drop, 3)
                findings.append(Finding("FLOATS", who, message, drop, MAX_DROP, "m"))
            elif excess := motion.excess:
                findings.append(Finding("UNSTABLE", who, "it tips or slides when let go", *excess))
        return findings

    def pull(self) -> Iterator[Finding]:
        """Open each moving part from the settled state, with no more than a person's strength."""
        model = self.model
        for joint in movable_joints(model):
            data, name = copy.copy(self.data), model.joint(joint).name
            dof, address = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
            goal = MUST_OPEN * travel(model, joint)
            steps = round(PULL_SECONDS / model.opt.timestep)
            for step in range(steps):
                wanted = goal * (1 - math.cos(math.pi * min(1.2 * step / steps, 1))) / 2
                speed = (wanted - data.qpos[address]) / (2 * RESPONSE)
                force = model.dof_M0[dof] * (speed - data.qvel[dof]) / RESPONSE
                force += data.qfrc_bias[dof]
                data.qfrc_applied[dof] = min(max(force, -MAX_PULL), MAX_PULL)
                self.step(data)
            if (reached := data.qpos[address] / travel(model, joint)) < MUST_OPEN - PULL_SLACK:
                yield stuck(name, (owner(name),), "when pulled", reached, MUST_OPEN)
            for motion in self.motions(self.data, data):
                if excess := motion.excess:
                    message = f"it is knocked or tipped when `{name}` is opened"
                    yield Finding("UPSET", (motion.name,), message, *excess)

    def motions(self, before: mujoco.MjData, after: mujoco.MjData) -> Iterator[Motion]:
        for joint in np.flatnonzero(self.model.jnt_type == mujoco.mjtJoint.mjJNT_FREE):
            old, new = before.joint(joint).qpos, after.joint(joint).qpos
            tilt = math.degrees(2 * math.acos(min(abs(float(old[3:] @ new[3:])), 1)))
            drift = float(np.linalg.norm(new[:3] - old[:3]))
            yield Motion(self.model.joint(joint).name, float(old[2] - new[2]), drift, tilt)


def stuck(part: str, entity: tuple[str, ...], cause: str, reached: float, needed: float) -> Finding:
    message = f"`{part}` does not open far enough {cause}"
    return Finding("CANNOT_OPEN", entity, message, round(100 * reached), round(100 * needed), "%")
