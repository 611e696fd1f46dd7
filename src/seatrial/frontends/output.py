"""What the two renderings share: the streams, and the floor for diagnostics."""

import contextlib
import sys
import time
from abc import ABC, abstractmethod
from typing import TextIO

from seatrial.commands.context import Failure
from seatrial.commands.metadata import Pagination
from seatrial.core import events as ev
from seatrial.core.budget import Cost
from seatrial.core.operator import Level, Operator
from seatrial.core.state import State
from seatrial.core.text import shorten
from seatrial.frontends.amounts import usd
from seatrial.frontends.calls import Answer
from seatrial.frontends.mode import LEVELS, Mode

_PROGRESS_STEPS = 10  # lines for one long job, where no bar can be drawn
_LONGEST_SILENCE_S = 60  # of a batch that is getting on


class Output(Operator, ABC):
    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.interactive = mode.interactive
        self._steps: dict[str, int] = {}
        self._counted = -1, 0.0  # the step of a batch that was last told of, and when

    @abstractmethod
    def answer(self, answer: Answer) -> None: ...

    @abstractmethod
    def error(self, failure: Failure) -> None: ...

    @abstractmethod
    def _diagnostic(self, level: Level, code: str, message: str) -> None: ...

    def rest(self) -> None:
        """The work is over, so nothing on the screen may move any more."""

    def take_up(self, started: ev.Started, state: State) -> None:
        """The events that come next continue this run."""

    def shows(self, level: Level) -> bool:
        return LEVELS.index(level) >= LEVELS.index(self.mode.floor)

    def note(self, level: Level, code: str, message: str) -> None:
        if self.shows(level):
            self._diagnostic(level, code, message)

    def tell_of_more(self, pages: Pagination | None) -> None:
        """For the formats without metadata, in which a page would pass for the whole list."""
        if pages and pages.next:
            rest = pages.total - pages.page * pages.per_page
            self.note("warn", "MORE_RECORDS", f"{rest} more of {pages.total}: `{pages.next}`")

    def progress(self, label: str, done: int, total: int) -> None:
        step = _PROGRESS_STEPS * done // max(total, 1)
        if self._steps.get(label) != step:
            self._steps[label] = step
            bar = "#" * step + "-" * (_PROGRESS_STEPS - step)
            self.note("ok", "PROGRESS", f"{label} [{bar}] {done / 1e9:.1f} of {total / 1e9:.1f} GB")

    def count(self, done: int, total: int, verdicts: str, spent: Cost) -> None:
        step, now = _PROGRESS_STEPS * done // total, time.monotonic()
        if step != self._counted[0] or now - self._counted[1] > _LONGEST_SILENCE_S:
            self._counted = step, now
            self.note("ok", "PROGRESS", f"{done:,} of {total:,}: {verdicts}, {usd(spent)}")

    def watch(self, event: ev.Event) -> None:
        """A person sees each step. A program sees them only with `--verbose`."""
        level: Level = "info" if self.mode.machine else "ok"
        if self.shows(level):
            for code, message in steps_in(event):
                self.note(level, code, message)

    @staticmethod
    def write(stream: TextIO | None, text: str) -> None:
        """UTF-8 whatever the locale. A closed stderr must not end the work that it reports on."""
        if stream is None:
            return
        with contextlib.suppress(*[OSError] * (stream is sys.stderr)):
            stream.buffer.write(text.encode(errors="replace"))
            stream.flush()


def steps_in(event: ev.Event) -> list[tuple[str, str]]:
    match event:
        case ev.Started():
            return [("RUN", f"run {event.run_id} on {event.model}")]
        case ev.Resumed():
            return [("RUN", f"resumed on {event.model}")]
        case ev.Delegated():
            return [("SUBAGENT", f"the subagent {event.agent} starts, as run {event.run_id}")]
        case ev.Invoked():
            return [("INVOKE", f"{event.state}: {event.src}")]
        case ev.Returned(error=dict(error)) | ev.Acted(error=dict(error)):
            return [("STEP_FAILED", f"  {error['code']}: {shorten(error['message'], 140)}")]
        case ev.Received():
            return [("EVENT", f"took {shorten(event.message['type'], 80)}")]
        case ev.Fired():
            return [("TIMER", f"{event.state}: {event.delay} has passed")]
        case ev.Acting():
            return [("ACTION", f"action {shorten(event.name, 80)}")]
        case ev.Listed():
            marks = {"pending": " ", "in_progress": ">", "completed": "x"}
            return [
                ("TODO", f"  [{marks[t.status]}] {shorten(t.content, 90)}") for t in event.todos
            ]
        case ev.StopHeard() if event.block:
            return [("HOOK", f"a hook asks for more work: {shorten(event.block, 140)}")]
        case ev.Overflowed():
            return [("CONTEXT", "the conversation has outgrown the model's window")]
        case ev.Trimmed():
            return [("CONTEXT", f"shortened {len(event.messages)} of its messages ({event.stage})")]
        case ev.Summarised():
            how = f"cut down earlier turns, as {event.failure}" if event.failure else None
            return [("CONTEXT", how or "summarised earlier turns")]
        case ev.Recalled() if event.keys:
            return [("MEMORY", f"recalled {', '.join(event.keys)}")]
        case ev.Replied():
            return [("CALL", f"{c.name} {shorten(c.arguments, 90)}") for c in event.message.calls]
        case ev.CallFinished() if event.result.failed:
            return [("CALL_FAILED", f"  {shorten(event.result.text, 140)}")]
        case ev.Verified():
            when = "before any work, the checks" if event.baseline else "the checks"
            verdict = "pass" if event.passed else f"fail: {event.findings[0].message}"
            return [("CHECKS", f"{when} {verdict}")]
    return []
