"""Loops of `always`, `choice` and `onDone`, which go round without waiting for anything."""

from collections.abc import Iterator, Mapping
from itertools import islice

from seatrial.core.problem import Problem, Severity
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.routes import defaults_in, is_concurrent, is_on_done
from seatrial.workflow.moves import entries_of, exits_of, touches

_MAX_BRANCHES = 100  # of one state; each would also be followed from every state inside it


def eventless_cycles(reached: Mapping[m.State, None]) -> Iterator[Problem]:
    tried = {s: list(islice(_tried(s), _MAX_BRANCHES)) for s in reached if not s.children}
    edges = {
        state: [to for t in tried[state] for to in _next(state, t)]
        if state in tried
        else [child for child in defaults_in(state) if child in reached]
        for state in reached
    }
    for loop in _loops(edges):
        leaves = {s: tried[s] for s in sorted(loop, key=lambda s: s.order) if s in tried}
        if verdict := _judged(leaves, loop):
            severity, how = verdict
            fault = f"{names((s.path for s in leaves), 6)} {how}, without waiting for an event"
            fix = "wait for an event or an invoke in the loop, or count its rounds in a guard"
            yield finding("eventless-cycle", next(iter(leaves)).path, fault, fix, severity)


def _tried(leaf: m.State) -> Iterator[m.Transition]:
    """In their order, up to the first that is sure to be taken."""
    if leaf.is_end:
        return
    lists = [state.always for state in (leaf.line[:1] if leaf.kind == "choice" else leaf.line)]
    if leaf.kind == "final":
        lists.append(list(filter(is_on_done, leaf.line[1].on.get(m.FINISHED, ()))))
    for transition in (each for listed in lists for each in listed):
        yield transition
        if transition.guard is None:
            return


def _next(leaf: m.State, transition: m.Transition) -> tuple[m.State, ...]:
    """One that changes no state, assigns nothing and starts nothing is not tried again."""
    if is_on_done(transition):
        return transition.targets
    landing = transition.targets[0] if transition.targets else leaf
    while landing.initial:
        landing = landing.initial
    alone = [transition]
    if landing is leaf and not touches(alone, exits_of(alone, leaf.line), entries_of(alone)):
        return ()
    return transition.targets or (leaf,)


def _judged(
    leaves: dict[m.State, list[m.Transition]], loop: set[m.State]
) -> tuple[Severity, str] | None:
    """Nothing is said of a loop that changes what its guards read, since it may well end."""
    steps = [(leaf, t) for leaf, tried in leaves.items() for t in tried]
    inner = [t for leaf, t in steps if not loop.isdisjoint(_next(leaf, t))]
    around = {state for leaf in leaves for state in leaf.line}
    # Another region may leave the loop, and a pattern may take the place of an `onDone`.
    is_alone = not any(map(is_concurrent, leaves))
    if any(map(is_on_done, inner)):
        is_alone &= not any("*" in key or "xstate" in key for s in around for key in _keys(s))
    has_no_exit = len(inner) == len(steps) and all(t[-1].guard is None for t in leaves.values())
    if is_alone and has_no_exit:
        return "error", "would go round for ever"
    actions = [*(t.actions for t in inner), *(a for s in around for a in (s.entry, s.exit))]
    changed = {key for each in actions for key in each.patch or ()}
    atoms = [atom for _, t in steps for atom in m.atoms_of(t.guard)]
    paths = [atom.subject.path for atom in atoms if not isinstance(atom, m.Named)]
    is_named = len(paths) < len(atoms)
    if (is_named and changed) or any(p[1:2] and p[1] in changed for p in paths):
        return None
    forks = sum(tried[0].guard is not None for tried in leaves.values())
    if is_alone and forks == 1 and not is_named and not any(map(is_on_done, inner)):
        return "error", "would go round for ever once begun, as nothing changes what a guard reads"
    return "warning", "may go round for ever"


def _keys(state: m.State) -> list[str]:
    return list(state.raw.get("on", ()))


def _loops(edges: Mapping[m.State, list[m.State]]) -> Iterator[set[m.State]]:
    """The strongly connected components that have an edge, by Kosaraju's two passes."""
    finished, seen = [], set[m.State]()
    stack: list[tuple[m.State | None, Iterator[m.State]]] = [(None, iter(edges))]
    sources: dict[m.State, list[m.State]] = {state: [] for state in edges}
    while stack:
        if (state := next((s for s in stack[-1][1] if s not in seen), None)) is None:
            finished.append(stack.pop()[0])
            continue
        seen.add(state)
        stack.append((state, iter(edges[state])))
        for target in edges[state]:
            sources[target].append(state)
    for start in reversed(finished):
        if start is None or start not in seen:
            continue
        seen.remove(start)
        members = [start]
        for state in members:
            fresh = seen.intersection(sources[state])
            seen -= fresh
            members += fresh
        if members[1:] or start in edges[start]:
            yield set(members)
