"""An idle workflow: what could move it, and how that is said."""

import json
import re
import shlex
from datetime import UTC, datetime

from seatrial.core.findings import digest
from seatrial.core.messages import Json
from seatrial.core.position import Wait
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names, shorten
from seatrial.flow.progress import Progress, Unanswered
from seatrial.workflow import jobs
from seatrial.workflow import machine as m
from seatrial.workflow.chart import handlers_of
from seatrial.workflow.exploration.stubs import stub
from seatrial.workflow.interpreter import Event, Started
from seatrial.workflow.values import json_copy, lookup, text_of

Reply = Event | str
"""An event, or the words that `agent.userInput` waits for."""

_LAST_TIME = 253_402_300_799  # the end of the year 9999, which a long delay could pass
_BLANKS = {"string": "TEXT", "number": 0, "integer": 0, "boolean": False, "array": [], "object": {}}


def asked_input(progress: Progress) -> Started | None:
    return next((j for j in progress.running.values() if j.invoke.src == m.USER_INPUT), None)


def is_idle(progress: Progress) -> bool:
    busy = progress.question or progress.actions or progress.problem
    working = any(job.invoke.src != m.USER_INPUT for job in progress.running.values())
    return not (busy or working or progress.snapshot is None or progress.snapshot.is_done)


def place_of(progress: Progress) -> str:
    leaves = progress.snapshot.configuration.leaves if progress.snapshot else ()
    return names([leaf.path for leaf in leaves])


def wait_of(progress: Progress, run_id: str) -> Wait:
    assert progress.snapshot
    context, timer = progress.snapshot.context, progress.next_timer
    due = timer and datetime.fromtimestamp(min(timer[0], _LAST_TIME), UTC)
    label = re.sub(
        r"\{([\w.$-]+)\}",
        lambda found: text_of(context_at(context, found[1])),
        text_of(interaction_of(progress).get("label")),
    )
    if job := asked_input(progress):
        label = text_of(lookup(job.input, ("prompt",))) or label
    types = () if job else progress.snapshot.configuration.events()
    return Wait(
        subject=digest(run_id, str(progress.steps))[:8],
        label=label or None,
        events=tuple(type for type in types if _may_take(progress, type)),
        text=job is not None,
        due=f"{due:%Y-%m-%dT%H:%M:%SZ}" if due else None,
    )


def addressee(progress: Progress, reply: Reply) -> object:
    """What the reply would answer. A reminder leaves that as it is, and a new question does not."""
    assert progress.snapshot
    if isinstance(reply, str):
        return wait_of(progress, "").label, (job := asked_input(progress)) and job.invoke
    states, trigger = progress.snapshot.configuration.states, m.Trigger(reply["type"])
    return wait_of(progress, "").label, {state for state in states if handlers_of(state, trigger)}


def parked(progress: Progress, wait: Wait, run_id: str) -> Problem:
    awaited = ["an answer"] * wait.text + [names(wait.events, 40)] * bool(wait.events)
    awaited += [f"a timer that is due at {wait.due}"] * bool(wait.due)
    lines = "; ".join(filter(str.strip, (wait.label or "").splitlines()))
    label = f": {shorten(lines, 400)}" if lines else ""
    message = f"the workflow waits in {place_of(progress)} for {', or '.join(awaited)}{label}"
    reply = ["--answer", "TEXT"] if wait.text else []
    if wait.events:
        examples = [_example(progress.machine, type) for type in wait.events]
        event = min(examples, key=len)
        is_bare = len(event) == 1 and re.fullmatch(r"\w\S*", event["type"])
        reply = ["--event", event["type"] if is_bare else json.dumps(event)]
    subject = ["--subject", wait.subject] if reply else []  # so that a hint run twice answers once
    hint = shlex.join(("seatrial", "runs", "resume", run_id, *subject, *reply))
    return Problem("WAITING", message, hint=hint)


def refusal(progress: Progress, reply: Reply, run_id: str) -> str:
    """Why the reply was not taken."""
    shown = "an answer in words" if isinstance(reply, str) else f"`{shorten(reply['type'], 80)}`"
    place = place_of(progress)
    if not is_idle(progress):
        return f"the workflow is in {place} and waits for nothing, so {shown} was not delivered"
    wait = wait_of(progress, run_id)
    if not isinstance(reply, str) and reply["type"] in wait.events:
        return f"a guard of {place} refuses {shown}"
    takes = "an answer in words" if wait.text else names(wait.events, 40) or "no event"
    return f"{place} does not take {shown}; it takes {takes}"


def event_of(machine: m.Machine, given: Json) -> Event:
    """From a type or an object. Raises `SeatrialError` if no state could ever be sent it."""
    event = json_copy({"type": given} if isinstance(given, str) else given, "event")
    if not (isinstance(event, dict) and isinstance(event.get("type"), str) and event["type"]):
        raise SeatrialError("INVALID_ARGUMENT", "an event is a type, or an object with a `type`")
    shown = shorten(event["type"], 80)
    if m.is_engines(event["type"]):
        raise SeatrialError("INVALID_ARGUMENT", f"only the engine may send `{shown}`")
    if why := jobs.payload_fault(machine, event):
        raise SeatrialError("INVALID_ARGUMENT", f"the payload of `{shown}` does not fit: {why}")
    return event


def _may_take(progress: Progress, type: str) -> bool:
    """A guard that reads the payload, or that the host answers, may yet let it in."""
    assert progress.snapshot
    handlers = (
        t for state in progress.snapshot.configuration.states for t in state.on.get(type, ())
    )
    atoms = (atom for handler in handlers for atom in m.atoms_of(handler.guard))
    if any(isinstance(atom, m.Named) or atom.subject.path[:1] == ("event",) for atom in atoms):
        return True
    try:
        return progress.accepts({"type": type})
    except Unanswered:
        return True


def interaction_of(progress: Progress) -> dict[str, Json]:
    """That of the innermost state which has one."""
    assert progress.snapshot
    states = sorted(progress.snapshot.configuration.states, key=lambda s: (-len(s.line), s.order))
    found = (state.raw.get("meta", {}).get("interaction") for state in states)
    return next((each for each in found if isinstance(each, dict)), {})


def required_fields(machine: m.Machine, type: str) -> dict[str, dict[str, Json]]:
    schema = machine.schema("events", type) or {}
    keys = (key for key in schema.get("required", ()) if key != "type")
    parts = {key: lookup(schema, ("properties", key)) for key in keys}
    return {key: part if isinstance(part, dict) else {} for key, part in parts.items()}


def _example(machine: m.Machine, type: str) -> Event:
    """With blanks to fill in, unless the schema would refuse them."""
    blank = {"type": type} | {
        key: next(iter(part.get("enum", ())), _BLANKS.get(str(part.get("type")), "TEXT"))
        for key, part in required_fields(machine, type).items()
    }
    made = stub(machine.schema("events", type)) if jobs.payload_fault(machine, blank) else None
    return made | {"type": type} if isinstance(made, dict) else blank


def context_at(context: dict[str, Json], path: str) -> Json:
    return lookup(context, tuple(path.removeprefix("context.").split(".")))
