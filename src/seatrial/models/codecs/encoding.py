"""The steps that every codec takes on the way to a request's bytes."""

import base64
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec

from seatrial.core.messages import Image, Json, Request, ToolCall, ToolSpec
from seatrial.core.text import shorten
from seatrial.models.codecs.names import digest, wire_name
from seatrial.models.codecs.schemas import Schema, Unsendable, parameters
from seatrial.models.wire import Encoded, Target

LONGEST_CACHE_KEY = 64  # OpenAI's limit

GAP = msgspec.Raw(b"\0")
"""Stands in a body for JSON that is encoded already. No JSON holds this byte."""


def encoded(
    path: str, body: dict[str, Json], earlier: Sequence[bytes], warnings: Iterable[str]
) -> Encoded:
    """`earlier` fills the body's `GAP`."""
    start, _, end = as_json(body).partition(bytes(GAP))
    return Encoded(path, (start, *earlier, end), tuple(warnings))


def as_json(value: Json) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file's name, say, that was not UTF-8
        return msgspec.json.encode(mended(value))


def mended(value: Json) -> Json:
    """`value` with the halves of a surrogate pair joined, and a lone half replaced."""
    match value:
        case str() if not value.isascii():
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case list():
            return [mended(item) for item in value]
        case dict():
            return {mended(key): mended(item) for key, item in value.items()}
    return value


def bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def offered(
    request: Request, warnings: list[str], adapt: Callable[[Schema], Schema] | None = None
) -> list[ToolSpec]:
    """The tools as they are sent. One that cannot be sent is left out, and `warnings` says so."""
    tools = []
    for tool in request.tools:
        try:
            schema = parameters(adapt(tool.schema) if adapt else tool.schema)
        except Unsendable as reason:
            warnings.append(f"the tool `{shorten(tool.name, 80)}` is left out, because {reason}")
        else:
            tools.append(ToolSpec(wire_name(tool.name), tool.description, schema))
    return tools


def answer_schema(
    request: Request, target: Target, adapt: Callable[[Schema], Schema], *, with_tools: bool
) -> Schema | None:
    """The answer's schema, if it is to be sent. Leaving it out costs only the server's help.

    Unless a server is known to take both, a schema may keep its model from calling any tool.
    """
    if request.output_schema and target.schema and (with_tools or not request.tools):
        with suppress(Unsendable):
            return adapt(request.output_schema)
    return None


def cache_key(request: Request) -> str:
    key = request.cache_key
    return key if len(key) <= LONGEST_CACHE_KEY else digest(key)


def cache_points(messages: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """The messages to mark for Anthropic: where the last request ended, and where this one ends.

    It looks only twenty blocks back from a mark, and one batch of calls can add more than that.
    """
    roles = [message["role"] for message in messages]
    replies = [at for at, role in enumerate(roles) if role == "assistant"]
    ends = [at - 1 for at in (*replies[-1:], len(roles))]
    return [messages[at] for at in ends if at >= 0 and roles[at] != "assistant"]


def arguments_object(call: ToolCall) -> msgspec.Raw:
    """For APIs that want an object. The model's own text keeps its numbers and its key order."""
    return msgspec.Raw(call.arguments.removeprefix("\ufeff").encode())


def images_caption(call_id: str) -> str:
    """For APIs whose results hold only text, so that their images follow as the user's."""
    return f"The images from call {call_id}:"


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"


def no_reasoning(target: Target, because: str) -> str:
    return f"the reasoning effort is not sent to `{shorten(target.model, 80)}`, because {because}"
