"""Take a machine down one path, with a script in the place of models, actors and people."""

from collections import deque
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names
from seatrial.workflow import jobs
from seatrial.workflow import machine as m
from seatrial.workflow.interpreter import Emitted, Event, Interpreter, Snapshot, Started
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.values import MISSING, or_null

Queues = dict[str, list[Json]]

_CHANNELS = {"text": "text", "decision": "decisions", "invoke": "invokes"}


class Script(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """Queues are by `src`, or else by the invoke's id. `errors` are used up before any answer.

    Among `events`, one of the type `xstate.after` lets the shortest timer run out.
    `actions` names those of the host, and changes nothing, since no action is run.
    """

    input: Json = MISSING
    max_steps: Annotated[int, Meta(ge=0, le=100_000)] = 100
    text: Queues = {}
    decisions: dict[str, list[Event]] = {}
    invokes: Queues = {}
    errors: Queues = {}
    events: list[Event] = []
    guards: dict[str, bool] = {}
    actions: list[str] = []


class Simulation(Struct, frozen=True, kw_only=True):
    """With the status `error`, `state` and `context` are those before the step that failed.

    One that is `done` has a `problem` if a run would fail there.
    """

    status: Literal["done", "idle", "exhausted", "error"]
    state: Json = None
    context: Json = None
    output: Json = None
    trail: list[dict[str, Json]] = []
    effects: list[dict[str, Json]] = []
    prompts: list[dict[str, Json]] = []
    entered: list[str] = []
    problem: Problem | None = None


def simulate(machine: m.Machine, script: Script) -> Simulation:
    return _Simulator(machine, script).run()


class _Simulator:
    def __init__(self, machine: m.Machine, script: Script) -> None:
        self._machine, self._script = machine, script
        self._interpreter = Interpreter(machine, self._guard)
        self._queues = {
            (channel, key): deque(listed)
            for channel in (*_CHANNELS.values(), "errors")
            for key, listed in getattr(script, channel).items()
        }
        self._events = deque(script.events)
        self._snapshot: Snapshot | None = None
        self._trail: list[dict[str, Json]] = []
        self._effects: list[dict[str, Json]] = []
        self._prompts: list[dict[str, Json]] = []
        self._entered: dict[str, None] = {}

    def run(self) -> Simulation:
        try:
            self._require_types()
            snapshot = self._arrive(self._interpreter.start(self._script.input))
            for _ in range(self._script.max_steps):
                if snapshot.is_done:
                    problem = jobs.end_fault(self._machine, snapshot)
                    return self._report("done", problem and replace(problem, severity="warning"))
                if not (snapshot.running or self._events):
                    return self._report("idle")
                snapshot = self._settle(snapshot) if snapshot.running else self._send(snapshot)
        except SeatrialError as error:
            return self._report("error", error.problem)
        return self._report("exhausted")

    def _send(self, snapshot: Snapshot) -> Snapshot:
        event, interpreter = self._events.popleft(), self._interpreter
        if event["type"] == m.AFTER and snapshot.timers:
            armed = min(snapshot.timers, key=lambda armed: armed.timer.seconds)
            return self._arrive(
                interpreter.fire(snapshot, armed), appliedEvent=event, external=True
            )
        if why := jobs.payload_fault(self._machine, event):
            raise SeatrialError("invalid-event-payload", f"`{event['type']}` does not fit: {why}")
        if not interpreter.accepts(snapshot, event):
            here = snapshot.configuration
            known = names(type for type in here.events() if type != event["type"]) or "no other"
            message = f"`{here.leaves[0].path}` does not take `{event['type']}`; it handles {known}"
            raise SeatrialError("event-not-accepted", message, path=here.leaves[0].path)
        return self._arrive(interpreter.send(snapshot, event), appliedEvent=event, external=True)

    def _settle(self, snapshot: Snapshot) -> Snapshot:
        """Requests and decisions come before actors, and each in the order of their ids."""
        job = min(snapshot.running.values(), key=lambda j: (j.invoke.work == "invoke", j.invoke.id))
        invoke, interpreter, settings = job.invoke, self._interpreter, {}
        about = {"kind": invoke.work, "src": invoke.src, "id": invoke.id}
        if invoke.work != "invoke":
            settings = jobs.settings_of(self._machine, job)
            self._prompts.append({"src": invoke.src, "prompt": settings.get("prompt")})
        elif message := jobs.input_fault(self._machine, job):
            raise SeatrialError("invalid-actor-input", message, path=invoke.state.path)
        if errors := self._queue("errors", invoke):
            resolved = about | {"outcome": "error", "error": errors.popleft()}
            after = interpreter.fail(snapshot, job, resolved["error"])
            return self._arrive(after, resolvedRequest=resolved)
        if not (answers := self._queue(channel := _CHANNELS[invoke.work], invoke)):
            message = (
                f"the script has no answer left for `{invoke.src}` (id `{invoke.id}`); "
                f"add one to `{channel}`"
            )
            raise SeatrialError("script-dry", message, path=invoke.state.path)
        if invoke.work == "decision":
            return self._decide(snapshot, job, settings, answers)
        if why := mismatch(self._machine.result_schema(invoke), result := answers.popleft()):
            message = f"the script's answer for `{invoke.src}` does not fit: {why}"
            raise SeatrialError("invalid-scripted-output", message, path=invoke.state.path)
        after = interpreter.finish(snapshot, job, jobs.output_of(self._machine, job, result))
        return self._arrive(after, resolvedRequest=about | {"outcome": "output"})

    def _decide(
        self, snapshot: Snapshot, job: Started, settings: dict[str, Json], answers: deque[Json]
    ) -> Snapshot:
        interpreter, refused = self._interpreter, list[jobs.Refusal]()
        while answers and len(refused) < jobs.attempts_of(settings):
            event = answers.popleft()
            if refusal := jobs.refusal_of(interpreter, snapshot, settings, event):
                refused.append(refusal)
                continue
            more = {"rejectedEvents": [each.event for each in refused]} if refused else {}
            return self._arrive(interpreter.send(snapshot, event), appliedEvent=event, **more)
        after = interpreter.fail(snapshot, job, jobs.exhausted(refused))
        return self._arrive(after, rejectedEvents=[each.event for each in refused])

    def _queue(self, channel: str, invoke: m.Invoke) -> deque[Json] | None:
        return self._queues.get((channel, invoke.src), self._queues.get((channel, invoke.id)))

    def _guard(self, name: str, context: Json, event: Event) -> bool:
        if name not in self._script.guards:
            message = f"the script does not answer the guard `{name}`; add it to `guards`"
            raise SeatrialError("script-dry", message)
        return self._script.guards[name]

    def _require_types(self) -> None:
        decided = (event for listed in self._script.decisions.values() for event in listed)
        types = (event.get("type") for event in (*self._events, *decided))
        if not all(isinstance(type, str) and type for type in types):
            raise SeatrialError("invalid-script", "an event of the script has no `type`")

    def _arrive(self, snapshot: Snapshot, **how: Json) -> Snapshot:
        self._snapshot = snapshot
        self._trail.append({"state": snapshot.configuration.value, **how})
        self._entered |= dict.fromkeys(state.path for state in snapshot.entered)
        for effect in snapshot.effects:
            if isinstance(effect, Emitted):
                self._effects.append({"emit": effect.event})
            else:
                params = {} if effect.params is MISSING else {"params": effect.params}
                self._effects.append({"action": effect.name, **params})
        return snapshot

    def _report(
        self, status: Literal["done", "idle", "exhausted", "error"], problem: Problem | None = None
    ) -> Simulation:
        snapshot = self._snapshot
        return Simulation(
            status=status,
            state=snapshot and snapshot.configuration.value,
            context=snapshot and snapshot.context,
            output=snapshot and or_null(snapshot.output),
            trail=self._trail,
            effects=self._effects,
            prompts=self._prompts,
            entered=list(self._entered),
            problem=problem,
        )
