"""A command as a tool, in the shape that each vendor's API takes."""

from typing import Literal, assert_never

from seatrial.commands.schemas.derived import parameters_schema
from seatrial.commands.schemas.records import Schema
from seatrial.commands.table import Command

Vendor = Literal["anthropic", "openai", "gemini", "mcp"]


def as_tool(command: Command, vendor: Vendor) -> Schema:
    head = {"name": command.tool_name, "description": command.description}
    parameters = parameters_schema(command)
    match vendor:
        case "anthropic":
            return head | {"input_schema": parameters}
        case "openai":
            function = head | {"parameters": _strict(parameters), "strict": True}
            return {"type": "function", "function": function}
        case "gemini":
            if not parameters["properties"]:  # its API has refused an object that has none
                return head
            return head | {"parameters": _for_gemini(parameters)}
        case "mcp":
            return head | {"inputSchema": parameters, "annotations": annotations(command)}
    assert_never(vendor)


def annotations(command: Command) -> Schema:
    """All four are given, since MCP's defaults assume the worst."""
    return {
        "readOnlyHint": not command.writes,
        "destructiveHint": command.destructive,
        "idempotentHint": command.idempotent,
        "openWorldHint": command.reaches_outside,
    }


def _strict(parameters: Schema) -> Schema:
    """Every property is required, so null stands for one that is left out."""
    properties = {}
    for name, part in parameters["properties"].items():
        part = _without(part, "default", "format")
        if name not in parameters.get("required", ()):
            about = part.pop("description")
            part = {"anyOf": [part, {"type": "null"}], "description": about}
        properties[name] = part
    return parameters | {"properties": properties, "required": list(properties)}


def _for_gemini(part: Schema) -> Schema:
    """Its `Schema` is a subset of OpenAPI's, with types in upper case."""
    kept = _without(part, "additionalProperties", "format") | {"type": part["type"].upper()}
    if "items" in kept:
        kept["items"] = _for_gemini(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: _for_gemini(p) for name, p in kept["properties"].items()}
    return kept


def _without(part: Schema, *keywords: str) -> Schema:
    kept = {key: value for key, value in part.items() if key not in keywords}
    return kept | ({"items": _without(kept["items"], *keywords)} if "items" in kept else {})
