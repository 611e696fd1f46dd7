"""What is wrong with a layout before any time passes, cheapest to find first."""

from collections.abc import Iterator

from bodies.probe import MUST_OPEN, OVERLAP, Probe, owner
from bodies.protocol import Finding
from bodies.shapes import bounds
from bodies.simulation import MAX_DROP, stuck

from room.layout import Layout, Placed
from room.shell import HEIGHTS
from room.vocabulary import runs_along

_BOUNDARIES = (("west wall", "east wall"), ("south wall", "north wall"), ("floor", "ceiling"))
_FOOT = 0.005  # solids that start this low are what an object stands on


def misfits(layout: Layout, probe: Probe) -> Iterator[Finding]:
    for item in layout.room.objects:
        yield from _outside(layout, layout.placed[item.name])
        yield from _unfixed(layout, layout.placed[item.name])
    probe.pose(placed.body for placed in layout.placed.values())
    for pair, depth in probe.overlaps(layout.placed).items():
        yield Finding("OVERLAP", pair, "they interpenetrate", round(depth, 3), OVERLAP, "m")
    for jam in probe.jams(own=False):
        # The room's own doors stand wide open while the person walks.
        needed = MUST_OPEN if layout.item(owner(jam.part)) else 1
        if jam.reached < needed:
            cause = f"because `{jam.obstacle}` is in its way"
            yield stuck(jam.part, (owner(jam.part), jam.obstacle), cause, jam.reached, needed)


def falling(layout: Layout) -> Iterator[str]:
    """Objects in the air, or with a corner off their support. Only physics says if they fall."""
    for name, placed in layout.placed.items():
        if not placed.body.free:
            continue
        if not placed.support:
            if placed.body.position[2] > _FOOT:
                yield name
            continue
        low, high = bounds(s for s in placed.body.solids if s.centre[2] - s.half[2] < _FOOT)
        feet = [
            placed.body.to_world((x, y, 0)) for x in (low[0], high[0]) for y in (low[1], high[1])
        ]
        levels = layout.placed[placed.support].levels
        if not all(any(abs(z - top) <= _FOOT for top in levels(x, y)) for x, y, z in feet):
            yield name


def _outside(layout: Layout, placed: Placed) -> Iterator[Finding]:
    low, high = placed.box()
    beyond = [(high[i] - layout.room.size[i], _BOUNDARIES[i][1]) for i in range(3)]
    beyond += [(-low[i], _BOUNDARIES[i][0]) for i in range(2)]
    depth, boundary = max(beyond)
    if depth > OVERLAP:
        message = f"it reaches through the {boundary}"
        yield Finding("OUTSIDE", (placed.body.name,), message, round(depth, 3), OVERLAP, "m")


def _unfixed(layout: Layout, placed: Placed) -> Iterator[Finding]:
    """What no force can move must still have something to hold it."""
    name, (low, high) = placed.body.name, placed.box()
    if not placed.wall:
        if not placed.body.free and (z := placed.body.position[2]) > OVERLAP:
            yield Finding("FLOATS", (name,), "a rug lies on the floor", round(z, 3), OVERLAP, "m")
        return
    axis = runs_along(placed.wall)
    if (gap := layout.to_wall(name, placed.wall)) > MAX_DROP:
        message = f"it hangs in the air, off the {placed.wall} wall"
        yield Finding("FLOATS", (name,), message, round(gap, 3), MAX_DROP, "m")
    for opening in (each for each in layout.room.openings if each.wall == placed.wall):
        sill, lintel = HEIGHTS[opening.type]
        inside = max(opening.width / 2 - abs(end[axis] - opening.along) for end in (low, high))
        if inside > OVERLAP and sill < high[2] and low[2] < lintel:
            message = f"an end of it hangs on `{opening.name}`, not on the wall"
            yield Finding("NO_WALL", (name, opening.name), message, round(inside, 3), OVERLAP, "m")
