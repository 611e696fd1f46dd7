"""Which states a set of transitions leaves and enters. No data is involved.

The skeleton is SCXML's algorithm. Unlike there, a transition is internal unless it says
`reenter`, and one into another region of a parallel state leaves its own region alone.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from seatrial.workflow.machine import State, Transition


def without_conflicts(chosen: Iterable[Transition], active: Collection[State]) -> list[Transition]:
    """Of two that leave the same state the earlier wins, unless the later is from further in."""
    kept: dict[Transition, set[State]] = {}
    for transition in chosen:
        leaves, source = set(exits_of([transition], active)), transition.source
        rivals = [other for other, left in kept.items() if not leaves.isdisjoint(left)]
        if all(
            source.is_within(r.source) or r.source.kind == "final" != source.kind for r in rivals
        ):
            kept = {other: left for other, left in kept.items() if other not in rivals}
            kept[transition] = leaves
    return list(kept)


def scope_of(transition: Transition) -> tuple[State | None, bool]:
    """The state whose active descendants it leaves, and whether it leaves that one too."""
    if not transition.targets:
        return None, False
    domain = domain_of(transition)
    return domain, transition.reenter and domain is transition.source


def exits_of(
    transitions: Sequence[Transition],
    active: Collection[State],
    scope: Callable[[Transition], tuple[State | None, bool]] = scope_of,
) -> list[State]:
    """The innermost first, and regions in reverse order."""
    left: list[State] = []
    for domain, itself in map(scope, transitions):
        left += [s for s in active if domain in s.line and (itself or s is not domain)]
        left += [domain] if domain and itself and domain not in left else []
    return sorted(set(left), key=lambda state: -state.order) if left[1:] else left


def enters_without_leaving(transition: Transition) -> bool:
    """Whether it enters a state that stays active: a sibling region, or its own source."""
    if not transition.targets:
        return transition.reenter
    domain = domain_of(transition)
    return domain in transition.targets and domain is not transition.source


def entries_of(transitions: Sequence[Transition]) -> list[State]:
    """The outermost first."""
    entered: set[State] = set()
    for transition in transitions:
        domain, source = domain_of(transition), transition.source
        for target in transition.targets:
            if not (target is source is domain):
                entered.add(target)
            _descend(target, entered)
        for target in transition.targets:
            above = [state for state in target.line[1:] if state.is_within(domain)]
            for state in (*above, domain):
                if state is not domain:
                    entered.add(state)
                if state.kind == "parallel":
                    _descend(state, entered)
        if transition.reenter and domain is source:
            entered.add(source)
    return sorted(entered, key=lambda state: state.order)


def touches(
    transitions: Sequence[Transition], exits: Sequence[State], entered: Sequence[State]
) -> bool:
    """Whether the move assigns something, or starts an invoke or a timer."""
    actions = (*(t.actions for t in transitions), *(s.exit for s in exits))
    assigns = any(a.patch is not None for a in (*actions, *(s.entry for s in entered)))
    return assigns or any(state.invokes or state.timers for state in entered)


def defaults_of(state: State) -> list[State]:
    """What is entered below `state` when nothing says otherwise."""
    entered: set[State] = set()
    _descend(state, entered)
    return sorted(entered, key=lambda state: state.order)


def domain_of(transition: Transition) -> State:
    """The state within which everything happens."""
    source, targets = transition.source, transition.targets
    domain = source
    if not all(source in target.line for target in targets):
        domain = next(s for s in source.line[1:] if all(t.is_within(s) for t in targets))
    while domain.kind == "parallel" and not transition.reenter:
        regions = (r for r in domain.children.values() if all(r in t.line for t in targets))
        if (region := next(regions, None)) is None:
            break
        domain = region
    return domain


def _descend(state: State, entered: set[State]) -> None:
    below = [state.initial] if state.initial else []
    if state.kind == "parallel":
        regions = state.children.values()
        below = [r for r in regions if not any(other.is_within(r) for other in entered)]
    for child in below:
        entered.add(child)
        _descend(child, entered)
