"""The `anthropic` API: Anthropic's Messages."""

from functools import partial
from itertools import takewhile
from typing import assert_never

from seatrial.core.budget import Usage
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
from seatrial.models.codecs.decoding import Call, Gatherer, Growing, joined, tokens, unfinished
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.sampling import sampled
from seatrial.models.codecs.schemas import for_anthropic
from seatrial.models.codecs.transcript import transcribe
from seatrial.models.wire import Decoder, Encoded, Reply, Target

PATH = "/messages"
LAYOUT = "blocks"
API_VERSION = "2023-06-01"
BINDING_BETA = "thinking-binding-controls-2026-08-01"
DEFAULT_OUTPUT_TOKENS = 32_000  # the API needs a cap, and every model since Claude 3.7 takes this
THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_000}
LEAST_THINKING_BUDGET = 1024  # the API's minimum

_SAMPLING = {name: name for name in ("temperature", "top_p", "top_k", "stop_sequences")}
_THINKING = ("thinking", "redacted_thinking")
_GROWING_FIELD = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Anthropic:
    def headers(self, key: str | None) -> dict[str, str]:
        versions = {"anthropic-version": API_VERSION, "anthropic-beta": BINDING_BETA}
        return versions | ({"x-api-key": key} if key else {})

    def encode(self, request: Request, target: Target) -> Encoded:
        warnings: list[str] = []
        version = families.claude(target.model)
        cap = target.output_tokens or DEFAULT_OUTPUT_TOKENS
        body: Block = {"model": target.model, "max_tokens": cap}
        if tools := encoding.offered(request, warnings):
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.schema}
                for t in tools
            ]
        if request.system.strip():
            body["system"] = _content(request.system)
        render = partial(_messages, signed_only=bool(version))
        transcript = transcribe(request, render, names.PLAIN_ID, self, version)
        body["messages"] = transcript.items
        if request.cache_key:
            ends = (message["content"] for message in encoding.cache_points(transcript.recent))
            prefix = body.get("system") or body.get("tools")
            for blocks in filter(None, [prefix, *ends]):
                blocks[-1]["cache_control"] = {"type": "ephemeral"}
        if thinking := _thinking(target, request, cap, warnings):
            body["thinking"] = thinking
        output: Block = {}
        if target.reasoning and version >= (4, 6):
            output["effort"] = target.reasoning
        if not () < version < (4, 5) and (
            schema := encoding.answer_schema(
                request, target, for_anthropic, with_tools=bool(version)
            )
        ):
            output["format"] = {"type": "json_schema", "schema": schema}
        if output:
            body["output_config"] = output
        body |= sampled(target, _SAMPLING, warnings)
        if target.stream:
            body["stream"] = True
        return encoding.encoded(PATH, body, transcript.earlier, warnings)

    def decoder(self, request: Request) -> Decoder:
        return _Decoder(request)


CODEC = Anthropic()


def _thinking(target: Target, request: Request, cap: int, warnings: list[str]) -> Block:
    version = families.claude(target.model)
    if version >= (5, 1):
        # These think unasked, and tie each block to all that came before it. Once the history
        # has been shortened, every request would fail unless stale blocks may be dropped.
        return {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    if not target.reasoning:
        return {}
    if version >= (4, 6):
        return {"type": "adaptive"}
    budget = min(THINKING_BUDGETS[target.reasoning], cap // 2)
    if budget < LEAST_THINKING_BUDGET:
        warnings.append(encoding.no_reasoning(target, "the output cap leaves no room for it"))
    elif _began_without_thinking(request.messages, signed_only=bool(version)):
        warnings.append(encoding.no_reasoning(target, "its current turn began without thinking"))
    else:
        return {"type": "enabled", "budget_tokens": budget}
    return {}


def _began_without_thinking(history: tuple[Message, ...], *, signed_only: bool) -> bool:
    """Replies that call tools make one turn, and a budget for thinking cannot start within one."""
    replies = (message for message in reversed(history) if isinstance(message, Assistant))
    if not (turn := tuple(takewhile(lambda reply: reply.calls, replies))):
        return False
    (opening,) = _messages(turn[-1:], names.CallIds(names.ANY_ID), signed_only=signed_only)
    return opening["content"][0]["type"] not in _THINKING


def _messages(
    history: tuple[Message, ...], ids: names.CallIds, *, signed_only: bool
) -> list[Block]:
    """The server joins neighbours of one role, so only the results of a batch are joined here."""

    def tool_use(call: ToolCall, _: Block) -> Block:
        name, input = names.wire_name(call.name), encoding.arguments_object(call)
        return {"type": "tool_use", "id": ids[call.id], "name": name, "input": input}

    messages: list[Block] = []
    previous = None
    for message in history:
        match message:
            case User():
                messages.append({"role": "user", "content": _content(message.text, message.images)})
            case Assistant():
                blocks = layout.rebuilt(
                    message, LAYOUT, lambda text, _: _content(text)[0], tool_use
                )
                if signed_only:  # a block that was cut off has no signature
                    blocks = [b for b in blocks if b["type"] != "thinking" or b.get("signature")]
                while blocks and blocks[-1]["type"] in _THINKING:  # which may not come last
                    blocks.pop()
                messages.append({"role": "assistant", "content": blocks})
            case ToolResult():
                if not isinstance(previous, ToolResult):
                    messages.append({"role": "user", "content": []})
                messages[-1]["content"].append(_tool_result(message, ids[message.call_id]))
            case _:
                assert_never(message)
        previous = message
    return [message for message in messages if message["content"]]


def _tool_result(result: ToolResult, id: str) -> Block:
    block: Block = {"type": "tool_result", "tool_use_id": id}
    # An error may hold only text.
    if result.failed and not result.images:
        block["is_error"] = True
    return block | {"content": _content(result.text, result.images)}


def _content(text: str, images: tuple[Image, ...] = ()) -> list[Block]:
    blocks: list[Block] = [{"type": "text", "text": text}] if text.strip() else []
    for image in images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        blocks.append({"type": "image", "source": source})
    return blocks


class _Decoder(Gatherer):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._blocks: dict[int, Growing] = {}
        self._counts: Block = {}

    def _take(self, document: Json) -> None:
        match document.get("type"):
            case "message_start":
                self._take_message(document["message"])
            case "content_block_start":
                self._blocks[document["index"]] = Growing(document["content_block"])
            case "content_block_delta":
                if field := _GROWING_FIELD.get(document["delta"]["type"]):
                    self._blocks[document["index"]].extend(field, document["delta"][field])
                    self._tell(document["delta"].get("text"))
                    self._tell_thought(document["delta"].get("thinking"))
            case "message_delta":
                self._finish = document["delta"].get("stop_reason") or self._finish
                self._take_usage(document.get("usage"))
            case "message_stop":
                self.done = True
            case "message" | None if "content" in document:
                self._take_message(document)
                self._finish = document.get("stop_reason") or "end_turn"

    def _take_message(self, message: Json) -> None:
        self._model, self._id = message.get("model"), message.get("id")
        self._blocks = dict(enumerate(map(Growing, message.get("content") or ())))
        self._take_usage(message.get("usage"))

    def _take_usage(self, usage: Json) -> None:
        """A later count replaces an earlier one. The input count leaves out the cache."""
        if not usage:
            return
        self._counts |= {key: count for key, count in usage.items() if count}
        read = tokens(self._counts, "cache_read_input_tokens")
        written = tokens(self._counts, "cache_creation_input_tokens")
        self._usage = Usage(
            input_tokens=tokens(self._counts, "input_tokens") + read + written,
            cached_tokens=read,
            output_tokens=tokens(self._counts, "output_tokens"),
            cache_write_tokens=written,
            reasoning_tokens=tokens(self._counts, "output_tokens_details", "thinking_tokens"),
        )

    def _gathered(self) -> Reply:
        match self._finish:
            case "":
                raise unfinished()
            case "refusal":
                raise self._stopped("rejected", "the provider's content filter stopped the reply")
            case "model_context_window_exceeded":
                raise self._stopped("overflow", "the reply filled the context window")
            case "schema_enforcement_failed":
                raise self._stopped("schema", "the server could not hold the reply to its schema")
        texts, calls, places = [], [], []
        for block in (growing.whole() for growing in self._blocks.values()):
            if block["type"] == "text":
                texts.append(joined([block["text"]]))
                places.append(layout.text_place(texts[-1]))
            elif block["type"] == "tool_use":
                arguments = block.get("partial_json") or block.get("input") or ""
                calls.append(Call(block.get("id"), block.get("name"), arguments))
                places.append(layout.call_place())
            elif block["type"] in _THINKING:
                places.append(layout.kept(block))
        opaque = layout.stored(LAYOUT, places)
        return self._made("".join(texts), calls, opaque, cut_off=self._finish == "max_tokens")
