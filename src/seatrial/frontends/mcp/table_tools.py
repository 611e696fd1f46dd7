"""The table's commands as tools: a short list of them, or all of them behind two dispatchers."""

import re

import msgspec

from seatrial.commands.options import Parameters
from seatrial.commands.schemas.derived import output_schema, parameters_schema
from seatrial.commands.schemas.records import Schema, closed
from seatrial.commands.schemas.vendors import annotations
from seatrial.commands.table import COMMANDS, Command
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import nearest, printable, shorten
from seatrial.frontends.mcp.leave import Leave, is_open
from seatrial.frontends.mcp.toolbox import Order, Values, require_keys, worded
from seatrial.prompts import prompt

LISTED = (
    *("new", "check", "trial", "run", "do", "workflow_check"),
    *("runs_list", "runs_show", "runs_diff", "runs_apply", "runs_resume"),
)
# A listed tool takes these too, but only `schema` shows them: the list is read in every turn.
_RARE = (
    *("max_turns", "max_time", "advise", "protect", "image", "on_ask", "note", "case", "no_plain"),
    *("input_column", "answer_column", "column_kind", "min_right", "max_wrong", "junit"),
    *("no_record", "dialect", "portable", "disable", "guard", "action", "actor", "tool", "model"),
    "max_states",
)
_OF_A_SHELL = re.compile(r" (?:May be repeated|[^.]*stdin[^.]*)\.")
_VIEW: Schema = {
    "fields": {"type": "array", "items": {"type": "string"}, "description": "Keep only these."},
    "page": {"type": "integer", "minimum": 1},
}
_READS = {"readOnlyHint": True, "openWorldHint": False}

SERVED = {
    command.tool_name: command
    for command in COMMANDS
    if not (command.needs or command.bare or command.name == "worker")  # which never returns
    and all(is_open(command, key) for key in parameters_schema(command).get("required", ()))
}


class _View(msgspec.Struct):
    fields: tuple[str, ...] = ()
    page: int | None = None


class TableTools:
    def __init__(self, leave: Leave, *, compact: bool) -> None:
        self._leave, self._compact = leave, compact
        self._commands = SERVED if compact else {name: SERVED[name] for name in LISTED}
        self.instructions = prompt("mcp/compact" if compact else "mcp/listed")
        self.tools = _dispatchers() if compact else [*map(_listed, self._commands.values())]
        self.tools.append(
            _tool(
                "schema",
                "Show all the arguments of one command.",
                {
                    "command": {"type": "string"},
                    "output": {"type": "boolean", "description": "Also show what it returns."},
                },
                _READS,
            )
        )

    def order(self, tool: str, arguments: Values) -> Order | dict[str, Json]:
        if command := self._commands.get(tool) if not self._compact else None:
            return _ordered(command, arguments)
        require_keys(arguments, next(each for each in self.tools if each["name"] == tool))
        if tool == "describe":
            return {"commands": [self._summary(each) for each in self._commands.values()]}
        command = self._named(arguments["command"])
        if tool == "schema":
            found = self._summary(command) | {"arguments": _arguments(command, ())}
            return found | ({"output": output_schema(command)} if arguments.get("output") else {})
        if not isinstance(values := arguments.get("arguments", {}), dict):
            raise SeatrialError("INVALID_ARGUMENT", "`arguments` must be an object")
        if command.writes and tool == "read":
            hint = worded("write", {"command": command.tool_name, "arguments": values})
            raise SeatrialError("INVALID_ARGUMENT", f"`{command.tool_name}` writes", hint=hint)
        return _ordered(command, values)

    def admitted(self, order: Order) -> Parameters:
        return self._leave.admitted(order.command, order.values)

    def wording(self, command: Command, values: Values) -> str | None:
        name = command.tool_name
        if name not in self._commands or not all(k in _VIEW or is_open(command, k) for k in values):
            return None
        if not self._leave.may_reply(values):
            return None
        if not self._compact:
            return worded(name, values)
        return worded(self._tool_for(command), {"command": name, "arguments": values})

    def help(self, command: Command | None) -> str:
        if command and command.tool_name in self._commands:
            return worded("schema", {"command": command.tool_name})
        return worded("describe", {}) if self._compact else worded("schema", {"command": "run"})

    def _tool_for(self, command: Command) -> str:
        return ("write" if command.writes else "read") if self._compact else command.tool_name

    def _summary(self, command: Command) -> dict[str, Json]:
        return {
            "command": command.tool_name,
            "description": command.description,
            "tool": self._tool_for(command),
            **({"destructive": True} if command.destructive else {}),
        }

    def _named(self, name: Json) -> Command:
        if command := self._commands.get(str(name).replace(" ", "_")):
            return command
        hint = worded("schema", {"command": nearest(str(name)[:80], self._commands)})
        message = f"this server has no command `{printable(shorten(str(name), 80))}`"
        raise SeatrialError("NOT_FOUND", message, hint=hint)


def _ordered(command: Command, arguments: Values) -> Order:
    try:
        view = msgspec.convert({k: v for k, v in arguments.items() if v is not None}, _View)
    except msgspec.ValidationError:
        message = "`fields` must be a list of names, and `page` a whole number"
        raise SeatrialError("INVALID_ARGUMENT", message) from None
    values = {key: v for key, v in arguments.items() if key not in _VIEW and v is not None}
    return Order(command, values, view.fields, view.page)


def _arguments(command: Command, hidden: tuple[str, ...]) -> Schema:
    whole = parameters_schema(command)
    shown = {
        key: {name: item for name, item in part.items() if name != "format"}
        | {"description": _OF_A_SHELL.sub("", part["description"])}
        for key, part in whole["properties"].items()
        if is_open(command, key) and key not in hidden
    }
    for cap in shown.keys() & {"max_usd", "max_turns"}:  # the usual default may not be this one's
        shown[cap]["description"] = "A lower cap than the server's."
    shown |= {} if hidden and command.writes else {"fields": _VIEW["fields"]}
    shown |= {"page": _VIEW["page"]} if command.name.endswith(" list") else {}
    schema = whole | {"properties": shown}
    return {k: v for k, v in schema.items() if not (hidden and k == "additionalProperties")}


def _listed(command: Command) -> dict[str, Json]:
    return {
        "name": command.tool_name,
        "description": command.description,
        "inputSchema": _arguments(command, _RARE),
        "annotations": annotations(command),
    }


def _dispatchers() -> list[dict[str, Json]]:
    """Two, so that a client can let reading through and ask about the rest."""

    def properties(writes: bool) -> Schema:
        names = [name for name, command in SERVED.items() if command.writes is writes]
        return {
            "command": {"type": "string", "enum": names},
            "arguments": {"type": "object", "description": "As `schema` shows them."},
        }

    writes = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False}
    outside = {"openWorldHint": True}
    return [
        _tool("describe", "List the commands, and the tool that performs each.", {}, _READS),
        _tool(
            "read", "Perform a command that changes nothing.", properties(False), _READS | outside
        ),
        _tool(
            "write", "Perform a command that writes or spends.", properties(True), writes | outside
        ),
    ]


def _tool(name: str, description: str, properties: Schema, hints: Values) -> dict[str, Json]:
    schema = closed(properties, [key for key in properties if key == "command"])
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
