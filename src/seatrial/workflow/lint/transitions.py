"""Transitions, actions and keys that do not do what they seem to."""

from collections.abc import Iterator

from seatrial.core.problem import Problem
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.advice import Advisor
from seatrial.workflow.lint.places import actions_of, quoted
from seatrial.workflow.lint.routes import never_waits
from seatrial.workflow.pieces import ACTION_FORMS, form_of

_UNDECLARED = ("xstate.", "done.", "error.")  # start the types that need no declaration


def transitions(machine: m.Machine) -> Iterator[Problem]:
    declared, advisor = machine.schema("events"), Advisor()
    for state in machine.states.values():
        yield from _shadowed(state)
        yield from _ignored_actions(state)
        yield from _ignored_keys(state)
        yield from filter(None, map(_enters_active, state.transitions))
        if state.kind == "choice" and state.always[-1].guard:
            fault = "every branch of `choice` has a guard, and the run fails if none passes"
            fix = "end with a branch that has no guard"
            yield finding("choice-without-default", state.path, fault, fix, "warning")
        for type in state.raw.get("on", ()) if declared else ():
            if type not in declared and "*" not in type and not type.startswith(_UNDECLARED):
                fault = f"{quoted(f'on.{type}')} handles an event that `schemas.events` lacks"
                fix = "declare it" + advisor.or_write(type, declared)
                yield finding("undeclared-event", state.path, fault, fix, "warning")


def _shadowed(state: m.State) -> Iterator[Problem]:
    """The host may answer a named guard differently each time, so only others count twice."""
    earlier: dict[tuple[m.Trigger | None, str], m.Transition] = {}
    for each in state.transitions:
        key = each.trigger, repr(each.guard)
        if first := earlier.get((each.trigger, repr(None))):
            fault = f"{quoted(each.place)} is never taken, as {quoted(first.place)} has no guard"
            yield finding("shadowed-transition", state.path, fault, "put the unguarded one last")
        elif first := earlier.get(key):
            fault = f"{quoted(each.place)} is never taken, as {quoted(first.place)} has its guard"
            yield finding("shadowed-transition", state.path, fault, "change one", "warning")
        elif not any(isinstance(atom, m.Named) for atom in m.atoms_of(each.guard)):
            earlier[key] = each


def _enters_active(transition: m.Transition) -> Problem | None:
    """Its entry actions and invokes start again, and its exit actions do not run."""
    source, place = transition.source, quoted(transition.place)
    if transition.reenter and not transition.targets:
        fault = f"{place} has `reenter` and no target, so it enters its state without leaving it"
        fix = f'add `"target": "{source.key}"`, or remove `reenter`'
        return finding("enters-active-state", source.path, fault, fix, "warning")
    if len(transition.targets) == 1 and not transition.reenter:
        target = transition.targets[0]
        shared = next(n for n, each in enumerate(target.line) if n and each in source.line)
        between = target.line[1 : shared + 1]
        if target is not source and all(each.kind == "parallel" for each in between):
            fault = f"{place} enters the region `{target.path}`, without leaving it first"
            fix = 'lead to a state inside it, or add `"reenter": true` to restart every region'
            return finding("enters-active-state", source.path, fault, fix, "warning")
    return None


def _ignored_actions(state: m.State) -> Iterator[Problem]:
    for place, raw in actions_of(state):
        form = form_of(raw)
        if dropped := [key for key in raw if key != form and (form, key) != ("type", "params")]:
            fault = f"{quoted(place)} acts as `{form}`, and ignores {names(dropped, 4)}"
            is_action = not set(dropped).isdisjoint(ACTION_FORMS)
            fix = "give each action an object of its own, in a list" if is_action else "remove that"
            yield finding("ignored-action-key", state.path, fault, fix, "warning")


def _ignored_keys(state: m.State) -> Iterator[Problem]:
    kind, earlier = state.kind, "move it to a state that comes before this one"
    for key, is_ignored, fix in (
        ("choice", kind != "choice", 'add `"type": "choice"`, or rename it to `always`'),
        ("always", kind == "choice", "move its branches to `choice`"),
        ("always", state.is_end, earlier),
        *((key, never_waits(state), earlier) for key in ("invoke", "on", "after")),
        ("output", kind != "final", "move it to a final state"),
        ("onDone", not state.children, "move it into the `invoke`, or to the parent"),
        ("initial", kind != "compound", "remove it"),
    ):
        if is_ignored and key in state.raw:
            fault = f"`{key}` has no effect in this {kind} state"
            yield finding("ignored-state-key", state.path, fault, fix, "warning")
    if state.is_failure and not state.is_end:
        fault, fix = "`meta.failure` has no effect here", "move it to a top-level final state"
        yield finding("ignored-state-key", state.path, fault, fix, "warning")
