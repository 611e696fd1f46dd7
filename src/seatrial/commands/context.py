"""What a frontend gives a command, and how a command fails."""

import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from seatrial.commands.codes import CODES, status_of
from seatrial.core.exits import Exit
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem

if TYPE_CHECKING:
    from seatrial.commands.servers.parameters import Acp, Mcp
    from seatrial.core.events import Event, Started
    from seatrial.core.state import State
    from seatrial.runtime.chat.conversation import Conversation

TOOL = "seatrial"

Profile = Literal["human", "agent", "ci", "pipe"]

_Record = TypeVar("_Record")


class Setting(Struct, frozen=True, kw_only=True):
    """Who is calling, as the frontend has resolved it.

    Paths must lie in `roots`, unless that is `None`. `allowed` are the values of `--allow-path`.
    With `own_runs`, the runs of other folders than `roots` are neither listed nor pruned.
    """

    profile: Profile = "pipe"
    format: str = "json"
    color: bool = False
    interactive: bool = False
    agent: str | None = None
    roots: tuple[Path, ...] | None = None
    allowed: tuple[str, ...] = ()
    own_runs: bool = False


def without_passwords(arguments: Iterable[str]) -> list[str]:
    """A command line is repeated in envelopes and hints, but a database's password is not."""
    words, is_address = [], False
    for word in arguments:
        if is_address or re.match(r"(--\w+=)?postgres(ql)?://|--database=", word):
            word = re.sub(r"password\s*=\s*('(\\.|[^'])*'|[^\s&]*)&?", "", word)
            word = re.sub(r"(?s)^((?:[^:]*://)?+[^:]*):.*@", r"\1@", word)
        words.append(word)
        is_address = word == "--database"
    return words


def with_options(arguments: Sequence[str], *more: str) -> str:
    """A command line of the tool's, with `more` after its other options."""
    arguments = without_passwords(arguments)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return shlex.join((TOOL, *arguments[:end], *more, *arguments[end:]))


class Context(Struct, frozen=True):
    """`arguments` are the words after the tool's name. `stdin` gives `None` on a terminal.

    `take_up` is told of a run's past, before `watch` sees it go on.
    `converse` lets a person talk until they leave, where there is one.
    `serve` answers a client on stdin and stdout until it leaves.
    """

    arguments: tuple[str, ...]
    operator: Operator
    watch: "Callable[[Event], None]"
    take_up: "Callable[[Started, State], None]"
    stdin: Callable[[], str | None]
    converse: "Callable[[Conversation], Awaitable[None]] | None" = None
    serve: "Callable[[Acp | Mcp, Context], Awaitable[None]] | None" = None
    setting: Setting = Setting()
    page: int = 1

    def again(self, *more: str) -> str:
        """The same command, with more options."""
        return with_options(self.arguments, *more)

    def rehearsal(self, *more: str) -> str:
        """The same as a dry run, for a hint that guesses or destroys: it may be run unread."""
        return self.again(*more, *["--dry-run"] * ("--dry-run" not in self.arguments))

    def without(self, option: str) -> "Context":
        """As if `option` and its value had not been given."""
        kept: list[str] = []
        words = iter(self.arguments)
        for word in words:
            if word == "--":
                kept += (word, *words)
            elif word == option:
                next(words, None)
            elif not word.startswith(f"{option}="):
                kept.append(word)
        return replace(self, arguments=tuple(kept))


class Page(list[_Record]):
    """The records of `Context.page` alone, from a command for which each of them costs time.

    Any other list is given whole, and the frontend cuts it into pages of the command's `limit`.
    """

    def __init__(self, records: Iterable[_Record], total: int) -> None:
        super().__init__(records)
        self.total = total


class DryRun(Struct, frozen=True):
    """The data of a command that was asked to change nothing."""

    actions: tuple[str, ...]
    summary: str


class Failure(Exception):
    """A command's error. `extras` stand beside the message; `ending` is a run's exit."""

    def __init__(self, problem: Problem, ending: Exit | None = None, **extras: object) -> None:
        super().__init__(problem.message)
        if problem.code not in CODES:  # a workflow's steps have codes of their own, without end
            extras["cause"], problem = problem.code, replace(problem, code="WORKFLOW_FAILED")
        self.problem = problem
        self.extras = {"exit": ending, **extras}
        self.status = status_of(problem.code, ending)
