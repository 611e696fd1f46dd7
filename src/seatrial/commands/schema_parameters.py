"""What `describe` and `schema` take."""

from typing import Annotated, Literal

from seatrial.commands.options import Parameters, argument, option


class Describe(Parameters, frozen=True, kw_only=True):
    pass


class Schema(Parameters, frozen=True, kw_only=True):
    noun: Annotated[str | None, argument("A command or a group. Default: all.", "name")] = None
    verb: Annotated[str | None, argument("A command of that group.", "name")] = None
    format: Annotated[
        Literal["json", "anthropic", "openai", "gemini", "mcp"],
        option("JSON Schema, or tool definitions in a vendor's shape.", "FORMAT"),
    ] = "json"
