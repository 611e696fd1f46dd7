"""Step a machine: a snapshot and an event give the next snapshot, and what the host must do."""

from collections import deque
from collections.abc import Callable
from typing import assert_never

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.workflow import machine as m
from seatrial.workflow.chart import Chart, Chosen, Configuration, Entry, Plan, is_taken
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.templates import Template, render
from seatrial.workflow.values import (
    MISSING,
    compare,
    is_number,
    is_truthy,
    lookup,
    or_null,
    require_bounded,
    text_of,
)

MAX_MICROSTEPS = 1000  # for one event; more means that eventless transitions go round
ANONYMOUS = "(anonymous)"  # what emitting anything but an object comes to. No host is called

Event = dict[str, Json]
Guards = Callable[[str, dict[str, Json], Event], bool]
"""Answers a named guard, given the context and the event."""


class Started(Struct, frozen=True):
    """An invoke in flight. `serial` is never used again in a run."""

    invoke: m.Invoke
    input: Json
    serial: int


class Armed(Struct, frozen=True):
    timer: m.Timer
    serial: int


class Emitted(Struct, frozen=True):
    event: Event


class Called(Struct, frozen=True):
    """A named action."""

    name: str
    params: Json


class Snapshot(Struct, frozen=True, kw_only=True):
    """`running` is by the invoke's id. `effects`, `entered` and `taken` are of the latest step."""

    configuration: Configuration
    context: dict[str, Json]
    running: dict[str, Started] = {}
    timers: tuple[Armed, ...] = ()
    output: Json = MISSING
    serial: int = 0
    effects: tuple[Emitted | Called, ...] = ()
    entered: tuple[m.State, ...] = ()
    taken: Chosen = ()

    @property
    def is_done(self) -> bool:
        return self.configuration.is_final


class Interpreter:
    """Every method raises `SeatrialError` if the machine fails, and changes nothing it is given."""

    def __init__(self, machine: m.Machine, guards: Guards) -> None:
        self.machine, self._chart, self._guards = machine, Chart(machine), guards

    def start(self, input: Json = MISSING) -> Snapshot:
        machine = self.machine
        if why := mismatch(machine.schema("input"), or_null(input)):
            raise SeatrialError("invalid-machine-input", f"the input does not fit: {why}")
        context = render(machine.context, {"input": input})
        if "context" in machine.document and (why := mismatch(machine.schema("context"), context)):
            message = f"the initial context does not fit: {why}"
            raise SeatrialError("invalid-initial-context", message, path="context")
        event = _object(type=m.INIT, input=input)
        step = _Step(
            Snapshot(configuration=self._chart.opening.after, context=context), event, self._guards
        )
        step.take(self._chart.opening)
        return step.settled()

    def accepts(self, snapshot: Snapshot, event: Event, *, by_model: bool = False) -> bool:
        """Whether an event from outside would do anything."""
        if snapshot.is_done or m.is_engines(event["type"]):
            return False
        chosen = _Step(snapshot, event, self._guards).select(m.Trigger(event["type"]))
        return is_taken(chosen, by_model)

    def send(self, snapshot: Snapshot, event: Event) -> Snapshot:
        step = _Step(snapshot, event, self._guards)
        step.follow(step.select(m.Trigger(event["type"])))
        return step.settled()

    def finish(self, snapshot: Snapshot, job: Started, output: Json) -> Snapshot:
        """`output` is what `event.output` is to be."""
        event = _object(type=m.DONE, actorId=job.invoke.id, output=output)
        return self._settle(snapshot, job, event)

    def fail(self, snapshot: Snapshot, job: Started, error: Json) -> Snapshot:
        event = _object(type=m.ERROR, actorId=job.invoke.id, error=error)
        return self._settle(snapshot, job, event)

    def fire(self, snapshot: Snapshot, armed: Armed) -> Snapshot:
        timer = armed.timer
        delay = int(timer.delay) if timer.delay.isdecimal() else timer.delay
        step = _Step(
            snapshot, _object(type=m.AFTER, delay=delay, stateId=timer.state.id), self._guards
        )
        step.timers.remove(armed)
        step.follow(step.select(timer.trigger))
        return step.settled()

    def _settle(self, snapshot: Snapshot, job: Started, event: Event) -> Snapshot:
        step, invoke = _Step(snapshot, event, self._guards), job.invoke
        chosen = step.select(m.Trigger(event["type"], invoke.id))
        if event["type"] == m.ERROR and not chosen:
            error = event.get("error")
            why = shorten(
                text_of(error.get("message", error) if isinstance(error, dict) else error), 300
            )
            message = f"`{invoke.src}` failed in `{invoke.state.path}`, which has no way on: {why}"
            raise SeatrialError("machine-error", message, path=invoke.state.path)
        step.follow(chosen)
        if step.running.get(invoke.id) is job:
            del step.running[invoke.id]
        return step.settled()


class _Step:
    """All that one event sets off."""

    def __init__(self, snapshot: Snapshot, event: Event, guards: Guards) -> None:
        self._configuration, self._context = snapshot.configuration, snapshot.context
        self.running, self.timers = dict(snapshot.running), list(snapshot.timers)
        self._event, self._guards, self._serial = event, guards, snapshot.serial
        self._queue: deque[Event] = deque()
        self._output: Json = MISSING
        self._effects: list[Emitted | Called] = []
        self._entered: list[m.State] = []
        self._taken: list[m.Transition] = []

    def select(self, trigger: m.Trigger) -> Chosen:
        return self._configuration.select(trigger, self._holds)

    def follow(self, chosen: Chosen) -> None:
        if chosen:
            self.take(self._configuration.plan(chosen))

    def settled(self) -> Snapshot:
        """Eventless transitions come before the events of states that have finished."""
        stirred = True
        for _ in range(MAX_MICROSTEPS):
            configuration = self._configuration
            if configuration.is_final:
                return self._snapshot()
            if stirred and (chosen := configuration.select_eventless(self._holds)):
                self.take(plan := configuration.plan(chosen))
                stirred = plan.stirs
            elif self._queue:
                self._event, stirred = self._queue.popleft(), True
                self.follow(self.select(m.Trigger(m.FINISHED, self._event["stateId"])))
            else:
                return self._snapshot()
        path = self._configuration.leaves[0].path
        message = f"eventless transitions near `{path}` went round {MAX_MICROSTEPS:,} times"
        raise SeatrialError("eventless-cycle", message, path=path)

    def take(self, plan: Plan) -> None:
        """Transitions read the context as it was before any exit, and their patches win."""
        old = self._context
        for state in plan.move.exits:
            self._perform(state.exit)
            for invoke in state.invokes:
                self.running.pop(invoke.id, None)
            self._disarm(state)
        for transition in plan.move.transitions:
            patch = self._patch(transition.actions, old)
            self._announce(transition.actions, _patched(old, patch))
            self._context = _patched(self._context, patch)
        for entry in plan.move.entries:
            self._enter(entry)
        self._configuration = plan.after
        self._taken += plan.move.transitions
        if plan.after.is_final:
            self._output = self._queue[-1].get("output", MISSING)
            self._announce(plan.after.leaves[0].exit, self._context)
            self.running, self.timers = {}, []

    def _enter(self, entry: Entry) -> None:
        """A state's own entry assign does not reach its invokes."""
        state = entry.state
        self._entered.append(state)
        for invoke in state.invokes:
            if invoke.id in self.running:
                message = f"`{state.path}` starts the invoke `{invoke.id}` while it is running"
                raise SeatrialError("duplicate-invoke-id", message, path=state.path)
            self._serial += 1
            self.running[invoke.id] = Started(invoke, self._render(invoke.input), self._serial)
        self._disarm(state)
        for timer in state.timers:
            self._serial += 1
            self.timers.append(Armed(timer, self._serial))
        self._perform(state.entry)
        for finished, finals in entry.finishes:
            output = self._output_of(finals[0])
            if finished.kind == "parallel":
                pairs = zip(finished.children, finals, strict=True)
                output = _object(**{key: self._output_of(final) for key, final in pairs})
            self._queue.append(_object(type=m.FINISHED, stateId=finished.id, output=output))

    def _output_of(self, state: m.State) -> Json:
        """That of a region which is itself parallel is known only while its event waits."""
        if state.kind != "parallel":
            return self._render(state.output)
        return next((e["output"] for e in self._queue if e["stateId"] == state.id), MISSING)

    def _disarm(self, state: m.State) -> None:
        if state.timers:
            self.timers = [armed for armed in self.timers if armed.timer.state is not state]

    def _perform(self, actions: m.Actions) -> None:
        """A list of entry or exit actions wholly reads the context from before it."""
        self._announce(actions, self._context)
        self._context = _patched(self._context, self._patch(actions, self._context))

    def _patch(self, actions: m.Actions, context: dict[str, Json]) -> dict[str, Json]:
        def value(key: str, given: Template | m.Increment) -> Json:
            if isinstance(given, m.Increment):
                return context[key] + 1 if is_number(context.get(key)) else 1
            return render(given, {"context": context, "event": self._event})

        return {key: value(key, given) for key, given in (actions.patch or {}).items()}

    def _announce(self, actions: m.Actions, context: dict[str, Json]) -> None:
        scope = {"context": context, "event": self._event}
        for effect in actions.effects:
            if isinstance(effect, m.Act):
                self._effects.append(Called(effect.name, render(effect.params, scope)))
            elif isinstance(event := render(effect.event, scope), dict):
                self._effects.append(Emitted(event))
            else:
                self._effects.append(Called(ANONYMOUS, MISSING))

    def _render(self, template: Template) -> Json:
        return render(template, {"context": self._context, "event": self._event})

    def _holds(self, guard: m.Guard) -> bool:
        return holds(guard, self._context, self._event, self._guards)

    def _snapshot(self) -> Snapshot:
        inputs = [job.input for job in self.running.values()]
        said = [each.event if isinstance(each, Emitted) else each.params for each in self._effects]
        for value in (self._context, self._output, inputs, said):
            require_bounded(value)
        return Snapshot(
            configuration=self._configuration,
            context=self._context,
            running=self.running,
            timers=tuple(self.timers),
            output=self._output,
            serial=self._serial,
            effects=tuple(self._effects),
            entered=tuple(self._entered),
            taken=tuple(self._taken),
        )


def holds(guard: m.Guard, context: dict[str, Json], event: Event, named: Guards) -> bool:
    match guard:
        case m.Truthy(subject):
            return is_truthy(lookup({"context": context, "event": event}, subject.path))
        case m.Compare(subject, op, constant):
            return compare(lookup({"context": context, "event": event}, subject.path), op, constant)
        case m.Named(name):
            return named(name, context, event)
        case m.Junction(every, guards):
            answers = (holds(each, context, event, named) for each in guards)
            return all(answers) if every else any(answers)
        case m.Not(inner):
            return not holds(inner, context, event, named)
        case _:
            assert_never(guard)


def _patched(context: dict[str, Json], patch: dict[str, Json]) -> dict[str, Json]:
    """Assigning what is missing erases the key."""
    return _object(**(context | patch)) if patch else context


def _object(**fields: Json) -> dict[str, Json]:
    return {key: value for key, value in fields.items() if value is not MISSING}
