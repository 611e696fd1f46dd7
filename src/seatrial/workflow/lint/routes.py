"""Where a run can get to if every guard may pass, and whether it can finish from there."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cache

from seatrial.core.problem import Problem
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.moves import domain_of

_Node = tuple[str, m.State]


def reached_in(machine: m.Machine) -> dict[m.State, None]:
    """The nearest first. This follows `moves.entries_of`, but enters no default twice."""
    reached: dict[m.State, None] = {}
    pending: deque[m.State] = deque()
    defaulted: set[m.State] = set()
    unopened: dict[m.State, list[m.State]] = {}

    def reach(state: m.State) -> None:
        if state not in reached:
            reached[state] = None
            pending.append(state)

    def descend(state: m.State) -> None:
        if state not in defaulted:
            defaulted.add(state)
            reach(state)
            for child in defaults_in(state):
                descend(child)

    descend(machine.root)
    while pending:
        for transition in () if (state := pending.popleft()).is_end else state.transitions:
            above = dict.fromkeys(s for target in transition.targets for s in target.line[1:])
            for each in above:
                reach(each)
                is_pending = each.kind == "parallel" and each not in defaulted
                if is_pending and unopened.get(each, True) and domain_of(transition) in each.line:
                    regions = unopened.get(each, each.children.values())
                    unopened[each] = [region for region in regions if region in above]
                    for region in (region for region in regions if region not in above):
                        descend(region)
            for target in transition.targets:
                descend(target)
    del reached[machine.root]
    return reached


def defaults_in(state: m.State) -> Iterable[m.State]:
    """The children that are entered with it."""
    return [state.initial] if state.initial else state.children.values()


def is_concurrent(state: m.State) -> bool:
    return any(above.kind == "parallel" for above in state.line[1:])


def never_waits(state: m.State) -> bool:
    """The step that enters it ends the run or leaves it, before an event, timer or invoke."""
    is_left = state.kind == "choice" and all(state not in each.targets for each in state.always)
    return state.is_end or is_left


def is_on_done(transition: m.Transition) -> bool:
    return transition.trigger == m.Trigger(m.FINISHED, transition.source.id)


def unreachable(machine: m.Machine, reached: Mapping[m.State, None]) -> Iterator[Problem]:
    for state in machine.states.values():
        if state not in reached and (state.parent is machine.root or state.parent in reached):
            fix = "make it the target of a transition, or remove it"
            yield finding("unreachable-state", state.path, "no path leads to it", fix)
    if not any(state.kind == "final" for state in reached):
        fault, fix = "no path leads to a final state", 'end in a state with `"type": "final"`'
        yield finding("missing-final", m.ROOT, fault, fix, "warning")


def traps(machine: m.Machine, reached: Mapping[m.State, None]) -> Iterator[Problem]:
    """What leads only to a dead end is not reported again."""
    ways = _Ways(reached)
    ends = [state for state in reached if state.is_end]
    leaves = [state for state in reached if not state.children and not state.is_end]
    stuck = [state for state in leaves if ways.is_stuck(state)]
    for state in stuck:
        fault, fix = "nothing leads out of it", 'add a transition, or `"type": "final"`'
        if state.kind == "final":
            if ways.waits_for_others(state):
                continue
            fault = "it ends only the state around it, and nothing leads on from there"
            fix = f"add `onDone` to `{_finished_with(state)[-1].path}`"
        # Without an end anywhere, resting for good may be what the author wants.
        yield finding("dead-end", state.path, fault, fix, "error" if ends else "warning")
    hopeful = ways.leading_to([*ends, *stuck])
    for state in leaves if ends else ():
        if ("in", state) not in hopeful:
            fault = "no path leads from it to a final state at the top level"
            yield finding("cannot-finish", state.path, fault, "add a way out", "warning")


class _Ways:
    """A graph with too many edges, never too few.

    A state has three nodes: being entered (`in`), being active (`at`) and having finished (`done`).
    """

    def __init__(self, reached: Mapping[m.State, None]) -> None:
        self._reached, self._can_finish = reached, cache(self._finishes)
        self._sources: dict[_Node, list[_Node]] = defaultdict(list)
        self._lively: set[_Node] = set()
        for state in reached:
            assert state.parent
            self._link(("at", state), ("at", state.parent))
            for child in defaults_in(state):
                self._link(("in", state), ("in", child))
            if not state.children:
                self._link(("in", state), ("at", state))
            for finished in self._finishing(state):
                self._link(("in", state), ("done", finished))
            for transition in state.transitions:
                self._add(transition)

    def is_stuck(self, leaf: m.State) -> bool:
        nodes = [*(("at", s) for s in leaf.line), *(("done", s) for s in self._finishing(leaf))]
        return self._lively.isdisjoint(nodes)

    def waits_for_others(self, final: m.State) -> bool:
        """Then the fault lies with the region that cannot finish."""
        return not all(map(self._can_finish, _finished_with(final)))

    def leading_to(self, states: Iterable[m.State]) -> set[Hashable]:
        pending: list[_Node] = [("in", state) for state in states]
        found: set[Hashable] = set(pending)
        while pending:
            fresh = set(self._sources[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found

    def _add(self, transition: m.Transition) -> None:
        source, trigger = transition.source, transition.trigger
        nodes = [("done" if is_on_done(transition) else "at", source)]
        # What leaves its own region moves the other regions too.
        for region, above in zip(source.line, source.line[1:], strict=False):
            if above.kind == "parallel" and any(region not in t.line for t in transition.targets):
                nodes.append(("at", above))
        is_heard = trigger and not trigger.type.startswith(m.ENGINE) and not transition.is_empty
        if transition.targets or is_heard:
            self._lively.update(nodes)
        for node in nodes:
            for target in transition.targets:
                self._link(node, ("in", target))

    def _link(self, source: _Node, target: _Node) -> None:
        self._sources[target].append(source)

    def _finishing(self, state: m.State) -> list[m.State]:
        return list(filter(self._can_finish, _finished_with(state)))

    def _finishes(self, state: m.State) -> bool:
        inside = state.children.values()
        if state.kind == "parallel":
            return all(region.kind == "final" or self._can_finish(region) for region in inside)
        return any(child.kind == "final" and child in self._reached for child in inside)


def _finished_with(state: m.State) -> list[m.State]:
    """The states that may finish when it is entered, the innermost first."""
    found: list[m.State] = []
    for above in state.line[1:] if state.kind == "final" else ():
        if found and above.kind != "parallel":
            break
        found.append(above)
    return found
