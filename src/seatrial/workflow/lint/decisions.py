"""What a decision offers the model: nothing, too little, or what is not its to choose."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.jobs import allows, payload_fault
from seatrial.workflow.lint.advice import Advisor
from seatrial.workflow.lint.places import has_template, invokes_of, is_literal, quoted
from seatrial.workflow.pieces import many

_NAMED = 5  # events in one message


def decisions(machine: m.Machine) -> Iterator[Problem]:
    offers, advisor = _Offers(machine), Advisor()
    for state in machine.states.values():
        for place, invoke in invokes_of(state):
            if invoke.work == "decision":
                found = list(_decision(place, invoke, offers, advisor))
                yield from found
                if isinstance(given := invoke.raw.get("input"), dict):
                    yield from _payloads(machine, state, place, given)
                    if not any(each.severity == "error" for each in found):
                        yield from _withheld(state, place, given, offers)


class _Offers:
    """The types of event that are handled, and not marked as a person's, near each state."""

    def __init__(self, machine: m.Machine) -> None:
        self._own: dict[m.State, Counter[str]] = defaultdict(Counter)
        self._within: dict[m.State, Counter[str]] = defaultdict(Counter)
        for state in machine.states.values():
            outside = (type for type in state.on if type != "*" and not type.startswith(m.ENGINE))
            for type in (type for type in outside if not _is_human(state, type)):
                self._own[state][type] += 1
                for above in state.line:
                    self._within[above][type] += 1

    def inside(self, state: m.State) -> Counter[str]:
        return self._within[state]

    def around(self, state: m.State) -> Iterator[str]:
        """Those of its ancestors, and of the other regions."""
        for more, less in self._layers(state):
            yield from (type for type, count in more.items() if count > less[type])

    def has(self, state: m.State, type: str) -> bool:
        layers = self._layers(state)
        return type in self.inside(state) or any(more[type] > less[type] for more, less in layers)

    def _layers(self, state: m.State) -> Iterator[tuple[Counter[str], Counter[str]]]:
        for inner, above in zip(state.line, state.line[1:], strict=False):
            if above.kind == "parallel":
                yield self._within[above], self._within[inner]
            else:
                yield self._own[above], Counter()


def _is_human(state: m.State, type: str) -> bool:
    return any(each.is_human for each in state.on.get(type, ()))


def _decision(place: str, invoke: m.Invoke, offers: _Offers, advisor: Advisor) -> Iterator[Problem]:
    state, given = invoke.state, invoke.raw.get("input", {})
    # A template in place of the settings stands for whatever they allow.
    allowed = many(given.get("allowedEvents", "*")) if isinstance(given, dict) else ["{{ * }}"]
    where = f"`{place}.input.allowedEvents`"
    exact = [type for type in allowed if is_literal(type) and "*" not in type]
    human = [type for type in exact if any(_is_human(each, type) for each in state.line)]
    for type in human:
        fault = f"{where} has {quoted(type)}, which is marked as a person's"
        yield finding("decide-allows-human-event", state.path, fault, "take it off that list")
    foreign = list(dict.fromkeys(islice(offers.around(state), _NAMED)))
    if not allowed or not (offers.inside(state) or foreign):
        fault = f"`{place}` is a decision with no event to choose"
        fix = "handle each choice in the state's `on`" if allowed else f"list them in {where}"
        yield finding("decide-without-events", state.path, fault, fix)
        return
    for type in exact:
        if type not in human and not offers.has(state, type):
            fault = f"{where} has {quoted(type)}, which is never offered, as it has no handler"
            fix = "add one to `on`" + advisor.or_write(type, offers.inside(state))
            yield finding("decision-event-unhandled", state.path, fault, fix)
    for pattern in (each for each in allowed if is_literal(each) and each != "*" and "*" in each):
        near = (type for types in (offers.inside(state), offers.around(state)) for type in types)
        if not (pattern.endswith(".*") and any(type.startswith(pattern[:-1]) for type in near)):
            fault = f"{where} has {quoted(pattern)}, which fits no event that has a handler"
            fix = "write a type, or `prefix.*`"
            yield finding("decision-event-unhandled", state.path, fault, fix, "warning")
    if "*" in allowed and foreign:
        fault = f"`{place}` lets the model send other states' events too, such as {names(foreign)}"
        fix = f'list its own in {where}, or mark those with `"meta": {{"actor": "human"}}`'
        yield finding("decision-can-self-approve", state.path, fault, fix, "warning")


def _withheld(
    state: m.State, place: str, given: dict[str, Json], offers: _Offers
) -> Iterator[Problem]:
    if has_template(given.get("allowedEvents")):  # which may allow anything
        given = given | {"allowedEvents": "*"}
    if not any(allows(given, type) for type in chain(offers.inside(state), offers.around(state))):
        fault = f"`{place}` is a decision with no event to choose"
        fix = "let `allowedEvents` and `payloads` leave one that has a handler"
        yield finding("decide-without-events", state.path, fault, fix)


def _payloads(
    machine: m.Machine, state: m.State, place: str, given: dict[str, Json]
) -> Iterator[Problem]:
    listed = given.get("payloads")
    for type, payloads in listed.items() if isinstance(listed, dict) else ():
        for payload in (each for each in many(payloads) if not has_template(each)):
            why: str | None = "it is no object"
            if isinstance(payload, dict):
                why = payload_fault(machine, payload | {"type": type})
            if why:
                fault = f"`{place}.input.payloads` has one that {quoted(type)} cannot carry: {why}"
                yield finding("input-mismatch", state.path, fault, "change it, or its schema")
