"""Read a run back from its journal."""

from functools import cached_property

import msgspec
from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.consent import Answer
from seatrial.core.exits import Exit
from seatrial.core.fold import fold_all
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.core.text import encodable
from seatrial.runtime.past.losses import borne_out, is_whole
from seatrial.runtime.past.recipe import Recipe
from seatrial.runtime.steps.consulting import person
from seatrial.store.interface import StoredRun
from seatrial.workspace.changes import Change, changes_between

_FINAL = (Exit.COMPLETED, Exit.STALLED, Exit.FAILURE_STREAK, Exit.NO_ACTION, Exit.WORKFLOW_FAILED)


class PastRun(Struct, frozen=True, dict=True):
    """`damaged` numbers the journal's lines that could not be read."""

    folder: StoredRun
    started: ev.Started
    events: list[ev.Event]
    damaged: list[int]

    @cached_property
    def state(self) -> State:
        return fold_all(self.events)

    @property
    def status(self) -> str:
        """The exit, or for a run without one `running`, `paused` or `crashed`."""
        return self.state.ended.exit.value if self.state.ended else self.folder.activity

    @property
    def is_final(self) -> bool:
        """Whether the work itself ended the run, so that there is nothing to resume."""
        return self.state.ended is not None and self.state.ended.exit in _FINAL

    @property
    def is_whole(self) -> bool:
        """Whether the newest revision has lost none of its bytes."""
        return is_whole(self.state.revision, self.folder.blobs)

    @property
    def pending(self) -> list[Change]:
        return changes_between(self.state.promoted, self.state.revision, self.folder.blobs)

    @property
    def was_undone(self) -> bool:
        """A chat's next message tells the model of an undo, so only a later one counts."""
        moves = [event for event in self.events if isinstance(event, ev.Promoted | ev.Prompted)]
        return any(isinstance(move, ev.Promoted) and move.by == "undo" for move in moves[-1:])

    @property
    def recipe(self) -> Recipe:
        """The latest that got as far as being prepared, so a mistyped option does not stick."""
        chosen = latest = self.started.recipe
        for event in self.events:
            latest = event.recipe if isinstance(event, ev.Resumed) else latest
            chosen = latest if isinstance(event, ev.Prepared) else chosen
        try:
            return msgspec.convert(chosen, Recipe)
        except msgspec.ValidationError as error:
            message = f"`{self.folder.place}` does not say how its run was set up: {error}"
            raise SeatrialError("UNREADABLE_RUN", message, hint="seatrial runs list") from None

    def answer(self, approve: bool | None, text: str | None, subject: str = "") -> Answer | None:
        """An answer to the question that is open now, and to no later one."""
        if approve is None and text is None:
            return None
        if (question := self.state.question) is None or self.state.reply:
            raise self._refusal("INVALID_ARGUMENT", "the run is not waiting for an answer")
        if not question.subject.startswith(subject):
            raise self._refusal("CONFLICT", "the run now waits on another question")
        if approve is None and question.kind != "question":
            message = "the run waits to be approved or rejected, and words alone do neither"
            raise self._refusal("MISSING_ARGUMENT", message)
        approved, text = approve is not False, encodable(text or "")
        return Answer(subject=question.subject, approved=approved, by=person(), text=text)

    def state_after(self, turn: int) -> State:
        """As it was when the calls of that turn had run. Turn 0 is the start."""
        if turn > self.state.turns:
            message = f"the run has {self.state.turns} turns, so there is no turn {turn}"
            raise self._refusal("INVALID_ARGUMENT", message)
        replies = [n for n, event in enumerate(self.events) if isinstance(event, ev.Replied)]
        return fold_all(self.events[: replies[turn]]) if turn < len(replies) else self.state

    def _refusal(self, code: str, message: str) -> SeatrialError:
        return SeatrialError(code, message, hint=f"seatrial runs show {self.folder.id}")


def read_run(folder: StoredRun) -> PastRun:
    started, events, damaged = folder.read()
    return PastRun(folder, started, borne_out(events) if damaged else events, damaged)
