"""Take one microstep on sets of values, and so for all inputs at once.

A guard that could go either way forks the step, and each side knows more about what it read.
The step is simply taken again for each side, with the answers so far as its script.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from seatrial.core.problem import Problem, SeatrialError
from seatrial.workflow import machine as m
from seatrial.workflow.chart import Chart, Chosen, Configuration, Move, Plan, is_taken
from seatrial.workflow.exploration.cells import Cells, Patch
from seatrial.workflow.exploration.compiling import FIRST, LATE, THERE, Compiled, Compiler, shared
from seatrial.workflow.exploration.liveness import live_cells, read_by
from seatrial.workflow.exploration.stimuli import Stimuli, Stimulus

AT_REST, STIRRED, CALM = 0, 1, 2  # when calm, eventless transitions wait for the next event


class Point(NamedTuple):
    """One state of the search. `queue` has the events of states that have finished."""

    configuration: Configuration
    data: int
    running: int
    armed: int
    queue: tuple[tuple[str, int], ...]
    phase: int
    failure: Problem | None = None


class Outcome(NamedTuple):
    point: Point
    marks: int
    answers: tuple[bool, ...]
    plan: Plan | None


class Forker:
    def __init__(self, machine: m.Machine, properties: Sequence[m.Property]) -> None:
        self.chart = Chart(machine)
        self.cells = cells = Cells(machine, (each.when for each in properties))
        self.stimuli = Stimuli(machine, cells)
        self._compiler = compiler = Compiler(cells, self.stimuli, properties)
        whens = {s: [when for _, when in listed if when] for s, listed in compiler.watchers.items()}
        self._live_by_state = live_cells(machine, cells, whens)
        lasting = (each.when for each in properties if isinstance(each.claim, m.Finishes))
        self._always_live = read_by(cells, lasting)
        if self.chart.has_gaps:  # a state that fills one reads without having been entered
            self._always_live |= cells.mask_of(cells.offsets) & ~cells.events
        self._live: dict[Configuration, int] = {}
        self.compiled: dict[tuple[Move, int], Compiled] = {}
        self._data, self._script, self._answers = 0, tuple[bool, ...](), tuple[bool, ...]()
        self._untried: list[tuple[bool, ...]] = []

    def outcomes(self, point: Point | None, stimulus: Stimulus | None) -> Iterator[Outcome | None]:
        """Of a stimulus at rest, or else of the next microstep. Without a point, of the start."""
        untried: list[tuple[bool, ...]] = [()]
        while untried:
            self._untried = untried
            yield self.step(point, stimulus, untried.pop())

    def step(
        self, point: Point | None, stimulus: Stimulus | None, script: tuple[bool, ...]
    ) -> Outcome | None:
        """`None` if a decision's event is refused, which changes nothing."""
        self._script, self._answers = script, ()
        self._data = (point.data if point else 0) | (stimulus.bits if stimulus else 0)
        if point is None:
            return self._open()
        if stimulus is None:
            return self._go_on(point)
        chosen = point.configuration.select(stimulus.trigger, self._holds)
        by_model = stimulus.kind == "decision"
        if (by_model or stimulus.kind == "event") and not is_taken(chosen, by_model):
            refused = self._at(point.configuration, point.running, point.armed, (), AT_REST)
            return Outcome(refused, 0, self._answers, None) if stimulus.kind == "event" else None
        if stimulus.kind == "error" and not chosen:
            invoke = stimulus.invoke
            assert invoke
            message = f"`{invoke.src}` fails in `{invoke.state.path}`, and nothing handles that"
            return self._fail(point, Problem("machine-error", message, invoke.state.path))
        marks = self._compiler.firsts.get(stimulus.trigger.type, 0)
        return self._follow(point, chosen, marks, stimulus.ends, stimulus.fires)

    def may_hold(self, guard: m.Guard | None, data: int) -> bool:
        """Where the latest event has been forgotten, it may have been any."""
        cells, self._untried = self.cells, [()]
        if not data & cells.events:
            data |= sum(cells.kinds.any << at for at in cells.offsets.values()) & cells.events
        while guard and self._untried:
            self._data, self._script, self._answers = data, self._untried.pop(), ()
            if self._holds(guard):
                return True
        return guard is None

    def narrowed(self, offset: int) -> None:
        """A fork has just told more about this cell."""

    def guessed(self, name: str, answer: bool) -> None:
        """A fork has just answered a named guard of the machine's."""

    def _open(self) -> Outcome:
        patch, plan = self.cells.opening(), self.chart.opening
        self._split(shared([patch], ~self.cells.events))
        self._apply(patch, self._data)
        return self._take(Point(plan.after, 0, 0, 0, (), STIRRED), plan, 0, 0, 0, True)

    def _go_on(self, point: Point) -> Outcome:
        configuration = point.configuration
        try:
            chosen = configuration.select_eventless(self._holds) if point.phase == STIRRED else ()
        except SeatrialError as error:
            return self._fail(point, error.problem)
        if chosen:
            plan = configuration.plan(chosen)
            return self._take(point, plan, 0, 0, 0, plan.stirs)
        if not point.queue:
            rest = self._at(point.configuration, point.running, point.armed, (), AT_REST)
            return Outcome(rest, 0, self._answers, None)
        id, bits = point.queue[0]
        self._data = self._data & ~self.cells.events | bits
        chosen = configuration.select(m.Trigger(m.FINISHED, id), self._holds)
        return self._follow(point._replace(queue=point.queue[1:]), chosen, 0, 0, 0)

    def _follow(self, point: Point, chosen: Chosen, marks: int, ends: int, fires: int) -> Outcome:
        return self._take(point, point.configuration.plan(chosen), marks, ends, fires, True)

    def _take(
        self, point: Point, plan: Plan, marks: int, ends: int, fires: int, stirred: bool
    ) -> Outcome:
        """In the order of `interpreter._Step.take`."""
        key = plan.move, self._live_in(plan.after)
        if (work := self.compiled.get(key)) is None:
            work = self.compiled[key] = self._compiler.compile(*key)
        if work.splits:
            self._split(work.splits)
        old, queue, running = self._data, point.queue, point.running & ~work.stops
        for patch in work.exits:
            self._apply(patch, self._data)
        for patch in work.patches:
            self._apply(patch, old)
        for entry in work.entries:
            for shift, when in entry.watchers:
                if when is None or self._holds(when, own=False):
                    marks |= (THERE if marks >> shift & FIRST else THERE | LATE) << shift
            marks |= entry.first
            self._apply(entry.patch, self._data)
            for id, patch in entry.finishes:
                queue += ((id, self._rendered(patch, self._data)),)
        if (running | 1 << len(self.stimuli.invokes)) & work.clashes:
            path = plan.move.entries[-1].state.path
            message = f"`{path}` is entered while an invoke of the same id is running"
            return self._fail(point, Problem("duplicate-invoke-id", message, path), marks, plan)
        after = plan.after
        running, armed = (
            running & ~ends | work.starts,
            point.armed & ~(fires | work.disarms) | work.arms,
        )
        if after.is_final:
            return Outcome(Point(after, 0, 0, 0, (), AT_REST), marks, self._answers, plan)
        phase = STIRRED if stirred and after.has_eventless else CALM if queue else AT_REST
        return Outcome(self._at(after, running, armed, queue, phase), marks, self._answers, plan)

    def _at(
        self,
        configuration: Configuration,
        running: int,
        armed: int,
        queue: tuple[tuple[str, int], ...],
        phase: int,
    ) -> Point:
        live = self._live_in(configuration)
        data = self._data & (live | self.cells.events if phase == STIRRED else live)
        return Point(configuration, data, running, armed, queue, phase)

    def _fail(
        self, point: Point, why: Problem, marks: int = 0, plan: Plan | None = None
    ) -> Outcome:
        failed = Point(point.configuration, self._data & self._always_live, 0, 0, (), AT_REST, why)
        return Outcome(failed, marks, self._answers, plan)

    def _live_in(self, configuration: Configuration) -> int:
        """Of the context's cells."""
        if (live := self._live.get(configuration)) is None:
            masks = (self._live_by_state.get(state, 0) for state in configuration.states)
            live = reduce(or_, masks, self._always_live) & ~self.cells.events
            self._live[configuration] = live
        return live

    def _apply(self, patch: Patch, source: int) -> None:
        self._data = self._data & patch.keep | self._rendered(patch, source)

    def _rendered(self, patch: Patch, source: int) -> int:
        bits, cells = patch.constants, self.cells
        for to, offset, counts in patch.copies:
            value = source >> offset & cells.full
            bits |= (cells.kinds.incremented(value & cells.kinds.any) if counts else value) << to
        return bits

    def _holds(self, guard: m.Guard, own: bool = True) -> bool:
        match guard:
            case m.Truthy() | m.Compare():
                source, kinds = self.cells.test_of(guard)
                if isinstance(source, int):
                    return bool(source & kinds)
                return self._test(self.cells.offsets[source], kinds)
            case m.Junction(every, guards):
                answers = (self._holds(each, own) for each in guards)
                return all(answers) if every else any(answers)
            case m.Not(inner):
                return not self._holds(inner, own)
        answer = self._fork()
        if own:
            self.guessed(guard.name, answer)
        return answer

    def _test(self, offset: int, kinds: int) -> bool:
        possible = self._data >> offset & self.cells.kinds.any
        if (holding := possible & kinds) in (0, possible):
            return bool(holding)
        answer = self._fork()
        self._data ^= (possible ^ holding if answer else holding) << offset
        self.narrowed(offset)
        return answer

    def _fork(self) -> bool:
        if (place := len(self._answers)) < len(self._script):
            answer = self._script[place]
        else:
            answer = True
            self._untried.append((*self._answers, False))
        self._answers += (answer,)
        return answer

    def _split(self, offsets: Sequence[int]) -> None:
        for offset in offsets:
            for kinds in self.cells.distinctions(offset):
                self._test(offset, kinds)
