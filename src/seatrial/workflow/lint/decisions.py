"""What a decision offers the model: nothing, too little, or what is not its to choose."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from seatrial.core.problem import Problem
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.advice import Advisor
from seatrial.workflow.lint.places import invokes_of, is_literal, quoted
from seatrial.workflow.pieces import many

_NAMED = 5  # events in one message


def decisions(machine: m.Machine) -> Iterator[Problem]:
    offers, advisor = _Offers(machine), Advisor()
    for state in machine.states.values():
        for place, invoke in invokes_of(state):
            if invoke.work == "decision":
                yield from _decision(place, invoke, offers, advisor)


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
