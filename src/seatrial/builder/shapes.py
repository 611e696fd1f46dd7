"""Pieces of JSON Schema, in the closed form that providers can hold a model to."""

from collections.abc import Iterable

from seatrial.core.messages import Json

Schema = dict[str, Json]


def record(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "required": list(properties),
        "additionalProperties": False,
        "properties": properties,
    }


def one_of(options: Iterable[str | int | bool]) -> Schema:
    listed = list(dict.fromkeys(options))
    kind = {str: "string", int: "integer", bool: "boolean"}[type(listed[0])]
    return {"type": kind, "enum": listed}


def several(item: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def text(most: int) -> Schema:
    """Every string is bounded, because a small model may never end one."""
    return {"type": "string", "minLength": 1, "maxLength": most}
