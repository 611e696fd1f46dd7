"""The gate of one object: it is what was asked for, holds together, stands, and opens."""

import re
from collections import Counter
from collections.abc import Iterator

import mujoco
import numpy as np
from bodies.kind import Kind, build, solids_of
from bodies.mjcf import mjcf
from bodies.nouns import head, must_open
from bodies.probe import Probe
from bodies.protocol import Finding, given, report, setting
from bodies.shapes import Body, Link, block, bounds, vec
from bodies.simulation import Simulation, stuck
from msgspec.structs import replace

NAME = "object"
WHOLE = (NAME,)
MAX_SOLIDS = 120
MAX_JOINTS = 8
SIZE_SLACK = 0.03  # metres
BASE_SLACK = 0.002  # metres
MAX_GAP = 0.01  # metres between parts that count as joined, and around a drawer
DENSITY = (10, 9000)  # kg/m3, from foam to copper
WALL_LOAD = 40  # kilograms
WALL_DEPTH = 0.6  # metres
RUG_HEIGHT = 0.03  # metres
_ROUND = {"ball": (0, 1, 2), "cylinder": (0, 1), "rod_x": (1, 2), "rod_y": (0, 2)}
_STATED = re.compile(
    r"(\d+(?:\.\d+)?) ?[x\u00d7] ?(\d+(?:\.\d+)?) ?[x\u00d7] ?(\d+(?:\.\d+)?) ?m\b"
)


def form(kind: Kind) -> Iterator[Finding]:
    for part in kind.parts + [part for moving in kind.moving for part in moving.parts]:
        axes = _ROUND.get(part.shape, ())
        if len(widths := {part.size[axis] for axis in axes}) > 1:
            size = [max(widths) if axis in axes else part.size[axis] for axis in range(3)]
            message = f"a {part.shape} has one diameter, but this has {sorted(widths)}"
            yield Finding("NOT_ROUND", (part.name,), message, fix=setting("size", size, part.name))
    links = ["base", *(name for moving in kind.moving for name in moving.names())]
    for name, count in Counter(links).items():
        if count > 1:
            yield Finding("DUPLICATE_NAME", (name,), "this name is taken; give the part another")
    groups = [(kind.parts, 1), *((moving.parts, len(moving.names())) for moving in kind.moving)]
    solids = sum(copies for parts, copies in groups for part in parts for _ in solids_of(part))
    for what, count, most in (
        ("solids", solids, MAX_SOLIDS),
        ("moving parts", len(links) - 1, MAX_JOINTS),
    ):
        if count > most:
            yield Finding("TOO_DETAILED", WHOLE, f"it has too many {what}", count, most, what)


def measures(kind: Kind, body: Body) -> Iterator[Finding]:
    low, high = bounds(body.solids)
    size = [round(b - a, 3) for a, b in zip(low, high, strict=True)]
    if (off := max(abs(a - b) for a, b in zip(size, kind.size, strict=True))) > SIZE_SLACK:
        message = f"its parts span {size}, which is not its `size`"
        fix = setting("size", size)
        yield Finding("WRONG_SIZE", WHOLE, message, round(off, 3), SIZE_SLACK, "m", fix)
    base = bounds(solid for part in kind.parts for solid in solids_of(part))[0][2]
    for axis, off, slack in (
        ("x", (low[0] + high[0]) / 2, SIZE_SLACK),
        ("y", (low[1] + high[1]) / 2, SIZE_SLACK),
        ("z", base if kind.mount == "rug" else low[2], BASE_SLACK),
    ):
        if abs(off) > slack:
            message = "the middle of its underside is not at [0, 0, 0]"
            fix = f"add {-off:.3f} to {axis} in every part's `at`"
            yield Finding("OFF_CENTRE", WHOLE, message, round(abs(off), 3), slack, "m", fix)
    volume = sum(solid.volume for solid in body.solids)
    if not DENSITY[0] <= (density := kind.mass / volume) <= DENSITY[1]:
        bound = min(max(density, DENSITY[0]), DENSITY[1])
        message = f"no material gives {volume:.3g} m3 of parts a mass of {kind.mass:g} kg"
        fix = setting("mass", float(f"{volume * 400:.2g}"))  # as of light wood
        yield Finding("WRONG_MASS", WHOLE, message, round(density, 1), bound, "kg/m3", fix)
    limits = {
        "wall": [("heavy", kind.mass, WALL_LOAD, "kg"), ("deep", size[1], WALL_DEPTH, "m")],
        "rug": [("high", size[2], RUG_HEIGHT, "m"), ("movable", len(kind.moving), 0, "joints")],
    }
    for word, value, most, unit in limits.get(kind.mount, []):
        if value > most:
            message = f"it is too {word} for the mount `{kind.mount}`"
            fix = setting("mount", "stands")
            yield Finding("WRONG_MOUNT", WHOLE, message, value, most, unit, fix)


def likeness(task: str, kind: Kind) -> Iterator[Finding]:
    if stated := _STATED.search(task):
        size = [float(length) for length in stated.groups()]
        if (off := max(abs(a - b) for a, b in zip(size, kind.size, strict=True))) > SIZE_SLACK:
            message = f"the task asks for the size {size}; build its parts to that"
            yield Finding("NOT_AS_ASKED", WHOLE, message, round(off, 3), SIZE_SLACK, "m")
    elif (noun := head(task)) and not noun.longest[0] <= max(kind.size) <= noun.longest[1]:
        least, most = noun.longest
        message = f"the longest side of a {noun.name} is {least} to {most} m; scale its parts"
        bound = min(max(max(kind.size), least), most)
        yield Finding("NOT_AS_ASKED", WHOLE, message, max(kind.size), bound, "m")
    if must_open(task) and not kind.moving:
        message = "such a thing opens; put its doors, drawers or lid under `moving`"
        yield Finding("NOT_AS_ASKED", WHOLE, message, 0, 1, "moving parts")


def joinery(kind: Kind, body: Body) -> Iterator[Finding]:
    """Every solid is joined to the first through others, and each moving part has room."""
    probe = Probe(mjcf(NAME, [body]))
    names = [part.name for part in kind.parts for _ in solids_of(part)]
    names += [link.name for link in body.links[1:] for _ in link.solids]
    every = range(len(names))
    gaps = np.array([[probe.distance(a, b) if a < b else 0 for b in every] for a in every])
    gaps += gaps.T
    joined, nearest, loose = [0], gaps[0].copy(), set()
    while len(joined) < len(names):
        nearest[joined] = np.inf
        solid = int(nearest.argmin())
        if (gap := float(nearest[solid])) > MAX_GAP and names[solid] not in loose:
            loose.add(names[solid])
            other, line = joined[int(gaps[solid, joined].argmin())], np.zeros(6)
            mujoco.mj_geomDistance(probe.model, probe.data, solid, other, 10, line)
            move = [round(float(length), 3) + 0.0 for length in line[3:] - line[:3]]
            message = f"it hangs in the air, nearest to `{names[other]}`"
            fix = f"move or extend `{names[solid]}` by {move}"
            yield Finding("LOOSE_PART", (names[solid],), message, round(gap, 3), MAX_GAP, "m", fix)
        joined.append(solid)
        nearest = np.minimum(nearest, gaps[solid])
    for jam in probe.jams(own=True):
        part, hit = jam.part.partition(".")[2], jam.obstacle.partition(".")[2]
        cause = f"because it runs into `{hit}`" if hit else _fixed_obstacle(kind, body, part)
        yield stuck(part, (part,), cause, jam.reached, 1)


def _fixed_obstacle(kind: Kind, body: Body, moving: str) -> str:
    link = next(link for link in body.links if link.name == moving)
    hit = []
    for part in kind.parts:
        solids = tuple(replace(solid, mass=1) for solid in solids_of(part))
        pair = replace(body, links=(Link("base", solids), link))
        if any(Probe(mjcf(NAME, [pair])).jams(own=True)):
            hit.append(f"`{part.name}`")
    low, high = ([round(n, 3) for n in corner] for corner in bounds(link.solids))
    return f"because it runs into {', '.join(hit)}; shut, it needs the space from {low} to {high}"


def judge(task: str, kind: Kind) -> tuple[list[Finding], float]:
    """The findings, and the simulated seconds that they took."""
    if findings := list(form(kind)):
        return findings, 0
    body = build(NAME, kind)
    findings = [*measures(kind, body), *likeness(task, kind)]
    if kind.mount != "rug":
        findings += joinery(kind, body)
    if findings:
        return findings, 0
    ground = block((-9, -9, -0.2), (9, 9, 0), "#ffffff", "wood")
    floor = [Body("floor", (Link("base", (ground,)),), free=False)] if body.free else []
    simulation = Simulation(mujoco.MjModel.from_xml_string(mjcf(NAME, [*floor, body])))
    try:
        findings = simulation.settle() or list(simulation.pull())
    except ArithmeticError as error:
        findings = [Finding("UNSTABLE", WHOLE, str(error))]
    weight = vec(round(float(n), 3) + 0.0 for n in simulation.model.body(NAME).ipos)
    advice = f"; its centre of mass is at {list(weight)}, so widen or weight its base around that"
    return [replace(f, message=f.message + advice) for f in findings], simulation.seconds


if __name__ == "__main__":
    report(*judge(*given(Kind)))
