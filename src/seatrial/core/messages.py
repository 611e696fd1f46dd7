"""The conversation, in our own types. A codec converts them at the model boundary."""

from typing import Any

from msgspec import Struct

Json = Any
"""JSON that belongs to the user or to a provider: an answer, a schema, an opaque block."""


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class ToolCall(Struct, frozen=True):
    """`arguments` is the text that the model wrote, which may not be JSON."""

    id: str
    name: str
    arguments: str
    opaque: dict[str, Json] = {}


class User(Struct, frozen=True, tag="user", tag_field="role", omit_defaults=True):
    text: str
    images: tuple[Image, ...] = ()


class Assistant(Struct, frozen=True, tag="assistant", tag_field="role", omit_defaults=True):
    """`opaque` holds what the provider wants sent back unchanged, such as reasoning.

    It means something only to `author`, the API and model that wrote the message.
    """

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    opaque: dict[str, Json] = {}
    author: str = ""


class ToolResult(Struct, frozen=True, tag="tool", tag_field="role", omit_defaults=True):
    """`saved` names the whole text on disk, when `text` is only a part of it."""

    call_id: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    saved: str = ""


Message = User | Assistant | ToolResult


class ToolSpec(Struct, frozen=True):
    """A tool as the model sees it."""

    name: str
    description: str
    schema: dict[str, Json]


class Sampling(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """How a reply is to be drawn. What is not set is left to the server."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    stop_sequences: tuple[str, ...] = ()
    max_output_tokens: int | None = None  # which is never raised


class Request(Struct, frozen=True):
    """One model call, whatever the provider.

    `variation` asks for variety, each number another. Hosted models vary by themselves.
    `must_call` names tools, if a reply that calls none of them is known to be useless, and
    `must_pass` the arguments of that call that are known.
    `long_output` asks for the largest output cap. `cache_key` is the same for requests that share
    a prefix, and is empty for one that is not worth caching. With `stop_at_repeat`, a streamed
    reply ends where the model begins one of its calls again. `tokens` is the run's estimate of the
    prompt, where it has one.

    The requests of one conversation may share a `memo`, in which a codec keeps what it has
    encoded. That saves time, and changes nothing that is sent.
    """

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    output_schema: dict[str, Json] | None = None
    variation: int | None = None
    must_call: tuple[str, ...] = ()
    must_pass: dict[str, str] = {}
    long_output: bool = False
    cache_key: str = ""
    stop_at_repeat: bool = False
    memo: dict[str, object] | None = None
    sampling: Sampling = Sampling()
    tokens: int = 0
