"""Run the model's calls. Those that only read start together, and are still recorded in order."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import suppress

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.consent import Question, Todo
from seatrial.core.history import latest_exchange
from seatrial.core.messages import Json, ToolCall, ToolResult
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.core.text import encodable
from seatrial.hooks import HookEvent
from seatrial.runtime.calls.dispatch import Admitted, Outcome, Rejected
from seatrial.runtime.calls.gate import Cleared, Gate
from seatrial.runtime.hooking.firing import Hooks, said
from seatrial.runtime.kit import Kit
from seatrial.runtime.prompting.feedback import MAX_LISTED
from seatrial.runtime.prompting.project_notes import nearer_notes
from seatrial.runtime.rights.redaction import Redactor
from seatrial.store.syncing import sync_records
from seatrial.tools.delegate import Delegate
from seatrial.tools.files import Files
from seatrial.tools.function import FunctionTool
from seatrial.tools.todo_write import TodoWrite, todos_of
from seatrial.tools.tool import ToolError
from seatrial.workspace.changes import Change

MAX_AT_ONCE = 10

Clearance = Cleared | Question | Rejected


class ToolCalls:
    def __init__(self, kit: Kit, gate: Gate, hooks: Hooks, redactor: Redactor) -> None:
        self._kit, self._gate, self._hooks, self._redactor = kit, gate, hooks, redactor
        self._cleared: dict[str, Clearance] = {}  # later calls that have passed the gate already
        self._ahead: dict[str, asyncio.Task[Outcome]] = {}

    async def aclose(self) -> None:
        """Stop the calls that are still running ahead."""
        if running := [task for task in self._ahead.values() if task.cancel()]:
            await asyncio.wait(running)
        whole = (
            id for id, task in self._ahead.items() if not (task.cancelled() or task.exception())
        )
        self._ahead = {id: self._ahead[id] for id in whole}

    async def skip(self, call: ToolCall, text: str, state: State) -> ev.CallFinished:
        """A subagent that had finished ahead of its turn has been paid for, so its work is kept."""
        await self.aclose()
        done, cleared = self._ahead.pop(call.id, None), self._cleared.pop(call.id, None)
        if done and isinstance(cleared, Cleared) and call.name == Delegate.name:
            outcome = done.result()
            with suppress(OSError, SeatrialError):
                landed = cleared.admitted.tool.land(call.id) or ""
                return self._finished(call, outcome, landed + self._settle(()), state)
        return ev.CallFinished(result=ToolResult(call.id, text, True), revision=state.revision)

    async def run(self, call: ToolCall, state: State) -> AsyncIterator[ev.Event]:
        dispatcher, context = self._kit.dispatcher, state.context
        used = sum(len(m.text) for m in state.history[latest_exchange(state.history) + 1 :])
        room = max(context.preview, min(context.result_cap, context.round_cap - used))
        cleared = self._cleared.pop(call.id, None) or await self._clear(call, state)
        if isinstance(cleared, Rejected):
            yield self._finished(call, dispatcher.refusal(cleared, room), "", state)
            return
        if isinstance(cleared, Question):
            yield ev.Asked(question=cleared)
            return
        admitted, answer = cleared.admitted, cleared.answer
        yield ev.CallStarted(
            call_id=call.id,
            contained=self._kit.contains(admitted.tool),
            decision=cleared.decision,
            approved_by=answer.by if answer else None,
        )
        if self._must_last(cleared):
            sync_records()
        if admitted.tool.needs_human and answer and answer.text:
            outcome = Outcome(f"The user answers: {answer.text}", room)
        else:
            await self._start_followers(cleared, state, room)
            started = self._ahead.pop(call.id, None)
            outcome = await started if started else await dispatcher.call(admitted, room)
        if isinstance(admitted.tool, TodoWrite):
            yield ev.Listed(todos=todos_of(admitted.arguments))
        if (landed := admitted.tool.land(call.id)) is not None:
            outcome = replace(outcome, text=outcome.text + landed, wrote=True)
        outcome, notes = await self._aftermath(cleared, outcome, state)
        notes += await self._instructions(admitted, outcome.cap // 4)
        cwd = admitted.tool.cwd if admitted.tool.runs_commands else state.cwd
        notes += await self._announce_move(state.cwd, cwd)
        advice, advised, site = "", "", self._kit.site
        if self._kit.advisor and site and site.stage.revision != state.revision:
            advice, advised = await self._kit.advisor.review(state.advised, outcome.cap)
        outcome = replace(outcome, cap=min(outcome.cap, room))
        finished = self._finished(call, outcome, notes + advice, state)
        yield replace(finished, advised=advised, cwd=None if cwd == state.cwd else cwd)

    def _must_last(self, cleared: Cleared) -> bool:
        """Whether the record of its start must outlast a power cut, lest the call be made twice.

        A Python function that nobody approved is spared: a sync takes longer than a whole turn.
        """
        tool = cleared.admitted.tool
        if self._kit.contains(tool) or tool.read_only(cleared.admitted.arguments):
            return False
        return cleared.answer is not None or not isinstance(tool, FunctionTool)

    async def _clear(self, call: ToolCall, state: State) -> Clearance:
        try:
            cleared = await self._gate.clear(self._kit.dispatcher.admit(call), state)
            if isinstance(cleared, Cleared) and isinstance(cleared.admitted.tool, TodoWrite):
                await self._announce(todos_of(cleared.admitted.arguments), state.todos)
        except Rejected as rejected:
            return rejected
        return cleared

    async def _start_followers(self, first: Cleared, state: State, room: int) -> None:
        """Each passes the gate in its order. One that must wait holds back all that follow it."""
        dispatcher = self._kit.dispatcher
        if not _is_safe(first.admitted):
            return
        calls = state.pending[: len(state.pending) - state.cut_off][:MAX_AT_ONCE]
        for number, call in enumerate(calls[1:], 1):
            if call.id not in self._cleared:
                with suppress(Rejected):
                    if self._hooks.halted or not _may_follow(
                        dispatcher.admit(call), calls[:number]
                    ):
                        return
                self._cleared[call.id] = await self._clear(call, replace(state, question=None))
            cleared = self._cleared[call.id]
            if isinstance(cleared, Rejected) or call.id in self._ahead:
                continue
            if isinstance(cleared, Question) or not _is_safe(cleared.admitted):
                return
            self._ahead[call.id] = asyncio.create_task(dispatcher.call(cleared.admitted, room))

    async def _aftermath(
        self, cleared: Cleared, outcome: Outcome, state: State
    ) -> tuple[Outcome, str]:
        """With notes for the model. What is not allowed is undone before any hook runs."""
        admitted, site = cleared.admitted, self._kit.site
        approved, before = cleared.approved, site.stage.changes if site else []
        notes = cleared.remarks + (self._settle(approved) if outcome.wrote else "")
        if outcome.failed:
            event, more = HookEvent.POST_TOOL_USE_FAILURE, {"error": outcome.text}
        else:
            event, more = HookEvent.POST_TOOL_USE, {"tool_response": _response(cleared, outcome)}
        text = outcome.text
        if self._hooks.has(event, HookEvent.FILE_CHANGED):
            verdicts = [await self._gate.fire(event, admitted, state, **more)]
            if (shown := verdicts[0].updated_output) is not None:
                text = _as_text(shown)
            for path, kind in _differences(before, site.stage.changes if site else []):
                assert site
                verdicts.append(
                    await self._hooks.fire(
                        HookEvent.FILE_CHANGED,
                        os.path.basename(path),
                        file_path=str(site.stage.workspace / path),
                        event=kind,
                    )
                )
            notes += said(*verdicts) + self._settle(approved)
        return replace(outcome, text=text), notes

    async def _instructions(self, admitted: Admitted, room: int) -> str:
        if (files := self._kit.files) is None:
            return ""
        found = nearer_notes(files, admitted.tool.paths(admitted.arguments), room)
        for path in found:
            why, file = "nested_traversal", str(files.view.stage.workspace / path)
            await self._hooks.fire(
                HookEvent.INSTRUCTIONS_LOADED, why, file_path=file, load_reason=why
            )
        return "".join(f"\n\n{text}" for text in found.values()) + self._skills(admitted, files)

    def _skills(self, admitted: Admitted, files: Files) -> str:
        disclosure, paths = self._kit.disclosure, []
        if disclosure is None:
            return ""
        for path in admitted.tool.paths(admitted.arguments):
            with suppress(ToolError):
                paths += [place.shown] if (place := files.locate(path)).staged else []
        if news := disclosure.news(paths):
            self._kit.dispatcher.offer(disclosure.skill_tool)
        return news

    async def _announce_move(self, old: str, new: str) -> str:
        if old == new or not (self._kit.site and self._hooks.has(HookEvent.CWD_CHANGED)):
            return ""
        old, new = (str(self._kit.site.stage.workspace / folder) for folder in (old, new))
        verdict = await self._hooks.fire(HookEvent.CWD_CHANGED, cwd=new, old_cwd=old, new_cwd=new)
        return said(verdict) + self._settle(())

    def _settle(self, approved: tuple[str, ...]) -> str:
        site = self._kit.site
        undone = list(site.stage.settle(approved=approved).items())[:MAX_LISTED] if site else []
        return "".join(f"\n[The change to {path!r} is not kept: {why}.]" for path, why in undone)

    async def _announce(self, todos: tuple[Todo, ...], before: tuple[Todo, ...]) -> None:
        """Raises `Rejected` if a hook objects to an item's being added or completed."""
        was = {todo.content: todo.status for todo in before}
        for number, todo in enumerate(todos, 1):
            done = todo.status == "completed" != was.get(todo.content)
            events = [HookEvent.TASK_CREATED] * (todo.content not in was)
            for event in events + [HookEvent.TASK_COMPLETED] * done:
                verdict = await self._hooks.fire(
                    event, task_id=str(number), task_subject=todo.content
                )
                if verdict.block:
                    raise Rejected("hooks", verdict.block)

    def _finished(
        self, call: ToolCall, outcome: Outcome, notes: str, state: State
    ) -> ev.CallFinished:
        """Notes stay in sight when the text goes to disk, unless they are too long themselves."""
        site, saved, preview = self._kit.site, "", state.context.preview
        text, notes = self._redactor.text(outcome.text), self._redactor.text(notes)
        if len(text) + len(notes) > outcome.cap:
            fits = len(notes) + preview <= outcome.cap
            text, notes = (text, notes) if fits else (text + notes, "")
            text, saved = self._kit.saved.put_aside(text, preview)
        return ev.CallFinished(
            result=ToolResult(call.id, text + notes, outcome.failed, outcome.images, saved),
            revision=site.stage.revision if site else state.revision,
            rejected=outcome.rejected,
            decision=outcome.decision,
            seen=self._kit.newly_seen(),
            label=outcome.label,
            loaded=outcome.tools,
        )


def _is_safe(admitted: Admitted) -> bool:
    return admitted.tool.concurrent(admitted.arguments)


def _may_follow(admitted: Admitted, earlier: tuple[ToolCall, ...]) -> bool:
    """Whatever else comes after a subagent must see its changes."""
    delegated = any(call.name == Delegate.name for call in earlier)
    return _is_safe(admitted) and (not delegated or admitted.call.name == Delegate.name)


def _response(cleared: Cleared, outcome: Outcome) -> Json:
    """In the shapes that existing hook scripts read."""
    if cleared.admitted.tool.runs_commands:
        return {"stdout": outcome.text, "stderr": "", "interrupted": False}
    path = cleared.admitted.observed.get("file_path")
    return {"success": True, "content": outcome.text} | ({"filePath": path} if path else {})


def _as_text(output: Json) -> str:
    """A hook may give its replacement in the shape that it was shown."""
    if isinstance(output, dict):
        output = output.get("stdout", output.get("content", output))
    return encodable(output if isinstance(output, str) else json.dumps(output, ensure_ascii=False))


def _differences(before: list[Change], after: list[Change]) -> list[tuple[str, str]]:
    was, now = ({change.path: change for change in changes} for changes in (before, after))
    found = []
    for path in sorted(was.keys() | now.keys()):
        old = was[path].after if path in was else now[path].before
        new = now[path].after if path in now else was[path].before
        if old != new and "folder" not in (old and old.kind, new and new.kind):
            found.append((path, "unlink" if new is None else "add" if old is None else "change"))
    return found
