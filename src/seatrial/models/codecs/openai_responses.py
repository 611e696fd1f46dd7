"""The `openai-responses` API, with nothing stored on the server: each request stands alone."""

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
from seatrial.models.codecs.decoding import Call, Gatherer, joined, tokens, unfinished
from seatrial.models.codecs.errors import fault_of
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.sampling import sampled
from seatrial.models.codecs.schemas import for_openai
from seatrial.models.codecs.transcript import transcribe
from seatrial.models.wire import Decoder, Encoded, Reply, Target

PATH = "/responses"
LAYOUT = "items"
LEAST_OUTPUT_TOKENS = 16  # the API refuses a lower cap

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses:
    def headers(self, key: str | None) -> dict[str, str]:
        return encoding.bearer(key)

    def encode(self, request: Request, target: Target) -> Encoded:
        warnings: list[str] = []
        version = families.gpt(target.model)
        body: Block = {"model": target.model, "store": False}
        if request.system:
            body["instructions"] = request.system
        transcript = transcribe(request, _items, names.PLAIN_ID, self)
        body["input"] = transcript.items
        if tools := encoding.offered(request, warnings):
            # Left unsaid, `strict` makes the server require every optional argument.
            body["tools"] = [
                {"type": "function", "name": t.name, "description": t.description}
                | {"parameters": t.schema, "strict": False}
                for t in tools
            ]
        if described := encoding.answer_schema(
            request, target, for_openai, with_tools=bool(version)
        ):
            body["text"] = {"format": {"type": "json_schema", **described}}
        if target.output_tokens:
            body["max_output_tokens"] = max(target.output_tokens, LEAST_OUTPUT_TOKENS)
            if target.output_tokens < LEAST_OUTPUT_TOKENS:
                warnings.append(f"`maxOutputTokens` is raised to {LEAST_OUTPUT_TOKENS}, the least")
        if not () < version < (5, 0):
            body["include"] = ["reasoning.encrypted_content"]
            if target.reasoning:
                body["reasoning"] = {"effort": target.reasoning}
        elif target.reasoning:
            warnings.append(encoding.no_reasoning(target, "it does not reason"))
        if request.cache_key:
            body["prompt_cache_key"] = encoding.cache_key(request)
        body |= sampled(target, {"temperature": "temperature", "top_p": "top_p"}, warnings)
        if target.stream:
            body["stream"] = True
        return encoding.encoded(PATH, body, transcript.earlier, warnings)

    def decoder(self, request: Request) -> Decoder:
        return _Decoder(request)


CODEC = OpenAIResponses()


def _items(history: tuple[Message, ...], ids: names.CallIds) -> list[Block]:
    def call_item(call: ToolCall, fields: Block) -> Block:
        function = {"name": names.wire_name(call.name), "arguments": call.arguments}
        return {"type": "function_call", **fields, "call_id": ids[call.id], **function}

    items: list[Block] = []
    for message in history:
        match message:
            case User():
                items.append({"role": "user", "content": _content(message.text, message.images)})
            case Assistant():
                said = layout.rebuilt(message, LAYOUT, _message_item, call_item)
                while said and said[-1]["type"] == "reasoning":  # refused without what followed it
                    said.pop()
                items += said
            case ToolResult():
                output = _content(message.text, message.images)
                id = ids[message.call_id]
                items.append({"type": "function_call_output", "call_id": id, "output": output})
            case _:
                assert_never(message)
    return items


def _content(text: str, images: tuple[Image, ...]) -> str | list[Block]:
    if not images:
        return text
    shown = [
        {"type": "input_image", "image_url": encoding.data_url(image), "detail": "auto"}
        for image in images
    ]
    return [{"type": "input_text", "text": text}, *shown] if text.strip() else shown


def _message_item(text: str, fields: Block) -> Block:
    item = {"type": "message", "role": "assistant", **fields}
    if "id" not in fields:
        return item | {"content": text}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return item | {"status": "completed", "content": content}


class _Decoder(Gatherer):
    """A stream repeats each item whole when it is done, so the deltas are only for a listener."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._items: list[Json] = []

    def _take(self, document: Json) -> None:
        event = document.get("type")
        if event == "response.output_item.done":
            self._items.append(document["item"])
        elif event == "response.output_text.delta":
            self._tell(document.get("delta"))
        elif event in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            self._tell_thought(document.get("delta"))
        elif event in _LAST_EVENTS:
            self.done = True
            self._take_response(document["response"], event.removeprefix("response."))
        elif event is None and "output" in document:
            self._take_response(document, document.get("status") or "completed")

    def _take_response(self, response: Json, status: str) -> None:
        self._model, self._id = response.get("model"), response.get("id")
        if usage := response.get("usage"):
            self._usage = Usage(
                input_tokens=tokens(usage, "input_tokens"),
                cached_tokens=tokens(usage, "input_tokens_details", "cached_tokens"),
                output_tokens=tokens(usage, "output_tokens"),
                cache_write_tokens=tokens(usage, "input_tokens_details", "cache_write_tokens"),
                reasoning_tokens=tokens(usage, "output_tokens_details", "reasoning_tokens"),
            )
        if response.get("error"):
            raise fault_of(None, response)
        self._finish = (response.get("incomplete_details") or {}).get("reason") or status
        self._items = max(self._items, response.get("output") or [], key=len)

    def _gathered(self) -> Reply:
        if not self._finish:
            raise unfinished()
        if self._finish == "content_filter":
            raise self._stopped("rejected", "the provider's content filter stopped the reply")
        if self._finish not in ("completed", "max_output_tokens", "incomplete"):
            raise self._stopped("transient", "the server gave up on the reply")
        # With nothing stored, an id alone names nothing. And an item that has an id is refused
        # without the reasoning that came before it.
        lost = [item for item in self._items if item["type"] == "reasoning" and not _is_full(item)]
        replayed = ("phase",) if lost else ("id", "phase")
        answered = any(item.get("phase") == "final_answer" for item in self._items)
        texts, calls, places = [], [], []
        for item in self._items:
            fields = {key: item[key] for key in replayed if item.get(key)}
            match item["type"]:
                case "reasoning" if not lost:
                    sent = {k: v for k, v in item.items() if v is not None and k != "status"}
                    places.append(layout.kept(sent))
                case "function_call":
                    calls.append(Call(item.get("call_id"), item.get("name"), item.get("arguments")))
                    places.append(layout.call_place(fields))
                case "message":
                    parts = item.get("content") or ()
                    text = joined(part.get("text") or part.get("refusal") or "" for part in parts)
                    if answered and item.get("phase") == "commentary":  # no part of the answer
                        places.append(layout.kept(_message_item(text, fields)))
                    else:
                        texts.append(text)
                        places.append(layout.text_place(text, fields))
        opaque = layout.stored(LAYOUT, places)
        return self._made("".join(texts), calls, opaque, cut_off=self._finish != "completed")


def _is_full(reasoning: Block) -> bool:
    return bool(reasoning.get("encrypted_content") or reasoning.get("content"))
