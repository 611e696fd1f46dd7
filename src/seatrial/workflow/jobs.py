"""What an invoke asks of a model, and whether the answer will do. Running and simulating agree."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names, shorten
from seatrial.workflow import machine as m
from seatrial.workflow.chart import Configuration
from seatrial.workflow.interpreter import Event, Interpreter, Snapshot, Started
from seatrial.workflow.pieces import many
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.settings import DEFAULT_RETRIES, faults, is_strict
from seatrial.workflow.templates import parse_template, render
from seatrial.workflow.values import MISSING, or_null

VERBATIM = ("description", "input", "output", "tools", "toolChoice")  # in a request


class Refusal(Struct, frozen=True):
    """Why a decision's answer is not taken. The model is shown it on its next attempt."""

    event: Event
    failure: Literal["unknown-event", "invalid-payload", "rejected-by-guard"]
    reason: str


def settings_of(machine: m.Machine, job: Started) -> dict[str, Json]:
    """The request or the decision, rendered. Raises `SeatrialError` if it cannot be sent."""
    invoke, settings = job.invoke, {} if job.input is MISSING else job.input
    if request := machine.request(invoke.src):
        if message := input_fault(machine, job):
            raise SeatrialError("invalid-request-input", message, path=invoke.state.path)
        templated = {key: value for key, value in request.items() if key not in VERBATIM}
        settings = render(parse_template(templated), {"input": job.input})
        settings |= {key: request[key] for key in VERBATIM if key in request}
    for _, why in faults(machine, invoke.work, settings):
        message = f"`{invoke.src}` cannot be sent: {why}"
        raise SeatrialError("invalid-setting", message, path=invoke.state.path)
    given = [key for key in ("prompt", "messages") if settings.get(key)]
    if is_strict(machine, invoke.work) and len(given) != 1:
        message = f"`{invoke.src}` must have text in exactly one of `prompt` and `messages`"
        raise SeatrialError("prompt-xor-messages", message, path=invoke.state.path)
    return settings


def output_of(
    machine: m.Machine, job: Started, result: Json, messages: Iterable[Json] = ()
) -> Json:
    """What `event.output` is for this result."""
    return {"result": result, "messages": list(messages)} if machine.wraps(job.invoke) else result


def attempts_of(settings: dict[str, Json]) -> int:
    given = settings.get("maxRetries")
    return 1 + (DEFAULT_RETRIES if given is None else int(given))


def candidates(configuration: Configuration, settings: dict[str, Json]) -> list[str]:
    """The events that a decision offers. Guards are not tried, since they may read a payload."""
    events = configuration.events().items()
    return [type for type, is_human in events if not is_human and allows(settings, type)]


def allows(settings: dict[str, Json], type: str) -> bool:
    """Whether the decision offers the event, should a handler be active."""
    allowed = (each for each in many(settings.get("allowedEvents", "*")) if isinstance(each, str))
    fits = any(p in ("*", type) or (p.endswith(".*") and type.startswith(p[:-1])) for p in allowed)
    return fits and type != "*" and payloads_of(settings, type) != []


def payloads_of(settings: dict[str, Json], type: str) -> list[Json] | None:
    """The only ones that the event may carry, if the decision lists any at all."""
    if not isinstance(listed := settings.get("payloads"), dict):
        return None
    return many(listed.get(type, {}))


def refusal_of(
    interpreter: Interpreter, snapshot: Snapshot, settings: dict[str, Json], event: Event
) -> Refusal | None:
    type, offered = event["type"], candidates(snapshot.configuration, settings)
    if type not in offered:
        return Refusal(event, "unknown-event", f"choose one of {names(offered, 40)}")
    if why := payload_fault(interpreter.machine, event):
        return Refusal(event, "invalid-payload", why)
    if (listed := payloads_of(settings, type)) is not None and _payload(event) not in listed:
        return Refusal(event, "invalid-payload", "it is not one of those that are listed")
    if not interpreter.accepts(snapshot, event, by_model=True):
        return Refusal(event, "rejected-by-guard", "the workflow does not allow that now")
    return None


def exhausted(refusals: Iterable[Refusal]) -> dict[str, Json]:
    """The error with which a decision fails once its attempts are spent."""
    attempts = msgspec.to_builtins(list(refusals))
    return {"code": "decision-exhausted", "message": "no legal choice", "attempts": attempts}


def payload_fault(machine: m.Machine, event: Event) -> str | None:
    """The type is no part of the payload, unless the schema requires it."""
    schema = machine.schema("events", event["type"])
    is_whole = schema and "type" in schema.get("required", ())
    return mismatch(schema, event if is_whole else _payload(event))


def input_fault(machine: m.Machine, job: Started) -> str | None:
    """Why the request or the actor cannot be given the invoke's input."""
    why = mismatch(machine.declared(job.invoke).get("input"), or_null(job.input))
    return why and f"the input of `{job.invoke.src}` does not fit: {why}"


def end_fault(machine: m.Machine, last: Snapshot, cause: Problem | None = None) -> Problem | None:
    """Why a run fails in this final state. `cause` is the failure that led there, if one did."""
    end = next(state for state in last.configuration.leaves if state.is_end)
    if end.is_failure:
        said = f"the workflow ended in `{end.key}`"
        if cause:
            return Problem(cause.code, f"{said}, since {cause.message}")
        about = shorten(end.raw.get("description", ""), 300) or "that state is marked as a failure"
        return Problem("failure-state", f"{said}: {about}")
    if why := mismatch(machine.schema("output"), or_null(last.output)):
        return Problem("output-mismatch", f"the workflow's output does not fit: {why}")
    return None


def _payload(event: Event) -> dict[str, Json]:
    return {key: value for key, value in event.items() if key != "type"}
