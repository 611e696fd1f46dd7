"""What a server of each API answers, for scripted servers and for the decoders' own tests."""

import json
from dataclasses import dataclass

from seatrial.core.budget import Usage

MODEL, REPLY_ID = "scripted", "reply_1"
USAGE = Usage(input_tokens=100, output_tokens=10)


@dataclass(frozen=True)
class Turn:
    text: str
    calls: tuple
    reasoning: tuple | None
    finish: str | None
    usage: Usage | None


def respond(api, text="", calls=(), *, reasoning=None, finish="stop", usage=USAGE, stream=False):
    """The body and the content type of a response.

    `calls` holds `(id, name, arguments)`, with the arguments as JSON text. `reasoning` is
    `(text, signature)`. `finish` is "stop", "length", "filter", or `None` for a stream that ends
    early. `usage` may be `None`. Where an API sends arguments as an object, broken ones are `{}`.
    """
    whole, events = DIALECTS[api](Turn(text, tuple(calls), reasoning, finish, usage))
    if not stream:
        return json.dumps(whole), "application/json"
    return "".join(map(frame, events)), "text/event-stream"


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"


def openai_chat(turn):
    """Reasoning comes as from OpenRouter, or as from DeepSeek if its signature is empty."""
    message, deltas = {"role": "assistant", "content": turn.text or None}, [{"role": "assistant"}]
    thought, signature = turn.reasoning or ("", "")
    if signature:
        detail = {"type": "reasoning.text", "index": 0}
        message["reasoning"] = thought
        message["reasoning_details"] = [detail | {"text": thought, "signature": signature}]
        for piece in _halves(thought):
            deltas.append({"reasoning": piece, "reasoning_details": [detail | {"text": piece}]})
        deltas.append({"reasoning_details": [detail | {"signature": signature}]})
    elif thought:
        message["reasoning_content"] = thought
        deltas += [{"reasoning_content": piece} for piece in _halves(thought)]
    deltas += [{"content": piece} for piece in _halves(turn.text)]
    for index, (id, name, arguments) in enumerate(turn.calls):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        message.setdefault("tool_calls", []).append(call)
        pieces = [call | {"function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": piece}} for piece in _halves(arguments)]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    stop = "tool_calls" if turn.calls else "stop"
    finish = {"stop": stop, "filter": "content_filter"}.get(turn.finish, turn.finish)
    usage = turn.usage and {
        "prompt_tokens": turn.usage.input_tokens,
        "completion_tokens": turn.usage.output_tokens,
        "total_tokens": turn.usage.input_tokens + turn.usage.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": turn.usage.cached_tokens,
            "cache_write_tokens": turn.usage.cache_write_tokens,
        },
        "completion_tokens_details": {"reasoning_tokens": turn.usage.reasoning_tokens},
    }
    head = {"id": REPLY_ID, "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    events = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        events += [head | {"choices": [], "usage": usage}, "[DONE]"]
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, events


def openai_responses(turn):
    items = []  # each whole, as it begins, and with the text that its deltas carry
    if turn.reasoning:
        summary = [{"type": "summary_text", "text": turn.reasoning[0]}]
        begun = {"id": "rs_1", "type": "reasoning", "summary": []}
        item = begun | {"summary": summary, "encrypted_content": turn.reasoning[1]}
        items.append((item, begun, "reasoning_summary_text", turn.reasoning[0]))
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
        items.append(
            (item | {"content": content}, item | {"content": []}, "output_text", turn.text)
        )
    for id, name, arguments in turn.calls:
        item = {"id": f"fc_{len(items)}", "type": "function_call", "call_id": id, "name": name}
        done = item | {"arguments": arguments, "status": "completed"}
        items.append((done, item | {"arguments": ""}, "function_call_arguments", arguments))
    reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(turn.finish)
    head = {"id": REPLY_ID, "object": "response", "model": MODEL, "error": None}
    whole = head | {
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [item for item, *_ in items],
        "usage": turn.usage
        and {
            "input_tokens": turn.usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": turn.usage.cached_tokens,
                "cache_write_tokens": turn.usage.cache_write_tokens,
            },
            "output_tokens": turn.usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": turn.usage.reasoning_tokens},
            "total_tokens": turn.usage.input_tokens + turn.usage.output_tokens,
        },
    }
    events = [{"type": "response.created", "response": head | {"status": "in_progress"}}]
    for index, (item, begun, kind, text) in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": begun})
        events += [{"type": f"response.{kind}.delta", **at, "delta": p} for p in _halves(text)]
        events.append({"type": "response.output_item.done", **at, "item": item})
    if turn.finish:
        events.append({"type": f"response.{whole['status']}", "response": whole})
    return whole, events


def anthropic(turn):
    blocks = []  # each whole, as it begins, and with its deltas
    if turn.reasoning:
        thought, signature = turn.reasoning
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _halves(thought)]
        deltas.append({"type": "signature_delta", "signature": signature})
        block = {"type": "thinking", "thinking": thought, "signature": signature}
        blocks.append((block, block | {"thinking": "", "signature": ""}, deltas))
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _halves(turn.text)]
        blocks.append(({"type": "text", "text": turn.text}, {"type": "text", "text": ""}, deltas))
    for id, name, arguments in turn.calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in _halves(arguments)]
        begun = {"type": "tool_use", "id": id, "name": name, "input": {}}
        blocks.append((begun | {"input": _object(arguments)}, begun, deltas))
    stop = "tool_use" if turn.calls else "end_turn"
    finish = {"stop": stop, "length": "max_tokens", "filter": "refusal"}.get(turn.finish)
    usage = turn.usage and {
        "input_tokens": turn.usage.input_tokens
        - turn.usage.cached_tokens
        - turn.usage.cache_write_tokens,
        "cache_read_input_tokens": turn.usage.cached_tokens,
        "cache_creation_input_tokens": turn.usage.cache_write_tokens,
        "output_tokens": 1,
    }
    final = turn.usage and {
        "output_tokens": turn.usage.output_tokens,
        "output_tokens_details": {"thinking_tokens": turn.usage.reasoning_tokens},
    }
    head = {"id": REPLY_ID, "type": "message", "role": "assistant", "model": MODEL}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage}}]
    for index, (_, begun, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": begun})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    if finish:
        events.append({"type": "message_delta", "delta": {"stop_reason": finish}, "usage": final})
        events.append({"type": "message_stop"})
    content = [block for block, *_ in blocks]
    whole = {"content": content, "stop_reason": finish, "usage": usage and usage | final}
    return head | whole, events


def gemini(turn):
    """The signature rides on the first call, or else on an empty last part. No write is cached."""
    thoughts = [{"text": turn.reasoning[0], "thought": True}] if turn.reasoning else []
    rest = [
        {"functionCall": {"id": id, "name": name, "args": _object(arguments)}}
        for id, name, arguments in turn.calls
    ]
    if turn.reasoning:
        rest = rest or [{"text": ""}]
        rest[0]["thoughtSignature"] = turn.reasoning[1]
    finish = {"stop": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}.get(turn.finish)
    usage = turn.usage and {
        "promptTokenCount": turn.usage.input_tokens,
        "cachedContentTokenCount": turn.usage.cached_tokens,
        "candidatesTokenCount": turn.usage.output_tokens - turn.usage.reasoning_tokens,
        "thoughtsTokenCount": turn.usage.reasoning_tokens,
        "totalTokenCount": turn.usage.input_tokens + turn.usage.output_tokens,
    }

    def body(parts, last):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        candidate |= {"finishReason": finish} if last else {}
        counted = {"usageMetadata": usage} if last and usage else {}
        return {"candidates": [candidate], "modelVersion": MODEL, "responseId": REPLY_ID} | counted

    pieces = [{"text": piece} for piece in _halves(turn.text)]
    events = [body([part], False) for part in thoughts + pieces + rest]
    events += [body([{"text": ""}], True)] if finish else []
    return body(thoughts + ([{"text": turn.text}] if turn.text else []) + rest, True), events


DIALECTS = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic": anthropic,
    "gemini": gemini,
}


def _halves(text):
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def _object(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return {}
