"""What the two renderings share: the streams, and the floor for diagnostics."""

import contextlib
import sys
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TextIO

from seatrial.commands.context import Failure
from seatrial.commands.metadata import Pagination
from seatrial.core.budget import Cost
from seatrial.core.operator import Level, Operator
from seatrial.frontends.amounts import usd
from seatrial.frontends.calls import Answer
from seatrial.frontends.mode import LEVELS, Mode

if TYPE_CHECKING:  # only a command that runs an agent waits for these
    from seatrial.core.events import Event, Started
    from seatrial.core.state import State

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

    def take_up(self, started: "Started", state: "State") -> None:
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

    def watch(self, event: "Event") -> None:
        """A person sees each step. A program sees them only with `--verbose`."""
        from seatrial.frontends.steps import steps_in

        level: Level = "info" if self.mode.machine else "ok"
        if self.shows(level):
            for code, message in steps_in(event):
                self.note(level, code, message)

    @staticmethod
    def write(stream: TextIO | None, text: str, errors: str = "replace") -> None:
        """UTF-8 whatever the locale. A closed stderr must not end the work that it reports on."""
        if stream is None:
            return
        with contextlib.suppress(*[OSError] * (stream is sys.stderr)):
            stream.buffer.write(text.encode(errors=errors))
            stream.flush()
