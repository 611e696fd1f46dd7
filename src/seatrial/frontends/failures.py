"""Turn any exception into the one error that a caller sees, with a hint that runs."""

import re
import shlex
import shutil
import sys
from itertools import takewhile

from msgspec.structs import replace

from seatrial.commands.context import TOOL, Failure, with_options
from seatrial.commands.options import declarations
from seatrial.commands.table import COMMANDS, Command
from seatrial.core.problem import OptionMissing, Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.frontends.cli import mistakes

_ADDRESSES = ("--database", "--temporal")


def as_failure(
    error: BaseException, arguments: tuple[str, ...], name: str = "", allowed: tuple[str, ...] = ()
) -> Failure:
    """`arguments` are the call's words after the tool's name, and `name` is its command's.

    `allowed` are the values of `--allow-path`, without which a hint about such a path would fail.
    """
    failure = _failure(error, arguments, name)
    hint = failure.problem.hint or " ".join(filter(None, (TOOL, name, "--help")))
    hint, details = _addressed(hint, arguments), failure.problem.details
    if details:
        quoted = rf"(?<=`){TOOL} runs [^`\n]+(?=`)"
        details = re.sub(quoted, lambda found: _addressed(found[0], arguments), details)
    if "--dry-run" in takewhile("--".__ne__, arguments):
        hint = _rehearsed(hint)
    if hint.startswith(f"{TOOL} ") and not (hint.endswith(" --help") or " --allow-path" in hint):
        widening = (word for folder in allowed for word in ("--allow-path", folder))
        hint = shlex.join((TOOL, *widening)) + hint.removeprefix(TOOL)
    failure.problem = replace(failure.problem, hint=runnable(hint), details=details)
    return failure


def runnable(hint: str) -> str:
    """A hint must run as it stands, also where the tool is not on `PATH`."""
    if not hint.startswith(f"{TOOL} ") or shutil.which(TOOL):
        return hint
    called = [sys.executable, "-m", TOOL] if sys.argv[0].endswith(".py") else sys.argv[:1]
    return shlex.join(called) + hint.removeprefix(TOOL)


def _commands_in(hint: str) -> list[Command]:
    return [each for each in COMMANDS if f"{hint} ".startswith(f"{TOOL} {each.name} ")]


def _labels_of(hint: str) -> set[str]:
    return {each.label for c in _commands_in(hint) for each in declarations(c.parameters)}


def _addressed(hint: str, arguments: tuple[str, ...]) -> str:
    """A hint about a cluster's run names the cluster that the call named."""
    given, words = {}, takewhile("--".__ne__, arguments)
    for word in words:
        label, is_joined, value = word.partition("=")
        if label in _ADDRESSES:
            given[label] = value if is_joined else next(words, "")
    if not (given and hint.startswith(f"{TOOL} runs ")) or hint.endswith(" --help"):
        return hint
    for label, value in given.items():
        if label in _labels_of(hint) and f" {label}" not in hint:
            hint += with_options((label, value)).removeprefix(TOOL)
    return hint


def _rehearsed(hint: str) -> str:
    """The hint of a dry run changes nothing either."""
    if "--dry-run" not in _labels_of(hint):
        return hint
    words = shlex.split(hint)[1:]
    if {"--dry-run", "--help"}.isdisjoint(takewhile("--".__ne__, words)):
        return with_options(words, "--dry-run")
    return hint


def _could_add(option: str, arguments: tuple[str, ...], name: str) -> bool:
    return option in _labels_of(f"{TOOL} {name}") and option not in arguments


def _failure(error: BaseException, arguments: tuple[str, ...], name: str) -> Failure:
    if problem := mistakes.problem_of(error, arguments):
        return Failure(problem)
    match error:
        case Failure():
            return error
        case OptionMissing() if _could_add(error.words[0], arguments, name):
            hint = with_options(arguments, *error.words)
            hint = _rehearsed(hint) if error.rehearse else hint
            return Failure(replace(error.problem, hint=hint))
        case SeatrialError():
            return Failure(error.problem)
        case KeyboardInterrupt():
            again = with_options(arguments)
            return Failure(Problem("ABORTED", "the command was interrupted", hint=again))
        case RuntimeError() if "determine home directory" in str(error):  # from `expanduser`
            message = "a path starts with `~`, but names no user's home; give the absolute path"
            return Failure(Problem("INVALID_ARGUMENT", message))
        case OSError():
            from seatrial.runtime.os_problem import os_problem

            return Failure(os_problem(error))
    message = f"{TOOL} has a bug: {shorten(f'{type(error).__name__}: {error}', 300)}"
    details = "With SEATRIAL_DEBUG=1, the same command shows where."
    return Failure(Problem("INTERNAL_ERROR", message, hint=f"{TOOL} doctor", details=details))
