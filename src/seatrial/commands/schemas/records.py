"""The JSON Schema of what an envelope prints for a type.

msgspec's own schemas say what it would read, which differs: a printed record has its defaults and
lacks its nulls, and a union may hold several records without a tag.
"""

from collections import Counter
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from seatrial.core.messages import Json

Schema = dict[str, Json]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_NOT_NULL = ["object", "array", "string", "number", "boolean"]


def closed(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def printed(annotation: Any) -> Schema:
    """A record that occurs more than once stands in `$defs`, so this must be a document's top."""
    first = _Writer({})
    first.schema(annotation)
    repeated = [record for record, count in first.uses.items() if count > 1]
    namesakes = Counter(record.__name__ for record in repeated)
    writer = _Writer(
        {r: f"{r.__module__}." * (namesakes[r.__name__] > 1) + r.__name__ for r in repeated}
    )
    schema = writer.schema(annotation)
    return schema | ({"$defs": dict(sorted(writer.shared.items()))} if repeated else {})


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def is_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    return isinstance(origin, type) and issubclass(origin, list)


class _Writer:
    def __init__(self, names: dict[type, str]) -> None:
        self._names = names
        self.uses: Counter[type] = Counter()
        self.shared: dict[str, Schema] = {}

    def schema(self, annotation: Any) -> Schema:
        origin, inner = get_origin(annotation), get_args(annotation)
        if annotation is Any:
            return {"type": [*_NOT_NULL, "null"]}
        if origin in (Union, UnionType):
            return self._any_of(inner)
        if origin is Annotated:
            notes = (each.extra_json_schema or {} for each in inner[1:])
            return self.schema(inner[0]) | {k: v for note in notes for k, v in note.items()}
        if origin is Literal:
            return _one_of(inner)
        if origin is dict:
            values = {} if inner[1] is Any else {"additionalProperties": self.schema(inner[1])}
            return {"type": "object", **values}
        if origin is tuple and ... not in inner:
            items = [self.schema(each) for each in inner]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
        if origin is tuple or is_list(annotation):
            return {"type": "array", "items": self.schema(inner[0])}
        if annotation in (str, int, float, bool, NoneType):
            return msgspec.json.schema(annotation)
        if isinstance(annotation, type) and issubclass(annotation, Enum):
            return _one_of(tuple(member.value for member in annotation))
        if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
            return self._record(annotation)
        raise TypeError(f"an envelope cannot print {annotation!r}")

    def _any_of(self, annotations: tuple[Any, ...]) -> Schema:
        first, *others = (self.schema(each) for each in annotations)
        return {"anyOf": [first, *others]} if others else first

    def _record(self, record: type[msgspec.Struct]) -> Schema:
        self.uses[record] += 1
        name = self._names.get(record)
        if self.uses[record] > 1:
            return {"$ref": f"#/$defs/{name}"}
        properties, required = {}, []
        for field in msgspec.structs.fields(record):
            kinds = alternatives(field.type)
            present = tuple(kind for kind in kinds if kind is not NoneType)
            properties[field.name] = {"type": _NOT_NULL} if Any in kinds else self._any_of(present)
            if kinds == present and Any not in kinds:
                required.append(field.name)
        schema: Schema = {"title": record.__name__}
        if about := record.__doc__:
            schema["description"] = " ".join(about.split())
        schema |= closed(properties, required)
        if name is None:
            return schema
        self.shared[name] = schema
        return {"$ref": f"#/$defs/{name}"}


def _one_of(values: tuple[Json, ...]) -> Schema:
    kinds = sorted({msgspec.json.schema(type(value))["type"] for value in values})
    return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": list(values)}
