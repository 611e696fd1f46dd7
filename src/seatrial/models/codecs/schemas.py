"""JSON Schemas in the forms that each API takes.

A constraint may be lost here, because calls and answers are validated against the whole schema.
"""

from collections.abc import Callable

from seatrial.core.messages import Json
from seatrial.core.references import pointed_at
from seatrial.core.strict_json import MAX_DEPTH
from seatrial.core.text import shorten
from seatrial.folder.schema import subschemas

Schema = dict[str, Json]

MAX_PARTS = 5000  # references can make a small schema expand to an enormous one
# Anthropic's limits on what it will compile into a grammar.
MAX_OPTIONAL, MAX_UNIONS = 24, 16

_COMBINED = ("anyOf", "oneOf", "allOf")
_NOT_AT_THE_TOP = {*_COMBINED, "$ref", "enum", "const", "not"}
_COMMON = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"),
    *("description", "title"),
}
_BOUNDS = {"pattern", "minimum", "maximum", "minItems", "maxItems"}
_OPENAI_STRICT = {*_COMMON, *_BOUNDS, "const"}
_ANTHROPIC = {*_COMMON, "const"}
_GEMINI = {*_COMMON, *_BOUNDS, "prefixItems", "format", "minLength", "maxLength", "default"}


class Unsendable(Exception):
    """No form of this schema would be taken. The text says why."""


def parameters(schema: Schema) -> Schema:
    """A tool's schema with a plain object at the top, as OpenAI and Anthropic insist."""
    plain = schema.get("type") == "object" and _NOT_AT_THE_TOP.isdisjoint(schema)
    if plain and "properties" in schema:
        return schema
    top = _followed(schema, schema)
    if "object" not in _types(top, default="object"):
        raise Unsendable("its arguments are not an object")
    properties: Schema = {}
    for keyword in _COMBINED:
        for branch in _listed(top.get(keyword)):
            for name, part in _mapped(_followed(branch, schema).get("properties")).items():
                known = properties.setdefault(name, part)
                properties[name] = known if known == part else {"anyOf": [known, part]}
    kept = {key: value for key, value in top.items() if key not in _NOT_AT_THE_TOP}
    return kept | {"type": "object", "properties": properties | _mapped(top.get("properties"))}


def for_openai(schema: Schema) -> Schema:
    """Strict mode takes few schemas. Any other is sent as guidance only."""
    if schema.get("type") != "object":
        raise Unsendable("it is not an object")
    strict = all(_is_strict(part) for _, part in subschemas(schema))
    return {"name": "answer", "schema": schema, "strict": strict}


def _is_strict(part: Schema) -> bool:
    closed = part.get("additionalProperties") is False
    complete = set(part.get("required", ())) == set(part.get("properties", ()))
    is_object = "properties" in part or "object" in _types(part)
    return (
        ("type" in part or "anyOf" in part)
        and part.keys() <= _OPENAI_STRICT
        and (not is_object or (closed and complete))
        and ("array" not in _types(part) or "items" in part)
    )


def for_anthropic(schema: Schema) -> Schema:
    """Its grammar takes only closed objects, so a schema that needs an open one is refused."""
    sent = _Rewriter(schema, _anthropic_part).part(schema)
    parts = [part for _, part in subschemas(sent)]
    optional = sum(len(p.get("properties", {}).keys() - set(p.get("required", ()))) for p in parts)
    unions = sum("anyOf" in part or len(_types(part)) > 1 for part in parts)
    if optional > MAX_OPTIONAL or unions > MAX_UNIONS:
        raise Unsendable("it has too many optional fields or unions")
    return sent


def _anthropic_part(part: Schema) -> Schema:
    if part.keys().isdisjoint(("type", "anyOf", "enum", "const")):
        raise Unsendable("a part of it takes any value, or refers to itself")
    if "prefixItems" in part or ("array" in _types(part) and "items" not in part):
        raise Unsendable("it has a list whose items are not of one kind")
    if any(isinstance(value, dict | list) for value in [*part.get("enum", ()), part.get("const")]):
        raise Unsendable("it has a constant that is an object or a list")
    kept = {key: value for key, value in part.items() if key in _ANTHROPIC}
    if "object" not in _types(part) and "properties" not in part:
        return kept
    if part.get("additionalProperties", "properties" not in part) is not False or "anyOf" in part:
        raise Unsendable("it has an object whose keys are not fixed")
    return kept | {"additionalProperties": False}


def for_gemini(schema: Schema) -> Schema:
    return _Rewriter(schema, _gemini_part).part(schema)


def _gemini_part(part: Schema) -> Schema:
    kept = {key: value for key, value in part.items() if key in _GEMINI}
    values = [part["const"]] if "const" in part else _listed(kept.get("enum"))
    kept.pop("enum", None)
    if values and all(type(value) in (str, int, float) for value in values):
        kept["enum"] = values
    if "array" in _types(part):
        kept.setdefault("items", {})
    return kept


class _Rewriter:
    """Writes a schema without references, `oneOf` or `allOf`. `rewrite` is given each part."""

    def __init__(self, root: Schema, rewrite: Callable[[Schema], Schema]) -> None:
        self._root, self._rewrite = root, rewrite
        self._parts = 0

    def part(self, schema: Json, within: tuple[str, ...] = ("#",), depth: int = 0) -> Schema:
        """`within` holds the references that led here."""
        part, within = self._flat(schema, within, depth)

        def inner(child: Json) -> Schema:
            return self.part(child, within, depth + 1)

        if "oneOf" in part:
            part.setdefault("anyOf", part.pop("oneOf"))
        if isinstance(part.get("items"), list):  # the older spelling of a tuple
            part["prefixItems"] = part.pop("items")
        if "patternProperties" in part:  # which is not sent, so those keys count as additional
            part["additionalProperties"] = True
        required = [name for name in _listed(part.pop("required", ())) if isinstance(name, str)]
        if required or "properties" in part:
            named = _mapped(part.get("properties"))
            named |= {name: {} for name in required if name not in named}
            part["properties"] = {k: inner(v) for k, v in named.items() if v is not False}
            part["required"] = list(dict.fromkeys(required))
        for key in ("anyOf", "prefixItems"):
            if key in part:
                part[key] = [inner(child) for child in _listed(part[key])]
        if "items" in part:
            part["items"] = inner(part["items"])
        if isinstance(part.get("additionalProperties"), dict):
            part["additionalProperties"] = inner(part["additionalProperties"])
        return self._rewrite(part)

    def _flat(
        self, schema: Json, within: tuple[str, ...], depth: int
    ) -> tuple[Schema, tuple[str, ...]]:
        """A copy with `$ref` and `allOf` merged in. A reference to itself takes any value."""
        self._parts += 1
        if self._parts > MAX_PARTS or depth > MAX_DEPTH:
            raise Unsendable("it is too large once its references are written out")
        own = _mapped(schema)
        merged = [(branch, within) for branch in _listed(own.pop("allOf", ()))]
        if (reference := own.pop("$ref", None)) and reference not in within:
            merged.append((_resolved(reference, self._root), (*within, reference)))
        for branch, reached in merged:
            other, reached = self._flat(branch, reached, depth + 1)
            within = tuple(dict.fromkeys(within + reached))
            both = other | own
            if "properties" in other:
                both["properties"] = _mapped(other["properties"]) | _mapped(own.get("properties"))
            both["required"] = _listed(other.get("required")) + _listed(own.get("required"))
            own = both
        return own, within


def _followed(schema: Json, root: Schema) -> Schema:
    own = _mapped(schema)
    return _mapped(_resolved(own.pop("$ref"), root)) | own if "$ref" in own else own


def _resolved(reference: Json, root: Schema) -> Json:
    if (found := pointed_at(reference, root)) is None:
        raise Unsendable(f"it refers to `{shorten(str(reference), 80)}`, which it does not define")
    return found


def _types(part: Schema, default: str = "") -> list[Json]:
    named = part.get("type", default)
    return named if isinstance(named, list) else [named]


# A tool's schema may come from anywhere, so a keyword of the wrong shape counts as absent.
def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def _mapped(value: Json) -> Schema:
    return dict(value) if isinstance(value, dict) else {}
