"""Turn a path through the search into real data, and try that on the real interpreter.

The search may allow more than a run can do. So a path counts as shown only once it has been run.
"""

import dataclasses
import json
from collections import deque
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.workflow import jobs
from seatrial.workflow import machine as m
from seatrial.workflow.exploration.forking import Forker, Point
from seatrial.workflow.exploration.graph import Trail
from seatrial.workflow.exploration.stimuli import Happening, Stimulus
from seatrial.workflow.exploration.stubs import shaped
from seatrial.workflow.interpreter import Interpreter, Snapshot
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.values import MISSING, Path, lookup, or_null

_FAILURE = {"type": "object", "properties": {"message": {"const": "it failed"}}}
_HAPPENINGS = {
    "start": "start with",
    "event": "a person sends {}",
    "decision": "the model chooses {}",
    "output": "{} gives",
    "error": "{} fails with",
    "timer": "the timer of {} runs out",
}
_DATA_CHARACTERS = 120


class Step(Struct, kw_only=True, omit_defaults=True):
    """`name` is the event's type, the invoke's `src` or the delay, and `data` what it brings.

    `taken` has each transition as its state's path and its place there. `guards` has the answers
    that named guards must give.
    """

    kind: Happening
    name: str | None = None
    data: Json = None
    guards: dict[str, bool] = {}
    taken: list[tuple[str, str]] = []
    entered: list[str] = []


class Witness(Struct, frozen=True):
    steps: list[Step]
    is_real: bool


def step_text(step: Step, arrow: str = "->") -> str:
    words = [_HAPPENINGS[step.kind].format(step.name)]
    if step.kind != "timer" and (step.data != {} or step.kind == "start"):
        words.append(data_text(step.data))
    words += (f"[{name}: {data_text(answer)}]" for name, answer in step.guards.items())
    return f" {arrow} ".join((" ".join(words), *step.entered))


def data_text(value: Json) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), _DATA_CHARACTERS)


class Tracer(Forker):
    """Notes what each fork demands of the data that came from outside."""

    def __init__(self, machine: m.Machine, properties: Sequence[m.Property]) -> None:
        super().__init__(machine, properties)
        self._machine = machine

    def witness(self, trail: Trail) -> Witness:
        self._origins: list[tuple[int, Path]] = []
        self._wanted: list[dict[Path, int]] = []
        self._guesses: deque[bool] = deque()
        self._steps: list[Step] = []
        self._is_traced = True
        point: Point | None = None
        stimuli = [edge.stimulus for edge in trail if edge.stimulus]
        for edge in trail:
            outcome = self.step(point, edge.stimulus and self._tagged(edge.stimulus), edge.answers)
            assert outcome
            point = outcome.point
            if plan := outcome.plan:
                self._steps[-1].taken += ((t.source.path, t.place) for t in plan.move.transitions)
                self._steps[-1].entered += (entry.state.path for entry in plan.move.entries)
        data = [self._data_for(*pair) for pair in zip(stimuli, self._wanted, strict=True)]
        for step, value in zip(self._steps, data, strict=True):
            step.data = or_null(value)
        assert point
        is_real = self._is_traced and self._runs(stimuli, data, point.failure is not None)
        # An event that was refused only told the search more about the context.
        return Witness([s for s in self._steps if s.kind != "event" or s.taken], is_real)

    def narrowed(self, offset: int) -> None:
        kinds, cell = self.cells.kinds, self._data >> offset & self.cells.full
        if tag := cell >> len(kinds.samples):
            number, path = self._origins[tag - 1]
            wanted = self._wanted[number]
            wanted[path] = wanted.get(path, -1) & cell & kinds.any
        else:
            self._is_traced = False

    def guessed(self, name: str, answer: bool) -> None:
        self._guesses.append(answer)
        self._steps[-1].guards[name] = answer

    def _tagged(self, stimulus: Stimulus) -> Stimulus:
        bits, place, cells = stimulus.bits, ("event", *stimulus.place), self.cells
        for path, offset in cells.offsets.items():
            if path[: len(place)] == place and not stimulus.timer:
                self._origins.append((len(self._steps), path[len(place) :]))
                bits |= len(self._origins) << len(cells.kinds.samples) << offset
        self._wanted.append({})
        self._steps.append(Step(kind=stimulus.kind, name=_name_of(stimulus)))
        return dataclasses.replace(stimulus, bits=bits)

    def _data_for(self, stimulus: Stimulus, wanted: dict[Path, int]) -> Json:
        if stimulus.timer:
            return MISSING
        kinds, plain_failure = self.cells.kinds, stimulus.kind == "error" and not wanted
        value = shaped(_FAILURE if plain_failure else stimulus.schema, wanted, kinds)
        met = all(kinds.of(lookup(value, path)) & mask for path, mask in wanted.items())
        met &= isinstance(value, dict) or stimulus.kind not in ("event", "decision")
        if not met or mismatch(stimulus.schema, or_null(value)):
            self._is_traced = False
        return value

    def _runs(self, stimuli: list[Stimulus], data: list[Json], fails: bool) -> bool:
        """The last step may go on past the point at which the path ends."""
        guesses = self._guesses
        interpreter = Interpreter(self._machine, lambda *_: bool(guesses) and guesses.popleft())
        snapshot: Snapshot | None = None
        for stimulus, value, step in zip(stimuli, data, self._steps, strict=True):
            is_last = step is self._steps[-1]
            try:
                snapshot = _deliver(interpreter, snapshot, stimulus, step, value)
            except SeatrialError as error:
                return is_last and (fails or error.problem.code == "eventless-cycle")
            entered = [state.path for state in snapshot.entered]
            if step.entered != (entered[: len(step.entered)] if is_last else entered):
                return False
        return not fails


def _deliver(
    interpreter: Interpreter, snapshot: Snapshot | None, stimulus: Stimulus, step: Step, value: Json
) -> Snapshot:
    if snapshot is None:
        return interpreter.start(value)
    if stimulus.timer:
        return interpreter.fire(
            snapshot, next(a for a in snapshot.timers if a.timer is stimulus.timer)
        )
    if stimulus.invoke is None or stimulus.kind == "decision":
        after = interpreter.send(snapshot, value | {"type": step.name})
        return after if step.taken else replace(snapshot, entered=after.entered)
    job = snapshot.running[stimulus.invoke.id]
    if stimulus.kind == "error":
        return interpreter.fail(snapshot, job, value)
    return interpreter.finish(snapshot, job, jobs.output_of(interpreter.machine, job, value))


def _name_of(stimulus: Stimulus) -> str | None:
    if stimulus.kind in ("event", "decision"):
        type = stimulus.trigger.type
        return f"{type[:-1]}other" if m.is_pattern(type) else type
    return stimulus.invoke.src if stimulus.invoke else stimulus.trigger.delay
