"""What makes a vocabulary impossible to lay out, beyond the rules that agent.toml declares."""

from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from bodies.kind import Kind
from bodies.protocol import Finding, setting

from room.shell import CORNER, DOOR_WIDTH, LOWEST_CEILING, SHELL
from room.vocabulary import BACK_TO, Item, Opening, Room, key

_NEEDS = {
    "along": ("against",),
    "height": ("against", "beside"),
    "level": ("on",),
    "side": ("beside",),
    "gap": ("beside",),
}


def refusals(room: Room, kinds: Mapping[str, Kind]) -> Iterator[Finding]:
    names = [opening.name for opening in room.openings] + [item.name for item in room.objects]
    for name, count in Counter([*SHELL, *BACK_TO, "person", "ceiling", *names]).items():
        if count > 1:
            yield Finding("DUPLICATE_NAME", (name,), "this name is taken; give it another")
    for item in room.objects:
        yield from _item(item, room, names)
    for kind in dict.fromkeys(item.kind for item in room.objects if key(item.kind) not in kinds):
        users = tuple(item.name for item in room.objects if item.kind == kind)
        fix = f'call Delegate with agent "object" and task "{kind}"'
        if close := get_close_matches(key(kind), kinds, 1):
            fix += f", or {setting('kind', close[0], users[0])}"
        yield Finding("NOT_DESCRIBED", users, "no subagent has described this `kind`", fix=fix)
    try:
        TopologicalSorter({i.name: [i.anchor] for i in room.objects if i.anchor}).prepare()
    except CycleError as error:
        path = error.args[1][::-1]
        message = f"each is placed by the next: {' -> '.join(path)}; place one `against` a wall"
        yield Finding("CYCLE", tuple(path[:-1]), message)
    for index, opening in enumerate(room.openings):
        yield from _opening(opening, room.openings[:index], room)
    if room.size[2] < LOWEST_CEILING:
        fix = setting("size", [*room.size[:2], 2.6])
        message = "the ceiling is too low for a door"
        yield Finding("LOW_CEILING", ("size",), message, room.size[2], LOWEST_CEILING, "m", fix)
    yield from _route(room, names)


def _item(item: Item, room: Room, names: list[str]) -> Iterator[Finding]:
    who = (item.name,)
    relations = [field for field in ("on", "beside", "against") if getattr(item, field)]
    if len(relations) > 1:
        message = f"it has both `{relations[0]}` and `{relations[1]}`, and only one can place it"
        yield Finding("TWO_PLACES", who, message, fix=setting(relations[1], None, item.name))
    for field, needs in _NEEDS.items():
        if getattr(item, field) and not set(needs) & set(relations):
            message = f"`{field}` means nothing without `{needs[0]}`"
            yield Finding("STRAY_FIELD", who, message, fix=setting(field, None, item.name))
    others = [name for name in names if name != item.name]
    for field, known in (
        ("on", [each.name for each in room.objects]),
        ("beside", names),
        ("along", names),
        ("facing", [*others, *BACK_TO]),
    ):
        if isinstance(name := getattr(item, field), str) and name not in known:
            close = get_close_matches(name, [each for each in known if each != item.name], 1)
            message = f"its `{field}` is `{name}`, which is none of {', '.join(known)}"
            fix = setting(field, close[0], item.name) if close else None
            yield Finding("UNKNOWN_NAME", who, message, fix=fix)


def _opening(opening: Opening, earlier: list[Opening], room: Room) -> Iterator[Finding]:
    name, length = opening.name, room.length(opening.wall)
    if opening.type == "door" and not DOOR_WIDTH[0] <= opening.width <= DOOR_WIDTH[1]:
        bound = min(max(opening.width, DOOR_WIDTH[0]), DOOR_WIDTH[1])
        message = f"a door is {DOOR_WIDTH[0]} to {DOOR_WIDTH[1]} m wide"
        fix = setting("width", bound, name)
        yield Finding("DOOR_WIDTH", (name,), message, opening.width, bound, "m", fix)
    neighbours = [other for other in earlier if other.wall == opening.wall]

    def margin(along: float) -> float:
        edges = [abs(along - other.along) - other.width / 2 for other in neighbours]
        return round(min(along, length - along, *edges) - opening.width / 2, 3)

    if margin(opening.along) < CORNER:
        places = [n / 20 for n in range(int(length * 20)) if margin(n / 20) >= CORNER]
        best = min(places, key=lambda along: abs(along - opening.along), default=None)
        message = f"too little of the {opening.wall} wall ({length} m) is left beside it"
        fix = setting("along", best, name) if best else "make it narrower, or use another wall"
        yield Finding("NO_WALL", (name,), message, margin(opening.along), CORNER, "m", fix)


def _route(room: Room, names: list[str]) -> Iterator[Finding]:
    doors = [opening.name for opening in room.openings if opening.type == "door"]
    if not doors:
        yield Finding("NO_DOOR", ("openings",), "the room has no door; add one")
    for stop in dict.fromkeys(stop for stop in room.route if stop not in names):
        message = f"its stop `{stop}` is none of {', '.join(names)}"
        close = get_close_matches(stop, names, 1)
        route = [close[0] if each == stop and close else each for each in room.route]
        fix = setting("route", route) if close else None
        yield Finding("UNKNOWN_NAME", ("route",), message, fix=fix)
    if doors and room.route[0] not in doors:
        fix = setting("route", [doors[0], *room.route])
        yield Finding("NO_DOOR", ("route",), "it does not start at a door", fix=fix)
    elif not set(room.route) & {item.name for item in room.objects}:
        fix = setting("route", [*room.route, room.objects[0].name])
        yield Finding("NO_STOP", ("route",), "it visits no object", fix=fix)
