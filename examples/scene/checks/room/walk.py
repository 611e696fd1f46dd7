"""A person-sized capsule walks the route in MuJoCo, among furniture that it can knock over."""

import copy
import math
from collections.abc import Iterator

import mujoco
import numpy as np
from bodies.probe import owner, travel
from bodies.protocol import Finding
from bodies.simulation import RESPONSE, Simulation

from room.route import HEIGHT, RADIUS, STEP, Floor, Point, length

MASS = 70.0
SPEED = 1.2  # metres a second
MAX_PUSH = 300.0  # newtons
ARRIVED = 0.03  # metres
_WAITING = -5.0  # outside the room, while things settle


def with_person(xml: str) -> mujoco.MjModel:
    """The capsule slides upright, a step above the floor. Its joints hold its position."""
    spec = mujoco.MjSpec.from_string(xml)
    person = spec.worldbody.add_body(name="person", pos=(_WAITING, _WAITING, (HEIGHT + STEP) / 2))
    for name, axis in (("person.x", (1, 0, 0)), ("person.y", (0, 1, 0))):
        person.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, ref=_WAITING)
    size = (RADIUS, (HEIGHT - STEP) / 2 - RADIUS, 0)
    person.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, size=size, mass=MASS, condim=1, priority=1)
    return spec.compile()


def walk(simulation: Simulation, floor: Floor, legs: list[list[Point]]) -> Iterator[Finding]:
    model, data = simulation.model, copy.copy(simulation.data)
    for door in floor.doors:
        data.joint(f"{door}.leaf").qpos = travel(model, model.joint(f"{door}.leaf").id)
    joint = model.joint("person.x")
    place = data.qpos[joint.qposadr[0] :][:2]
    velocity, force = (each[joint.dofadr[0] :][:2] for each in (data.qvel, data.qfrc_applied))
    place[:] = legs[0][0]
    for stop, points in zip(floor.layout.room.route[1:], legs, strict=True):
        deadline = data.time + 2 * length(points) / SPEED + 0.5 * len(points)
        for point in points:
            while (left := math.dist(place, point)) > ARRIVED and data.time < deadline:
                # Slow down in time to stop there with half of the strength.
                speed = min(SPEED, math.sqrt(MAX_PUSH / MASS * left))
                push = MASS * ((point - place) * speed / left - velocity) / RESPONSE
                force[:] = push * min(1, MAX_PUSH / max(float(np.linalg.norm(push)), 1e-9))
                simulation.step(data, 2)
        if (left := math.dist(place, points[-1])) > ARRIVED:
            touched = _touched(model, data)
            message = f"on the way to `{stop}` the person is stopped by {', '.join(touched)}"
            yield Finding("WALK_STOPPED", (stop, *touched), message, round(left, 2), ARRIVED, "m")
            break
    for motion in simulation.motions(simulation.data, data):
        if excess := motion.excess:
            message = "the person knocks it aside in passing; move it further from the route"
            yield Finding("KNOCKED", (motion.name,), message, *excess)


def _touched(model: mujoco.MjModel, data: mujoco.MjData) -> list[str]:
    pairs = [
        {owner(model.body(model.geom_bodyid[geom]).name) for geom in pair}
        for pair in data.contact.geom
    ]
    return sorted({name for pair in pairs if "person" in pair for name in pair} - {"person"})
