"""Fire an event: choose its hooks, run them side by side, and merge their answers."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.hooks import mcp_call, process, staging, webhook
from seatrial.hooks.environment import environment
from seatrial.hooks.events import HookEvent
from seatrial.hooks.hook import Command, Handler, Hook, Http, Judged, McpCall, matches
from seatrial.hooks.paths import Paths
from seatrial.hooks.reply import Answered, Unanswered, interpret
from seatrial.hooks.scripts import command_line
from seatrial.hooks.spill import spilled
from seatrial.hooks.verdict import Verdict, combine, remarks, unapproved

Applies = Callable[[str], bool]
Judge = Callable[[Judged, str], Awaitable[Answered | Unanswered]]

_CLOSING_SECONDS = 1.0  # enough to write a log line, and too short to hold up an exit


class HookRunner:
    """Runs the hooks that it is given: trust is for the caller to establish.

    `base` goes into every event. A variable whose value is among `keys` is kept from hooks, as are
    the usual variables of providers. Callers give and get the workspace's paths only.
    """

    def __init__(
        self,
        hooks: Iterable[Hook],
        *,
        workspace: Path,
        stage: Path | None,
        exposed: Collection[str],
        spill: Path,
        base: Mapping[str, Json],
        keys: Collection[str] = (),
        judge: Judge | None = None,
        caller: mcp_call.Caller | None = None,
    ) -> None:
        self._judge, self._caller = judge, caller
        self._hooks: dict[HookEvent, list[Hook]] = {}
        for hook in hooks:
            self._hooks.setdefault(hook.event, []).append(hook)
        self._workspace = Path(os.path.abspath(workspace))
        # `staging` must never be let loose on the user's own folder.
        self._stage = stage.resolve() if stage and stage.resolve() != workspace.resolve() else None
        self._paths = Paths(self._workspace, self._stage or self._workspace)
        self._exposed, self._spill, self._base, self._keys = exposed, spill.absolute(), base, keys
        self._background: dict[asyncio.Task[Verdict], Hook] = {}

    def has(self, event: HookEvent) -> bool:
        return event in self._hooks

    async def fire(
        self,
        event: HookEvent,
        fields: Mapping[str, Json],
        *,
        subject: str | None = None,
        applies: Applies | None = None,
    ) -> Verdict:
        """No failure of a hook raises. Without a `subject`, matchers are ignored.

        The verdict also carries what `async` hooks have said since the last one.
        """
        verdicts = self._finished()
        if chosen := self._choose(event, subject, applies):
            payload = self._payload(event, fields)
            waited = []
            async with asyncio.TaskGroup() as group:
                for hook, doubt in chosen:
                    answer = self._answer(hook, doubt, payload)
                    if isinstance(hook.handler, Command) and hook.handler.background:
                        self._background[asyncio.create_task(answer)] = hook
                    else:
                        waited.append(group.create_task(answer))
            verdicts += [task.result() for task in waited]
        return spilled(combine(event, verdicts), self._spill) if verdicts else Verdict()

    async def aclose(self) -> Verdict:
        """Give `async` hooks a moment, then end them. Returns what is still unreported."""
        try:
            if self._background:
                await asyncio.wait(self._background, timeout=_CLOSING_SECONDS)
        finally:
            if running := [task for task in self._background if task.cancel()]:
                await asyncio.wait(running)
        return spilled(remarks(self._finished()), self._spill)

    def _choose(
        self, event: HookEvent, subject: str | None, applies: Applies | None
    ) -> list[tuple[Hook, str | None]]:
        """Each handler once, with the reason if it is unknown whether its `if` holds."""
        chosen: dict[Handler, tuple[Hook, str | None]] = {}
        for hook in self._hooks.get(event, ()):
            if subject is not None and not matches(hook.matcher, subject):
                continue
            doubt = None
            if hook.condition and applies is None:
                doubt = "there is no call to match"
            elif hook.condition and applies:
                try:
                    if not applies(hook.condition):
                        continue
                except Exception as error:  # whatever went wrong, a guard must not be skipped
                    doubt = str(error) or type(error).__name__
            if hook.handler not in chosen or chosen[hook.handler][1]:
                chosen[hook.handler] = hook, doubt
        return list(chosen.values())

    def _payload(self, event: HookEvent, fields: Mapping[str, Json]) -> bytes:
        """One compact line, as scripts that use `read` or `grep` expect."""
        given = {**self._base, "cwd": str(self._workspace), **fields, "hook_event_name": event}
        staged = self._paths.inward(given)
        text = json.dumps(staged, ensure_ascii=False, separators=(",", ":"), default=str)
        return f"{text}\n".encode(errors="replace")

    async def _answer(self, hook: Hook, doubt: str | None, payload: bytes) -> Verdict:
        try:
            async with asyncio.timeout(hook.timeout):
                outcome = await self._run(hook.handler, payload)
        except TimeoutError:
            outcome = Unanswered(f"timed out after {hook.timeout:g} s")
        except (OSError, ValueError) as error:
            outcome = Unanswered(f"could not be launched: {error}")
        verdict = interpret(hook, outcome)
        if doubt:
            failure = f"the `if` of the hook at {hook.source} could not be evaluated: {doubt}"
            errors = (*verdict.errors, failure)
            verdict = replace(unapproved(verdict), errors=errors, sources=(hook.source,))
        return msgspec.convert(self._paths.outward(msgspec.to_builtins(verdict)), Verdict)

    async def _run(self, handler: Handler, payload: bytes) -> Answered | Unanswered:
        env = environment(self._workspace, self._stage, self._keys)
        match handler:
            case Judged():
                assert self._judge
                return await self._judge(handler, self._paths.outward(payload.decode().strip()))
            case McpCall():
                assert self._caller
                event = self._paths.outward(json.loads(payload))  # a server never sees the stage
                return await mcp_call.ask(handler, event, self._caller)
            case Http():
                return await webhook.post(handler, payload, env)
            case Command():
                if self._stage:
                    staging.prepare(self._stage, self._workspace, self._exposed)
                argv = command_line(handler, self._workspace, self._stage)
                return await process.run(argv, payload, self._stage or self._workspace, env)

    def _finished(self) -> list[Verdict]:
        """What an `async` hook was asked about has happened, so its objection is only news."""
        verdicts = []
        for task in [task for task in self._background if task.done()]:
            hook = self._background.pop(task)
            if task.cancelled():
                error = f"the `async` hook at {hook.source} was ended with the run"
                verdicts.append(Verdict(errors=(error,), sources=(hook.source,)))
                continue
            verdict = task.result()
            if verdict.block and verdict.block not in verdict.errors:
                verdict = replace(verdict, context=(*verdict.context, verdict.block))
            verdicts.append(remarks([verdict]))
        return verdicts
