"""What a value may be, as far as schemas and templates tell. In doubt, it may be anything."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from seatrial.core.messages import Json
from seatrial.workflow.pieces import many
from seatrial.workflow.schemas import referred
from seatrial.workflow.values import MISSING, is_index, is_number

Type = Literal["any", "missing", "null", "boolean", "number", "string", "array", "object"]

_MAX_FORMS = 64  # of one value; past that, constants count only by their type
_MAX_VISITS = 200  # of subschemas for one value; references can multiply them
_TYPES: dict[str, Type] = {
    "null": "null",
    "boolean": "boolean",
    "integer": "number",
    "number": "number",
    "string": "string",
    "array": "array",
    "object": "object",
}
_OPENERS = ("patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas")


@dataclass(eq=False)
class Form:
    """One thing that a value may be. Unless it is `firm`, nothing holds the value to that.

    `value` is that of a constant. `fields` are known exactly; any others are up to `schema`, whose
    references start at `root`. The output of a request `is_wrapper`.
    """

    type: Type
    firm: bool = True
    value: Json = MISSING
    fields: "dict[str, Shape] | None" = None
    schema: Json = None
    root: Json = None
    is_wrapper: bool = False

    @cached_property
    def keys(self) -> dict[str, None]:
        return dict.fromkeys((*(self.fields or ()), *(self.schema or {}).get("properties", ())))

    @cached_property
    def _inner(self) -> "dict[str, Shape]":
        return {}

    @property
    def is_closed(self) -> bool:
        if self.schema is None:
            return self.fields is not None
        extra = self.schema.get("additionalProperties")
        return extra is False and "patternProperties" not in self.schema

    def at(self, key: str) -> "Shape":
        if key not in self._inner:
            self._inner[key] = self._at(key)
        return self._inner[key]

    def _at(self, key: str) -> "Shape":
        schema, absent = self.schema or {}, Form("missing", self.firm)
        if self.type == "array" and key == "length":
            return (Form("number", self.firm),)
        if self.type == "array" and is_index(key):
            items = None if "prefixItems" in schema else schema.get("items")
            return (*shape_of(items, self.firm, self.root), absent)
        if self.type != "object":
            return ANY if self.type == "any" else (absent,)
        if self.fields and key in self.fields:
            return self.fields[key]
        is_required = key in schema.get("required", ())
        if key in self.keys:
            found = shape_of(schema["properties"][key], self.firm, self.root)
            return found if is_required else (*found, absent)
        if self.is_closed:
            return (absent,)
        # Most authors list every key, and do not think of forbidding the others.
        is_open = any(word in schema for word in ("additionalProperties", *_OPENERS))
        return ANY if is_open or is_required or "properties" not in schema else (UNLISTED,)


Shape = tuple[Form, ...]

ANY: Shape = (Form("any"),)
ABSENT: Shape = (Form("missing"),)
UNLISTED = Form("missing", firm=False)


def shape_of(schema: Json, firm: bool = True, root: Json = None) -> Shape:
    pending, forms, root = [schema], list[Form](), root or schema
    for _ in range(_MAX_VISITS):
        if not pending:
            return union([tuple(forms)]) or ANY
        if not isinstance(part := pending.pop(), dict) or (part is not root and "$id" in part):
            return ANY
        if "const" in part or "enum" in part:
            values = [part["const"]] if "const" in part else part["enum"]
            forms += (constant(value, firm) for value in values)
        elif "type" in part:
            types = (_TYPES[name] for name in many(part["type"]))
            forms += (Form(type, firm, schema=part, root=root) for type in types)
        elif "properties" in part:  # which says nothing of other types, strictly
            forms.append(Form("object", False, schema=part, root=root))
        elif branches := part.get("anyOf") or part.get("oneOf"):
            pending += branches
        else:
            only = part["allOf"][0] if len(part.get("allOf", ())) == 1 else None
            pending.append(referred(part, root) or only)
    return ANY


def constant(value: Json, firm: bool = True) -> Form:
    if isinstance(value, dict | list):
        return Form("object" if isinstance(value, dict) else "array", firm)
    if value is MISSING or value is None:
        return Form("missing" if value is MISSING else "null", firm, value)
    type: Type = "number" if is_number(value) else "string" if isinstance(value, str) else "boolean"
    return Form(type, firm, value)


def union(shapes: Iterable[Shape]) -> Shape:
    forms = _distinct(form for shape in shapes for form in shape)
    if len(forms) > _MAX_FORMS:
        forms = _distinct(Form(form.type, form.firm) for form in forms)
    return ANY if any(form.type == "any" for form in forms) else forms


def inside(shape: Shape, key: str) -> Shape:
    return shape[0].at(key) if len(shape) == 1 else union(form.at(key) for form in shape)


def present(shape: Shape) -> Shape:
    return tuple(form for form in shape if form.type != "missing")


def is_firm(shape: Shape) -> bool:
    return all(form.firm for form in shape)


def described(shape: Shape) -> str:
    words = {"array": "a list", "object": "an object", "null": "null"}
    return " or ".join(dict.fromkeys(words.get(form.type, f"a {form.type}") for form in shape))


def _distinct(forms: Iterable[Form]) -> Shape:
    keyed = {(f.type, f.firm, f.value, id(f.fields), id(f.schema)): f for f in forms}
    return tuple(keyed.values())
