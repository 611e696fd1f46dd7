"""Ask a tool of an MCP server, for an `mcp_tool` hook."""

import json
import re
from collections.abc import Awaitable, Callable

from seatrial.core.messages import Json
from seatrial.hooks.hook import McpCall
from seatrial.hooks.reply import Answered, Unanswered

Caller = Callable[[str, str, dict[str, Json]], Awaitable[str]]
"""Takes the server, the tool and its input. Whatever it raises is the hook's failure."""

_FIELD = re.compile(r"\$\{([\w.]+)\}")


async def ask(handler: McpCall, event: Json, caller: Caller) -> Answered | Unanswered:
    """The tool's text is read as stdout would be."""
    given = _filled(json.loads(handler.input), event)
    try:
        return Answered(0, await caller(handler.server, handler.tool, given))
    except Exception as error:  # whatever went wrong, a guard must not be skipped
        return Unanswered(f"got no answer from its tool: {error}")


def _filled(value: Json, event: Json) -> Json:
    """`${tool_input.file_path}` in a string is that field of the event, or else empty."""

    def field(found: re.Match[str]) -> str:
        part = event
        for key in found[1].split("."):
            part = part.get(key, "") if isinstance(part, dict) else ""
        return part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)

    if isinstance(value, dict):
        return {key: _filled(item, event) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, event) for item in value]
    return _FIELD.sub(field, value) if isinstance(value, str) else value
