"""One call of a tool, from its arguments to its result."""

import asyncio

import mcp_types as types
from msgspec.structs import replace

from seatrial.commands.context import TOOL, Context, Failure, Setting
from seatrial.core import events as ev
from seatrial.core.messages import Json
from seatrial.core.operator import Level, Operator
from seatrial.core.text import encodable
from seatrial.frontends import envelopes
from seatrial.frontends.calls import Answer, perform, words
from seatrial.frontends.failures import as_failure
from seatrial.frontends.mcp.hints import reworded
from seatrial.frontends.mcp.toolbox import Order, Toolbox, Values
from seatrial.frontends.steps import steps_in
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import result_of
from seatrial.store.runs import find_run

_MAX_WARNINGS = 10


class Call(Operator):
    """Also its operator, who agrees to nothing. `steps` ends with `None`."""

    def __init__(self, toolbox: Toolbox, setting: Setting, log: Operator) -> None:
        self.steps: asyncio.Queue[str | None] = asyncio.Queue()
        self._toolbox, self._setting, self._log = toolbox, setting, log
        self._warnings: list[Json] = []
        self._percent: int | None = None

    def note(self, level: Level, code: str, message: str) -> None:
        if level == "warn":
            self._log.note(level, code, message)
            self._warnings.append({"severity": level, "code": code, "message": message})
        if level != "info":
            self.steps.put_nowait(encodable(message))

    def progress(self, label: str, done: int, total: int) -> None:
        if self._percent != (percent := 100 * done // max(total, 1)):
            self._percent = percent
            self.steps.put_nowait(f"{label}: {percent}%")

    async def result(self, tool: str, arguments: Values) -> types.CallToolResult:
        """Never raises, unless it is cancelled."""
        line: tuple[str, ...] = ("mcp",)
        name = ""
        try:
            if not isinstance(order := self._toolbox.order(tool, arguments), Order):
                return self._made(order)
            line, name = _line(order), order.command.name
            answer = await self._performed(order, line)
            return self._made(envelopes.success(self._reworded(answer), envelopes.echoed(line)))
        except Exception as raised:
            failure = as_failure(raised, line, name)
            hint = reworded(failure.problem.hint or f"{TOOL} --help", self._toolbox)
            failure.problem = replace(failure.problem, hint=hint)
            return self._made(envelopes.error(failure, envelopes.echoed(line)), failed=True)
        finally:
            self.steps.put_nowait(None)

    async def _performed(self, order: Order, line: tuple[str, ...]) -> Answer:
        """A run that waits for its caller has not failed."""
        given = self._toolbox.admitted(order)
        context = Context(line, self, self._watch, lambda *_: None, lambda: None)
        context = replace(context, setting=self._setting)
        try:
            return await perform(order.command, given, context, order.fields, order.page)
        except Failure as failure:
            kind = getattr(failure.extras.get("question"), "kind", None)
            if kind not in (None, "question") or not (kind or failure.extras.get("waiting")):
                raise
            past = read_run(find_run(str(failure.extras["run_id"])))
            hint = reworded(failure.problem.hint or "", self._toolbox)
            problem = replace(failure.problem, hint=hint)
            return Answer(replace(result_of(past.folder, past.state), problem=problem))

    def _reworded(self, answer: Answer) -> Answer:
        if not ((pages := answer.pagination) and pages.next):
            return answer
        return replace(answer, pagination=replace(pages, next=reworded(pages.next, self._toolbox)))

    def _watch(self, event: ev.Event) -> None:
        for _, message in steps_in(event):
            self.steps.put_nowait(encodable(message.strip()))

    def _made(self, document: Json, *, failed: bool = False) -> types.CallToolResult:
        """An error is text alone, since clients hold structured content to the output schema."""
        documents = [document, *({"diagnostic": each} for each in self._warnings[:_MAX_WARNINGS])]
        texts = (envelopes.encoded(envelopes.plain(each)).rstrip("\n") for each in documents)
        content: list[types.ContentBlock] = [types.TextContent(text=text) for text in texts]
        if failed:
            return types.CallToolResult(content=content, is_error=True)
        return types.CallToolResult(content=content, structured_content=document)


def _line(order: Order) -> tuple[str, ...]:
    line, length = words(order.command, order.values), len(order.command.name.split())
    fields = ("--fields", ",".join(order.fields)) if order.fields else ()
    return (*line[:length], *fields, *line[length:])
