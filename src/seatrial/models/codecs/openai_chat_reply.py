"""Gather an `openai-chat` reply, from a whole body or from the events of a stream."""

import json

from msgspec import Struct

from seatrial.core.budget import Usage
from seatrial.core.messages import Json, Request
from seatrial.models.codecs import layout
from seatrial.models.codecs.decoding import Call, Gatherer, Growing, joined, tokens, unfinished
from seatrial.models.codecs.errors import fault_of
from seatrial.models.codecs.layout import Block
from seatrial.models.wire import Reply

LAYOUT = "content"  # for Mistral, whose reasoning is a part of the content
REPLAYED = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_SAME_START = 100  # characters of a call's arguments

# OpenRouter streams these details in pieces, and wants them back whole.
_GROWING_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}


class _Call(Struct):
    id: Json = ""
    name: Json = ""
    arguments: list[str] = []
    opaque: Block = {}


class ChatDecoder(Gatherer):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._content: list[Growing] = []
        self._replayed = Growing({})
        self._details: list[Growing] = []
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}

    def _take(self, document: Json) -> None:
        self._model = document.get("model") or self._model
        self._id = document.get("id") or self._id
        if usage := document.get("usage") or (document.get("x_groq") or {}).get("usage"):
            self._usage = _usage(usage)
        for choice in (document.get("choices") or [])[:1]:
            if choice.get("error"):
                raise fault_of(None, choice)
            whole = not choice.get("delta") and bool(choice.get("message"))
            self._finish = choice.get("finish_reason") or ("stop" if whole else self._finish)
            self._take_message(choice.get("delta") or choice.get("message") or {}, whole)

    def _take_message(self, message: Json, whole: bool) -> None:
        self._tell_thought(message.get("reasoning_content") or message.get("reasoning"))
        content = message.get("content") or message.get("refusal") or []
        for part in [{"text": content}] if isinstance(content, str) else content:
            self._take_part(part)
        for field in ("reasoning_content", "reasoning"):
            if isinstance(piece := message.get(field), str):
                self._replayed.extend(field, piece)
        if message.get("extra_content"):
            self._replayed.fields["extra_content"] = message["extra_content"]
        for detail in message.get("reasoning_details") or ():
            self._take_detail(detail, whole)
        for piece in message.get("tool_calls") or ():
            self._take_call(piece, whole)
        if self._request.stop_at_repeat and not whole and _begins_again(self._calls):
            self._calls.pop()
            self._finish, self.done = "tool_calls", True

    def _take_part(self, part: Json) -> None:
        kind = "thinking" if part.get("type") == "thinking" else "text"
        last = self._content[-1].fields if self._content else {}
        if kind == "text" and not part.get("text"):
            return
        if last.get("type") != kind or "signature" in last:
            self._content.append(Growing({"type": kind, "text": ""}))
        pieces = part["thinking"] if kind == "thinking" else [part]
        for piece in [{"text": pieces}] if isinstance(pieces, str) else pieces:
            self._content[-1].extend("text", piece.get("text") or "")
            if kind == "thinking":
                self._tell_thought(piece.get("text"))
        if kind == "text":
            self._tell(part["text"])
        elif part.get("signature"):
            self._content[-1].fields["signature"] = part["signature"]

    def _take_detail(self, detail: Json, whole: bool) -> None:
        field = _GROWING_FIELD.get(detail.get("type"))
        last = self._details[-1].fields if self._details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if whole or not field or not same or last.get("signature"):  # a signature ends its block
            self._details.append(Growing(detail))
        else:
            self._details[-1].extend(field, detail.get(field) or "")
            last |= {key: value for key, value in detail.items() if value and key != field}

    def _take_call(self, piece: Json, whole: bool) -> None:
        id, index, function = piece.get("id") or "", piece.get("index"), piece.get("function") or {}
        latest = self._calls[-1] if self._calls else None
        call = latest if index is None else self._by_index.get(index)
        # Some servers send no index, or the same one for every call. Some send no id either.
        unmarked = index is None and not id and function.get("name")
        if whole or call is None or unmarked or (id and call.id and id != call.id):
            self._calls.append(call := _Call())
        if index is not None:
            self._by_index[index] = call
        call.id = id or call.id
        call.name = function.get("name") or call.name
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if piece.get("extra_content"):
            call.opaque["extra_content"] = piece["extra_content"]

    def _gathered(self) -> Reply:
        if not self._finish and not (self.done and (self._content or self._calls)):
            raise unfinished()
        match self._finish:
            case "error" | "insufficient_system_resource" | "network_error":
                raise self._stopped("transient", "the server gave up on the reply")
            case str(finish) if "MALFORMED_FUNCTION_CALL" in finish.upper():
                raise self._stopped("transient", "the model wrote a call that cannot be read")
            case "content_filter":
                raise self._stopped("rejected", "the provider's content filter stopped the reply")
            case "model_length":
                raise self._stopped("overflow", "the reply filled the context window")
        parts = [part.whole() for part in self._content]
        opaque = self._replayed.whole() | layout.stored(LAYOUT, list(map(_place, parts)))
        if self._details:
            opaque["reasoning_details"] = [detail.whole() for detail in self._details]
        if self._details or "reasoning_content" in opaque or not opaque.get("reasoning"):
            opaque.pop("reasoning", None)  # a copy, or nothing
        text = "".join(part["text"] for part in parts if part["type"] == "text")
        calls = [Call(c.id, c.name, joined(c.arguments), c.opaque) for c in self._calls]
        return self._made(text, calls, opaque, cut_off=self._finish == "length")


def _begins_again(calls: list[_Call]) -> bool:
    """If it would have differed later on, the model can still send it in its next turn."""
    starts = [(call.name, "".join(call.arguments)[:_SAME_START]) for call in calls]
    return len(starts) > 1 and bool(starts[-1][1]) and starts[-1] in starts[:-1]


def _place(part: Block) -> Block:
    if part["type"] == "text":
        return layout.text_place(part["text"])
    thinking = [{"type": "text", "text": part.pop("text")}]
    return layout.kept(part | {"thinking": thinking})


def _usage(usage: Json) -> Usage:
    cached = tokens(usage, "prompt_tokens_details", "cached_tokens")
    return Usage(
        input_tokens=tokens(usage, "prompt_tokens"),
        cached_tokens=cached or tokens(usage, "prompt_cache_hit_tokens"),
        output_tokens=tokens(usage, "completion_tokens"),
        cache_write_tokens=tokens(usage, "prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens=tokens(usage, "completion_tokens_details", "reasoning_tokens"),
    )
