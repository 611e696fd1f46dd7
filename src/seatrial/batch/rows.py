"""What a batch reads, and what it says of each input."""

from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Cost
from seatrial.core.events import Ended
from seatrial.core.exits import Exit
from seatrial.core.findings import in_a_line
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import encodable
from seatrial.runtime.result import Result
from seatrial.runtime.watchdog import CANCELLED

Verdict = Literal["verified", "unverified", "refused", "invalid", "waiting", "error"]

INVALID_INPUT = "invalid_input"  # in place of an exit, since no run began
# These endings say nothing about the input or the agent.
_ERRORS = (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR, Exit.ABORTED)


class Input(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`number` is its place in a file, from 1. Unless it is `named`, its id comes from that.

    `workspace` is a folder of its own, and `contents` a digest of that folder.
    One with a `fault` cannot be run.
    """

    id: str
    number: int = 0
    named: bool = True
    task: str = ""
    workspace: str | None = None
    contents: str = ""
    fault: str | None = None


class Row(Struct, frozen=True, kw_only=True):
    """`files` were written by the run, and `deleted` were removed by it.

    The ledger fills in `task`, which it keeps with the input.
    """

    id: str
    task: str = ""
    exit: str
    verdict: Verdict
    output: Json = None
    cost: Cost = Cost()
    run_id: str | None = None
    reason: str | None = None
    files: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()


class Tally(Struct, kw_only=True):
    """How many inputs there are, and how many have a row with each verdict."""

    inputs: int = 0
    verified: int = 0
    unverified: int = 0
    refused: int = 0
    invalid: int = 0
    waiting: int = 0
    error: int = 0

    @property
    def completed(self) -> int:
        return self.verified + self.unverified

    @property
    def rows(self) -> int:
        return self.completed + self.refused + self.invalid + self.waiting + self.error

    def add(self, verdict: str, count: int = 1) -> None:
        setattr(self, verdict, getattr(self, verdict) + count)

    def in_words(self) -> str:
        """Verified and refused always, and the others where there are any."""
        counts = {
            "verified": self.verified,
            "unverified": self.unverified or None,
            "refused": self.refused,
            "invalid": self.invalid or None,
            "waiting": self.waiting or None,
            "in error": self.error or None,
        }
        return ", ".join(f"{n:,} {word}" for word, n in counts.items() if n is not None)


def was_cancelled(ending: Ended | Result | None) -> bool:
    """By `runs cancel`, which is a person's word on this run. Ctrl-C only interrupts it."""
    if not (ending and ending.exit is CANCELLED.exit and ending.problem):
        return False
    return ending.problem.message == CANCELLED.problem.message


def row_of(id: str, result: Result) -> Row:
    verdict: Verdict = "refused"
    if result.exit is Exit.COMPLETED:
        verdict = "verified" if result.verified else "unverified"
    elif result.exit is Exit.WAITING:
        verdict = "waiting"
    elif result.exit in _ERRORS and not was_cancelled(result):
        verdict = "error"
    return Row(
        id=id,
        exit=result.exit.value,
        verdict=verdict,
        output=result.output if result.exit is Exit.COMPLETED else None,
        cost=result.cost,
        run_id=result.run_id,
        reason=in_a_line(result.problem) if result.problem else None,
    )


def invalid_row(id: str, reason: str) -> Row:
    return Row(id=id, exit=INVALID_INPUT, verdict="invalid", reason=reason)


def error_row(id: str, problem: Problem, run_id: str | None = None) -> Row:
    """For a run that could not be begun or taken up."""
    exit, reason = Exit.PRECONDITION_FAILED.value, encodable(in_a_line(problem))
    return Row(id=id, exit=exit, verdict="error", run_id=run_id, reason=reason)
