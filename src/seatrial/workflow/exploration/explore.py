"""Walk every path of a machine, for all inputs, and judge its properties.

The search never misses what a run can do, so a claim that holds in it is proved. A path that it
finds is run before it counts as breaking a claim, or as reaching a state.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.workflow import MAX_STATES
from seatrial.workflow import machine as m
from seatrial.workflow.exploration.compiling import BITS_A_PROPERTY, FIRST, LATE, THERE
from seatrial.workflow.exploration.forking import AT_REST, Forker, Point
from seatrial.workflow.exploration.graph import Edge, Graph, Trail
from seatrial.workflow.exploration.witness import Step, Tracer, Witness
from seatrial.workflow.lint.expressions import expressions
from seatrial.workflow.lint.places import quoted
from seatrial.workflow.lint.scopes import sites_of

MAX_TRIED = 20  # paths that are run in search of a real one

_UNCONFIRMED = "though no data was found with which a run takes that path"


class Verdict(Struct, frozen=True, kw_only=True):
    """`witness` is the shortest path that breaks the claim, or that reaches its state.

    A `vacuous` claim holds only because its state is never entered, or its `when` reads nothing.
    """

    claim: str
    status: Literal["proved", "broken", "unproved", "vacuous"]
    message: str
    path: str = m.ROOT
    witness: list[Step] | None = None

    @property
    def fault(self) -> str:
        """What follows the claim in a sentence, if it is not `proved`."""
        return f"{'does not hold' if self.status == 'broken' else 'is not proved'}: {self.message}"


class Ending(Struct, frozen=True):
    """A way to end. A machine is `idle` where nothing can move it any more."""

    status: Literal["done", "idle", "error"]
    state: Json
    message: str | None = None


class Exploration(Struct, frozen=True, kw_only=True):
    """Unless it is `complete`, the search hit its cap, and `unreached` proves nothing."""

    complete: bool
    states: int
    reached: list[str]
    unreached: list[str]
    endings: list[Ending]
    verdicts: list[Verdict]


def explore(
    machine: m.Machine, properties: Sequence[m.Property], max_states: int = MAX_STATES
) -> Exploration:
    forker = Forker(machine, properties)
    graph = Graph(forker, max_states)
    judge = _Judge(machine, properties, forker, graph)
    reached = {entry.state for move, _ in forker.compiled for entry in move.entries}
    return Exploration(
        complete=graph.is_complete,
        states=len(graph.points) - 1,
        reached=[path for path, state in machine.states.items() if state in reached],
        unreached=[path for path, state in machine.states.items() if state not in reached],
        endings=_endings(graph),
        verdicts=[judge.verdict(each, n * BITS_A_PROPERTY) for n, each in enumerate(properties)],
    )


def describe(given: m.Property) -> str:
    match given.claim:
        case m.Before(first, then):
            text = f"`{first if isinstance(first, str) else first.path}` comes before `{then.path}`"
        case m.Never(state):
            text = f"`{state.path}` is never entered"
        case m.Reachable(state):
            text = f"`{state.path}` can be reached"
        case m.Finishes():
            text = "the workflow always finishes"
        case _:
            assert_never(given.claim)
    return f"{text} when {guard_text(given.when)}" if given.when else text


def guard_text(guard: m.Guard) -> str:
    def inner(part: m.Guard) -> str:
        return f"({guard_text(part)})" if isinstance(part, m.Junction) else guard_text(part)

    match guard:
        case m.Truthy(subject):
            return subject.written
        case m.Compare(subject, op, value):
            return f"{subject.written} {op} {json.dumps(value, ensure_ascii=False)}"
        case m.Named(name):
            return name
        case m.Junction(every, guards):
            return (" and " if every else " or ").join(map(inner, guards))
        case m.Not(part):
            return f"not {inner(part)}"
        case _:
            assert_never(guard)


class _Judge:
    def __init__(
        self, machine: m.Machine, properties: Sequence[m.Property], forker: Forker, graph: Graph
    ) -> None:
        self._machine, self._properties = machine, properties
        self._forker, self._graph = forker, graph
        self._marks = 0
        for edges in graph.edges if properties else ():
            for edge in edges:
                self._marks |= edge.marks

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._machine, self._properties)

    @cached_property
    def _slips(self) -> set[m.Atom | None]:
        """The tests in properties whose path lint knows to lead nowhere."""
        sites = (site for site in sites_of(self._machine) if site.atom and not site.owner)
        return {s.atom for s in sites if any(f.severity == "error" for f in expressions([s]))}

    def verdict(self, given: m.Property, shift: int) -> Verdict:
        found = self._searched(given, shift)
        for atom in m.atoms_of(given.when) if found.status == "proved" else ():
            if not isinstance(atom, m.Named) and atom in self._slips:
                said = f"{quoted(atom.subject.written)} is always missing, so that shows nothing"
                return replace(found, status="vacuous", message=said, witness=None)
        return found

    def _searched(self, given: m.Property, shift: int) -> Verdict:
        claim, text = given.claim, describe(given)
        if isinstance(claim, m.Finishes):
            return self._finishing(text, given.when)
        path = (claim.then if isinstance(claim, m.Before) else claim.state).path
        is_entered = self._marks >> shift & THERE
        trails = self._graph.trails(lambda edge: edge.marks >> shift & LATE, FIRST << shift)
        found = self._best(trails) if is_entered else None
        if found and isinstance(claim, m.Reachable):
            status: Literal["proved", "unproved"] = "proved" if found.is_real else "unproved"
            said = "a path reaches it" if found.is_real else f"a path may reach it, {_UNCONFIRMED}"
            return Verdict(claim=text, status=status, message=said, path=path, witness=found.steps)
        if found:
            early = " first" if isinstance(claim, m.Before) else ""
            return _broken(text, f"a path enters `{path}`{early}", path, found)
        if not self._graph.is_complete:
            return self._capped(text, path)
        if isinstance(claim, m.Never) or is_entered:
            return Verdict(claim=text, status="proved", message="it holds on every path", path=path)
        never = f"no path enters `{path}`" + " under that condition" * bool(given.when)
        if isinstance(claim, m.Reachable):
            return Verdict(claim=text, status="broken", message=never, path=path)
        return Verdict(
            claim=text, status="vacuous", message=f"{never}, so that shows nothing", path=path
        )

    def _finishing(self, text: str, when: m.Guard | None) -> Verdict:
        graph = self._graph
        failed = {n for n, point in enumerate(graph.points) if point and point.failure}
        doomed = graph.doomed()
        stuck = {n for n in doomed if not graph.edges[n]}
        for numbers, fault in (
            (failed, ""),
            (stuck, "a path gets stuck in `{}`"),
            (doomed, "from `{}` no path finishes"),
            (graph.circling(), "a path can go round through `{}` for ever without a person"),
        ):
            points = {n: point for n in numbers if (point := graph.points[n])}
            bad = {n for n, point in points.items() if self._forker.may_hold(when, point.data)}
            if trails := list(islice(graph.trails(_into(bad)), MAX_TRIED if bad else 0)):
                trail, found = self._best_of(trails)
                point = points[trail[-1].to]
                path = point.configuration.leaves[0].path
                if failure := point.failure:
                    return _broken(text, failure.message, failure.path or path, found)
                return _broken(text, fault.format(path), path, found)
        if not graph.is_complete:
            return self._capped(text, m.ROOT)
        return Verdict(claim=text, status="proved", message="it holds on every path")

    def _best(self, trails: Iterator[Trail]) -> Witness | None:
        tried = list(islice(trails, MAX_TRIED))
        return self._best_of(tried)[1] if tried else None

    def _best_of(self, trails: Iterable[Trail]) -> tuple[Trail, Witness]:
        """The first that can be run, or else the first."""
        tried = []
        for trail in trails:
            tried.append((trail, self._tracer.witness(trail)))
            if tried[-1][1].is_real:
                return tried[-1]
        return tried[0]

    def _capped(self, text: str, path: str) -> Verdict:
        count = len(self._graph.points) - 1
        said = f"the search stopped at its cap, after {count:,} states, so it proved nothing"
        return Verdict(claim=text, status="unproved", message=said, path=path)


def _into(numbers: set[int]) -> Callable[[Edge], bool]:
    return lambda edge: edge.to in numbers


def _broken(text: str, fault: str, path: str, found: Witness) -> Verdict:
    status: Literal["broken", "unproved"] = "broken" if found.is_real else "unproved"
    message = fault if found.is_real else f"{fault}, {_UNCONFIRMED}"
    return Verdict(claim=text, status=status, message=message, path=path, witness=found.steps)


def _endings(graph: Graph) -> list[Ending]:
    def ending(point: Point) -> Ending:
        value = point.configuration.value
        if point.failure:
            return Ending("error", value, point.failure.message)
        if not point.configuration.is_final:
            return Ending("idle", value)
        fails = any(state.is_failure for state in point.configuration.leaves)
        return Ending("done", value, "a run fails here" if fails else None)

    ends = (p for p, edges in zip(graph.points, graph.edges, strict=False) if p and not edges)
    distinct = {(p.configuration, p.failure): p for p in ends if p.phase == AT_REST}
    return list(map(ending, distinct.values()))
