"""Fields of an answer, named by dotted paths. A path goes through lists: `items.price`."""

from collections.abc import Iterator
from typing import Literal

from seatrial.core.messages import Json
from seatrial.core.references import pointed_at

WHOLE = "output"
"""The name of an answer that has no fields."""

Place = tuple[str | int, ...]
Match = Literal["quote", "identifier", "number", "date", "numbers"]
"""How a field's value is found in the text that it is grounded in."""

_MAX_DEPTH, _MAX_PARTS = 8, 20_000  # a schema may refer to itself, and from many places


def leaves(value: Json, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    """Each scalar and each empty list or object in `value`, with its place."""
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*place, key))
    else:
        yield place, value


def name_of(place: Place) -> str:
    return ".".join(part for part in place if isinstance(part, str)) or WHOLE


def places_of(answer: Json, field: str) -> list[tuple[Place, Json]]:
    """The values that `field` holds, with their places. Null and empty lists hold none."""
    return [(p, v) for p, v in leaves(answer) if name_of(p) == field and v not in (None, [], {})]


def values_of(answer: Json, field: str) -> list[Json]:
    return [value for _, value in places_of(answer, field)]


def is_blank(value: Json) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def declared_fields(schema: Json, prefix: str = "") -> set[str]:
    """The names of the scalar fields that a JSON Schema declares, the shallowest if too many."""
    found, pending = set[str](), [(prefix, schema, 0)]
    for at, part, depth in pending:  # which grows
        if not isinstance(part, dict) or depth > _MAX_DEPTH:
            continue
        inner = [(at, each) for key in ("anyOf", "oneOf", "allOf") for each in part.get(key, ())]
        inner += [(f"{at}.{name}", each) for name, each in part.get("properties", {}).items()]
        if "items" in part:
            inner.append((at, part["items"]))
        if isinstance(target := pointed_at(part.get("$ref"), schema), dict):
            inner.append((at, target))
        if not inner:
            found.add(at.removeprefix(".") or WHOLE)
        elif len(pending) < _MAX_PARTS:
            pending += ((name, each, depth + 1) for name, each in inner)
    return found
