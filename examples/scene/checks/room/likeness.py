"""Whether a room is the one that the sentence asks for. Places are judged by where things are."""

import math
from collections.abc import Iterator

from bodies.nouns import Noun, head
from bodies.protocol import Finding, setting
from msgspec.structs import replace

from room.layout import Layout, Placed
from room.sentence import Wishes
from room.vocabulary import BACK_TO, Item

NEAR = 0.8  # metres between things that are beside each other
AT_WALL = 0.15  # metres
IN_LINE = 0.3  # metres, seen from above, between things that are over each other
FACING = 45.0  # degrees
SIZE_SLACK = 0.05  # metres


def unlike(wishes: Wishes, layout: Layout) -> Iterator[Finding]:
    """What is missing or unwanted. No move of an object changes these."""
    room = layout.room
    for noun, wanted in wishes.counts.items():
        names = _named(noun, layout)
        if len(names) < wanted:
            where = "`openings`" if noun.name in ("door", "window") else "`objects`"
            fix = f'add {wanted - len(names)} of the kind "{noun.name}" to {where}'
            message = "the room has fewer of these than the sentence asks for"
            yield Finding("NOT_IN_ROOM", (noun.name,), message, len(names), wanted, fix=fix)
        elif names and not wanted:
            message, fix = f"the sentence asks for no {noun.name}", f"remove {', '.join(names)}"
            yield Finding("UNWANTED", tuple(names), message, len(names), 0, fix=fix)
    if wishes.size:
        off = max(
            abs(a - b) for a, b in zip(sorted(wishes.size), sorted(room.size[:2]), strict=True)
        )
        if off > SIZE_SLACK:
            message = "the sentence asks for {:g} by {:g} m".format(*wishes.size)
            fix = setting("size", [*wishes.size, room.size[2]])
            yield Finding("ROOM_SIZE", ("size",), message, round(off, 2), SIZE_SLACK, "m", fix)
    stops = [names for noun in wishes.stops if (names := _named(noun, layout))]
    met = 0
    for stop in room.route:
        met += met < len(stops) and stop in stops[met]
    if met < len(stops):
        route = [next((n for n in room.route if n in names), names[0]) for names in stops]
        if wishes.stops[0].name != "door":
            route.insert(0, room.route[0])
        message = f"the sentence walks by {', '.join(noun.name for noun in wishes.stops)}, in order"
        fix = setting("route", route)
        yield Finding("WRONG_ROUTE", ("route",), message, met, len(stops), "stops", fix)


def misplaced(wishes: Wishes, layout: Layout) -> Iterator[tuple[Finding, list[Item]]]:
    """Each with other ways to place the object. A wish is met if any thing of its name meets it."""
    for noun, wall in ((n, w) for n, side in wishes.walls for w in BACK_TO if w == side):
        gaps = [(layout.to_wall(name, wall), name) for name in _named(noun, layout)]
        if gaps and (best := min(gaps))[0] > AT_WALL:
            gap, name = best
            item, message = layout.item(name), f"the sentence puts it at the {wall} wall"
            fix = None if item else setting("wall", wall, name)
            finding = Finding("MISPLACED", (name,), message, round(gap, 2), AT_WALL, "m", fix)
            yield finding, [Item(name, item.kind, against=wall)] if item else []
    for one, relation, other in wishes.relations:
        measured = [
            (_measure(layout.placed[a], relation, layout.placed[b]), a, b)
            for a in _named(one, layout)
            for b in _named(other, layout)
            if a != b
        ]
        if measured:
            (value, most, unit), a, b = min(measured)
            if value > most:
                message = f"the sentence puts `{a}` {relation} `{b}`"
                finding = Finding("MISPLACED", (a, b), message, round(value, 2), most, unit)
                yield finding, _relating(layout, a, relation, b)


def _named(noun: Noun, layout: Layout) -> list[str]:
    names = [opening.name for opening in layout.room.openings if opening.type == noun.name]
    for item in layout.room.objects:
        found = head(item.kind)
        if found and noun.name in (found.name, found.sort_of):
            names.append(item.name)
    return names


def _measure(one: Placed, relation: str, other: Placed) -> tuple[float, float, str]:
    """How far the two are from that relation, the most that is allowed, and the unit."""
    (low, high), (other_low, other_high) = one.box(), other.box()
    gap = math.hypot(*(max(low[i] - other_high[i], other_low[i] - high[i], 0) for i in (0, 1)))
    match relation:
        case "facing":
            x, y = (other.body.position[i] - one.body.position[i] for i in (0, 1))
            turn = math.remainder(math.atan2(x, -y) - one.body.yaw, math.tau)
            return abs(math.degrees(turn)), FACING, "degrees"
        case "on" if other.body.free or other.wall:
            rests = one.support == other.body.name
            return 0 if rests else max(math.hypot(gap, other_high[2] - low[2]), 0.01), 0, "m"
        case "on":  # a rug
            return gap, 0, "m"
        case "under":
            return gap + max(low[2] - other_low[2], 0), IN_LINE, "m"
        case "above":
            return gap + max(other_high[2] - high[2], 0), IN_LINE, "m"
    return gap, NEAR, "m"


def _relating(layout: Layout, name: str, relation: str, target: str) -> list[Item]:
    item, other = layout.item(name), layout.item(target)
    if not item:
        return []
    bare = Item(item.name, item.kind)
    match relation:
        case "facing":
            return [replace(item, facing=target)]
        case "on":
            return [replace(bare, on=target)] if other else []
        case "near":
            return [replace(bare, beside=target, side=side) for side in ("right", "left", "front")]
    wall = layout.placed[target].wall or (other.against if other else None)
    return [replace(bare, against=wall, along=target)] if wall else []
