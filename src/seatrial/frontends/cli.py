"""The `seatrial` command: parse, run one handler, and render its data or its one error."""

import contextlib
import os
import shlex
import shutil
import signal
import sys
from typing import NoReturn

import click
import msgspec
from msgspec.structs import replace

from seatrial.commands.context import TOOL, Context, Failure
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.core.version import VERSION
from seatrial.frontends import signals
from seatrial.frontends.envelopes import Envelopes
from seatrial.frontends.inputs import read_stdin, require_text
from seatrial.frontends.mode import Flags, is_terminal, resolve
from seatrial.frontends.output import Output
from seatrial.frontends.parser import Call, VersionWanted, guess_format, parse
from seatrial.frontends.terminal import Terminal
from seatrial.runtime import exporter

_ECHOED_CHARACTERS = 500  # of the command line, which every envelope repeats


def main() -> NoReturn:
    status = _run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except (OSError, AttributeError):  # or Python would report it again, with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    flags = Flags()
    output, name = None, ""
    try:
        with signals.interruptible():
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            try:
                call = parse(arguments, flags)
            except VersionWanted:
                flags.format = guess_format(arguments) or "text"
                _output(flags, arguments).data({"tool": TOOL, "version": VERSION})
                return 0
            if call:
                output, name = _output(flags, arguments), call.command.name
                output.data(_perform(call, flags, arguments, output))
            return 0
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("SEATRIAL_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        failure = _as_failure(error, arguments)
    if signal.SIGTERM in signals.received and failure.status == 128 + signal.SIGINT:
        failure.status = 128 + signal.SIGTERM
    hint = failure.problem.hint or " ".join(filter(None, (TOOL, name, "--help")))
    failure.problem = replace(failure.problem, hint=_runnable(hint))
    flags.format = flags.format or guess_format(arguments)
    with contextlib.suppress(KeyboardInterrupt):
        (output or _output(flags, arguments)).error(failure)
    return failure.status


def _perform(call: Call, flags: Flags, arguments: list[str], output: Output) -> object:
    for number, argument in enumerate(arguments, 1):
        require_text(argument, f"argument {number}")
    if flags.verbose and flags.quiet:
        raise SeatrialError("INVALID_ARGUMENT", "`--verbose` and `--quiet` exclude each other")
    try:
        given = msgspec.convert(call.values, call.command.parameters)
    except msgspec.ValidationError as error:
        expected, _, where = str(error).partition(" - at `$.")
        raise SeatrialError(
            "INVALID_ARGUMENT", f"`--{where} is wrong: {expected.lower()}"
        ) from None
    handler = call.command.load()
    seated = output.interactive and is_terminal(sys.stderr)  # where a chat's questions go
    converse = output.converse if isinstance(output, Terminal) and seated else None
    context = Context(tuple(arguments), output, output.watch, output.take_up, read_stdin, converse)
    try:
        return signals.run_until_signal(lambda: handler(given, context))
    finally:
        output.rest()
        exporter.finish(output)  # before the outcome, since an error is the last line of stderr


def _output(flags: Flags, arguments: list[str]) -> Output:
    mode = resolve(flags)
    command = shorten(encodable(shlex.join((TOOL, *arguments))), _ECHOED_CHARACTERS)
    return Envelopes(mode, command) if mode.machine else Terminal(mode)


def _as_failure(error: BaseException, arguments: list[str]) -> Failure:
    match error:
        case Failure():
            return error
        case SeatrialError():
            return Failure(error.problem)
        case click.UsageError():
            return Failure(_usage_problem(error))
        case KeyboardInterrupt() | click.Abort():
            again = shlex.join((TOOL, *arguments))
            return Failure(Problem("ABORTED", "the command was interrupted", hint=again))
        case OSError():
            from seatrial.runtime.os_problem import os_problem

            return Failure(os_problem(error))
    message = f"{TOOL} has a bug: {shorten(f'{type(error).__name__}: {error}', 300)}"
    details = "With SEATRIAL_DEBUG=1, the same command shows where."
    return Failure(Problem("INTERNAL_ERROR", message, hint=f"{TOOL} doctor", details=details))


def _usage_problem(error: click.UsageError) -> Problem:
    text = shorten(error.format_message(), 300).rstrip(".").replace("'", "`")
    message, path = text[0].lower() + text[1:], error.ctx.command_path if error.ctx else TOOL
    if isinstance(error, click.MissingParameter) and error.ctx:
        required = (p.human_readable_name for p in error.ctx.command.params if p.required)
        return Problem("MISSING_ARGUMENT", message, hint=" ".join((path, *required)))
    return Problem("INVALID_ARGUMENT", message, hint=f"{path} --help")


def _runnable(hint: str) -> str:
    """A hint must run as it stands, also where the tool is not on `PATH`."""
    if not hint.startswith(f"{TOOL} ") or shutil.which(TOOL):
        return hint
    called = [sys.executable, "-m", TOOL] if sys.argv[0].endswith(".py") else sys.argv[:1]
    return shlex.join(called) + hint.removeprefix(TOOL)
