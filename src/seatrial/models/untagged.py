"""Tool calls from a small model, which often leaves out the tags that mark one.

Its server then passes the call on as text. And `tool_choice` cannot make it call, because llama.cpp
allows any amount of text before the tag. So a call is forced as JSON under a schema, and a reply
that holds such JSON is read as the call that it is.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from seatrial.core.messages import Assistant, Json, ToolCall, ToolSpec
from seatrial.models.codecs.names import own_names, wire_name
from seatrial.models.wire import Reply

_CALL = re.compile(r'\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"arguments"\s*:\s*')
_BARE_CALL = re.compile(r'^`?([\w-]+)`?:?\s+(?=\{\s*")', re.MULTILINE)
_INTENT = re.compile(r"(?:^|[,.] |I'll |I will |[Ll]et me )(?:now )?(?:[Cc]all|use) ([^.\n]{1,50})")
_OPEN_FENCE = re.compile(r"```\w{0,10}\s{0,10}\Z")


def call_schema(tools: Sequence[ToolSpec], given: Mapping[str, str]) -> dict[str, Json]:
    """The JSON Schema of one call to any of `tools`, with the arguments that are `given`."""

    def arguments(schema: dict[str, Json]) -> dict[str, Json]:
        fixed = {key: {"const": value} for key, value in given.items()}
        return schema | {"properties": schema["properties"] | fixed} if fixed else schema

    calls = [
        {
            "type": "object",
            "properties": {
                "name": {"const": wire_name(tool.name)},
                "arguments": arguments(tool.schema),
            },
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for tool in tools
    ]
    shared = {name: part for t in tools for name, part in t.schema.get("$defs", {}).items()}
    return {"anyOf": calls, "$defs": shared}


def with_untagged_call(reply: Reply, tools: Sequence[ToolSpec], id: str) -> Reply:
    """Text after the call is dropped: it is the model's guess at the result.

    So if only that text was cut off, nothing was.
    """
    text, cut_off = reply.message.text, reply.cut_off
    named = _CALL.search(text) or _BARE_CALL.search(text)
    if reply.message.calls or not named or named[1] not in (names := own_names(tools)):
        return reply
    arguments = text[named.end() :]
    with suppress(ValueError, RecursionError):  # dispatch tells the model what is wrong with them
        arguments, cut_off = arguments[: json.JSONDecoder().raw_decode(arguments)[1]], False
    before = _OPEN_FENCE.sub("", text[: named.start()]).strip()
    message = Assistant(before, (ToolCall(id, names[named[1]], arguments),))
    return replace(reply, message=message, cut_off=cut_off)


def announced_tool(message: Assistant, tools: Sequence[ToolSpec]) -> str | None:
    """The tool that a reply says it is about to call, if it then calls none."""
    words = (re.findall(r"[\w-]+", said)[:3] for said in _INTENT.findall(message.text))
    named = (word for start in words for word in start if any(t.name == word for t in tools))
    return None if message.calls else next(named, None)
