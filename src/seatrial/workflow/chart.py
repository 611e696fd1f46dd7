"""The control of a machine, apart from its data: what an event selects, and what that sets off.

Running and exploring share all of this, and differ only in how they answer a guard and carry out
an action. Each set of active states exists once, and remembers what has been worked out for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from operator import attrgetter

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.workflow import machine as m
from seatrial.workflow import moves
from seatrial.workflow.machine import State, Transition, Trigger

Holds = Callable[[m.Guard], bool]
Chosen = tuple[Transition, ...]

_ORDER, _KIND, _ALWAYS = map(attrgetter, ("order", "kind", "always"))

# The handlers of one state, after those of the states inside it that have any.
_Handlers = tuple[tuple["_Handlers", ...], Chosen]


@dataclass(eq=False, slots=True)
class Entry:
    """Entering `state` finishes these others, each with the states that give its output.

    For a compound state that is the final one. For a parallel one it is one for each region.
    """

    state: State
    finishes: tuple[tuple[State, tuple[State, ...]], ...]


@dataclass(eq=False, slots=True)
class Move:
    """One microstep, whatever else is active. One that assigns or starts something `touches`."""

    transitions: Chosen
    exits: tuple[State, ...]
    entries: tuple[Entry, ...]
    touches: bool


@dataclass(eq=False, slots=True)
class Plan:
    """Unless a move `stirs` something, eventless transitions are not tried again."""

    move: Move
    after: "Configuration"
    stirs: bool


class Chart:
    """What is worked out here holds for every configuration."""

    def __init__(self, machine: m.Machine) -> None:
        self.machine = machine
        transitions = [t for state in machine.states.values() for t in state.transitions]
        self._is_ordered = any(map(_depends_on_order, transitions))
        self.has_gaps = any(map(moves.enters_without_leaving, transitions))
        self._known: dict[tuple[State, ...], Configuration] = {}
        self._moves: dict[object, Move] = {}
        self.handlers = cache(lambda trigger: cache(partial(handlers_of, trigger=trigger)))
        self.entries, self.scope = cache(moves.entries_of), cache(moves.scope_of)
        entered = moves.defaults_of(machine.root)
        self.opening = self.configuration((machine.root,)).planned((), (), entered)

    def configuration(self, states: Iterable[State]) -> "Configuration":
        key = tuple(states if self._is_ordered else sorted(states, key=_ORDER))
        if (found := self._known.get(key)) is None:
            found = self._known[key] = Configuration(self, key)
        return found

    def move(
        self, chosen: Chosen, exits: tuple[State, ...], entered: Sequence[State], left: list[State]
    ) -> Move:
        """The states that are `left` active matter only where a final state is entered."""
        finishing = "final" in map(_KIND, entered)
        key = (
            chosen,
            exits,
            len(entered),
            finishing and frozenset(s for s in left if s.kind == "final"),
        )
        if (move := self._moves.get(key)) is None:
            active, entries, finished = dict.fromkeys(left), [], set[State]()
            for state in entered:
                active[state] = None
                entries.append(Entry(state, tuple(_finished_by(state, active, finished))))
            touches = moves.touches(chosen, exits, entered)
            move = self._moves[key] = Move(chosen, exits, tuple(entries), touches)
        return move


class Configuration:
    """`states` are in the order of their entry, by which rival transitions are ranked."""

    def __init__(self, chart: Chart, states: tuple[State, ...]) -> None:
        self.chart, self.states = chart, states
        self.leaves = [state for state in states if not state.children]
        self.is_final = any(state.is_end for state in self.leaves)
        self._hearing = _completed(states) if chart.has_gaps else states
        self.has_eventless = any(map(_ALWAYS, self._hearing))
        self._handlers: dict[Trigger, _Handlers] = {}
        self._plans: dict[Chosen, Plan] = {}

    @property
    def value(self) -> Json:
        """A key at the top level, and nested objects below."""
        return self._value(self.chart.machine.root)

    def select(self, trigger: Trigger, holds: Holds) -> Chosen:
        if (handlers := self._handlers.get(trigger)) is None:
            chart, own = self.chart, self.chart.handlers(trigger)
            found = list(filter(None, map(own, self.states)))
            if len(found) > 1 or chart.has_gaps:
                handlers = self._handlers_of(chart.machine.root, own)
            else:
                handlers = (), found[0] if found else ()
            self._handlers[trigger] = handlers
        return _select(handlers, holds)

    def select_eventless(self, holds: Holds) -> Chosen:
        """Raises `SeatrialError` for a choice that has no branch to take."""
        chosen: Chosen = ()
        for leaf in self.leaves:
            for state in leaf.line:
                if found := _first(state.always, holds):
                    chosen += () if found[0] in chosen else found
                    break
                if state.kind == "choice":
                    message = f"no branch of the choice `{state.path}` can be taken"
                    raise SeatrialError("choice-without-default", message, path=state.path)
        return tuple(moves.without_conflicts(chosen, self.states)) if chosen[1:] else chosen

    def plan(self, chosen: Chosen) -> Plan:
        if (plan := self._plans.get(chosen)) is None:
            kept = tuple(moves.without_conflicts(chosen, self.states)) if chosen[1:] else chosen
            exits = moves.exits_of(kept, self.states, self.chart.scope)
            plan = self._plans[chosen] = self.planned(kept, exits, self.chart.entries(kept))
        return plan

    def planned(self, chosen: Chosen, exits: Sequence[State], entered: Sequence[State]) -> Plan:
        left = [state for state in self.states if state not in exits]
        move = self.chart.move(chosen, tuple(exits), entered, left)
        active = dict.fromkeys((*left, *entered))
        if active.keys() == set(self.states):
            return Plan(move, self, move.touches)
        return Plan(move, self.chart.configuration(active), True)

    def events(self) -> dict[str, bool]:
        """Each outside type or pattern that has a handler here, and whether it is a person's."""
        found: dict[str, bool] = {}
        for state in sorted(self._hearing, key=lambda state: (-len(state.line), state.order)):
            for type, listed in state.on.items():
                if not m.is_engines(type):
                    found[type] = found.get(type, False) or any(t.is_human for t in listed)
        return found

    @cached_property
    def _tree(self) -> dict[State | None, list[State]]:
        tree: dict[State | None, list[State]] = {}
        for state in _completed(self.states):
            tree.setdefault(state.parent, []).append(state)
        return tree

    def _inside(self, state: State) -> list[State]:
        inside = self._tree.get(state, [])
        return (
            inside[:1] if state.kind == "compound" and inside and not inside[0].children else inside
        )

    def _value(self, state: State) -> Json:
        inside = self._inside(state)
        if state.kind == "compound" and inside and not inside[0].children:
            return inside[0].key
        return {child.key: self._value(child) for child in inside}

    def _handlers_of(self, state: State, of: Callable[[State], Chosen]) -> _Handlers:
        inner = tuple(filter(any, (self._handlers_of(c, of) for c in self._inside(state))))
        own = of(state)
        return inner[0] if len(inner) == 1 and not own else (inner, own)


def handlers_of(state: State, trigger: Trigger) -> Chosen:
    """Those for the exact type, then those of each pattern that fits, the longest first."""
    spelt = ".".join(filter(None, (trigger.type, trigger.delay, trigger.subject)))
    exact = dict.fromkeys((trigger.type, spelt))
    patterns = (key for key in state.on if key not in exact and any(fits(t, key) for t in exact))
    keys = (*exact, *sorted(patterns, key=lambda key: -len(key)))
    listed = (transition for key in keys for transition in state.on.get(key, ()))
    return tuple(t for t in listed if t.trigger and (not t.trigger.subject or t.trigger == trigger))


def is_taken(chosen: Chosen, by_model: bool) -> bool:
    """An event that a model may send can still fall through to a person's pattern."""
    is_barred = by_model and any(transition.is_human for transition in chosen)
    return not (is_barred or all(transition.is_empty for transition in chosen))


def fits(type: str, pattern: str) -> bool:
    """`p.*` fits `p` itself too."""
    if pattern == "*" or not pattern.endswith(".*"):
        return pattern in ("*", type)
    return "*" not in pattern[:-1].split(".") and f"{type}.".startswith(pattern[:-1])


def _completed(states: tuple[State, ...]) -> list[State]:
    """A transition into a region that another one leaves makes gaps, which the engine fills."""
    found, parents = dict.fromkeys(states), {state.parent for state in states}
    for state in states:
        regions = state.children.values() if state.kind == "parallel" else ()
        lacking = [state] if state.kind == "compound" and state not in parents else []
        for gap in (*lacking, *(region for region in regions if region not in found)):
            found |= dict.fromkeys((gap, *moves.defaults_of(gap)))
    return list(found | dict.fromkeys(above for state in found for above in state.line))


def _select(handlers: _Handlers, holds: Holds) -> Chosen:
    inner, own = handlers
    chosen: Chosen = ()
    for each in inner:
        chosen += _select(each, holds)
    return chosen or _first(own, holds)


def _first(transitions: Sequence[Transition], holds: Holds) -> Chosen:
    for transition in transitions:
        if transition.guard is None or holds(transition.guard):
            return (transition,)
    return ()


def _finished_by(
    state: State, active: dict[State, None], finished: set[State]
) -> Iterator[tuple[State, tuple[State, ...]]]:
    if state.kind != "final":
        return
    above = state.line[1:]
    if above[0].kind == "compound":
        yield above[0], (state,)
        above = above[1:]
    for parallel in above:
        if parallel.kind != "parallel" or parallel in finished or not _is_done(parallel, active):
            return
        finished.add(parallel)
        yield parallel, tuple(_final_of(region, active) for region in parallel.children.values())


def _is_done(state: State, active: dict[State, None]) -> bool:
    if state.kind == "parallel":
        return all(_is_done(region, active) for region in state.children.values())
    return _final_of(state, active).kind == "final"


def _final_of(region: State, active: dict[State, None]) -> State:
    """Its active final state, or else the region itself."""
    inside = region.children.values() if region.kind == "compound" else ()
    return next((state for state in inside if state.kind == "final" and state in active), region)


def _depends_on_order(transition: Transition) -> bool:
    """Without such a transition, the order of entry never matters, and need not be told apart."""
    source = transition.source
    if not any(above.kind == "parallel" for above in source.line):
        return False
    if transition.trigger is None or moves.enters_without_leaving(transition):
        return True
    domain = moves.domain_of(transition)
    is_region = source.line[1].kind == "parallel"
    return domain.kind == "parallel" or (transition.reenter and domain is source and is_region)
