"""The foot of the screen: lines that are drawn again and again, and leave nothing behind."""

import sys
from abc import ABC, abstractmethod
from contextlib import suppress

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live

from seatrial.frontends.terminal.prose import console_on


class Foot(ABC):
    """While it is shown, a thread of its own draws it."""

    def __init__(self, color: bool, redraws_a_second: int) -> None:
        self._console = console_on(sys.stderr, color)
        self._redraws_a_second = redraws_a_second
        self._live: Live | None = None

    @abstractmethod
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult: ...

    def show(self) -> None:
        if self._live is None:
            self._live = Live(
                self,
                console=self._console,
                transient=True,
                refresh_per_second=self._redraws_a_second,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            with suppress(OSError):
                self._live.start(refresh=True)

    def hide(self) -> bool:
        """Whether it was shown."""
        live, self._live = self._live, None
        if live:
            with suppress(OSError):  # the terminal has closed
                live.stop()
        return live is not None
