"""Turn any exception into the one error that a caller sees, with a hint that runs."""

import shlex
import shutil
import sys
from itertools import takewhile

from msgspec.structs import replace

from seatrial.commands.context import TOOL, Failure, with_options
from seatrial.commands.table import COMMANDS
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.frontends import mistakes


def as_failure(
    error: BaseException, arguments: tuple[str, ...], name: str = "", allowed: tuple[str, ...] = ()
) -> Failure:
    """`arguments` are the call's words after the tool's name, and `name` is its command's.

    `allowed` are the values of `--allow-path`, without which a hint about such a path would fail.
    """
    failure = _failure(error, arguments)
    hint = failure.problem.hint or " ".join(filter(None, (TOOL, name, "--help")))
    if "--dry-run" in takewhile("--".__ne__, arguments):
        hint = _rehearsed(hint)
    if hint.startswith(f"{TOOL} ") and not (hint.endswith(" --help") or " --allow-path" in hint):
        widening = (word for folder in allowed for word in ("--allow-path", folder))
        hint = shlex.join((TOOL, *widening)) + hint.removeprefix(TOOL)
    failure.problem = replace(failure.problem, hint=runnable(hint))
    return failure


def runnable(hint: str) -> str:
    """A hint must run as it stands, also where the tool is not on `PATH`."""
    if not hint.startswith(f"{TOOL} ") or shutil.which(TOOL):
        return hint
    called = [sys.executable, "-m", TOOL] if sys.argv[0].endswith(".py") else sys.argv[:1]
    return shlex.join(called) + hint.removeprefix(TOOL)


def _rehearsed(hint: str) -> str:
    """The hint of a dry run changes nothing either."""
    named = (each for each in COMMANDS if f"{hint} ".startswith(f"{TOOL} {each.name} "))
    if not any(command.supports_dry_run for command in named):
        return hint
    words = shlex.split(hint)[1:]
    if {"--dry-run", "--help"}.isdisjoint(takewhile("--".__ne__, words)):
        return with_options(words, "--dry-run")
    return hint


def _failure(error: BaseException, arguments: tuple[str, ...]) -> Failure:
    if problem := mistakes.problem_of(error, arguments):
        return Failure(problem)
    match error:
        case Failure():
            return error
        case SeatrialError():
            return Failure(error.problem)
        case KeyboardInterrupt():
            again = with_options(arguments)
            return Failure(Problem("ABORTED", "the command was interrupted", hint=again))
        case OSError():
            from seatrial.runtime.os_problem import os_problem

            return Failure(os_problem(error))
    message = f"{TOOL} has a bug: {shorten(f'{type(error).__name__}: {error}', 300)}"
    details = "With SEATRIAL_DEBUG=1, the same command shows where."
    return Failure(Problem("INTERNAL_ERROR", message, hint=f"{TOOL} doctor", details=details))
