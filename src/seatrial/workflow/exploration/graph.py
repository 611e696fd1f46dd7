"""Every state that a machine can be in, and the steps between them."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from seatrial.workflow import machine as m
from seatrial.workflow.exploration.forking import AT_REST, Forker, Point
from seatrial.workflow.exploration.stimuli import Stimulus

EDGES_A_STATE = 25  # on average, before the search gives up: one step can fork without end
ORIGIN = 0  # the number of the moment before the start


class Edge(NamedTuple):
    """Without a `stimulus`, the machine moves on by itself.

    An event that is refused moves nothing: that edge only leads to knowing more about the context.
    """

    to: int
    marks: int
    stimulus: Stimulus | None
    answers: tuple[bool, ...]
    is_refusal: bool

    @property
    def is_personal(self) -> bool:
        if (stimulus := self.stimulus) is None or self.is_refusal:
            return False
        asked = stimulus.invoke is not None and stimulus.invoke.src == m.USER_INPUT
        return stimulus.kind == "event" or asked


Trail = list[Edge]


class Graph:
    """Only the first `len(edges)` of the `points` have been looked beyond."""

    def __init__(self, forker: Forker, max_states: int) -> None:
        self.points: list[Point | None] = [None]
        self.edges: list[list[Edge]] = []
        collects = gc.isenabled()
        gc.disable()  # all that the search makes stays in use, and looking it over halves the speed
        try:
            self.is_complete = self._search(forker, max_states)
        finally:
            if collects:
                gc.enable()

    def _search(self, forker: Forker, max_states: int) -> bool:
        points, room, stimuli = self.points, max_states * EDGES_A_STATE, forker.stimuli
        numbers: dict[Point, int] = {}
        for point in points:
            if point is None:
                happenings: Sequence[Stimulus | None] = (stimuli.start,)
            elif point.phase != AT_REST:
                happenings = (None,)
            elif point.failure or point.configuration.is_final:
                happenings = ()
            else:
                happenings = stimuli.at(point.configuration, point.running, point.armed)
            edges = []
            for stimulus in happenings:
                for outcome in forker.outcomes(point, stimulus):
                    if (room := room - 1) < 0 or len(points) > max_states:
                        return False
                    if outcome is None:
                        continue
                    after, marks, answers, plan = outcome
                    if (number := numbers.get(after)) is None:
                        number = numbers[after] = len(points)
                        points.append(after)
                    if plan or after != point:
                        is_refusal = not plan and stimulus is not None and stimulus.kind == "event"
                        edges.append(Edge(number, marks, stimulus, answers, is_refusal))
            self.edges.append(edges)
        return True

    def trails(self, ends: Callable[[Edge], object], barred: int = 0) -> Iterator[Trail]:
        """To each edge that `ends` accepts, the shortest first. None passes a `barred` mark.

        Length is counted in stimuli.
        """
        came: dict[int, tuple[int, Edge] | None] = {}
        pending: deque[tuple[int, tuple[int, Edge] | None]] = deque([(ORIGIN, None)])
        while pending:
            number, way = pending.popleft()
            if way and ends(way[1]):
                trail = [way[1]]
                back = came[way[0]]
                while back:
                    trail.append(back[1])
                    back = came[back[0]]
                yield trail[::-1]
            if number in came or (way and way[1].marks & barred):
                continue
            came[number] = way
            for edge in self.edges[number] if number < len(self.edges) else ():
                (pending.append if edge.stimulus else pending.appendleft)((edge.to, (number, edge)))

    def doomed(self) -> set[int]:
        """Those from which no path ends, not even in a failure."""
        ends = [
            n for n, p in enumerate(self.points) if p and (p.failure or p.configuration.is_final)
        ]
        hopeful = {*ends, *range(len(self.edges), len(self.points))}
        targets = [[edge.to for edge in edges] for edges in self.edges]
        sources, pending = self._sources(targets), list(hopeful)
        while pending:
            found = set(sources[pending.pop()]) - hopeful
            hopeful |= found
            pending += found
        return set(range(1, len(self.edges))) - hopeful

    def circling(self) -> set[int]:
        """Those on or between cycles in which no person is ever waited for.

        A wait may be one for only some of its data. Refusals lead on to the rest.
        """
        waits = {n for n, edges in enumerate(self.edges) if _waits(edges)}
        targets = [
            [edge.to for edge in edges if edge.is_refusal or not (n in waits or edge.is_personal)]
            for n, edges in enumerate(self.edges)
        ]
        left, sources = set(range(1, len(self.edges))), self._sources(targets)
        for ahead, behind in ((targets, sources), (sources, targets)):
            counts = {n: sum(other in left for other in ahead[n]) for n in left}
            pending = [n for n, count in counts.items() if not count]
            while pending:
                left.remove(number := pending.pop())
                for other in (each for each in behind[number] if each in left):
                    counts[other] -= 1
                    pending += [other] * (counts[other] == 0)
        return left - waits

    def _sources(self, targets: list[list[int]]) -> list[list[int]]:
        sources: list[list[int]] = [[] for _ in self.points]
        for number, listed in enumerate(targets):
            for target in listed:
                sources[target].append(number)
        return sources


def _waits(edges: list[Edge]) -> bool:
    """A run turns to a person only when no other work is in flight, and no timer is due."""
    others = (edge.stimulus for edge in edges if edge.stimulus and not edge.is_personal)
    is_busy = (each.invoke or (each.timer and not each.timer.seconds) for each in others)
    return any(edge.is_personal for edge in edges) and not any(is_busy)
