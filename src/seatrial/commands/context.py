"""What a frontend gives a command, and how a command fails."""

import shlex
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from seatrial.core.events import Event, Started
from seatrial.core.exits import Exit
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem
from seatrial.core.state import State

if TYPE_CHECKING:
    from seatrial.runtime.conversation import Conversation

TOOL = "seatrial"

_STATUS_OF_CODE = {
    2: ("INVALID_ARGUMENT", "MISSING_ARGUMENT", "INVALID_AGENT", "INVALID_SETTINGS"),
    3: ("NOT_FOUND",),
    4: ("PERMISSION_DENIED",),
    5: ("CONFLICT",),
    6: ("CHECK_FAILED", "BUILD_FAILED", "REPLAY_DIFFERS"),
    7: ("TIME_LIMIT", "COST_LIMIT"),
    8: (
        "SANDBOX_UNAVAILABLE",
        "CHECK_UNAVAILABLE",
        "TOOL_UNAVAILABLE",
        "DEPENDENCY_MISSING",
        "DISK_FULL",
        "IO_ERROR",
        "UNREADABLE_RUN",
        *("NETWORK_ERROR", "TIMEOUT", "RATE_LIMITED"),
    ),
    130: ("ABORTED",),
}
_STATUS_OF_EXIT = {
    6: (Exit.FAILURE_STREAK, Exit.STALLED, Exit.NO_ACTION, Exit.HOOK_STOPPED, Exit.WORKFLOW_FAILED),
    7: (Exit.MAX_TURNS, Exit.TIME_LIMIT, Exit.COST_LIMIT, Exit.CONTEXT_EXHAUSTED),
    8: (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR),
    9: (Exit.WAITING,),
    130: (Exit.ABORTED,),
}


class Context(Struct, frozen=True):
    """`arguments` are the words after the tool's name. `stdin` gives `None` on a terminal.

    `take_up` is told of a run's past, before `watch` sees it go on.
    `converse` lets a person talk until they leave, where there is one.
    """

    arguments: tuple[str, ...]
    operator: Operator
    watch: Callable[[Event], None]
    take_up: Callable[[Started, State], None]
    stdin: Callable[[], str | None]
    converse: "Callable[[Conversation], Awaitable[None]] | None" = None

    def again(self, *more: str) -> str:
        """The same command, with more options."""
        end = self.arguments.index("--") if "--" in self.arguments else len(self.arguments)
        return shlex.join((TOOL, *self.arguments[:end], *more, *self.arguments[end:]))


class DryRun(Struct, frozen=True):
    """The data of a command that was asked to change nothing."""

    actions: tuple[str, ...]
    summary: str


class Failure(Exception):
    """A command's error. `extras` stand beside the message; `ending` is a run's exit."""

    def __init__(self, problem: Problem, ending: Exit | None = None, **extras: object) -> None:
        super().__init__(problem.message)
        self.problem = problem
        self.extras = {"exit": ending, **extras}
        by_code = next((n for n, codes in _STATUS_OF_CODE.items() if problem.code in codes), 1)
        by_exit = next((n for n, exits in _STATUS_OF_EXIT.items() if ending in exits), by_code)
        self.status = by_code if problem.code == "CONFLICT" else by_exit
