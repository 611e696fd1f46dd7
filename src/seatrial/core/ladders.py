"""Repeated failure changes control flow: reword, demand, exit.

Each ladder is a small record, advanced by `fold` and read by `decide`. A ladder exits only from
the rung after its warning, and `decide` delivers a warning before it calls the model again, so no
run ends for ignoring something that it was never told.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from seatrial.core.exits import Exit, Guidance
from seatrial.core.findings import Printed
from seatrial.core.messages import ToolCall

REWORDS = 2  # failed verifications that get plain feedback; the next gets the final warning
REPEATS_TO_WARN = 3  # twice may be a deliberate second look
REPEATS_TO_STALL = 5
CYCLE_CALLS = 4  # the longest round of calls that is recognised when it repeats
CUT_OFFS = 3  # replies in a row that may hit the output limit, once it cannot be raised
STOP_BLOCKS = 8  # in a row; a hook that never lets go must not keep a run alive for ever
PLAN_REMINDER_TURNS, FULL_REMINDER = 5, 5
TODO_REMINDER_TURNS = 10

Rung = Guidance | Exit | None


def silence_rung(empty_turns: int) -> Rung:
    return (None, Guidance.NUDGE, Guidance.DEMAND, Exit.NO_ACTION)[min(empty_turns, 3)]


def cut_off_rung(cut_offs: int, continuable: bool) -> Rung:
    if cut_offs > CUT_OFFS:
        return Exit.MODEL_ERROR
    return Guidance.GO_ON if continuable else Guidance.CUT_OFF


def before_the_loop(calls: Sequence[ToolCall]) -> tuple[ToolCall, ...] | None:
    """For a reply that was cut off: the calls that were meant, if it only went round in circles."""
    made = [(call.name, call.arguments) for call in calls]
    if max(Counter(made).values(), default=0) < REPEATS_TO_STALL:
        return None
    first_repeat = next(n for n, call in enumerate(made) if call in made[:n])
    return tuple(calls[:first_repeat])


class Failures(Struct, frozen=True):
    """Failed verifications since the last pass. An edit alone resets nothing.

    `work` is what the latest one judged: the verdict's subject, and the count of outside effects.
    """

    count: int = 0
    signature: str = ""
    work: tuple[str, int] | None = None
    rung: Rung = None

    def after(self, signature: str, work: tuple[str, int]) -> "Failures":
        same = signature == self.signature
        warned = self.rung is Guidance.FINAL_WARNING
        rung: Rung
        if same and (warned or work == self.work):
            rung = Exit.STALLED
        elif warned:
            rung = Exit.FAILURE_STREAK
        elif same or self.count >= REWORDS:
            rung = Guidance.FINAL_WARNING
        else:
            rung = Guidance.REWORD
        return Failures(self.count + 1, signature, work, rung)


class Trace(NamedTuple):
    """A finished call. `result` is last, so that it is compared only where all else is equal."""

    name: str
    arguments: str
    revision: str
    result: Printed


class Repeats(Struct, frozen=True):
    """The latest calls.

    `times` is how often the newest has come: in a row, or in a short round of calls. A call that
    fails counts each time, whatever stands between. `warned` is the call that was warned about.
    """

    recent: tuple[Trace, ...] = ()
    times: int = 0
    warned: Trace | None = None

    def after(self, call: Trace, failed: bool) -> "Repeats":
        recent = (*self.recent, call)[-CYCLE_CALLS * REPEATS_TO_STALL :]
        times = recent.count(call) if failed else _rounds(recent)
        forgiven = self.warned not in recent or (call == self.warned and times < REPEATS_TO_WARN)
        return Repeats(recent, times, None if forgiven else self.warned)

    def after_warning(self) -> "Repeats":
        return Repeats(self.recent, self.times, self.recent[-1])

    @property
    def rung(self) -> Rung:
        if self.warned is None:
            return Guidance.REPETITION if self.times >= REPEATS_TO_WARN else None
        return Exit.STALLED if self.times >= REPEATS_TO_STALL else None


def _rounds(calls: tuple[Trace, ...]) -> int:
    """How many times over `calls` ends with one call, or with one short round of calls."""
    most = 1
    for size in range(1, CYCLE_CALLS + 1):
        while calls[-size * (most + 1) :] == calls[-size:] * (most + 1):
            most += 1
    return most
