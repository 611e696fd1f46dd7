"""One thread of an editor's, which is one chat."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from acp import Client
from acp import schema as s

from seatrial.commands.context import Failure
from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.permissions import Mode
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, printable, shorten
from seatrial.frontends.acp.consent import Person
from seatrial.frontends.acp.link import Link
from seatrial.frontends.acp.updates import Updates, sentence
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.prompting.disclosure import skill_roots
from seatrial.skills.discovery import discover
from seatrial.store.files import RunFolder
from seatrial.store.home import state_folder
from seatrial.store.interface import StoredRun

_MODES: dict[Mode, tuple[str, str]] = {
    "default": ("Ask", "Ask before each edit, and each command that may write."),
    "acceptEdits": ("Accept edits", "Edit the workspace without asking."),
    "plan": ("Plan", "Change nothing until you approve a plan."),
    "dontAsk": ("Never ask", "Refuse whatever no rule allows."),
    "bypassPermissions": ("Bypass", "Ask only where a rule or a sensitive path demands it."),
}
_COMMANDS = {
    "undo": "Take back the file changes of the latest reply that made any.",
    "compact": "Put a summary in the place of the conversation.",
}
_STOP_REASONS: dict[Exit, s.StopReason] = {
    **dict.fromkeys((Exit.MAX_TURNS, Exit.COST_LIMIT, Exit.TIME_LIMIT), "max_turn_requests"),
    Exit.CONTEXT_EXHAUSTED: "max_tokens",
}
_FAULTS = (Exit.MODEL_ERROR, Exit.AUTHORLESS_FAILURE, Exit.PRECONDITION_FAILED)
_MARK = "session-"  # an editor needs a session's id before there is a run, so a file links them


def marked_runs(session_id: str = "*") -> Iterator[tuple[str, StoredRun]]:
    """Sessions with their runs, newest first."""
    if re.fullmatch(r"[0-9a-f]+|\*", session_id):
        for mark in sorted(state_folder().glob(f"runs/*/{_MARK}{session_id}"), reverse=True):
            yield mark.name.removeprefix(_MARK), RunFolder(mark.parent)


class Session:
    def __init__(
        self,
        id: str,
        workspace: Path,
        client: Client,
        link: Link,
        log: Operator,
        begin: Callable[[Operator], Conversation],
    ) -> None:
        self.id, self._client = id, client
        self._send = partial(link.update, id)
        self._updates = Updates(self._send, workspace)
        self._person = Person(self._request, self._updates, workspace, log)
        self.conversation = begin(self._person)
        self._turn: asyncio.Task[None] | None = None
        self._shown_mode = self.conversation.mode
        # No click in an editor goes further than the operator or the settings went.
        self._modes = [m for m in _MODES if m != "bypassPermissions" or m == self._shown_mode]

    @property
    def modes(self) -> s.SessionModeState:
        modes = [
            s.SessionMode(id=m, name=_MODES[m][0], description=_MODES[m][1]) for m in self._modes
        ]
        return s.SessionModeState(current_mode_id=self.conversation.mode, available_modes=modes)

    def set_mode(self, name: str) -> None:
        if (mode := next((mode for mode in self._modes if mode == name), None)) is None:
            message = f"the modes are {names(self._modes)}, not `{shorten(name, 40)}`"
            raise SeatrialError("INVALID_ARGUMENT", message)
        if self._turn and mode != self.conversation.mode:
            self._updates.remark("The new mode holds from your next message on.")
        self.conversation.mode = self._shown_mode = mode

    def list_commands(self) -> None:
        conversation = self.conversation
        found = discover(skill_roots(conversation.job, conversation.workspace)).skills.values()
        skills = {each.name: shorten(each.description, 200) for each in found if each.for_user}
        commands = [
            s.AvailableCommand(name=printable(name), description=printable(description))
            for name, description in (skills | _COMMANDS).items()
        ]
        self._send(s.AvailableCommandsUpdate(available_commands=commands))

    async def load(self, run: StoredRun) -> None:
        self._updates.replay((await self.conversation.resume(run.id)).events)

    async def prompt(self, text: str) -> s.PromptResponse:
        """The turn is a task of its own, so that its cancellation still gets an answer."""
        if self._turn:
            raise SeatrialError("CONFLICT", "the session is still working on a message")
        self._turn = turn = asyncio.create_task(self._act(text))
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            await self._stop()
            raise
        finally:
            self._turn = None
        self._person.tell_warnings()
        self._show_mode(self.conversation.mode)
        if turn.cancelling():
            with suppress(asyncio.CancelledError):
                turn.exception()  # the protocol wants no error after a cancellation
            return self._response("cancelled", Exit.ABORTED)
        turn.result()
        return self._response("end_turn", Exit.COMPLETED) if text == "/undo" else self._ending()

    def cancel(self) -> None:
        """Only once, since a second would interrupt the cleaning up."""
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def aclose(self) -> None:
        await self._stop()
        await self.conversation.aclose()

    async def _stop(self) -> None:
        self.cancel()
        if self._turn:
            await asyncio.wait([self._turn])

    async def _act(self, text: str) -> None:
        conversation = self.conversation
        self._person.tell_warnings()
        if text == "/undo":
            if conversation.undo() and conversation.folder:
                self._updates.watch(read_run(conversation.folder).events[-1])
            else:
                self._updates.remark("There is nothing to undo.")
        elif text == "/compact":
            await conversation.compact(self._watch)
            if conversation.state.compaction in (None, "due"):
                self._updates.remark("Nothing was summarised.")
        else:
            await conversation.say(text, self._watch, self._updates)

    def _watch(self, event: ev.Event) -> None:
        if isinstance(event, ev.Prepared) and (run := self.conversation.folder):
            (run.path / f"{_MARK}{self.id}").touch()
        self._updates.watch(event)
        self._person.tell_warnings()
        if isinstance(event, ev.Answered) and self._updates.state.plan:
            self.conversation.planning = False
            self._show_mode(self.conversation.mode)

    def _show_mode(self, mode: Mode) -> None:
        if mode != self._shown_mode:
            self._shown_mode = mode
            self._send(s.CurrentModeUpdate(current_mode_id=mode))

    async def _request(
        self, card: s.ToolCallUpdate, options: list[s.PermissionOption]
    ) -> str | None:
        answer = await self._client.request_permission(
            session_id=self.id, tool_call=card, options=options
        )
        if isinstance(answer.outcome, s.AllowedOutcome):
            return answer.outcome.option_id
        self.cancel()  # the editor's own notice of that may be yet to come
        return None

    def _ending(self) -> s.PromptResponse:
        """Raises `Failure` where the fault is not the conversation's."""
        state, run = self._updates.state, self.conversation.folder
        if state.ended is None or (problem := state.ended.problem) is None:
            return self._response("end_turn", Exit.COMPLETED)
        exit = state.ended.exit
        if exit in _FAULTS:
            raise Failure(problem, exit, run_id=run.id if run else None)
        self._updates.remark(sentence(f"stopped: {problem.message}"))
        unheard = exit is Exit.HOOK_STOPPED and (state.unheard or not state.prepared)
        return self._response("refusal" if unheard else _STOP_REASONS.get(exit, "end_turn"), exit)

    def _response(self, reason: s.StopReason, exit: Exit) -> s.PromptResponse:
        state, run = self.conversation.state, self.conversation.folder
        ours: dict[str, Json] = {"exit": exit.value}
        if run:
            verified = exit is Exit.COMPLETED and state.verified
            ours |= {"run_id": run.id, "verified": verified, "changed": list(state.changed)}
        usage = state.usage
        counted = s.Usage(
            total_tokens=usage.input_tokens + usage.output_tokens,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_read_tokens=usage.cached_tokens,
        )
        return s.PromptResponse(stop_reason=reason, usage=counted, field_meta={"seatrial": ours})
