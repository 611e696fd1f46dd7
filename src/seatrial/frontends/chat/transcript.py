"""What stays on the screen of a chat: replies, calls, their results and their changes."""

import json
import sys
from contextlib import suppress

from rich.console import RenderableType
from rich.text import Text

from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.fold import fold
from seatrial.core.messages import ToolCall
from seatrial.core.text import counted, encodable, shorten
from seatrial.frontends.safety import safe
from seatrial.frontends.steps import steps_in, subject_of
from seatrial.frontends.terminal.prose import Prose, console_on
from seatrial.frontends.terminal.rendering import Terminal
from seatrial.runtime.chat.conversation import Conversation
from seatrial.workspace.changes import changed_paths, changes_between
from seatrial.workspace.diff import unified_diff

_RESULT_LINES, _DIFF_LINES = 5, 40
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_GOING_ON = {
    Exit.WAITING: "Your version stays. The model gets it with your next message.",
    Exit.MAX_TURNS: "Another message goes on from here.",
    Exit.COST_LIMIT: "The cap covers the whole chat. Leave, and resume with a higher --max-usd.",
    Exit.TIME_LIMIT: "The cap covers the whole chat. Leave, and resume with a higher --max-time.",
    Exit.CONTEXT_EXHAUSTED: "Try /compact, or /model for a larger window.",
}


class Transcript:
    """Also the listener, whose text it hands to the status until the reply is whole."""

    def __init__(self, terminal: Terminal, conversation: Conversation) -> None:
        self._terminal, self._conversation = terminal, conversation
        self._console = console_on(sys.stdout, terminal.mode.color)
        self._unshown: dict[str, ToolCall] = {}
        self._call: ToolCall | None = None
        self._previewed = False  # the latest call's diff was shown with a question
        self._held = ev.UNCHANGED
        self._state = conversation.state

    def hear(self, piece: str) -> None:
        if self._terminal.status:
            self._terminal.status.hear(piece)

    def take_back(self) -> None:
        if self._terminal.status:
            self._terminal.status.take_back()

    def line(self, text: str = "", style: str = "") -> None:
        self._print(Text(safe(encodable(text)), style))

    def watch(self, event: ev.Event) -> None:
        if self._terminal.status:
            self._terminal.status.follow(event)
        earlier = self._conversation.state if isinstance(event, ev.Resumed) else self._state
        state = self._state = fold(earlier, event)
        match event:
            case ev.Started() | ev.Prompted():
                self._held = event.revision
            case ev.Resumed():
                pass
            case ev.Replied():
                self.take_back()
                self._unshown = {call.id: call for call in event.message.calls}
                if not (state.planning and state.answer):  # its question shows a plan
                    self._reply(event.message.text)
            case ev.Asked() if event.question.kind == "plan":
                self.line()
            case ev.Asked():
                self._previewed = bool(event.question.diff)
                self._announce(next(iter(self._unshown), ""))
            case ev.CallStarted():
                self._previewed &= event.approved_by is not None
                self._announce(event.call_id)
            case ev.CallFinished():
                self._announce(event.result.call_id)
                self._result(event)
            case ev.Promoted():
                self._changes(event.revision)
            case ev.Summarised() if state.compaction == "failed":
                self.line(f"The conversation stays as it is, since {event.failure}", "red")
            case ev.SummaryVetoed():
                self.line(f"A hook forbade the summary: {event.reason}", "yellow")
            case ev.Ended():
                self._ending(event)
            case _:
                self._print(*(_row(f"  {text}", "dim") for _, text in steps_in(event)))

    def recap(self, events: list[ev.Event]) -> None:
        """The last message of a chat that is resumed, and the last reply to it."""
        said, reply, sent = "", "", ""
        for event in events:
            if isinstance(event, ev.Started):
                said = event.task
            elif isinstance(event, ev.Prompted):
                sent = event.text
            elif isinstance(event, ev.Prepared) and sent:  # only now does the model have it
                said, reply, sent = sent, "", ""
            elif isinstance(event, ev.Replied):
                reply = event.message.text or reply
        self.line(f"\n> {said}", "bold")
        self._reply(reply)

    def _reply(self, text: str) -> None:
        if text.strip():
            self._print(Text(), Prose(text))

    def _announce(self, call_id: str) -> None:
        if call := self._unshown.pop(call_id, None):
            self._call = call
            row = _row("● ", "") + _row(call.name, "bold") + _row(f" {_subject(call)}", "")
            row.stylize("cyan", 0, 1)
            self._print(Text(), row)

    def _result(self, event: ev.CallFinished) -> None:
        result = event.result
        lines = result.text.strip("\n").split("\n")
        if self._call and self._call.name == "Read" and not result.failed:
            lines = [counted(len(lines), "line")]
        shown = enumerate(_first(lines, _RESULT_LINES))
        style = "red" if result.failed else "dim"
        self._print(*(_row(f"  {' ' if n else '└'} {line}", style) for n, line in shown))

    def _changes(self, revision: str) -> None:
        assert self._conversation.folder
        blobs = self._conversation.folder.blobs
        changes, self._held = changes_between(self._held, revision, blobs), revision
        previewed, self._previewed = self._previewed, False
        if not previewed:
            lines = unified_diff(changes, blobs).split("\n")[:-1] or list(changed_paths(changes))
            shown = _first(
                [each for each in lines if not each.startswith("diff --git")], _DIFF_LINES
            )
            self._print(*(_row(f"    {each}", _DIFF_STYLES.get(each[:1], "")) for each in shown))

    def _ending(self, event: ev.Ended) -> None:
        status, state = self._terminal.status, self._state
        unfinished = status.heard if status else ""
        self._terminal.rest()
        self._reply(unfinished)
        if event.exit is Exit.ABORTED:
            self.line("\nInterrupted. Say what to do instead.", "yellow")
        elif problem := event.problem:
            self.line(f"\nStopped: {problem.message}", "red")
            if advice := _GOING_ON.get(event.exit) or problem.hint:
                self.line(advice, "dim")
        elif state.verified:
            self.line("  verified", "green")
        if state.unheard or state.prepared is None:
            self.line("The model did not get your message. Up brings it back.", "yellow")

    def _print(self, *parts: RenderableType) -> None:
        if parts:
            # A terminal that has closed must not keep the run from recording its end.
            with suppress(OSError), self._terminal.aside():
                for part in parts:
                    self._console.print(part)


def _row(text: str, style: str) -> Text:
    return Text.assemble((safe(encodable(text.removesuffix("\r"))), style))


def _first(lines: list[str], limit: int) -> list[str]:
    more = [f"… {len(lines) - limit} more"] * (len(lines) > limit)
    return [line if len(line) <= 200 else f"{line[:200]}…" for line in lines[:limit]] + more


def _subject(call: ToolCall) -> str:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(call.arguments), dict):
            return shorten(subject_of(given), 200)
    return shorten(call.arguments, 200)
