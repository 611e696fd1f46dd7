"""All that can happen to a machine at rest, with all the data that it can bring."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from seatrial.core.messages import Json
from seatrial.workflow import machine as m
from seatrial.workflow.chart import Configuration
from seatrial.workflow.exploration.cells import Cells, constant_of
from seatrial.workflow.exploration.kinds import ABSENT, NULL
from seatrial.workflow.jobs import candidates
from seatrial.workflow.pieces import many
from seatrial.workflow.templates import Fields
from seatrial.workflow.values import Path

Happening = Literal["start", "event", "decision", "output", "error", "timer"]


@dataclass(eq=False, slots=True)
class Stimulus:
    """Its data lies at `place` in the event, and fits `schema`. `bits` are the event's cells.

    `ends` and `fires` are the bits of the invoke and of the timer that it uses up.
    """

    kind: Happening
    trigger: m.Trigger
    place: Path = ()
    schema: Json = None
    invoke: m.Invoke | None = None
    timer: m.Timer | None = None
    bits: int = 0
    ends: int = 0
    fires: int = 0


class Stimuli:
    """Invokes settle in any order, and timers fire at any time, each state's shortest first.

    Events from outside come only when nothing is in flight, as in a run.
    """

    def __init__(self, machine: m.Machine, cells: Cells) -> None:
        self._machine, self._cells, states = machine, cells, machine.states.values()
        self.invokes = {i: 1 << n for n, i in enumerate(i for s in states for i in s.invokes)}
        self.timers = {t: 1 << n for n, t in enumerate(t for s in states for t in s.timers)}
        self.start = self._made(
            Stimulus("start", m.Trigger(m.INIT), ("input",), machine.schema("input"))
        )
        self._known: dict[tuple[Configuration, int, int], list[Stimulus]] = {}
        self._event, self._endings = cache(self._make_event), cache(self._make_endings)
        self._firing = cache(self._make_firing)

    def at(self, configuration: Configuration, running: int, armed: int) -> list[Stimulus]:
        if (found := self._known.get(key := (configuration, running, armed))) is None:
            found = self._known[key] = list(self._possible(*key))
        return found

    def _possible(
        self, configuration: Configuration, running: int, armed: int
    ) -> Iterator[Stimulus]:
        states = configuration.states
        for invoke in [i for state in states for i in state.invokes if self.invokes[i] & running]:
            if invoke.work == "decision":
                types = filter(self._can_be_sent, candidates(configuration, _settings(invoke)))
                yield from (self._event(type, invoke) for type in types)
            yield from self._endings(invoke)
        for type in () if running else filter(self._can_be_sent, configuration.events()):
            yield self._event(type, None)
        for state in states if armed else ():
            waiting = [timer for timer in state.timers if self.timers[timer] & armed]
            least = min((timer.seconds for timer in waiting), default=0)
            yield from (self._firing(timer) for timer in waiting if timer.seconds == least)

    def _can_be_sent(self, type: str) -> bool:
        return "object" in many((self._machine.schema("events", type) or {}).get("type", "object"))

    def _make_event(self, type: str, decision: m.Invoke | None) -> Stimulus:
        kind: Happening = "decision" if decision else "event"
        return self._made(Stimulus(kind, m.Trigger(type), (), self._payload(type), decision))

    def _make_endings(self, invoke: m.Invoke) -> list[Stimulus]:
        """A decision has no output: it only fails, or sends an event."""
        place = ("output", "result") if self._machine.wraps(invoke) else ("output",)
        schema, bit = self._machine.result_schema(invoke), self.invokes[invoke]
        done = Stimulus("output", m.Trigger(m.DONE, invoke.id), place, schema, invoke, ends=bit)
        error = Stimulus("error", m.Trigger(m.ERROR, invoke.id), ("error",), None, invoke, ends=bit)
        return list(map(self._made, [error] if invoke.work == "decision" else [done, error]))

    def _make_firing(self, timer: m.Timer) -> Stimulus:
        return self._made(Stimulus("timer", timer.trigger, timer=timer, fires=self.timers[timer]))

    def _payload(self, type: str) -> Json:
        return (self._machine.schema("events", type) or {}) | {"type": "object"}

    def _made(self, stimulus: Stimulus) -> Stimulus:
        for path, offset in self._cells.offsets.items():
            if path[0] == "event":
                stimulus.bits |= self._kinds_at(stimulus, path[1:]) << offset
        return stimulus

    def _kinds_at(self, stimulus: Stimulus, path: Path) -> int:
        kinds, place, type = self._cells.kinds, stimulus.place, stimulus.trigger.type
        if path[0] == "type":
            own = kinds.texts & ~kinds.of("") if m.is_pattern(type) else kinds.of(type)
            return ABSENT if path[1:] else own
        if stimulus.timer:
            return kinds.any if path[0] in ("delay", "stateId") else ABSENT
        if path[: len(place)] == place:
            found = kinds.under(stimulus.schema, path[len(place) :])
            may_lack = stimulus.kind == "start" and found & NULL  # no input is judged as null
            return found | ABSENT if may_lack else found
        if path == ("actorId",) and stimulus.invoke:
            return kinds.of(stimulus.invoke.id)
        if path[0] == place[0]:  # the rest of a request's output
            wrapper = {"type": "object", "required": ["messages"], "additionalProperties": False}
            return kinds.under(wrapper | {"properties": {"messages": {"type": "array"}}}, path[1:])
        return ABSENT


def _settings(decision: m.Invoke) -> dict[str, Json]:
    """What is looked up at run time could allow any event."""
    fields = decision.input.fields if isinstance(decision.input, Fields) else {}
    allowed = constant_of(fields["allowedEvents"]) if "allowedEvents" in fields else None
    return {} if allowed is None else {"allowedEvents": allowed}
