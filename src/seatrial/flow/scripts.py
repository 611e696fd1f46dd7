"""The workflow's own stage: its scripts run there, one at a time, and its checks at the end."""

import asyncio
import json
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.consent import Question
from seatrial.core.messages import Json, ToolCall
from seatrial.core.problem import Problem
from seatrial.core.text import names
from seatrial.flow.children import is_reachable
from seatrial.flow.outcome import Done, Faulted, Unapproved
from seatrial.hooks import HookEvent
from seatrial.models.connection import Connection
from seatrial.runtime.calls.dispatch import Rejected
from seatrial.runtime.calls.elicitation import elicit
from seatrial.runtime.calls.gate import Gate
from seatrial.runtime.hooking.judge import HookJudge
from seatrial.runtime.hooking.moments import Moments
from seatrial.runtime.kit import Kit
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.subagents.children import Children
from seatrial.tools.script import ScriptTool
from seatrial.tools.tool import ToolError
from seatrial.workspace.objections import PROTECTED


class Scripts:
    """A call passes the same schema, hooks and rules as a model's would."""

    def __init__(self, setting: Setting, run: Run, connection: Connection) -> None:
        self._setting, self._run = setting, run
        self._kit = kit = Kit(setting)
        judge = HookJudge(setting, Children(setting, run, kit, lambda _: connection))
        self.hooks = Moments(setting, run, kit, judge).hooks
        self._gate = Gate(setting.governance, kit, self.hooks, is_reachable(setting.options))
        self._turn = asyncio.Lock()

    async def prepare(self) -> str | None:
        """Gives the sandbox's name. Raises `SeatrialError`."""
        kit, operator = self._kit, self._setting.options.operator
        kit.require_writable()
        await kit.assemble(
            lambda: self._run.state, None, None, partial(elicit, self.hooks, operator)
        )
        return kit.sandbox.name if kit.sandbox else None

    async def call(
        self, name: str, given: Json, begin: Callable[[bool], None], asked: Unapproved | None = None
    ) -> Done:
        """`begin` is told whether the call is contained, before its effects.

        Raises `Faulted`, or `Unapproved`, which comes back as `asked` once it has its answer.
        """
        kit = self._kit
        assert kit.site
        async with self._turn:
            stage, state = kit.site.stage, self._run.state
            stage.restore(state.revision)
            state = replace(state, question=asked.question, reply=asked.answer) if asked else state
            try:
                admitted = kit.dispatcher.admit(ToolCall(name, name, json.dumps(given)))
                cleared = await self._gate.clear(admitted, state)
            except Rejected as rejected:
                self.hooks.require_no_halt()
                denied = rejected.stage in ("hooks", "permission")
                raise Faulted("denied" if denied else "invalid-input", str(rejected)) from None
            if isinstance(cleared, Question):
                raise Unapproved(cleared)
            assert isinstance(cleared.admitted.tool, ScriptTool)
            self.hooks.require_no_halt()
            tool, admitted = cleared.admitted.tool, cleared.admitted
            begin(kit.contains(tool))
            try:
                output = await tool.value(admitted.arguments)
            except ToolError as error:
                await self._gate.fire(
                    HookEvent.POST_TOOL_USE_FAILURE, admitted, state, error=str(error)
                )
                raise Faulted("script-failed", str(error)) from None
            undone = stage.settle()
            response = {"success": True, "content": json.dumps(output)}
            if self.hooks.has(HookEvent.POST_TOOL_USE):
                await self._gate.fire(
                    HookEvent.POST_TOOL_USE, admitted, state, tool_response=response
                )
                undone |= stage.settle()
            for path, why in undone.items():
                said = f"the change that `{name}` made to `{path}` is not kept: {why}"
                self._setting.options.operator.note("warn", "CHANGE_NOT_KEPT", said)
            return Done(output, state.revision, stage.revision)

    async def verify(self, output: Json) -> ev.Verified:
        """Raises `SeatrialError` if a check cannot be run.

        An agent's stage does not know what the workflow's checks rest on, so that is judged here.
        """
        if self._kit.site and self._setting.job.uses_workspace:
            stage, revision = self._kit.site.stage, self._run.state.revision
            stage.restore(revision)
            if held := [path for path, why in stage.settle().items() if why == PROTECTED]:
                message = f"a step changed {names(held)}, on which the checks rest"
                return ev.Verified(findings=(Problem("PROTECTED", message, held[0]),))
            stage.restore(revision)
        is_text = isinstance(output, str) and self._setting.job.checker.schema is None
        answer = output if is_text else json.dumps(output, ensure_ascii=False)
        return await self._kit.verifier.verify(answer)

    def close(self) -> None:
        """The revision holds every change, so the stage need not stay."""
        if self._kit.site:
            self._kit.site.close(keep=False)
