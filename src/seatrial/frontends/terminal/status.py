"""The live foot of the screen: the reply as it arrives, what is happening, turns and cost."""

import time

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from seatrial.core import events as ev
from seatrial.core.decide import (
    CallModel,
    HearStop,
    Prepare,
    Promote,
    RunCall,
    Verify,
    decide,
)
from seatrial.core.fold import fold
from seatrial.core.recall import Recall
from seatrial.core.state import State
from seatrial.core.text import counted, shorten
from seatrial.core.upkeep import Summarise
from seatrial.frontends.amounts import usd
from seatrial.frontends.safety import safe
from seatrial.frontends.terminal.foot import Foot
from seatrial.frontends.terminal.prose import Prose

_REDRAWS_A_SECOND = 8  # each parses the reply so far, on cores that a local model wants


class Status(Foot):
    """Nothing of it stays on the screen, so a failed attempt's text can always be taken back.

    `state` is the run's before the first event that is followed.
    """

    def __init__(self, color: bool, state: State) -> None:
        self._state = state
        self.heard = ""
        super().__init__(color, _REDRAWS_A_SECOND)
        self._spinner = Spinner("dots", style="cyan")
        self._began = time.monotonic()
        self._doing = "preparing"
        self._drawn: tuple[tuple[str, int], list[list[Segment]]] = ("", 0), []

    def hear(self, piece: str) -> None:
        self.heard += piece

    def take_back(self) -> None:
        self.heard = ""

    def follow(self, event: ev.Event) -> None:
        self._state = fold(self._state, event)
        doing = _step(event) if self._state.is_workflow else _doing(self._state)
        self._doing = doing or self._doing

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if (key := (self.heard, options.max_width)) != self._drawn[0]:
            self._drawn = key, console.render_lines(Prose(key[0]), options, pad=False)
        # What scrolls off the top could not be erased.
        for line in self._drawn[1][-max(1, console.height - 3) :] if key[0] else ():
            yield from (*line, Segment.line())
        seconds, state = time.monotonic() - self._began, self._state
        turns = counted(state.turns, "turn")
        spent = f" · {seconds:.0f} s · {turns} · {usd(state.cost)} · Ctrl-C interrupts"
        frame = self._spinner.render(seconds)
        assert isinstance(frame, Text)
        parts = (frame, f" {self._doing}", (spent, "dim"))
        yield Text.assemble(*parts, no_wrap=True, overflow="ellipsis", end="")


def _step(event: ev.Event) -> str | None:
    match event:
        case ev.Invoked():
            return safe(f"{shorten(event.state, 40)}: running {shorten(event.src, 30)}")
        case ev.Acting():
            return f"running {safe(shorten(event.name, 30))}"
        case ev.Prepared() | ev.Returned() | ev.Acted() | ev.Received() | ev.Fired():
            return "following the workflow"
        case ev.Concluded():
            return "running the checks"
    return None


def _doing(state: State) -> str | None:
    match decide(state):
        case Prepare():
            return "preparing"
        case CallModel():
            return "waiting for the model"
        case RunCall(call):
            return f"running {safe(shorten(call.name, 30))}"
        case Verify():
            return "running the checks"
        case Summarise():
            return "summarising"
        case Recall():
            return "recalling"
        case HearStop():
            return "running hooks"
        case Promote():
            return "applying changes"
    return None
