"""What the server needs of each of its three sets of tools."""

import json
from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from seatrial.commands.options import Parameters
from seatrial.commands.table import COMMANDS, Command
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.frontends.likeness import alike, did_you_mean

Values = Mapping[str, Json]

BY_NAME = {command.name: command for command in COMMANDS}


class Order(Struct, frozen=True):
    """A command to perform. `values` are the caller's own, which are all that is echoed."""

    command: Command
    values: Values
    fields: tuple[str, ...] = ()
    page: int | None = None


class Toolbox(Protocol):
    instructions: str
    tools: list[dict[str, Json]]

    def order(self, tool: str, arguments: Values) -> Order | dict[str, Json]:
        """What a call of a listed tool comes to: a command, or its whole answer."""

    def admitted(self, order: Order) -> Parameters:
        """Raises `SeatrialError` for what the caller may not do."""

    def wording(self, command: Command, values: Values) -> str | None:
        """The call that would perform a command, if the caller may make one."""

    def help(self, command: Command | None) -> str:
        """The hint for a call that was wrong."""


def worded(tool: str, arguments: Values) -> str:
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


def require_keys(arguments: Values, tool: Values) -> None:
    """For a tool whose arguments are not a command's own."""
    schema = tool["inputSchema"]
    if unknown := [key for key in arguments if key not in schema["properties"]]:
        said = f"`{tool['name']}` has no parameter `{printable(shorten(unknown[0], 80))}`"
        meant = did_you_mean(alike(unknown[0], schema["properties"]))
        raise SeatrialError("INVALID_ARGUMENT", said + meant)
    if missing := [key for key in schema.get("required", ()) if key not in arguments]:
        raise SeatrialError("MISSING_ARGUMENT", f"missing argument `{missing[0]}`")
