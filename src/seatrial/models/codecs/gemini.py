"""The `gemini` API: Google's `generateContent`."""

from functools import partial
from itertools import groupby
from typing import assert_never
from urllib.parse import quote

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
from seatrial.core.text import encodable
from seatrial.models.codecs import encoding, families, layout, names
from seatrial.models.codecs.decoding import Call, Gatherer, joined, tokens, unfinished
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.sampling import sampled
from seatrial.models.codecs.schemas import for_gemini
from seatrial.models.codecs.transcript import transcribe
from seatrial.models.wire import Decoder, Encoded, Reply, Target

LAYOUT = "parts"
THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 24_576}  # within every 2.5 model's range

_SAMPLING = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "stop_sequences": "stopSequences",
}
_SIGNATURE = "thoughtSignature"
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")
_SLIPS = (
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"),
    *("TOO_MANY_TOOL_CALLS", "OTHER"),
)


class Gemini:
    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def encode(self, request: Request, target: Target) -> Encoded:
        warnings: list[str] = []
        version = families.gemini(target.model)
        body: Block = {}
        if request.system.strip():
            body["systemInstruction"] = {"parts": _parts(request.system)}
        if tools := encoding.offered(request, warnings, for_gemini):
            declared = [
                {"name": t.name, "description": t.description, "parametersJsonSchema": t.schema}
                for t in tools
            ]
            body["tools"] = [{"functionDeclarations": declared}]
        modern = version >= (3, 0)
        render = partial(_contents, modern=modern)
        transcript = transcribe(request, render, names.PLAIN_ID, self, modern)
        body["contents"] = transcript.items
        config = sampled(target, _SAMPLING, warnings)
        if target.output_tokens:
            config["maxOutputTokens"] = target.output_tokens
        if schema := encoding.answer_schema(request, target, for_gemini, with_tools=modern):
            config |= {"responseMimeType": "application/json", "responseJsonSchema": schema}
        if target.reasoning and not () < version < (3, 0):
            config["thinkingConfig"] = {"thinkingLevel": target.reasoning.upper()}
        elif target.reasoning and version == (2, 5):
            config["thinkingConfig"] = {"thinkingBudget": THINKING_BUDGETS[target.reasoning]}
        elif target.reasoning:
            warnings.append(encoding.no_reasoning(target, "it does not reason"))
        if config:
            body["generationConfig"] = config
        model = quote(encodable(target.model.removeprefix("models/")), safe="")
        method = "streamGenerateContent?alt=sse" if target.stream else "generateContent"
        return encoding.encoded(f"/models/{model}:{method}", body, transcript.earlier, warnings)

    def decoder(self, request: Request) -> Decoder:
        return _Decoder(request)


CODEC = Gemini()


def _contents(history: tuple[Message, ...], ids: names.CallIds, *, modern: bool) -> list[Block]:
    """A `modern` model wants its calls signed, and takes images inside a result."""
    called: dict[str, str] = {}

    def call_part(call: ToolCall, fields: Block) -> Block:
        called[call.id] = name = names.wire_name(call.name)
        function = {"id": ids[call.id], "name": name, "args": encoding.arguments_object(call)}
        return {"functionCall": function, **fields}

    turns: list[tuple[str, list[Block]]] = []
    previous = None
    for message in history:
        match message:
            case User():
                turns.append(("user", _parts(message.text, message.images)))
            case Assistant():
                parts = layout.rebuilt(
                    message, LAYOUT, lambda text, f: {"text": text} | f, call_part
                )
                if modern and message.calls:
                    first = next(part for part in parts if "functionCall" in part)
                    first.setdefault(_SIGNATURE, families.GEMINI_UNSIGNED)
                turns.append(("model", parts))
            case ToolResult():
                if not isinstance(previous, ToolResult):  # the results, and then their images
                    turns += [("user", []), ("user", [])]
                id = ids[message.call_id]
                # As text, because a `$ref` in a result's own JSON would be read as a reference.
                said = {"error" if message.failed else "output": message.text}
                response: Block = {"id": id, "name": called[message.call_id], "response": said}
                if message.images and modern:
                    response["parts"] = _parts("", message.images)
                elif message.images:
                    turns[-1][1].extend(_parts(encoding.images_caption(id), message.images))
                turns[-2][1].append({"functionResponse": response})
            case _:
                assert_never(message)
        previous = message
    return [{"role": role, "parts": parts} for role, parts in turns if parts]


def _parts(text: str, images: tuple[Image, ...] = ()) -> list[Block]:
    shown: list[Block] = [
        {"inlineData": {"mimeType": i.media_type, "data": i.data}} for i in images
    ]
    return [{"text": text}, *shown] if text.strip() else shown


class _Decoder(Gatherer):
    """Each event of a stream has the form of a whole body."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._parts: list[Json] = []

    def _take(self, document: Json) -> None:
        self._model = document.get("modelVersion") or self._model
        self._id = document.get("responseId") or self._id
        usage = document.get("usageMetadata") or {}
        if "promptTokenCount" in usage:
            thoughts = tokens(usage, "thoughtsTokenCount")
            self._usage = Usage(
                input_tokens=tokens(usage, "promptTokenCount"),
                cached_tokens=tokens(usage, "cachedContentTokenCount"),
                output_tokens=tokens(usage, "candidatesTokenCount") + thoughts,
                reasoning_tokens=thoughts,
            )
        if blocked := (document.get("promptFeedback") or {}).get("blockReason"):
            self._finish = blocked
            raise self._stopped("rejected", "the provider's content filter refused the prompt")
        for candidate in (document.get("candidates") or [])[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._parts.append(part)
                if self._listener:
                    (self._tell_thought if part.get("thought") else self._tell)(part.get("text"))
            self._finish = candidate.get("finishReason") or self._finish
        self.done = bool(self._finish and usage)

    def _gathered(self) -> Reply:
        if not self._finish:
            raise unfinished()
        if self._finish in _SLIPS:
            raise self._stopped("transient", "the model wrote a reply that cannot be used")
        if self._finish not in ("STOP", *_CUT_OFF):
            raise self._stopped("rejected", "the provider stopped the reply")
        texts, calls, places = [], [], []
        for part in _with_text_joined(self._parts):
            fields = {_SIGNATURE: part[_SIGNATURE]} if part.get(_SIGNATURE) else {}
            if function := part.get("functionCall"):
                calls.append(Call(function.get("id"), function.get("name"), function.get("args")))
                places.append(layout.call_place(fields))
            elif part.get("text") and not part.get("thought"):
                texts.append(joined([part["text"]]))
                places.append(layout.text_place(texts[-1], fields))
            elif fields or part.get("text"):
                places.append(layout.kept(part))
        opaque = layout.stored(LAYOUT, places)
        return self._made("".join(texts), calls, opaque, cut_off=self._finish in _CUT_OFF)


def _with_text_joined(parts: list[Block]) -> list[Block]:
    """A signature belongs to its own part, so only parts that hold nothing but text are joined."""
    result: list[Block] = []
    for plain, run in groupby(parts, lambda part: part.keys() == {"text"}):
        same = list(run)
        result += [{"text": joined(part["text"] for part in same)}] if plain else same
    return result
