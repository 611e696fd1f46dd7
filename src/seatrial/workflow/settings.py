"""The settings that a call to a model takes. Lint and a run hold it to the same ones."""

from collections.abc import Iterator

from msgspec import convert

from seatrial.core.messages import Json, Sampling
from seatrial.core.text import shorten
from seatrial.workflow import machine as m
from seatrial.workflow.schemas import validator_of

DEFAULT_RETRIES, MAX_RETRIES = 2, 100
_LARGEST = 2**53 - 1  # whole number that every reader of JSON keeps exact


def _optional(*types: str, **more: Json) -> dict[str, Json]:
    """A template may give null for a setting that it has no value for."""
    return {"type": [*types, "null"], **more}


_MESSAGE = {
    "type": "object",
    "required": ["role"],
    "properties": {"role": {"enum": ["system", "user", "assistant"]}},
}
_OF_EVERY_CALL: dict[str, Json] = {
    "model": _optional("string"),
    "system": {},
    "prompt": {},
    "messages": _optional("array", items=_MESSAGE),
    "tools": _optional("object"),
    "includeReasoning": _optional("boolean"),
    "description": {},  # this and the next two ask nothing of the model
    "name": {},
    "mode": {},
    "temperature": _optional("number", minimum=0, maximum=2),
    "topP": _optional("number", minimum=0, maximum=1),
    "topK": _optional("integer", minimum=0, maximum=_LARGEST),
    "seed": _optional("integer", minimum=-_LARGEST, maximum=_LARGEST),
    "stopSequences": _optional("array", items={"type": "string"}),
    "maxOutputTokens": _optional("integer", minimum=1, maximum=_LARGEST),
}
_OF_A_DECISION = {
    "allowedEvents": _optional("string", "array", items=_optional("string")),
    "payloads": _optional("object"),
    "maxRetries": _optional("integer", minimum=0, maximum=MAX_RETRIES),
}


def schema_of(machine: m.Machine, work: m.Work) -> dict[str, Json]:
    fields = _OF_EVERY_CALL | (_OF_A_DECISION if work == "decision" else {})
    if is_strict(machine, work):
        fields["prompt"] = _optional("string")
    return {"type": "object", "properties": fields}


def is_strict(machine: m.Machine, work: m.Work) -> bool:
    """Whether the call needs text in exactly one of `prompt` and `messages`."""
    return work == "text" and machine.dialect == "current"


def faults(machine: m.Machine, work: m.Work, settings: Json) -> Iterator[tuple[Json, str]]:
    """Each value that the call cannot take, and why."""
    for error in validator_of(schema_of(machine, work)).iter_errors(settings):
        place = ".".join(map(str, error.instance_path))
        yield error.instance, f"`{place}`: " * bool(place) + shorten(error.message, 200)


def sampling_of(settings: dict[str, Json]) -> Sampling:
    """Of settings without faults. It is lax because JSON Schema takes `5.0` for an integer."""
    given = {key: value for key, value in settings.items() if value is not None}
    return convert(given, Sampling, strict=False)


def unsent(
    machine: m.Machine, work: m.Work, settings: dict[str, Json], *, is_request: bool
) -> list[str]:
    """The settings that no model is sent. Only one of `requests` has schemas of its own."""
    honoured = [*schema_of(machine, work)["properties"], *("input", "output") * is_request]
    honoured += ["toolChoice"] * (settings.get("toolChoice") in ("auto", "none"))
    return [key for key, value in settings.items() if key not in honoured and value is not None]
