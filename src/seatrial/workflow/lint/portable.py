"""Each use of what upstream's loader does not have."""

from collections.abc import Iterator

from seatrial.core.problem import Problem
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.grounding import has_grounding
from seatrial.workflow.lint.places import actions_of, invokes_of, quoted


def extensions(machine: m.Machine) -> Iterator[Problem]:
    for path, place, what, fix in _uses(machine):
        fault = f"{quoted(place)} {what}, which only Seatrial reads"
        yield finding("not-portable", path, fault, fix, "warning")


def _uses(machine: m.Machine) -> Iterator[tuple[str, str, str, str]]:
    document = machine.document
    actors = document.get("actors", {})
    if "properties" in document:
        yield m.ROOT, "properties", "declares properties", "pass them to `workflow explore`"
    for name in (name for name, actor in actors.items() if "agent" in actor):
        yield m.ROOT, f"actors.{name}.agent", "names an agent folder", "let the host supply it"
    for state in machine.states.values():
        if has_grounding(state):
            yield state.path, "meta.grounded", "checks an answer", "check it in a named guard"
        if state.is_failure:
            yield state.path, "meta.failure", "fails the run", "say so in the state's `output`"
        for each in state.transitions:
            if isinstance(each.raw.get("guard"), dict):
                yield state.path, f"{each.place}.guard", "is an object", "use a named guard"
        for place, raw in actions_of(state):
            if "increment" in raw:
                yield state.path, place, "has `increment`", "use a flag, or a state for each round"
        for place, invoke in invokes_of(state):
            if invoke.work == "invoke" and invoke.src not in (*actors, m.USER_INPUT):
                yield state.path, f"{place}.src", "names a tool directly", "declare it in `actors`"
