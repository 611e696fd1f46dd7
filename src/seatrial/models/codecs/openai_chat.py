"""The `openai-chat` API, which most providers and local servers speak in some dialect."""

import re
from typing import assert_never

from seatrial.core.messages import (
    Assistant,
    Image,
    Json,
    Message,
    Request,
    ToolCall,
    ToolResult,
    User,
)
from seatrial.models.codecs import encoding, families, layout, names
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.openai_chat_reply import LAYOUT, REPLAYED, ChatDecoder
from seatrial.models.codecs.sampling import sampled
from seatrial.models.codecs.schemas import for_openai
from seatrial.models.codecs.transcript import transcribe
from seatrial.models.untagged import call_schema
from seatrial.models.wire import Decoder, Encoded, Target

PATH = "/chat/completions"

Content = str | list[Block]


class OpenAIChat:
    def headers(self, key: str | None) -> dict[str, str]:
        return encoding.bearer(key)

    def encode(self, request: Request, target: Target) -> Encoded:
        provider = target.provider
        warnings: list[str] = []
        messages, earlier = _messages(request, target)
        body: Block = {"model": target.model, "messages": messages}
        if tools := encoding.offered(request, warnings):
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": t.name,
                        "description": t.description,
                        "parameters": t.schema,
                    },
                }
                for t in tools
            ]
        if format := _response_format(request, target):
            body["response_format"] = format
        if target.output_tokens:
            field = "max_completion_tokens" if families.gpt(target.model) else provider.cap_field
            body[field] = target.output_tokens
        if target.reasoning:
            body |= _reasoning(request, target, warnings)
        if request.cache_key and provider.takes_cache_key:
            body["prompt_cache_key"] = encoding.cache_key(request)
        if provider.varied_temperature and request.variation is not None:
            body |= {"temperature": provider.varied_temperature, "seed": request.variation}
        keys = {"temperature": "temperature", "top_p": "top_p", "stop_sequences": "stop"}
        keys |= {"seed": provider.seed_field} | ({"top_k": "top_k"} if provider.takes_top_k else {})
        body |= sampled(target, keys, warnings)
        if target.stream:
            body["stream"] = True
            if provider.takes_stream_options:
                body["stream_options"] = {"include_usage": True}
        return encoding.encoded(PATH, body, earlier, warnings)

    def decoder(self, request: Request) -> Decoder:
        return ChatDecoder(request)


CODEC = OpenAIChat()


def _response_format(request: Request, target: Target) -> Block | None:
    if request.tools and request.must_call and target.provider.untagged_calls:
        useful = [tool for tool in request.tools if tool.name in request.must_call]
        return {
            "type": "json_schema",
            "json_schema": {"name": "call", "schema": call_schema(useful, request.must_pass)},
        }
    with_tools = bool(families.gpt(target.model))
    if not (
        described := encoding.answer_schema(request, target, for_openai, with_tools=with_tools)
    ):
        return None
    if not target.provider.takes_schema:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": described}


def _reasoning(request: Request, target: Target, warnings: list[str]) -> Block:
    version = families.gpt(target.model)
    if () < version < (5, 0):
        warnings.append(encoding.no_reasoning(target, "it does not reason"))
    elif version >= (5, 4) and request.tools:
        because = "it reasons with tools only on the API `openai-responses`"
        warnings.append(encoding.no_reasoning(target, because))
    elif target.provider.nested_effort:
        return {"reasoning": {"effort": target.reasoning}}
    else:
        return {"reasoning_effort": target.provider.only_effort or target.reasoning}
    return {}


def _messages(request: Request, target: Target) -> tuple[list[Json], tuple[bytes, ...]]:
    """With the JSON that fills their gap."""
    provider, model = target.provider, target.model
    # A mark goes on a part. All content is then in parts, so that only the mark moves.
    marked = bool(request.cache_key and provider.marks_claude_cache and families.claude(model))

    def render(history: tuple[Message, ...], ids: names.CallIds) -> list[Block]:
        return _History(history, ids, target, marked).messages

    content = _parts(request.system) if marked else request.system
    system: list[Block] = [{"role": "system", "content": content}] if request.system else []
    transcript = transcribe(request, render, _legal_id(target), CODEC, provider, model, marked)
    if marked:
        for message in (*system, *encoding.cache_points(transcript.recent)):
            message["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return [*system, *transcript.items], transcript.earlier


class _History:
    """Our messages, as the API's `messages`."""

    def __init__(
        self, history: tuple[Message, ...], ids: names.CallIds, target: Target, marked: bool
    ) -> None:
        self._provider, self._ids, self._marked = target.provider, ids, marked
        self._mistral = _is_mistral(target)
        self._signed = families.gemini(target.model) >= (3, 0)
        self._shown: list[Block] = []  # images of results, which wait for the last of the batch
        self.messages: list[Block] = []
        for message in history:
            if not isinstance(message, ToolResult):
                self._show_images()
            match message:
                case User():
                    self._add_user(self._content(message.text, message.images))
                case Assistant():
                    self.messages.append(self._assistant(message))
                case ToolResult():
                    self._add_result(message)
                case _:
                    assert_never(message)
        self._show_images()

    def _content(self, text: str, images: tuple[Image, ...] = ()) -> Content:
        return _parts(text, images) if images or self._marked else text

    def _add_user(self, content: Content) -> None:
        last: Block = self.messages[-1] if self.messages else {"role": None}
        if last["role"] == "user" and self._provider.joins_users:
            last["content"] = _joined(last["content"], content)
            return
        if last["role"] == "tool" and self._mistral:  # which refuses a user's turn after a result
            self.messages.append({"role": "assistant", "content": "Noted."})
        self.messages.append({"role": "user", "content": content})

    def _add_result(self, result: ToolResult) -> None:
        id, content = self._ids[result.call_id], self._content(result.text)
        self.messages.append({"role": "tool", "tool_call_id": id, "content": content})
        if result.images:
            self._shown += _parts(encoding.images_caption(id), result.images)

    def _show_images(self) -> None:
        if self._shown:
            self._add_user(self._shown)
            self._shown = []

    def _assistant(self, message: Assistant) -> Block:
        content: Json = message.text if message.text.strip() else None
        if LAYOUT in message.opaque:
            parts = layout.rebuilt(message, LAYOUT, lambda text, _: _parts(text)[0], lambda *_: {})
            content = [part for part in parts if part]
        sent: Block = {"role": "assistant", "content": content}
        if message.calls:
            sent["tool_calls"] = calls = [self._call(call) for call in message.calls]
            if self._signed and "extra_content" not in message.opaque:
                unsigned = {"google": {"thought_signature": families.GEMINI_UNSIGNED}}
                calls[0].setdefault("extra_content", unsigned)
        if self._provider.needs_reasoning_content:
            sent["reasoning_content"] = ""
        return sent | {key: message.opaque[key] for key in REPLAYED if key in message.opaque}

    def _call(self, call: ToolCall) -> Block:
        function = {"name": names.wire_name(call.name), "arguments": call.arguments}
        return {"id": self._ids[call.id], "type": "function", "function": function, **call.opaque}


def _is_mistral(target: Target) -> bool:
    return target.provider.name == "mistral" or families.is_mistral(target.model)


def _legal_id(target: Target) -> re.Pattern[str]:
    """Other servers get their ids back untouched, since some keep meaning in them."""
    if _is_mistral(target):
        return names.MISTRAL_ID
    if target.provider.name == "openai" or families.gpt(target.model.removeprefix("openai/")):
        return names.OPENAI_CHAT_ID
    return names.PLAIN_ID if families.claude(target.model) else names.ANY_ID


def _joined(first: Content, second: Content) -> Content:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [
        p for each in (first, second) for p in (_parts(each) if isinstance(each, str) else each)
    ]


def _parts(text: str, images: tuple[Image, ...] = ()) -> list[Block]:
    shown = [{"type": "image_url", "image_url": {"url": encoding.data_url(i)}} for i in images]
    return shown if shown and not text.strip() else [{"type": "text", "text": text}, *shown]
