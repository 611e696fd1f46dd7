"""Our messages to and from pydantic-ai's, in the JSON form in which it stores them. No I/O."""

import base64
from collections.abc import Sequence
from typing import assert_never

import msgspec
from msgspec import Struct

from seatrial.core.budget import Usage
from seatrial.core.history import is_object
from seatrial.core.messages import Assistant, Image, Json, Request, ToolCall, ToolResult, User
from seatrial.core.text import encodable
from seatrial.models.wire import Fault, Reply, Target

_OPAQUE = "pydantic_ai"
# With the parts, these decide whether pydantic-ai sends a message's reasoning back.
_REPLAYED = (
    *("parts", "model_name", "provider_name", "provider_url", "provider_details"),
    *("provider_response_id", "canonical_system"),
)


class Call(Struct, frozen=True):
    """The arguments of one call to `pydantic_ai.direct`."""

    model: str
    stream: bool
    messages: list[Json]
    tools: list[dict[str, Json]]
    output_schema: dict[str, Json] | None
    settings: dict[str, Json]


def to_call(request: Request, target: Target, sampling: dict[str, Json]) -> Call:
    settings = sampling | {
        "max_retries": 0,
        "max_tokens": target.output_tokens,
        "thinking": target.reasoning,
        "cache": True if request.cache_key else None,
    }
    # Many servers cannot hold to a schema and call tools at once, and all want an object.
    schema = request.output_schema if target.schema and not request.tools else None
    return Call(
        model=target.model,
        stream=target.stream,
        messages=_messages(request),
        tools=[
            {"name": t.name, "description": t.description, "parameters_json_schema": t.schema}
            for t in request.tools
        ],
        output_schema=schema if schema and schema.get("type") == "object" else None,
        settings={name: value for name, value in settings.items() if value is not None},
    )


def to_reply(response: dict[str, Json], *, streamed: bool) -> Reply:
    """Raises `Fault` for a response that is no answer."""
    finish, counts = response.get("finish_reason"), response["usage"]
    stated = (response.get("provider_details") or {}).get("finish_reason")
    said = str(stated or finish or "")
    # The library may make up a reason for a stream that gave none, but not the closing count.
    if streamed and not stated and not (finish and counts.get("output_tokens")):
        raise Fault("transient", "the stream ended before the reply did")
    if finish == "error" or response.get("state", "complete") != "complete":
        raise Fault("transient", f"the reply ended early ({said or response.get('state')})")
    text, calls = _content(response["parts"])
    if finish == "content_filter" and not (text or calls):
        raise Fault("rejected", f"the provider withheld the reply ({said})")
    kept = {name: response[name] for name in _REPLAYED if response.get(name) is not None}
    usage = Usage(
        input_tokens=counts.get("input_tokens", 0),
        cached_tokens=counts.get("cache_read_tokens", 0),
        output_tokens=counts.get("output_tokens", 0),
        cache_write_tokens=counts.get("cache_write_tokens", 0),
        reasoning_tokens=counts.get("output_reasoning_tokens", 0),
    )
    return Reply(
        message=Assistant(text, calls, {_OPAQUE: kept}),
        cut_off=finish == "length",
        usage=usage if usage.input_tokens else None,
        model=response.get("model_name") or "",
        id=response.get("provider_response_id") or "",
        finish=said,
    )


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = []
    asked: list[Json] = []  # the parts of the request that is being gathered
    if request.system:
        asked.append({"part_kind": "system-prompt", "content": encodable(request.system)})
    tool_of: dict[str, str] = {}

    def close_request() -> None:
        # Results must follow their calls at once, before any image that came with one of them.
        parts = sorted(asked, key=lambda part: part["part_kind"] == "user-prompt")
        messages.extend([{"kind": "request", "parts": parts}] if parts else [])
        asked.clear()

    for message in request.messages:
        match message:
            case User():
                asked.append(_prompt(message.text, message.images))
            case ToolResult():
                asked.append(_result(message, tool_of.get(message.call_id, "")))
                if message.images:
                    asked.append(_prompt(f"From `{message.call_id}`:", message.images))
            case Assistant():
                close_request()
                tool_of |= {call.id: call.name for call in message.calls}
                messages.append({"kind": "response", **_response(message)})
            case _:
                assert_never(message)
    close_request()
    return messages


def _prompt(text: str, images: Sequence[Image]) -> Json:
    files = [
        {"kind": "binary", "media_type": each.media_type, "data": _base64(each.data)}
        for each in images
    ]
    words = encodable(text)
    content = [*filter(None, [words]), *files] if files else words
    return {"part_kind": "user-prompt", "content": content}


def _result(result: ToolResult, tool: str) -> Json:
    return {
        "part_kind": "tool-return",
        "tool_name": tool,
        "tool_call_id": result.call_id,
        "content": encodable(result.text),
        "outcome": "failed" if result.failed else "success",
    }


def _response(message: Assistant) -> dict[str, Json]:
    """The response as it came, unless the message has been changed or must be mended."""
    kept: dict[str, Json] = message.opaque.get(_OPAQUE, {})
    unchanged = kept and _content(kept["parts"]) == (message.text, message.calls)
    if unchanged and all(is_object(call.arguments) for call in message.calls):
        return kept
    text = [{"part_kind": "text", "content": encodable(message.text)}] if message.text else []
    calls = [
        {
            "part_kind": "tool-call",
            "tool_name": call.name,
            "tool_call_id": call.id,
            # Servers parse the history, so broken arguments would make every later request fail.
            "args": encodable(call.arguments) if is_object(call.arguments) else "{}",
        }
        for call in message.calls
    ]
    return {"parts": text + calls}


def _content(parts: list[Json]) -> tuple[str, tuple[ToolCall, ...]]:
    text = "".join(part["content"] for part in parts if part["part_kind"] == "text")
    calls = tuple(
        ToolCall(part["tool_call_id"], part["tool_name"], _arguments(part["args"]))
        for part in parts
        if part["part_kind"] == "tool-call"
    )
    return text, calls


def _arguments(given: Json) -> str:
    return given if given and isinstance(given, str) else msgspec.json.encode(given or {}).decode()


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode()
