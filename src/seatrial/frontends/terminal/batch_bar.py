"""The live foot of the screen in a batch: a bar, the verdicts so far, and the cost."""

import time
from datetime import timedelta

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from seatrial.frontends.terminal.foot import Foot

_REDRAWS_A_SECOND = 4
_WIDEST_BAR = 30


class BatchBar(Foot):
    """Set `done` and `words` at any rate."""

    def __init__(self, color: bool, done: int, total: int) -> None:
        self.done, self.words = done, ""
        self._total, self._before, self._began = total, done, time.monotonic()
        super().__init__(color, _REDRAWS_A_SECOND)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        done, total = self.done, self._total
        seconds = time.monotonic() - self._began
        clock = f"{timedelta(seconds=int(seconds))} so far"
        if done > self._before:
            left = seconds * (total - done) / (done - self._before)
            clock = f"about {timedelta(seconds=round(left))} left"
        width = min(_WIDEST_BAR, options.max_width // 3)
        filled = width * done // total
        full, empty = "#-" if options.ascii_only else "█░"
        parts = ((full * filled, "green"), (empty * (width - filled), "dim"))
        counted = f" {done:,} of {total:,}"
        yield Text.assemble(*parts, counted, (f", {clock}", "dim"), no_wrap=True)
        yield Text(self.words, no_wrap=True, overflow="ellipsis", end="")
