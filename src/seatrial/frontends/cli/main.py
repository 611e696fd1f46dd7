"""The `seatrial` command: parse, run one handler, and render its data or its one error."""

import contextlib
import os
import signal
import sys
from functools import partial
from typing import NoReturn

from seatrial.commands.confinement import allowed_roots
from seatrial.commands.context import TOOL, Context, Setting
from seatrial.core.problem import SeatrialError
from seatrial.core.version import VERSION
from seatrial.frontends import signals
from seatrial.frontends.calls import Answer, perform
from seatrial.frontends.cli import completion
from seatrial.frontends.cli.parser import Call, Wanted, grammar, guess_format, parse
from seatrial.frontends.envelopes import Envelopes, echoed
from seatrial.frontends.inputs import read_stdin, require_line, require_text
from seatrial.frontends.mode import Flags, Mode, is_terminal, resolve
from seatrial.frontends.output import Output
from seatrial.frontends.serving import serve
from seatrial.frontends.terminal.rendering import Terminal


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
            if call := _parse(arguments, flags):
                output, name = _output(flags, arguments), call.command.name
                answer = _perform(call, flags, arguments, output)
                if answer.data is not None:
                    output.answer(answer)
            return 0
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("SEATRIAL_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        from seatrial.frontends.failures import as_failure

        failure = as_failure(error, tuple(arguments), name, flags.allowed)
    if signal.SIGTERM in signals.received and failure.status == 128 + signal.SIGINT:
        failure.status = 128 + signal.SIGTERM
    flags.format = flags.format or guess_format(arguments)
    with contextlib.suppress(KeyboardInterrupt):
        (output or _output(flags, arguments)).error(failure)
    return failure.status


def _parse(arguments: list[str], flags: Flags) -> Call | None:
    """`None` once a question about the tool itself is answered."""
    if not arguments and os.environ.get(completion.VARIABLE):
        Output.write(sys.stdout, completion.candidates(grammar(flags)) + "\n")
        return None
    for number, argument in enumerate(arguments, 1):
        require_text(argument, f"argument {number}")
    try:
        return parse(arguments, flags)
    except Wanted as wanted:
        text = wanted.text
    flags.format = guess_format(arguments)
    if text is None and flags.format in ("json", "jsonl"):
        _output(flags, arguments).answer(Answer({"tool": TOOL, "version": VERSION}))
    else:
        Output.write(sys.stdout, f"{text or f'{TOOL} {VERSION}'}\n")
    return None


def _perform(call: Call, flags: Flags, arguments: list[str], output: Output) -> Answer:
    if flags.verbose and flags.quiet:
        raise SeatrialError("INVALID_ARGUMENT", "`--verbose` and `--quiet` exclude each other")
    mode = output.mode
    output.note("info", "MODE", f"the profile is `{mode.profile}`, and the format `{mode.format}`")
    seated = output.interactive and is_terminal(sys.stderr)  # where a chat's questions go
    context = Context(
        tuple(arguments),
        output,
        output.watch,
        output.take_up,
        read_stdin,
        converse=output.converse if isinstance(output, Terminal) and seated else None,
        serve=serve,
        setting=_setting(mode, flags.allowed),
    )
    work = partial(perform, call.command, call.values, context, flags.fields, flags.page)
    if call.command.instant:
        return signals.run_at_once(work)
    from seatrial.runtime.tracing import exporter

    try:
        return signals.run_until_signal(work)
    finally:
        output.rest()
        exporter.finish(output)  # before the outcome, since an error is the last line of stderr


def _setting(mode: Mode, allowed: tuple[str, ...]) -> Setting:
    for folder in allowed:
        require_line(folder, "`--allow-path`")
    return Setting(
        profile=mode.profile,
        format=mode.format,
        color=mode.color,
        interactive=mode.interactive,
        agent=mode.agent,
        roots=allowed_roots(allowed) if mode.profile == "agent" else None,
        allowed=allowed,
    )


def _output(flags: Flags, arguments: list[str]) -> Output:
    mode = resolve(flags)
    return Envelopes(mode, echoed(arguments)) if mode.machine else Terminal(mode)
