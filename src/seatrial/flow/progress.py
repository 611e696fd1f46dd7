"""A workflow's state, as a fold of its journal. Nothing here does I/O or reads a clock.

The interpreter cannot wait for a named guard. So a step that meets one with no answer is given up,
the guard becomes the `question`, and the step is taken anew once the journal has the answer.
"""

import json
from collections import Counter, deque
from collections.abc import Callable, Sequence

from msgspec import UNSET

from seatrial.core import events as ev
from seatrial.core.messages import Json
from seatrial.core.position import Outset
from seatrial.core.problem import Problem, SeatrialError
from seatrial.workflow import jobs
from seatrial.workflow import machine as m
from seatrial.workflow.interpreter import (
    ANONYMOUS,
    Armed,
    Called,
    Emitted,
    Event,
    Interpreter,
    Snapshot,
    Started,
)
from seatrial.workflow.values import MISSING, or_null

Answers = Sequence[tuple[str, bool]]
_Stimulus = Outset | ev.Returned | ev.Received | ev.Fired


class Unanswered(Exception):
    def __init__(self, name: str, context: dict[str, Json], event: Event) -> None:
        self.name, self.context, self.event = name, context, event


class Diverged(Exception):
    """The journal holds an event that the machine could not have led to."""

    def __init__(self, expected: str, found: str) -> None:
        self.expected, self.found = expected, found


class Progress:
    """`problem` is why the machine has failed. `invoked` is the work that has no result yet.

    `handled` is the failure that led to the latest step, if one did.
    """

    def __init__(self, machine: m.Machine, outset: Outset) -> None:
        self.machine = machine
        self.snapshot: Snapshot | None = None
        self.problem: Problem | None = None
        self.handled: Problem | None = None
        self.question: Unanswered | None = None
        self.invoked: dict[int, ev.Invoked] = {}
        self.refusals: dict[int, list[jobs.Refusal]] = {}
        self.deadlines: dict[int, float] = {}
        self.actions: deque[Called] = deque()
        self.acting: ev.Acting | None = None
        self.emitted: list[Event] = []
        self.bills: Counter[str] = Counter()  # how many of each child's have been booked
        self.steps = 0
        self._interpreter = Interpreter(machine, lambda *asked: self._guards(*asked))
        self._guards = _answering(())
        self._inbox: deque[_Stimulus] = deque([outset])
        self._answers: list[tuple[str, bool]] = []
        self._drain()

    @property
    def state(self) -> Json:
        return self.snapshot.configuration.value if self.snapshot else None

    @property
    def running(self) -> dict[int, Started]:
        alive = self.snapshot.running.values() if self.snapshot and not self.problem else ()
        return {job.serial: job for job in alive}

    @property
    def next_timer(self) -> tuple[float, Armed] | None:
        timers = self.snapshot.timers if self.snapshot else ()
        due = ((self.deadlines[armed.serial], armed) for armed in timers)
        return min(due, key=lambda pair: (pair[0], pair[1].timer.seconds), default=None)

    def accepts(self, event: Event, answers: Answers = ()) -> bool:
        """Raises `Unanswered`."""
        assert self.snapshot
        self._guards = _answering(answers)
        return self._interpreter.accepts(self.snapshot, event)

    def take(self, event: ev.Event) -> None:
        """Raises `Diverged`."""
        match event:
            case ev.Charged():
                self.bills[event.run_id] += 1
            case ev.Invoked():
                self._require_running(event)
                self.invoked[event.serial] = event
            case ev.Returned():
                self._require_running(event)
                self.invoked.pop(event.serial, None)
                self._inbox.append(event)
            case ev.Fired():
                if not ((timer := self.next_timer) and timer[1].serial == event.serial):
                    raise Diverged(self._due(), f"the timer `{event.delay}` of `{event.state}`")
                self._inbox.append(event)
            case ev.Received():
                if self.running or self.question or self.problem:
                    raise Diverged(self._due(), f"the event `{event.message.get('type')}`")
                self._answers = list(event.guards)
                self._inbox.append(event)
            case ev.Guarded():
                if not (self.question and self.question.name == event.name):
                    raise Diverged(self._due(), f"an answer of the guard `{event.name}`")
                self._answers.append((event.name, event.holds))
            case ev.Acting() | ev.Acted():
                self._act(event)
            case ev.Concluded():
                if not (self.snapshot and self.snapshot.is_done and event.output == self.output):
                    raise Diverged(self._due(), "another output")
            case ev.Rested() if event.state != self.state:
                raise Diverged(self._due(), f"the state `{json.dumps(event.state)}`")
        if isinstance(event, ev.Returned | ev.Fired | ev.Received | ev.Guarded):
            self._drain()

    @property
    def output(self) -> Json:
        return or_null(self.snapshot.output) if self.snapshot else None

    def _act(self, event: ev.Acting | ev.Acted) -> None:
        if not (self.actions and self.actions[0].name == event.name):
            raise Diverged(self._due(), f"the action `{event.name}`")
        self.acting = event if isinstance(event, ev.Acting) else None
        if isinstance(event, ev.Acted):
            self.actions.popleft()
            if error := event.error:  # a machine has no way to handle the failure of an action
                message = f"the action `{event.name}` failed: {error['message']}"
                self.problem = self.problem or Problem(error["code"], message)

    def _require_running(self, event: ev.Invoked | ev.Returned) -> None:
        if not ((job := self.running.get(event.serial)) and job.invoke.src == event.src):
            raise Diverged(self._due(), f"work of `{event.src}`")

    def _due(self) -> str:
        return f"a step from `{json.dumps(self.state)}`"

    def _drain(self) -> None:
        self.question = None
        while self._inbox and not self.problem:
            self._guards = _answering(self._answers)
            try:
                after = self._step(self._inbox[0])
            except Unanswered as question:
                self.question = question
                return
            except SeatrialError as error:
                self.problem = error.problem
                return
            time, self._answers = self._inbox.popleft().time, []
            if after:
                self._arrive(after, time)

    def _step(self, stimulus: _Stimulus) -> Snapshot | None:
        """What waited behind a guard is dropped if its state has been left meanwhile."""
        interpreter, snapshot = self._interpreter, self.snapshot
        if not (snapshot and snapshot.is_done):  # nothing that is dropped after the end is a step
            self.handled = None
        if isinstance(stimulus, Outset):
            return interpreter.start(MISSING if stimulus.input is UNSET else stimulus.input)
        assert snapshot
        if isinstance(stimulus, ev.Received):
            if not interpreter.accepts(snapshot, stimulus.message):
                raise Diverged(self._due(), f"the event `{stimulus.message['type']}`")
            return interpreter.send(snapshot, stimulus.message)
        if isinstance(stimulus, ev.Fired):
            armed = next((each for each in snapshot.timers if each.serial == stimulus.serial), None)
            return interpreter.fire(snapshot, armed) if armed else None
        if (job := self.running.get(stimulus.serial)) is None:
            return None
        if stimulus.error is not None:
            return self._fail(snapshot, job, stimulus.error)
        if job.invoke.work == "decision":
            return self._decide(snapshot, job, stimulus.output)
        result = stimulus.output
        said = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        output = jobs.output_of(self.machine, job, result, [{"role": "assistant", "content": said}])
        return interpreter.finish(snapshot, job, output)

    def _decide(self, snapshot: Snapshot, job: Started, event: Event) -> Snapshot | None:
        interpreter, settings = self._interpreter, jobs.settings_of(self.machine, job)
        if refusal := jobs.refusal_of(interpreter, snapshot, settings, event):
            refused = [*self.refusals.get(job.serial, ()), refusal]
            if len(refused) < jobs.attempts_of(settings):
                self.refusals[job.serial] = refused
                return None
            return self._fail(snapshot, job, jobs.exhausted(refused))
        after = interpreter.send(snapshot, event)
        self.refusals.pop(job.serial, None)
        return after

    def _fail(self, snapshot: Snapshot, job: Started, error: dict[str, Json]) -> Snapshot:
        self.handled = Problem(error["code"], f"`{job.invoke.src}` failed: {error['message']}")
        return self._interpreter.fail(snapshot, job, error)

    def _arrive(self, snapshot: Snapshot, time: float) -> None:
        self.snapshot, self.steps = snapshot, self.steps + 1
        self.deadlines = {
            armed.serial: self.deadlines.get(armed.serial, time + armed.timer.seconds)
            for armed in snapshot.timers
        }
        running = self.running
        self.invoked = {serial: each for serial, each in self.invoked.items() if serial in running}
        for effect in snapshot.effects:
            if isinstance(effect, Emitted):
                self.emitted.append(effect.event)
            elif effect.name != ANONYMOUS:
                self.actions.append(effect)


def _answering(answers: Answers) -> Callable[[str, dict[str, Json], Event], bool]:
    """Within one step, a guard is asked once about the same context and event."""
    left, known = deque(answers), dict[str, bool]()

    def holds(name: str, context: dict[str, Json], event: Event) -> bool:
        if (key := json.dumps([name, context, event], sort_keys=True)) not in known:
            if not left:
                raise Unanswered(name, context, event)
            answered, known[key] = left.popleft()
            if answered != name:
                raise Diverged(f"the guard `{name}`", f"an answer of `{answered}`")
        return known[key]

    return holds
