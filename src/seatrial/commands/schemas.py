"""What a command takes and what it prints, as JSON Schema 2020-12."""

import re
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, defstruct

from seatrial.commands.context import TOOL
from seatrial.commands.schema_records import DIALECT, Schema, closed, printed
from seatrial.commands.table import Command

Timestamp = Annotated[str, Meta(extra_json_schema={"format": "date-time", "pattern": "Z$"})]

_CHOICES = re.compile(r"[a-z]+(\|[a-z]+)+")


def parameters_schema(command: Command) -> Schema:
    """Its keys are those that `command.parameters` is converted from. No handler is imported."""
    fields = msgspec.structs.fields(command.parameters)
    properties = {field.encode_name: _parameter(field) for field in fields}
    return closed(properties, [field.encode_name for field in fields if field.required])


def positional(command: Command) -> tuple[str, ...]:
    """The parameters that a command line gives by position, in their order."""
    fields = msgspec.structs.fields(command.parameters)
    return tuple(field.encode_name for field in fields if _declared(field).get("argument"))


def output_schema(command: Command) -> Schema:
    """All of stdout on success. For a server, whose stdout is a protocol's, no document fits."""
    data = get_type_hints(command.load(), include_extras=True)["return"]
    if data is NoneType:
        return {"$schema": DIALECT, "description": "It prints no document.", "not": {}}
    if command.bare:
        return {"$schema": DIALECT, **printed(data)}
    envelope = defstruct("Envelope", [("metadata", _metadata(command)), ("data", data)])
    return {"$schema": DIALECT, **printed(envelope)}


def _metadata(command: Command) -> type[msgspec.Struct]:
    fields: list[tuple[str, Any]] = [
        ("tool", Literal[TOOL]),
        ("version", str),
        ("command", str),
        ("timestamp", Timestamp),
        ("invoking_agent", str | None),
    ]
    if command.supports_dry_run:
        fields.append(("dry_run", Literal[True] | None))
    return defstruct("Metadata", fields)


def _parameter(field: msgspec.structs.FieldInfo) -> Schema:
    """A parameter that may be null is one that may be left out, so null is not offered."""
    schema = msgspec.json.schema(field.type)
    if "anyOf" in schema:
        (kind,) = (each for each in schema.pop("anyOf") if each != {"type": "null"})
        schema = kind | schema
    value = schema.get("items", schema)
    if pair := value.pop("prefixItems", None):  # vendors take only items of one kind
        value["items"] = pair[0]
    declared = _declared(field)
    form = declared.get("metavar") or ""
    if _CHOICES.fullmatch(form):
        value["enum"] = form.split("|")
    elif not form.isalpha() and form:
        schema["description"] += f" Form: {form}"
    if "enum" in value:
        value["type"] = "string"
    if declared.get("kind") == "path":
        value["format"] = "path"
    if field.required and schema["type"] == "array":
        schema["minItems"] = 1
    if not field.required and field.default not in (None, (), "") and field.default is not False:
        schema["default"] = field.default
    return {"type": schema["type"], **schema}


def _declared(field: msgspec.structs.FieldInfo) -> Schema:
    """What `option` or `argument` said."""
    return {
        key: item for note in get_args(field.type)[1:] for key, item in (note.extra or {}).items()
    }
