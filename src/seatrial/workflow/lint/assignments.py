"""Keys of the context that are read before they are set.

For each state, two sets of keys flow along the transitions: those that some path has set, and
those that some path has not. A parallel state counts as one state that sets all its keys at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from seatrial.core.problem import Problem, Severity
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.places import quoted
from seatrial.workflow.lint.routes import is_on_done
from seatrial.workflow.lint.scopes import Site, shape_at
from seatrial.workflow.lint.shapes import present

_MAX_SWEEPS = 30  # over all transitions; loops nested deeper than that are not judged

_Node = tuple[str, m.State]
_Facts = tuple[int, int]
"""As bits: the keys that may be set, and those that may not be."""


def early_reads(
    machine: m.Machine, reached: Mapping[m.State, None], sites: Sequence[Site]
) -> Iterator[Problem]:
    reads = [
        (site, place, lookup.path[1], is_in_text)
        for site in sites
        if site.state in reached
        for place, lookup, is_in_text in site.lookups()
        if lookup.path[:1] == ("context",) and lookup.path[1:]
        if present(shape_at(site.scope, lookup.path[:2]))
    ]
    initial = machine.document.get("context", {})
    flow = _Flow(machine, reached, {key for _, _, key, _ in reads if key not in initial})
    for site, place, key, is_in_text in reads:
        assert site.state
        may_be_set, may_lack = flow.at(site, key)
        fault = f"{quoted(place)} reads {quoted(f'context.{key}')}"
        fix = "give it a first value in `context`, or assign it earlier"
        # Elsewhere, a missing value only leaves a gap in what is stored or handed out.
        is_grave = not may_be_set and site.role in ("input", "guard")
        severity: Severity = "error" if is_grave else "warning"
        if site.role == "input" and key in (site.state.entry.patch or ()):
            fault += ", but what the state's own `entry` assigns does not reach its invoke"
            fix = "assign it on the transition into the state"
        elif not may_be_set:
            fault += ", which no path has set by then"
        elif may_lack and site.role != "assign" and (is_in_text or site.role == "input"):
            fault += ", which some path has not set by then"
        else:
            continue
        yield finding("read-before-assign", site.path, fault, fix, severity)


class _Flow:
    """A state's nodes are `in`, as it or one inside it is entered, and `at`, while it is active.

    Where the order of writes is in doubt, a key counts as set.
    """

    def __init__(
        self, machine: m.Machine, reached: Mapping[m.State, None], keys: Iterable[str]
    ) -> None:
        self._bits = {key: 1 << index for index, key in enumerate(keys)}
        self._facts: dict[_Node, _Facts] = defaultdict(lambda: (0, 0))
        self._edges: list[tuple[_Node, _Node, int, int]] = []
        self._own: dict[m.State, int] = defaultdict(int)
        self._tested: dict[m.State, int] = defaultdict(int)
        for state in reached:
            self._note(state)
        for state in reached:
            self._connect(state)
        self._facts["in", _landing(machine.root)] = 0, (1 << len(self._bits)) - 1
        self._is_settled = not self._bits or any(map(self._sweep, range(_MAX_SWEEPS)))

    def at(self, site: Site, key: str) -> tuple[bool, bool]:
        """Whether the key may be set there, and whether it may not be."""
        assert site.state
        if key not in self._bits or not self._is_settled:
            return True, False
        state, unit, owner = site.state, _unit(site.state), site.owner
        is_entering = site.role == "input" or site.place.startswith("entry")
        if is_entering and unit is state:
            (may, lack), written = self._facts["in", state], self._ambient(state.line[1:])
        else:
            (may, lack), written = self._facts["at", unit], 0
        if isinstance(owner, m.Transition):
            lack = 0 if is_on_done(owner) else lack & ~self._tested[unit]
            written |= self._written(owner.actions) if site.role in ("emit", "params") else 0
        bit = self._bits[key]
        return bool((may | written) & bit), bool(lack & ~written & bit)

    def _note(self, state: m.State) -> None:
        unit = _unit(state)
        self._own[unit] |= self._written(state.entry) | self._written(state.exit)
        for each in state.transitions:
            if unit.kind == "parallel" or not each.targets:
                self._own[unit] |= self._written(each.actions)
            for atom in m.atoms_of(each.guard):
                if isinstance(atom, m.Named):
                    self._tested[unit] = -1
                elif atom.subject.path[1:]:
                    self._tested[unit] |= self._bits.get(atom.subject.path[1], 0)

    def _connect(self, state: m.State) -> None:
        unit = _unit(state)
        if unit is state and state.kind != "compound":
            self._edges.append((("in", state), ("at", state), self._ambient(state.line), 0))
            for above in state.line[1:-1]:
                self._edges += (((n, state), (n, above), 0, 0) for n in ("in", "at"))
        for each in (each for each in state.transitions if each.targets):
            sources = [unit]
            if is_on_done(each) and unit.kind == "compound":
                sources = [child for child in unit.children.values() if child.kind == "final"]
            effect = self._written(each.actions), self._tested[unit]
            target = "in", _landing(each.targets[0])
            self._edges += ((("at", source), target, *effect) for source in sources)

    def _sweep(self, number: int) -> bool:
        """Whether nothing changed. Every other one runs backwards, as loops do."""
        facts, is_settled = self._facts, True
        for source, target, written, tested in self._edges[:: -1 if number % 2 else 1]:
            (may, lack), old = facts[source], facts[target]
            new = old[0] | may | written, old[1] | (lack & ~written & ~tested)
            if new != old:
                facts[target], is_settled = new, False
        return is_settled

    def _ambient(self, states: Iterable[m.State]) -> int:
        found = 0
        for state in states:
            found |= self._own[state]
        return found

    def _written(self, actions: m.Actions) -> int:
        return sum(self._bits.get(key, 0) for key in actions.patch or ())


def _unit(state: m.State) -> m.State:
    """The outermost parallel state around it, or itself."""
    return next((each for each in reversed(state.line) if each.kind == "parallel"), state)


def _landing(state: m.State) -> m.State:
    while state.initial:
        state = state.initial
    return _unit(state)
