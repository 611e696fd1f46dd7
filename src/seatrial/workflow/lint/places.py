"""Where things stand in a state, and how a finding names that place."""

from collections.abc import Iterator

from seatrial.core.messages import Json
from seatrial.core.text import shorten
from seatrial.workflow import machine as m
from seatrial.workflow.pieces import many
from seatrial.workflow.templates import Lookup, parse_template, parts_of


def quoted(text: str) -> str:
    return f"`{shorten(text, 120)}`"


def listed(place: str, value: Json) -> Iterator[tuple[str, Json]]:
    """Each item of a key that takes one thing or a list, with its place."""
    for index, item in enumerate(many(value)):
        yield f"{place}[{index}]" if isinstance(value, list) else place, item


def invokes_of(state: m.State) -> Iterator[tuple[str, m.Invoke]]:
    places = (place for place, _ in listed("invoke", state.raw.get("invoke")))
    return zip(places, state.invokes, strict=True)


def actions_of(state: m.State) -> Iterator[tuple[str, dict[str, Json]]]:
    """As they are written."""
    for key in ("entry", "exit"):
        yield from listed(key, state.raw.get(key))
    for transition in state.transitions:
        yield from listed(f"{transition.place}.actions", transition.raw.get("actions"))


def guards_of(machine: m.Machine) -> Iterator[tuple[str, str, m.Guard]]:
    """Each after its path and its place. Those of properties are among them."""
    for state in machine.states.values():
        yield from ((state.path, f"{t.place}.guard", t.guard) for t in state.transitions if t.guard)
    for index, each in enumerate(machine.properties):
        if each.when:
            yield m.ROOT, f"properties[{index}].when", each.when


def calls_of(machine: m.Machine) -> Iterator[tuple[str, str, dict[str, Json], m.Work]]:
    """The settings of each request and decision that spells them out, after its path and place."""
    for name, request in machine.document.get("requests", {}).items():
        yield m.ROOT, f"requests.{name}", request, "text"
    for state in machine.states.values():
        for place, invoke in invokes_of(state):
            given = invoke.raw.get("input", {})
            if invoke.src in (m.DECIDE, *m.INLINE_REQUESTS) and isinstance(given, dict):
                yield state.path, f"{place}.input", given, invoke.work


def is_literal(value: Json) -> bool:
    """Whether it is a string without a template."""
    return isinstance(value, str) and not has_template(value)


def has_template(value: Json) -> bool:
    return any(isinstance(part, Lookup) for part in parts_of(parse_template(value)))
