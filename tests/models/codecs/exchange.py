"""One call through a codec, made as a connection makes it but without a network."""

import json

import msgspec
from support.api_responses import frame, respond

from seatrial.core.history import repaired
from seatrial.core.messages import Assistant, Image, Request, Sampling, ToolResult, ToolSpec, User
from seatrial.models.codecs import codec_for
from seatrial.models.providers import CUSTOM, EMBEDDED, PROVIDERS
from seatrial.models.sse import EventStream
from seatrial.models.wire import Target

NATIVE = {
    "openai-chat": "openrouter/anthropic/claude-haiku-4.5",
    "openai-responses": "openai/gpt-6-sol",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-3.5-flash",
}
HISTORY = {
    "openai-chat": "messages",
    "openai-responses": "input",
    "anthropic": "messages",
    "gemini": "contents",
}
ASK = User("Go.")
PICTURE, PICTURE_BASE64 = Image("image/png", b"\x89PNG\xff\xfe"), "iVBOR//+"
CLOSED = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}
LS = ToolSpec("ls", "List a folder.", CLOSED)
OPENING = Request("", (ASK,))
SAMPLING = Sampling(temperature=0.2, top_p=0.5, top_k=3, seed=7, stop_sequences=("END",))


def encode(api, request, model=None, **target):
    provider, name = (model or NATIVE[api]).split("/", 1)
    providers = PROVIDERS | {"custom": CUSTOM, "local": EMBEDDED}
    target = Target(provider=providers[provider], model=name, **target)
    return codec_for(api).encode(request, target)


def sent(api, request, model=None, **target):
    return json.loads(encode(api, request, model, **target).body)


def decode(api, body, content_type, request=OPENING, cuts=()):
    """`cuts` are the offsets at which the network splits a stream."""
    decoder, stream = codec_for(api).decoder(request), EventStream()
    data = body if isinstance(body, bytes) else body.encode(errors="backslashreplace")
    events = [data]
    if "event-stream" in content_type:
        chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        events = [event for chunk in chunks for event in stream.feed(chunk)] + stream.close()
    for event in events:
        decoder.feed(event)
    return decoder.reply()


def streamed(api, *events):
    return decode(api, "".join(map(frame, events)), "text/event-stream")


def said(api, *reply, **options):
    """A scripted reply's message, as a resumed run reads it from its journal."""
    return journalled(decode(api, *respond(api, *reply, **options)).message)


def journalled(message):
    return msgspec.json.decode(msgspec.json.encode(message), type=Assistant)


def after(message, **request):
    """The request that follows `message`."""
    results = [ToolResult(call.id, "ok") for call in message.calls] or [User("More.")]
    return Request("", repaired((ASK, message, *results), message.author), **request)


def values(document, *keys):
    """Every value under one of `keys`, at any depth, in order."""
    if isinstance(document, list):
        return [value for item in document for value in values(item, *keys)]
    if not isinstance(document, dict):
        return []
    return [
        v for k, item in document.items() for v in ([item] if k in keys else values(item, *keys))
    ]
