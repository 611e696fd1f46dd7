"""Fields of an answer, named by dotted paths. A path goes through lists: `items.price`."""

from collections.abc import Iterator

from seatrial.core.messages import Json

WHOLE = "output"
"""The name of an answer that has no fields."""

Place = tuple[str | int, ...]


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


def declared_fields(schema: Json, root: Json = None, prefix: str = "", depth: int = 0) -> set[str]:
    """The names of the scalar fields that a JSON Schema declares."""
    root = schema if root is None else root
    if not isinstance(schema, dict) or depth > 8:  # a schema may refer to itself
        return set()
    parts = [(prefix, part) for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    parts += [(f"{prefix}.{name}", part) for name, part in schema.get("properties", {}).items()]
    if "items" in schema:
        parts.append((prefix, schema["items"]))
    if "$ref" in schema:
        known = root.get("$defs", {}) | root.get("definitions", {})
        parts.append((prefix, known.get(schema["$ref"].rpartition("/")[2], root)))
    if not parts:
        return {prefix.removeprefix(".") or WHOLE}
    return {name for at, part in parts for name in declared_fields(part, root, at, depth + 1)}
