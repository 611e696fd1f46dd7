"""The first gate: a document has the format's shape, and its own schemas can be used."""

from collections.abc import Iterator, Sequence
from typing import Any

import jsonschema_rs

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import shorten
from seatrial.workflow.findings import MAX_FINDINGS, InvalidWorkflow, finding, one_of
from seatrial.workflow.machine import ROOT
from seatrial.workflow.schemas import fault_of, schemas_in

MAX_STATES = 5000

_SHAPES = {
    "transition": 'write an object such as `{"target": "next"}`',
    "action": "write an object with `assign`, `emit`, `increment` or `type`",
    "guard": 'write `"{{ context.key }}"`, a name, or `{"path": ..., "op": ..., "value": ...}`',
    "property": "write one of `before`, `never`, `reachable` and `finishes`",
    "name": "use letters, digits, `_`, `$`, `.` and `-`, and start with a letter",
}


def validate(document: Json, format_schema: dict[str, Json]) -> None:
    """Raises `InvalidWorkflow`."""
    try:
        strict_json.check(document)
    except ValueError as error:
        raise InvalidWorkflow([finding("invalid-json", ROOT, str(error), "mend that")]) from None
    errors = jsonschema_rs.Draft202012Validator(format_schema).iter_errors(document)
    found = dict.fromkeys(_finding(error, format_schema) for error in errors)
    if findings := list(found) or list(_unusable(document)):
        raise InvalidWorkflow(findings[:MAX_FINDINGS])


def _unusable(document: dict[str, Json]) -> Iterator[Problem]:
    if _count(document) > MAX_STATES:
        fault = f"it has more than {MAX_STATES:,} states"
        yield finding("too-large", ROOT, fault, "split it into several workflows")
    for place, schema in schemas_in(document):
        if why := fault_of(schema):
            fix = "write it as one self-contained JSON Schema"
            yield finding("invalid-schema", ROOT, f"`{place}` cannot be used: {why}", fix)


def _count(state: dict[str, Json]) -> int:
    return sum(1 + _count(child) for child in state.get("states", {}).values())


def _finding(error: Any, format_schema: dict[str, Json]) -> Problem:
    path, place = _split(error.instance_path)
    *owner, keyword = error.schema_path
    part: Json = format_schema
    for key in owner:
        part = part[key]
    definition = owner[1] if owner[:1] == ["$defs"] and len(owner) > 1 else ""
    fault, fix = shorten(error.message, 160), "mend it as the format's schema says"
    if keyword == "additionalProperties":
        known = part.get("properties", {})
        key = next(key for key in error.instance if key not in known)
        fault, fix = f"`{shorten(key, 60)}` is not a key here", one_of(key, known)
    elif keyword == "enum":
        fix = one_of(str(error.instance), map(str, part["enum"]))
    elif keyword == "required" and definition != "action":
        fix = "add it"
    elif definition in _SHAPES:
        fix = _SHAPES[definition]
    elif keyword == "type":
        fix = "write a value of that type"
    return finding("invalid-document", path, f"`{place}`: " * bool(place) + fault, fix)


def _split(keys: Sequence[str | int]) -> tuple[str, str]:
    """The state's path, and the place within it."""
    states, rest = [], list(keys)
    while len(rest) > 1 and rest[0] == "states":
        states.append(str(rest[1]))
        del rest[:2]
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in rest)
    return shorten(".".join(states), 200) or ROOT, shorten(place.removeprefix("."), 200)
