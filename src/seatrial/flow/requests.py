"""A request, or one attempt at a decision, as the job of an ordinary run."""

import json
from collections.abc import Iterable, Sequence
from copy import deepcopy

from msgspec import Struct

from seatrial.checks.checker import AnyCheck, Checker
from seatrial.core import strict_json
from seatrial.core.budget import Limits
from seatrial.core.messages import Assistant, Json, Message, User
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.flow.definition import Flow
from seatrial.folder import format as fmt
from seatrial.folder.schema import subschemas
from seatrial.prompts import prompt
from seatrial.runtime.job import SUBAGENT, Job
from seatrial.workflow import jobs
from seatrial.workflow import machine as m
from seatrial.workflow.chart import Configuration
from seatrial.workflow.grounding import grounded_in
from seatrial.workflow.interpreter import Event
from seatrial.workflow.schemas import can_refuse, validator_of
from seatrial.workflow.settings import sampling_of
from seatrial.workflow.values import text_of

RESULT = "result"

_SHAPES = ("enum", "const", "anyOf", "oneOf", "allOf", "$ref", "properties", "items")
_DEFINITIONS = ("$defs", "definitions")


class Shaped(Checker):
    """With a schema of a workflow's, whose unknown keywords are passed over.

    Unless it is `enforced`, the schema only guides the model. One that nothing could break is no
    check, and serves only to have the answer read as JSON for the other checks.
    """

    def __init__(
        self,
        schema: dict[str, Json] | None,
        checks: Iterable[AnyCheck] = (),
        blind_spots: Iterable[str] = (),
        *,
        edits_files: bool = False,
        enforced: bool = True,
    ) -> None:
        super().__init__(checks, None, blind_spots, edits_files)
        self.schema = schema
        matters = can_refuse(schema) or any(map(self.reads_answer, self.checks))
        if enforced and matters and schema is not None:
            self.validator = validator_of(schema)


class Asking(Struct, frozen=True):
    job: Job
    task: str
    preamble: tuple[Message, ...] = ()


def request(flow: Flow, invoke: m.Invoke, settings: dict[str, Json]) -> Asking:
    schema = flow.machine.result_schema(invoke) or {}
    is_text = schema.get("type", "string") == "string" and not any(k in schema for k in _SHAPES)
    plain = is_text and not settings.get("includeReasoning")
    whole = None if plain else _wrapped(schema, settings)
    held = grounded_in(flow.machine, invoke.state).get(invoke, {})
    checks = (fmt.Grounded(f"{RESULT}.{name}", match) for name, match in held.items())
    return _asking(flow, invoke, settings, Shaped(whole, checks))


def decision(
    flow: Flow,
    invoke: m.Invoke,
    settings: dict[str, Json],
    here: Configuration,
    refusals: Sequence[jobs.Refusal],
) -> Asking:
    """A small model is far better under a schema than at choosing among tools."""
    forms: list[Json] = []
    union: dict[str, Json] = {"anyOf": forms}
    for type in jobs.candidates(here, settings):
        payload = deepcopy(flow.machine.schema("events", type) or {})
        for key in _DEFINITIONS:
            if key in payload:
                union.setdefault(key, {}).update(payload[key])
        handlers = (t for state in here.states for t in state.on.get(type, ()))
        about = next(filter(None, (t.raw.get("description") for t in handlers)), None)
        about = about or payload.get("description")
        listed = jobs.payloads_of(settings, type)
        for shape in [payload] if listed is None else map(_exactly, listed):
            forms.append(_event_form(type, shape) | ({"description": about} if about else {}))
    checker = Shaped(_wrapped(union, settings), enforced=False)
    asking = _asking(flow, invoke, settings, checker, prompt("workflow/decide"))
    told = (
        prompt("workflow/refused", event=shorten(json.dumps(r.event), 300), reason=r.reason)
        for r in refusals
    )
    return Asking(asking.job, "\n\n".join((asking.task, *told)), asking.preamble)


def event_in(answer: str) -> Event:
    """What is no event has a type that no decision offers, so it is refused like any other."""
    try:
        found = strict_json.parse_answer(answer)
    except ValueError:
        found = None
    found = found.get(RESULT, found) if isinstance(found, dict) else None
    if isinstance(found, dict) and isinstance(found.get("type"), str):
        return found
    return {"type": "", "text": shorten(answer, 200)}


def _asking(
    flow: Flow, invoke: m.Invoke, settings: dict[str, Json], checker: Checker, *more: str
) -> Asking:
    system, said = _conversation(settings)
    if not (said and isinstance(said[-1], User)):
        said.append(User(prompt("workflow/go_on")))
    wanted = list(settings.get("tools") or ()) if settings.get("toolChoice") != "none" else []
    own, sampling = flow.job, sampling_of(settings)
    hosted = [name for name in wanted if name not in flow.tools]
    job = Job(
        name=f"{SUBAGENT}{invoke.src}",
        instructions="\n\n".join(filter(None, (*system, *more))),
        checker=checker,
        builtins=tuple(name for name in own.builtins if name in hosted),
        scripts=tuple(tool for tool in own.scripts if tool.name in hosted),
        functions=tuple(flow.tools[name] for name in wanted if name in flow.tools),
        limits=Limits(turns=None, usd=None),
        protect=own.protect,
        unprotect=own.unprotect,
        folder=own.folder if hosted else None,
        variation=sampling.seed,
        sampling=sampling,
    )
    if missing := set(wanted) - set(job.tool_names):
        raise SeatrialError("unknown-tool", f"the host has no tool `{shorten(min(missing), 60)}`")
    return Asking(job, said[-1].text, tuple(said[:-1]))


def _conversation(settings: dict[str, Json]) -> tuple[list[str], list[Message]]:
    system, said = [text_of(settings.get("system"))], list[Message]()
    asked = {"role": "user", "content": settings.get("prompt")}
    for message in (*(settings.get("messages") or ()), asked):
        parts = content if isinstance(content := message.get("content"), list) else [content]
        texts = (part.get("text", part) if isinstance(part, dict) else part for part in parts)
        if not (text := "\n".join(map(text_of, texts))).strip():
            continue
        if (role := message["role"]) == "system":
            system.append(text)
        else:
            said.append(User(text) if role == "user" else Assistant(text))
    return system, said


def _wrapped(schema: dict[str, Json], settings: dict[str, Json]) -> dict[str, Json]:
    """Providers take only an object at the top, and look for definitions there."""
    inner = deepcopy(schema)
    for key in ("$schema", "$id"):
        inner.pop(key, None)
    parts = list(subschemas(inner))
    # References within a part that has a base of its own start from that.
    apart = tuple(f"{at}." for at, part in parts if not part.get("$id", "#").startswith("#"))
    for part in (part for at, part in parts if not f"{at}.".startswith(apart)):
        target = part.get("$ref")
        if isinstance(target, str) and target[:2] in ("#", "#/"):
            is_hoisted = target.startswith(tuple(f"#/{key}/" for key in _DEFINITIONS))
            part["$ref"] = target if is_hoisted else f"#/properties/{RESULT}{target[1:]}"
    hoisted = {key: inner.pop(key) for key in _DEFINITIONS if key in inner}
    fields = {"reasoning": {"type": "string"}} if settings.get("includeReasoning") else {}
    return _object(fields | {RESULT: inner}, [*fields, RESULT]) | hoisted


def _event_form(type: str, payload: dict[str, Json]) -> dict[str, Json]:
    fields = {key: part for key, part in payload.get("properties", {}).items() if key != "type"}
    required = list(dict.fromkeys(("type", *payload.get("required", ()))))
    open_ended: dict[str, Json] = {key: {} for key in required[1:] if key not in fields}
    return _object({"type": {"type": "string", "enum": [type]}} | fields | open_ended, required)


def _exactly(payload: Json) -> dict[str, Json]:
    fields = payload if isinstance(payload, dict) else {}
    return _object({key: {"enum": [value]} for key, value in fields.items()}, list(fields))


def _object(fields: dict[str, Json], required: list[str]) -> dict[str, Json]:
    shape = {"type": "object", "properties": fields, "required": required}
    return shape | {"additionalProperties": False}
