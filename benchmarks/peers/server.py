"""A scripted, loopback-only imitation of the OpenAI chat-completions endpoint.

Each `Script` gets its own URL. Several conversations may share one script; they are
told apart by a `job-<n>-` tag, carried by the prompt and by every tool-call id so that
it survives history trimming. Without a fault the mock never parses a request body.
"""

import asyncio
import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from workload import FINAL_TEXT, HUGE_ID, RAISING_ID, record_marker

FAULT_AT = 2  # one-off faults replace the second reply of a conversation
RETRY_AFTER_S = 2
SMALL_WINDOW_BYTES = 14_000  # Fault.OVERFLOW: growth allowed beyond the first request
WINDOW_BYTES = 4_000_000  # roughly a million tokens
REQUEST_CAP = 300  # the mock ends a faulted run here
JOB_TAG = re.compile(rb"job-(\d+)-")
CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)

Json = dict[str, Any]


class Fault(StrEnum):
    BROKEN_JSON = "broken_json"
    UNKNOWN_TOOL = "unknown_tool"
    TOOL_RAISES = "tool_raises"
    RATE_LIMIT = "rate_limit"
    DROP = "drop"
    OVERFLOW = "overflow"
    REPEAT = "repeat"
    HUGE_RESULT = "huge_result"
    LENGTH = "length"
    EMPTY = "empty"


@dataclass(frozen=True)
class Reply:
    """One assistant message: a tool call if `tool` is set, otherwise text."""

    text: str = ""
    tool: str | None = None
    arguments: str = ""
    finish: str = "tool_calls"


def fetch(record_id: int) -> Reply:
    return Reply(tool="fetch_record", arguments=json.dumps({"id": record_id}))


FAULTY_REPLIES = {
    Fault.BROKEN_JSON: Reply(tool="fetch_record", arguments='{"id": oops,,}'),
    Fault.UNKNOWN_TOOL: Reply(tool="fetch_recrod", arguments='{"id": 2}'),
    Fault.TOOL_RAISES: fetch(RAISING_ID),
    Fault.HUGE_RESULT: fetch(HUGE_ID),
    Fault.LENGTH: Reply(tool="fetch_record", arguments='{"id": 77', finish="length"),
    Fault.EMPTY: Reply(finish="stop"),
}


@dataclass
class Conversation:
    """What the mock saw of one agent run."""

    arrivals: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    calls_issued: int = 0
    results_seen: int = 0
    side_requests: int = 0  # requests that offer no tools, such as summaries
    refusals: list[str] = field(default_factory=list)
    feedback: str = ""  # newest message of the request that follows the fault
    streamed: bool = False


@dataclass
class Script:
    """Call the tool `turns` times, then answer. Job 0 is a one-turn warm-up."""

    turns: int
    fault: Fault | None = None
    jobs: dict[int, Conversation] = field(default_factory=dict)

    def respond(self, body: bytes) -> tuple[bytes, bool]:
        """Return the raw HTTP response, and whether to hang up after it."""
        tag = JOB_TAG.search(body)
        job = int(tag[1]) if tag else 1
        seen = self.jobs.setdefault(job, Conversation())
        seen.arrivals.append(time.monotonic())
        seen.sizes.append(len(body))
        seen.streamed = b'"stream":true' in body or b'"stream": true' in body
        nth = len(seen.sizes)
        if self.fault and (refusal := self._refusal(seen, body)):
            return refusal, False
        if body.rfind(record_marker(seen.calls_issued).encode()) >= 0:
            seen.results_seen += 1
        reply = self._next_reply(seen, body, self.turns if job else 1)
        encode = encode_stream if seen.streamed else encode_whole
        head, parts = encode(reply, f"call_job-{job}-{nth}", len(body) // 4)
        if self.fault is Fault.DROP and nth == FAULT_AT:
            seen.calls_issued -= 1
            return head + b"".join(parts[: len(parts) // 2]), True
        return head + b"".join(parts), False

    def _next_reply(self, seen: Conversation, body: bytes, turns: int) -> Reply:
        if body.rfind(b'"tools"') < 0:
            seen.side_requests += 1
            return Reply(text="Some records have been fetched so far.", finish="stop")
        if self.fault is Fault.REPEAT:
            return fetch(1)
        if self.fault in FAULTY_REPLIES and len(seen.sizes) == FAULT_AT:
            return FAULTY_REPLIES[self.fault]
        if seen.calls_issued < turns:
            seen.calls_issued += 1
            return fetch(seen.calls_issued)
        if b'"final_answer"' in body:  # smolagents finishes through a tool
            return Reply(tool="final_answer", arguments=json.dumps({"answer": FINAL_TEXT}))
        return Reply(text=FINAL_TEXT, finish="stop")

    def _refusal(self, seen: Conversation, body: bytes) -> bytes | None:
        nth, messages = len(seen.sizes), json.loads(body)["messages"]
        if nth == FAULT_AT + 1:
            seen.feedback = f"{messages[-1]['role']}: {messages[-1].get('content')}"[-300:]
        small = self.fault is Fault.OVERFLOW
        window = seen.sizes[0] + SMALL_WINDOW_BYTES if small else WINDOW_BYTES
        if nth > REQUEST_CAP:
            status, code, text = 403, "request_cap", "The mock ended this run."
        elif self.fault is Fault.RATE_LIMIT and nth == FAULT_AT:
            status, code, text = 429, "rate_limit_exceeded", "Rate limit reached."
        elif len(body) > window:
            status, code = 400, "context_length_exceeded"
            text = (
                f"This model's maximum context length is {window // 4} tokens. "
                f"However, your messages resulted in {len(body) // 4} tokens."
            )
        elif has_unpaired_call(messages):
            status, code, text = 400, "unpaired_tool_call", "Tool calls and results must pair up."
        else:
            return None
        seen.refusals.append(code)
        return encode_error(status, code, text)


def has_unpaired_call(messages: list[Json]) -> bool:
    calls = {call["id"] for message in messages for call in message.get("tool_calls") or ()}
    return calls != {m["tool_call_id"] for m in messages if m["role"] == "tool"}


def http_head(status: int, content_type: str, *headers: str) -> bytes:
    lines = [f"HTTP/1.1 {status} Mock", f"Content-Type: {content_type}", *headers, "", ""]
    return "\r\n".join(lines).encode()


def encode_error(status: int, code: str, text: str) -> bytes:
    kind = "requests" if status == 429 else "invalid_request_error"
    body = json.dumps({"error": {"message": text, "type": kind, "param": None, "code": code}})
    wait = [f"Retry-After: {RETRY_AFTER_S}"] if status == 429 else []
    head = http_head(status, "application/json", f"Content-Length: {len(body)}", *wait)
    return head + body.encode()


def encode_catalogue() -> bytes:
    models = [{"id": name, "object": "model"} for name in ("gpt-4.1", "local-model")]
    body = json.dumps({"object": "list", "data": models})
    return http_head(200, "application/json", f"Content-Length: {len(body)}") + body.encode()


def envelope(kind: str, call_id: str, **fields: Any) -> bytes:
    fixed = {"id": f"chatcmpl-{call_id}", "object": kind, "created": 1_700_000_000}
    return json.dumps({**fixed, "model": "gpt-4.1", **fields}).encode()


def usage(prompt_tokens: int) -> Json:
    total = prompt_tokens + 12
    return {"prompt_tokens": prompt_tokens, "completion_tokens": 12, "total_tokens": total}


def tool_call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def encode_whole(reply: Reply, call_id: str, tokens: int) -> tuple[bytes, list[bytes]]:
    message: Json = {"role": "assistant", "content": None if reply.tool else reply.text}
    if reply.tool:
        message["tool_calls"] = [tool_call(call_id, reply.tool, reply.arguments)]
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    body = envelope("chat.completion", call_id, choices=[choice], usage=usage(tokens))
    middle = len(body) // 2
    head = http_head(200, "application/json", f"Content-Length: {len(body)}")
    return head, [body[:middle], body[middle:]]


def encode_stream(reply: Reply, call_id: str, tokens: int) -> tuple[bytes, list[bytes]]:
    def chunk(delta: Json, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return envelope("chat.completion.chunk", call_id, choices=[choice])

    def pieces(text: str) -> list[str]:
        return [text[start : start + 4] for start in range(0, len(text), 4)]

    deltas: list[Json]
    if reply.tool:
        opening = {"index": 0, **tool_call(call_id, reply.tool, "")}
        deltas = [{"role": "assistant", "tool_calls": [opening]}]
        for piece in pieces(reply.arguments):
            deltas.append({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    else:
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"content": piece} for piece in pieces(reply.text)]
    totals = envelope("chat.completion.chunk", call_id, choices=[], usage=usage(tokens))
    events = [*map(chunk, deltas), chunk({}, reply.finish), totals, b"[DONE]"]
    frames = [b"%x\r\ndata: %b\n\n\r\n" % (len(event) + 8, event) for event in events]
    frames[-1] += b"0\r\n\r\n"
    return http_head(200, "text/event-stream", "Transfer-Encoding: chunked"), frames


class MockServer:
    """Serves scripts on a free loopback port from a background thread."""

    def __init__(self) -> None:
        self._scripts: list[Script] = []
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True).start()

    def add(self, script: Script) -> str:
        """Register a script and return its base URL."""
        self._scripts.append(script)
        return f"http://127.0.0.1:{self._socket.getsockname()[1]}/{len(self._scripts) - 1}/v1"

    async def _serve(self) -> None:
        server = await asyncio.start_server(
            self._talk, sock=self._socket, backlog=1024, limit=1 << 22
        )
        await server.serve_forever()

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            hang_up = False
            while not hang_up:
                head = await reader.readuntil(b"\r\n\r\n")
                length = CONTENT_LENGTH.search(head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                if head.startswith(b"GET "):
                    response = encode_catalogue()
                else:
                    response, hang_up = self._scripts[int(head.split(b"/", 2)[1])].respond(body)
                writer.write(response)
                await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError):
            pass  # the client has left
        finally:
            writer.close()
