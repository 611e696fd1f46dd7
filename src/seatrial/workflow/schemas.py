"""The JSON Schemas inside a workflow. As upstream, unknown keywords and formats are passed over."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jsonschema_rs

from seatrial.core.messages import Json
from seatrial.core.references import pointed_at
from seatrial.core.strict_json import refuse_fetch
from seatrial.core.text import shorten
from seatrial.workflow.pieces import many

TYPES = ["null", "boolean", "number", "string", "array", "object"]

_DATA = ("const", "enum", "default", "examples")
_MAPS = ("properties", "patternProperties", "dependentSchemas")
_APPLIED = (
    *("allOf", "items", "prefixItems", "additionalItems", "unevaluatedItems"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)
_DEMANDS = (  # unless they are zero, false or empty
    *("required", "dependentRequired", "dependencies", "uniqueItems"),
    *("minLength", "minItems", "minProperties"),
)
_ASSERTIONS = (
    *("const", "enum", "contains", "$dynamicRef", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties"),
)
_DRAFT_2020, _DRAFT_7 = "/draft/2020-12/schema", "/draft-07/schema"


def mismatch(schema: Json, value: Json) -> str | None:
    """Why `value` does not fit. Without a schema, anything does."""
    if schema is None or (validator := _validator(json.dumps(schema))).is_valid(value):
        return None
    error = next(iter(validator.iter_errors(value)))
    place = ".".join(map(str, error.instance_path))
    return f"`{place}`: " * bool(place) + shorten(error.message, 200)


def validator_of(schema: Json) -> Any:
    return _validator(json.dumps(schema))


def can_refuse(schema: Json) -> bool:
    """Whether it has a keyword that some value could break."""
    followed: dict[str, bool] = {}

    def by_reference(part: dict[str, Json]) -> bool:
        if (ref := part["$ref"]) not in followed:
            followed[ref] = False  # a way back to itself adds nothing
            followed[ref] = (target := referred(part, schema)) is None or refuses(target)
        return followed[ref]

    def refuses(part: Json) -> bool:
        if not isinstance(part, dict):
            return part is False
        applied = (*_APPLIED, *("then", "else") * ("if" in part))
        inner = [each for key in applied for each in many(part.get(key))]
        inner += (e for key in _MAPS if isinstance(part.get(key), dict) for e in part[key].values())
        inner += (one := many(part.get("oneOf")))
        return (
            any(key in part for key in _ASSERTIONS)
            or any(map(part.get, _DEMANDS))
            or any(kind not in many(part.get("type", TYPES)) for kind in TYPES)
            or part.get("pattern", "") not in ("", ".*")
            or part.get("not", False) is not False
            or len(one) > 1
            or ("$ref" in part and by_reference(part))
            or any(map(refuses, inner))
            or all(map(refuses, many(part.get("anyOf", True))))
        )

    return refuses(schema)


def fault_of(schema: Json) -> str | None:
    """Why it cannot be used."""
    if outside := next((ref for ref in _references(schema) if not ref.startswith("#")), None):
        return f"it refers to `{shorten(outside, 80)}`, and nothing outside a schema is fetched"
    try:
        _validator(json.dumps(schema))
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return shorten(str(error).splitlines()[0], 200)
    return None


def draft_of(schema: Json) -> int | None:
    """2020 or 7. `None` if it names another, or a part has a draft or a base of its own."""
    return _draft(json.dumps(schema))


@lru_cache(maxsize=512)
def _draft(text: str) -> int | None:
    schema = json.loads(text)
    named = schema.get("$schema", _DRAFT_2020).rstrip("#")
    if not named.endswith((_DRAFT_2020, _DRAFT_7)) or any(map(_is_apart, schema.values())):
        return None
    is_old = named.endswith(_DRAFT_7) or isinstance(_validator(text), jsonschema_rs.Draft7Validator)
    return 7 if is_old else 2020


def _is_apart(value: Json) -> bool:
    if isinstance(value, dict):
        named = any(isinstance(value.get(key), str) for key in ("$id", "$schema"))
        return named or any(map(_is_apart, value.values()))
    return isinstance(value, list) and any(map(_is_apart, value))


def schemas_in(document: dict[str, Json]) -> Iterator[tuple[str, Json]]:
    """Each with its place."""
    for key, value in document.get("schemas", {}).items():
        if key in ("events", "emitted"):
            yield from ((f"schemas.{key}.{name}", schema) for name, schema in value.items())
        else:
            yield f"schemas.{key}", value
    for group in ("requests", "actors"):
        for name, entry in document.get(group, {}).items():
            yield from (
                (f"{group}.{name}.{k}", entry[k]) for k in ("input", "output") if k in entry
            )
            for tool, given in entry.get("tools", {}).items():
                keys = (key for key in ("inputSchema", "outputSchema") if key in given)
                yield from ((f"{group}.{name}.tools.{tool}.{key}", given[key]) for key in keys)


@lru_cache(maxsize=512)
def _validator(text: str) -> Any:
    """Upstream's validator reads draft 7, whose tuples 2020-12 spells otherwise."""
    options: dict[str, Any] = {"validate_formats": False, "retriever": refuse_fetch}
    try:
        return jsonschema_rs.Draft202012Validator(json.loads(text), **options)
    except jsonschema_rs.ValidationError:
        return jsonschema_rs.Draft7Validator(json.loads(text), **options)


def _references(value: Json) -> Iterator[str]:
    if isinstance(value, list):
        yield from (ref for item in value for ref in _references(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("$ref", "$dynamicRef") and isinstance(item, str):
                yield item
            elif key not in _DATA:
                yield from _references(item)


def referred(schema: dict[str, Json], root: Json) -> Json:
    """What the schema's `$ref` points to, if that can be told."""
    found = pointed_at(schema.get("$ref"), root)
    return found if isinstance(found, dict) else None
