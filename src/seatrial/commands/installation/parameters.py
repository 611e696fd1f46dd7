"""What `doctor`, `describe` and `schema` take."""

from typing import Annotated, Literal

from seatrial.commands.options import ApiOption, Parameters, argument, option


class Doctor(Parameters, frozen=True, kw_only=True):
    model: Annotated[
        str | None, option("Look this model up in its server's catalogue.", "MODEL")
    ] = None
    base_url: Annotated[str | None, option("The address of a server of your own.", "URL")] = None
    api: ApiOption = None
    call: Annotated[bool, option("Also make one tiny call to the model, which is paid.")] = False


class Describe(Parameters, frozen=True, kw_only=True):
    pass


class Schema(Parameters, frozen=True, kw_only=True):
    noun: Annotated[str | None, argument("A command or a group. Default: all.", "name")] = None
    verb: Annotated[str | None, argument("A command of that group.", "name")] = None
    format: Annotated[
        Literal["json", "anthropic", "openai", "gemini", "mcp"],
        option("JSON Schema, or tool definitions in a vendor's shape.", "FORMAT"),
    ] = "json"
