"""A run's events as an editor's updates, the same whether they are live or loaded."""

from collections.abc import Callable
from pathlib import Path

from acp import schema as s
from pydantic import BaseModel

from seatrial.core import events as ev
from seatrial.core.fold import fold
from seatrial.core.messages import ToolCall
from seatrial.core.state import State
from seatrial.core.text import clipped
from seatrial.frontends.acp import cards
from seatrial.frontends.steps import steps_in
from seatrial.models.codecs.encoding import mended
from seatrial.store.interface import StoredRun
from seatrial.store.runs import find_run
from seatrial.workspace.changes import changes_between

_RESULT_BYTES = 16_000  # a person skims a result; the model has its own copy


class Updates:
    """Also the listener. `call_id` is the editor's name for the call that is next to finish."""

    def __init__(self, send: Callable[[BaseModel], None], workspace: Path) -> None:
        self.state = State()
        self._send, self._workspace = send, workspace
        self._folder: StoredRun | None = None
        self._heard = ""  # of the reply that is arriving
        self._half = ""  # of a surrogate pair
        self._in_text = False  # the last update was a part of a message
        self._held = ev.UNCHANGED
        self._finished: s.ToolCallProgress | None = None  # it waits for its changes to land

    @property
    def call_id(self) -> str:
        return self._id(self.state.pending[0].id)

    def hear(self, piece: str) -> None:
        if piece := self._whole(piece):
            self._say(piece, apart=not self._heard)
            self._heard += piece

    def overhear(self, piece: str) -> None:
        if piece := self._whole(piece):
            self._send(s.AgentThoughtChunk(content=s.TextContentBlock(text=piece)))

    def take_back(self) -> None:
        """The protocol cannot, so the person is told."""
        heard, self._heard, self._half = self._heard, "", ""
        if heard:
            self.remark("That reply broke off, and does not count.")

    def remark(self, text: str) -> None:
        """Our own words, set apart from the model's."""
        self._say("".join(f"> {line}\n" for line in mended(text).splitlines()))

    def replay(self, events: list[ev.Event]) -> None:
        """A message is shown once the hooks have let it through."""
        said = ""
        for event in events:
            if isinstance(event, ev.Started | ev.Prompted):
                said = event.task if isinstance(event, ev.Started) else event.text
            elif isinstance(event, ev.Prepared) and said:
                self.show(s.UserMessageChunk(content=s.TextContentBlock(text=said)))
                said = ""
            self.watch(event)
        self._finish([])

    def show(self, update: BaseModel) -> None:
        self._in_text = False
        self._send(update)

    def watch(self, event: ev.Event) -> None:
        self.state = fold(self.state, event)
        if not isinstance(event, ev.Promoted | ev.Hooked):
            self._finish([])
        match event:
            case ev.Started():
                self._folder, self._held = find_run(event.run_id), event.revision
            case ev.Prompted():
                self._held = event.revision
            case ev.Replied():
                self._replied(event)
            case ev.CallStarted():
                id = self._id(event.call_id)
                self.show(s.ToolCallProgress(tool_call_id=id, status="in_progress"))
            case ev.CallFinished():
                self._result(event)
            case ev.Promoted():
                self._changes(event)
            case ev.Listed():
                entries = [
                    s.PlanEntry(content=todo.content, priority="medium", status=todo.status)
                    for todo in event.todos
                ]
                self._send(s.AgentPlanUpdate(entries=entries))
            case ev.Verified() | ev.StopHeard() | ev.Summarised():
                for _, text in steps_in(event):
                    self.remark(sentence(text))
            case ev.Ended():
                self._heard, self._half, self._in_text = "", "", False
                self._usage()

    def _replied(self, event: ev.Replied) -> None:
        text = event.message.text
        if not text.startswith(self._heard):
            self.take_back()
        if rest := text.removeprefix(self._heard):
            self._say(rest, apart=not self._heard)
        self._heard, self._half = "", ""
        for call in self.state.pending:
            self._announce(call)
        self._usage()

    def _announce(self, call: ToolCall) -> None:
        card = cards.card(self._id(call.id), call.name, cards.arguments_of(call), self._workspace)
        self.show(cards.opened(card))

    def _result(self, event: ev.CallFinished) -> None:
        result = event.result
        self._finished = s.ToolCallProgress(
            tool_call_id=self._id(result.call_id),
            status="failed" if result.failed else "completed",
            content=[cards.verbatim(clipped(result.text, _RESULT_BYTES))],
        )
        if event.revision == self._held:
            self._finish([])

    def _finish(self, diffs: list[cards.Content]) -> bool:
        """Whether a call was waiting to be shown as finished."""
        finished, self._finished = self._finished, None
        if finished:
            finished.content = [*(finished.content or ()), *diffs]
            self.show(finished)
        return finished is not None

    def _changes(self, event: ev.Promoted) -> None:
        """Only now are they on disk. Those of a hook or an undo get a card of their own."""
        assert self._folder
        blobs = self._folder.blobs
        changes, self._held = changes_between(self._held, event.revision, blobs), event.revision
        diffs = cards.diffs(changes, blobs, self._workspace)
        if self._finish(diffs) or not diffs:
            return
        self.show(
            s.ToolCallStart(
                tool_call_id=self._id(f"{event.by}-{event.revision[:12]}"),
                title="Undo" if event.by == "undo" else "Changes",
                kind="edit",
                status="completed",
                content=[*diffs],
            )
        )

    def _usage(self) -> None:
        context, cost = self.state.context, self.state.cost.rounded()
        if context.window:
            paid = s.Cost(amount=cost.usd, currency="USD")
            self._send(s.UsageUpdate(used=context.tokens, size=context.window, cost=paid))

    def _say(self, text: str, *, apart: bool = True) -> None:
        text = "\n\n" * (apart and self._in_text) + text
        self._send(s.AgentMessageChunk(content=s.TextContentBlock(text=text)))
        self._in_text = True

    def _whole(self, piece: str) -> str:
        piece = self._half + piece
        self._half = piece[-1:] if "\ud800" <= piece[-1:] <= "\udbff" else ""
        whole: str = mended(piece.removesuffix(self._half))
        return whole

    def _id(self, call_id: str) -> str:
        """Some servers number the calls of each reply afresh."""
        return f"{self.state.turns}-{call_id}"


def sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:].rstrip('.')}."
