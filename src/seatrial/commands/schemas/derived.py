"""What a command takes and what it prints, as JSON Schema 2020-12."""

import re
from types import NoneType
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec import Meta, defstruct

from seatrial.commands.metadata import Metadata
from seatrial.commands.options import Declared, declarations
from seatrial.commands.schemas.records import (
    DIALECT,
    Schema,
    alternatives,
    closed,
    is_list,
    printed,
)
from seatrial.commands.table import Command

Timestamp = Annotated[str, Meta(extra_json_schema={"format": "date-time", "pattern": "Z$"})]

_CHOICES = re.compile(r"[a-z]+(\|[a-z]+)+")


def parameters_schema(command: Command) -> Schema:
    """Its keys are those that `command.parameters` is converted from. No handler is imported."""
    fields = msgspec.structs.fields(command.parameters)
    pairs = zip(fields, declarations(command.parameters), strict=True)
    properties = {declared.key: _parameter(field, declared) for field, declared in pairs}
    return closed(properties, [field.encode_name for field in fields if field.required])


def positional(command: Command) -> tuple[str, ...]:
    """The parameters that a command line gives by position, in their order."""
    return tuple(each.key for each in declarations(command.parameters) if each.is_argument)


def output_schema(command: Command) -> Schema:
    """All of stdout on success. For a server, whose stdout is a protocol's, no document fits."""
    data = get_type_hints(command.load(), include_extras=True)["return"]
    if data is NoneType:
        return {"$schema": DIALECT, "description": "It prints no document.", "not": {}}
    if command.bare:
        return {"$schema": DIALECT, **printed(data)}
    envelope = defstruct("Envelope", [("metadata", _metadata(command, data)), ("data", data)])
    return {"$schema": DIALECT, **printed(envelope)}


def _metadata(command: Command, data: Any) -> type[msgspec.Struct]:
    fields = {field.name: field.type for field in msgspec.structs.fields(Metadata)}
    fields["timestamp"] = Timestamp
    if not command.supports_dry_run:
        del fields["dry_run"]
    if not any(is_list(each) for each in alternatives(data)):
        del fields["pagination"]
    return defstruct("Metadata", fields.items())


def _parameter(field: msgspec.structs.FieldInfo, declared: Declared) -> Schema:
    """A parameter that may be null is one that may be left out, so null is not offered."""
    schema = msgspec.json.schema(field.type)
    if "anyOf" in schema:
        (kind,) = (each for each in schema.pop("anyOf") if each != {"type": "null"})
        schema = kind | schema
    value = schema.get("items", schema)
    if pair := value.pop("prefixItems", None):  # vendors take only items of one kind
        value["items"] = pair[0]
    form = declared.metavar or ""
    if declared.choices or _CHOICES.fullmatch(form):
        value |= {"type": "string", "enum": list(declared.choices) or form.split("|")}
    elif form and not form.isalpha():
        schema["description"] += f" Form: {form}"
    if declared.kind == "path":
        value["format"] = "path"
    if field.required and schema["type"] == "array":
        schema["minItems"] = 1
    if not field.required and field.default not in (None, (), "") and field.default is not False:
        schema["default"] = field.default
    return {"type": schema["type"], **schema}
