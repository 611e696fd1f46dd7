"""A run as OpenTelemetry spans, after the semantic conventions for generative AI."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.budget import Cost, Usage
from seatrial.core.exits import Exit
from seatrial.core.messages import Assistant, Json, Message, ToolResult
from seatrial.core.state import State
from seatrial.core.upkeep import Summarise
from seatrial.core.version import VERSION
from seatrial.models.connection import Connection
from seatrial.runtime.run import Run
from seatrial.runtime.tracing.exporter import own_provider
from seatrial.runtime.tracing.trace import Trace, setting

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

# The conventions are still in development, so the names that have moved stand in these tables.
_USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_creation.input_tokens",
}
_PROVIDERS = {"gemini": "gcp.gemini", "mistral": "mistral_ai"}


def provider(exports: bool) -> trace.TracerProvider:
    """The host program's own, if it has set one."""
    hosts = trace.get_tracer_provider()
    return own_provider() if exports and isinstance(hosts, trace.ProxyTracerProvider) else hosts


@contextmanager
def traced(
    provider: trace.TracerProvider, run: Run, started: ev.Started, connection: Connection
) -> Iterator[Trace]:
    spans = _Spans(provider.get_tracer("seatrial", VERSION), started, connection)
    attributes = {"gen_ai.agent.name": started.agent, "gen_ai.provider.name": _name(connection)}
    with spans.span("invoke_agent", started.agent, attributes) as span:
        run.watchers.append(spans.watch)
        try:
            yield spans
        finally:
            state = run.state
            _set_spending(span, state.usage, state.cost)
            span.set_attributes(
                {"seatrial.verified": state.verified, "seatrial.turns": state.turns}
            )
            if state.ended:
                span.set_attribute("seatrial.exit", state.ended.exit.value)
            if not state.ended or state.ended.exit not in (Exit.COMPLETED, Exit.WAITING):
                _set_error(span, state.ended.exit.value if state.ended else "_OTHER")


class _Spans(Trace):
    def __init__(self, tracer: trace.Tracer, started: ev.Started, connection: Connection) -> None:
        self._tracer, self._started, self._connection = tracer, started, connection
        self._content = setting(CONTENT) in ("true", "span_only", "span_and_event")
        self._step: Span = trace.INVALID_SPAN
        self._step_began, self._called = 0, ""

    @contextmanager
    def span(
        self, operation: str, subject: str, attributes: dict[str, str], began: int | None = None
    ) -> Iterator[Span]:
        """It is the current span, so that a tool's own spans become its children."""
        shared = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": self._started.run_id,
        }
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            attributes=shared | attributes,
            start_time=began,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            yield span

    @contextmanager
    def step(self, step: steps.Step, state: State) -> Iterator[None]:
        self._step_began = time.time_ns()
        self._called = step.call.name if isinstance(step, steps.RunCall) else ""
        if (described := self._describe(step, state)) is None:
            yield
            return
        with self.span(*described) as self._step:
            yield
        self._step = trace.INVALID_SPAN

    def watch(self, event: ev.Event) -> None:
        span = self._step
        match event:
            case ev.Replied():
                reply = {"model": event.model, "id": event.id}
                span.set_attributes({f"gen_ai.response.{k}": v for k, v in reply.items() if v})
                span.set_attribute("gen_ai.response.finish_reasons", [event.finish or "stop"])
                _set_spending(span, event.usage, event.cost)
                if self._content and (event.message.text or event.message.calls):
                    output = _message(event.message) | {"finish_reason": event.finish}
                    span.set_attribute("gen_ai.output.messages", _json([output]))
            case ev.Summarised():
                if event.reply:
                    self.watch(event.reply)
                if event.failure:
                    _set_error(span, "summary_failed")
            case ev.Recalled() if event.model:
                self._recall(event)
            case ev.CallStarted():  # so the tool is real, though it may be an MCP server's
                span.update_name(f"execute_tool {self._called}")
                span.set_attribute("gen_ai.tool.name", self._called)
            case ev.CallFinished():
                if event.result.failed:
                    _set_error(span, f"rejected_{event.rejected}" if event.rejected else "failed")
                if self._content:
                    span.set_attribute("gen_ai.tool.call.result", event.result.text)
            case ev.Verified():
                span.set_attribute("seatrial.passed", event.passed)
            case ev.Failed() | ev.Overflowed() | ev.FailedOver():
                _set_error(span, event.problem.code)

    def _recall(self, event: ev.Recalled) -> None:
        """Most recalls call no model, so the span is made once it is known that this one did."""
        found = {"gen_ai.request.model": event.model, "seatrial.purpose": "upkeep"}
        with self.span("chat", event.model, found, self._step_began) as self._step:
            if event.reply:
                self.watch(event.reply)
            if event.failure:
                _set_error(self._step, "recall_failed")
        self._step = trace.INVALID_SPAN

    def _describe(self, step: steps.Step, state: State) -> tuple[str, str, dict[str, str]] | None:
        match step:
            case steps.CallModel() | Summarise(ask=True):
                connection = (state.failed_over and self._connection.fallback) or self._connection
                model = connection.model.name.removeprefix(f"{connection.provider.name}/")
                purpose = "upkeep" if isinstance(step, Summarise) else "turns"
                found = {"gen_ai.provider.name": _name(connection), "gen_ai.request.model": model}
                if self._content and purpose == "turns":
                    found["gen_ai.system_instructions"] = _json([_text(self._started.system)])
                    found["gen_ai.input.messages"] = _json(list(map(_message, state.history)))
                return "chat", model, found | {"seatrial.purpose": purpose}
            case steps.RunCall(call):
                # A name that the model made up would make the spans' names unbounded.
                name = call.name if call.name in (*self._started.tools, "ReadResult") else "unknown"
                tool = {"name": name, "call.id": call.id, "type": "function"}
                tool |= {"call.arguments": call.arguments} if self._content else {}
                return "execute_tool", name, {f"gen_ai.tool.{k}": v for k, v in tool.items()}
            case steps.Verify(answer):
                return "verify", "baseline" if answer is None else "work", {}
        return None


def _name(connection: Connection) -> str:
    return _PROVIDERS.get(connection.provider.name, connection.provider.name)


def _set_spending(span: Span, usage: Usage, cost: Cost) -> None:
    span.set_attributes({name: getattr(usage, field) for field, name in _USAGE.items()})
    span.set_attributes({"seatrial.cost.usd": cost.usd, "seatrial.cost.estimated": cost.estimated})


def _set_error(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _message(message: Message) -> dict[str, Json]:
    if isinstance(message, ToolResult):
        part = {"type": "tool_call_response", "id": message.call_id, "response": message.text}
        return {"role": "tool", "parts": [part]}
    if not isinstance(message, Assistant):
        return {"role": "user", "parts": [_text(message.text)]}
    calls = (
        {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    )
    return {"role": "assistant", "parts": [*[_text(message.text)] * bool(message.text), *calls]}


def _text(text: str) -> dict[str, Json]:
    return {"type": "text", "content": text}


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
