"""Values that fit a schema: a plain one, or one with chosen kinds at chosen paths."""

import math
from collections.abc import Iterator, Mapping

from seatrial.core.messages import Json
from seatrial.workflow.exploration.kinds import Kinds, number_between
from seatrial.workflow.pieces import many
from seatrial.workflow.schemas import mismatch, referred
from seatrial.workflow.values import MISSING, Path, is_index, is_number, lookup

MAX_ITEMS, MAX_PARTS = 200, 2000
_OPTIONAL_DEPTH = 6  # below it, only what is required is made
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_NAMED, _NUMERIC = ("const", "default", *_BOUNDS), ("type", "multipleOf", *_BOUNDS)


def stub(schema: Json) -> Json:
    """With every property. It may not fit where the schema has a pattern or a condition."""
    return _Maker(schema).make(schema, 0)


def shaped(schema: Json, wanted: Mapping[Path, int], kinds: Kinds) -> Json:
    """As near as can be found: the caller checks it."""
    value, named = stub(schema), list(_named_in(schema))
    for path in sorted(wanted, key=len):
        mask = wanted[path]
        if kinds.of(lookup(value, path)) & mask:
            continue
        inside = (
            number_between(low, (low + high) / 2)
            for low, high in kinds.spans(mask)
            if low > -math.inf
        )
        every: list[Json] = [*kinds.samples[1:], [], *named, *inside, MISSING]
        options = (each for each in every if kinds.of(each) & mask)
        changed = [_with(value, path, option) for option in options]
        fitting = (each for each in changed if each is not MISSING and not mismatch(schema, each))
        value = next(fitting, changed[0] if changed else value)
    return value


class _Maker:
    def __init__(self, root: Json) -> None:
        self._root, self._parts = root, 0

    def make(self, schema: Json, depth: int) -> Json:
        self._parts += 1
        if not isinstance(schema, dict) or depth > 30 or self._parts > MAX_PARTS:
            return {} if depth == 0 else "text"
        if "const" in schema:
            return schema["const"]
        if listed := schema.get("enum") or schema.get("examples"):
            return listed[0]
        choices = schema.get("anyOf") or schema.get("oneOf") or ()
        if parts := [
            *filter(None, [referred(schema, self._root)]),
            *schema.get("allOf", ()),
            *choices[:1],
        ]:
            own = {k: v for k, v in schema.items() if k not in ("$ref", "allOf", "anyOf", "oneOf")}
            return self.make(_merged([own, *parts]), depth + 1)
        types = [type for type in many(schema.get("type")) if type != "null"]
        guess = "null" if "type" in schema else "object" if "properties" in schema else "string"
        match types[0] if types else guess:
            case "object":
                known, required = schema.get("properties", {}), schema.get("required", ())
                keys = (*known, *required) if depth < _OPTIONAL_DEPTH else required
                return {key: self.make(known.get(key), depth + 1) for key in dict.fromkeys(keys)}
            case "array":
                count = max(schema.get("minItems", 0), depth < _OPTIONAL_DEPTH)
                count = min(count, schema.get("maxItems", MAX_ITEMS), MAX_ITEMS)
                return [self.make(schema.get("items"), depth + 1) for _ in range(int(count))]
            case "number" | "integer":
                options = (1, *_named_in(schema, deep=False), 0.5)
                own = {key: schema[key] for key in _NUMERIC if key in schema}  # and so no `$ref`
                return next((n for n in options if is_number(n) and not mismatch(own, n)), 1)
            case "string":
                text = "text".ljust(int(min(schema.get("minLength", 0), MAX_PARTS)), ".")
                return text[: int(schema.get("maxLength", MAX_PARTS))]
            case other:
                return True if other == "boolean" else None


def _merged(parts: list[Json]) -> dict[str, Json]:
    merged: dict[str, Json] = {}
    for part in (each for each in parts if isinstance(each, dict)):
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part | ({"properties": properties, "required": required} if properties else {})
    return merged


def _named_in(schema: Json, deep: bool = True) -> Iterator[Json]:
    """The values that a schema spells out, and the numbers next to them."""
    if isinstance(schema, dict):
        listed = (each for key in ("enum", "examples") for each in many(schema.get(key)))
        for value in (*(schema[key] for key in _NAMED if key in schema), *listed):
            yield from (value, value + 1, value - 1) if is_number(value) else (value,)
    inner = (
        schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    )
    for part in inner if deep else ():
        yield from _named_in(part)


def _with(value: Json, path: Path, new: Json) -> Json:
    if not path:
        return new
    key, rest = path[0], path[1:]
    if isinstance(value, list) and key == "length" and is_number(new):
        return ((value or [None]) * MAX_ITEMS)[: max(0, int(new))]
    if isinstance(value, list) and is_index(key) and (index := int(key)) < MAX_ITEMS:
        longer = value + (value or [None])[-1:] * (index + 1 - len(value))
        item = _with(longer[index], rest, new)
        return longer[:index] if item is MISSING else [*longer[:index], item, *longer[index + 1 :]]
    fields = value if isinstance(value, dict) else {}
    item = _with(fields.get(key, MISSING), rest, new)
    return {k: v for k, v in (fields | {key: item}).items() if v is not MISSING}
