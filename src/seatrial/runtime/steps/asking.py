"""Ask the model for its next turn. Its failure is an event too, for a ladder to act on."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.history import Repairer
from seatrial.core.ladders import before_the_loop
from seatrial.core.messages import Request, ToolSpec
from seatrial.core.permissions.rules import EDITING_TOOLS
from seatrial.core.problem import Problem
from seatrial.core.state import State
from seatrial.models import ollama
from seatrial.models.connection import Connection, ModelFailure, Preview
from seatrial.models.listening import listening
from seatrial.runtime.job import Job, Options

if TYPE_CHECKING:
    from seatrial.skills.steering import Due

# No text has this many bytes to a token, so a lower count means that some were never read.
_IMPOSSIBLE_BYTES_PER_TOKEN = 10
_SMALLEST_SERVER_WINDOW = 1024

CUT_OFF = "CUT_OFF"  # the problem of a reply that reached its job's own cap


class WouldSend(Exception):
    """Ends a dry run, at its first request."""

    def __init__(self, request: Preview) -> None:
        self.request = request


class Asking:
    def __init__(self, system: str, job: Job, options: Options, connection: Connection) -> None:
        self._system, self._job, self._options, self._first = system, job, options, connection
        self._repairer, self._memo = Repairer(), dict[str, object]()
        self._warned = False

    def connection(self, state: State) -> Connection:
        return (self._first.fallback if state.failed_over else None) or self._first

    async def turn(
        self, state: State, tools: tuple[ToolSpec, ...], due: "Due | None"
    ) -> AsyncIterator[ev.Event]:
        """A model that cannot be trusted to choose is held to the call that is `due`."""
        if state.cut_offs and (cap := self._job.sampling.max_output_tokens):
            # To go on would pass the cap, and what was written so far is no answer.
            message = f"the reply was cut off, under a `maxOutputTokens` of {cap:,}"
            yield ev.Failed(exit=Exit.CONTEXT_EXHAUSTED, problem=Problem(CUT_OFF, message))
            return
        connection = self.connection(state)
        request = self._request(state, tools, connection.author)
        offered = due and any(tool.name == due.tool for tool in request.tools)
        if due and offered and not (state.planning or request.must_call):
            request = replace(request, must_call=(due.tool,), must_pass=due.arguments)
        if self._options.dry_run:
            raise WouldSend(connection.preview(request))
        if self._options.admit:
            self._options.admit()
        try:
            with listening(self._options.leg.listener if self._options.leg else None):
                reply = await connection.complete(request)
        except ModelFailure as failure:
            if failure.cost.usd:
                yield ev.Charged(cost=failure.cost)
            yield self._rung(failure, connection.fallback)
        else:
            self._notice_truncation(reply.usage.input_tokens, state)
            if reply.cut_off and (meant := before_the_loop(reply.message.calls)):
                reply = replace(reply, message=replace(reply.message, calls=meant), cut_off=False)
            window = connection.window
            yield replace(reply, continuation=state.continuation, trail=state.trail, window=window)

    def _rung(self, failure: ModelFailure, second: Connection | None) -> ev.Event:
        problem = failure.problem
        if failure.kind == "overflow":
            return ev.Overflowed(problem=problem, window=failure.window, tokens=failure.tokens)
        if second is None or failure.kind not in ("transient", "quota"):
            return ev.Failed(exit=failure.exit, problem=problem)
        message = f"`{second.model.name}` takes over, because {failure.reason}"
        self._options.operator.note("warn", "FAILOVER", message)
        return ev.FailedOver(problem=problem, model=second.model.name, window=second.window)

    def _request(self, state: State, tools: tuple[ToolSpec, ...], author: str) -> Request:
        assert state.prepared
        if state.planning and state.denials:  # a small model would try the same edit for ever
            tools = tuple(tool for tool in tools if tool.name not in EDITING_TOOLS) or tools
        if state.planning and self._job.subagents:  # they would spend before the approval
            tools = tuple(tool for tool in tools if tool.name != "Delegate")
        in_a_rut = state.repeats.times > 1
        return Request(
            self._system,
            self._repairer.repaired(state.history, author),
            tools,
            None if state.planning else self._job.checker.schema,
            state.turns if in_a_rut else self._job.variation,
            must_call=self._useful_tools(state, tools) if state.owes_a_change else (),
            long_output=state.long_output,
            # Writing to a cache costs extra, and an agent without tools seldom has a second turn.
            cache_key=state.prepared.prompt_hash if tools else "",
            memo=self._memo,
            sampling=self._job.sampling,
            tokens=state.context.tokens,
        )

    def _useful_tools(self, state: State, tools: tuple[ToolSpec, ...]) -> tuple[str, ...]:
        """A model that thinks it has finished, with a file still missing, only has to write it."""
        findings = state.verdict.findings if state.verdict else ()
        unwritten = findings and findings[0].code == "FILE_MISSING"
        offered = tuple(tool.name for tool in tools)
        return ("Write",) if unwritten and "Write" in offered else offered

    def _notice_truncation(self, counted: int, state: State) -> None:
        size = state.context.prefix + state.context.size
        # An image may count for few tokens, or have been withheld.
        if _SMALLEST_SERVER_WINDOW <= counted < size / _IMPOSSIBLE_BYTES_PER_TOKEN and not (
            self._warned or any(getattr(message, "images", ()) for message in state.history)
        ):
            self._warned = True
            self._options.operator.note(
                "warn",
                "CONTEXT_TRUNCATED",
                f"the server read {counted:,} tokens of about {size // 4:,}, so it seems to drop "
                "messages. State its window with `--window`, or raise it there: for Ollama, "
                f"{ollama.REMEDY}",
            )
