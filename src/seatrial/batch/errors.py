"""Tell an error of one input from a fault that is common to all."""

from msgspec.structs import replace

from seatrial.batch.rows import Row, error_row, invalid_row
from seatrial.core.exits import Exit
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.runtime.os_problem import os_problem

ERRORS_IN_A_ROW = 5  # one input may be the cause of an error, but hardly five in a row
OUTAGE_WAITS_S = (1, 4, 15, 40, 60, 60)  # a provider's blip must not end a batch that is left alone

_NEVER_OF_AN_INPUT = (
    *("MISSING_KEY", "QUOTA_EXCEEDED", "DISK_FULL", "SANDBOX_UNAVAILABLE"),
    *("CONSENT_REQUIRED", "MODEL_UNAVAILABLE", "MODEL_START_FAILED"),
)
_OF_THE_INPUT = ("INVALID_ARGUMENT", "MISSING_ARGUMENT")


class Breaker:
    """While it `is_tripped` no run should start. One under way that gets through resets it."""

    def __init__(self) -> None:
        self._errors = 0
        self._cause: Problem | None = None
        self.successes = 0  # runs that ended for reasons of their own

    @property
    def is_tripped(self) -> bool:
        return self._errors >= ERRORS_IN_A_ROW

    @property
    def was_well(self) -> bool:
        """Whether the latest run to end got through."""
        return bool(self.successes and not self._errors)

    @property
    def common_fault(self) -> Problem | None:
        """Once the runs have ended. In a small batch, it is enough that none got through."""
        return self._cause if self.is_tripped or not self.successes else None

    def take(self, row: Row, problem: Problem | None) -> None:
        if row.verdict == "error" and row.exit != Exit.ABORTED:
            is_common = problem and problem.code in _NEVER_OF_AN_INPUT
            self._errors += ERRORS_IN_A_ROW if is_common else 1
            self._cause = problem
        elif row.verdict not in ("error", "invalid"):
            self._errors, self.successes = 0, self.successes + 1


def is_outage(row: Row, problem: Problem | None) -> bool:
    return row.verdict == "error" and bool(problem and problem.code in ("NETWORK_ERROR", "TIMEOUT"))


def raised(id: str, error: Exception, run_id: str | None) -> tuple[Row, Problem]:
    """For an input whose run raised an error instead of ending. `run_id` is an earlier run's."""
    if isinstance(error, SeatrialError):
        problem = replace(error.problem, message=encodable(error.problem.message))
    elif isinstance(error, OSError):
        problem = os_problem(error)
    else:
        said = shorten(encodable(f"{type(error).__name__}: {error}"), 300)
        problem = Problem("INTERNAL_ERROR", f"seatrial has a bug: {said}")
    if problem.code in _OF_THE_INPUT and not run_id:
        return invalid_row(id, problem.message), problem
    return error_row(id, problem, run_id), problem
