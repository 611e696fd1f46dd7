"""JSON Schema: check a schema, validate against it, and find its fields."""

from collections.abc import Iterator

import jsonschema_rs

from seatrial.core import strict_json
from seatrial.core.messages import Json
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
    """The schema and every schema inside it, each with its place."""
    if not isinstance(schema, dict):
        return
    yield where, schema
    for key, value in schema.items():
        if key in _SCHEMAS:
            yield from subschemas(value, f"{where}.{key}")
        elif key in _SCHEMA_MAPS and isinstance(value, dict):
            for name, item in value.items():
                yield from subschemas(item, f"{where}.{key}.{name}")
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            for index, item in enumerate(value):
                yield from subschemas(item, f"{where}.{key}[{index}]")
