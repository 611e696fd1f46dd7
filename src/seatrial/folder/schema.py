"""JSON Schema: check a schema, and find its parts."""

from collections.abc import Iterator

import jsonschema_rs

from seatrial.core import strict_json
from seatrial.core.fields import Place
from seatrial.core.messages import Json
from seatrial.core.references import pointed_at
from seatrial.core.text import shorten
from seatrial.folder.records import require_known

_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SCHEMAS = (
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties", "contentSchema"),
)
_KEYWORDS = (
    *_SCHEMA_MAPS,
    *_SCHEMA_LISTS,
    *_SCHEMAS,
    *("$schema", "$id", "$ref", "$anchor", "$comment", "$dynamicRef", "$dynamicAnchor"),
    *("type", "enum", "const", "required", "dependentRequired", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minContains", "maxContains", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "discriminator"),
)


def compile_schema(
    schema: dict[str, Json], name: str = "output"
) -> jsonschema_rs.Draft202012Validator:
    """Raises `ValueError`. JSON Schema ignores a misspelt keyword, which would fail open."""
    strict_json.check(schema)
    for where, part in subschemas(schema):
        for key in part:
            if not key.startswith("x-"):
                require_known("key", key, _KEYWORDS, name + where)
    try:
        return jsonschema_rs.Draft202012Validator(
            schema, validate_formats=True, retriever=strict_json.refuse_fetch
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = shorten(str(error).splitlines()[0], 200)
        raise ValueError(f"`{name}` is not a valid JSON Schema: {reason}") from None


def subschemas(schema: Json, where: str = "") -> Iterator[tuple[str, dict[str, Json]]]:
    """The schema and every schema inside it, each with its place. A workflow's may be draft 7."""
    if not isinstance(schema, dict):
        return
    yield where, schema
    for key, value in schema.items():
        if key in (*_SCHEMAS, "additionalItems") and isinstance(value, dict):
            yield from subschemas(value, f"{where}.{key}")
        elif key in (*_SCHEMA_MAPS, "dependencies") and isinstance(value, dict):
            for name, item in value.items():
                yield from subschemas(item, f"{where}.{key}.{name}")
        elif key in (*_SCHEMA_LISTS, "items") and isinstance(value, list):
            for index, item in enumerate(value):
                yield from subschemas(item, f"{where}.{key}[{index}]")


def keywords_at(schema: Json, place: Place) -> dict[str, Json]:
    """What the schema says of the value at `place`, through references and alternatives."""
    parts = _applying([schema], schema)
    for step in place:
        inner = (
            part.get("items") if isinstance(step, int) else part.get("properties", {}).get(step)
            for part in parts
        )
        parts = _applying(list(inner), schema)
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _applying(waiting: list[Json], root: Json) -> list[dict[str, Json]]:
    found: dict[int, dict[str, Json]] = {}
    for part in waiting:  # which grows, and a schema may refer to itself
        if isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            waiting += (each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ()))
            waiting.append(pointed_at(part.get("$ref"), root))
    return list(found.values())
