"""Checks that run in the sandbox: a command, or a script of the agent's."""

import os
import re
from pathlib import PurePosixPath

import msgspec

from seatrial.actions.findings import read_report
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import head_and_tail, shorten
from seatrial.folder import format as fmt
from seatrial.sandbox import Completed
from seatrial.workspace.commandline import read_command
from seatrial.workspace.scripts import MAX_RESULT_BYTES, run_script, why_unlaunchable
from seatrial.workspace.site import Site

OUTPUT_CHARACTERS = 4000
_NOT_LAUNCHED = (126, 127)  # the shell's own statuses
_UNFIT = 78  # EX_CONFIG: a script's word that no model could mend this workspace
_ONLY_SHOWS = re.compile(r"(?<!\|)\|&?\s*(?:tail|head|tee|cat)\b[^|]*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


async def command(check: fmt.Command, site: Site, first: bool) -> list[Problem]:
    """On the `first` run nothing is the model's doing, so a check that cannot start is an error."""
    # `pytest | tail` has the status of `tail`, and so could never fail.
    strict = "set -o pipefail; " if _ONLY_SHOWS.search(check.run) else ""
    done = await site.shell.run(strict + check.run, check.timeout)
    if first and done.status and (reason := _why_broken(check.run, done, site)):
        raise _unavailable(check.run, reason, done)
    return _findings(check.run, check.timeout, done)


async def script(
    check: fmt.Program, site: Site, task: str, output: Json, first: bool = False
) -> list[Problem]:
    """The script gets one argument: the path of a JSON file with `input` and `output`.

    It may report findings in its result. A status other than 0 fails, whatever is waived.
    """
    submission = site.shared / "submission.json"
    submission.write_bytes(msgspec.json.encode({"input": task, "output": output}))
    ran = await run_script(site, site.shared, check, argument=submission)
    if ran.status in _NOT_LAUNCHED and (
        why := await why_unlaunchable(site, site.shared, check.path)
    ):
        raise _unavailable(check.path, why, None)
    if first and ran.status == _UNFIT:
        reason = shorten(ran.printed.strip().rpartition("\n")[2], 300).removesuffix(".")
        raise _unavailable(check.path, reason or "the workspace is not fit for it", None)
    failure = _findings(
        check.path, check.timeout, Completed(ran.status, ran.printed, ran.timed_out)
    )
    try:
        return [*_reported(ran.result), *failure]
    except ValueError as error:
        if failure:
            return failure  # it may have died while it wrote
        reason = f'its result is not `{{"findings": [...]}}`: {shorten(str(error), 200)}'
        raise _unavailable(check.path, reason, None) from None


def _reported(result: str | None) -> list[Problem]:
    if result is None or len(result.encode()) > MAX_RESULT_BYTES:
        raise ValueError(f"it is not a readable file of at most {MAX_RESULT_BYTES:,} bytes")
    return read_report(result) if result.strip() else []


def require_launched(text: str, done: Completed, site: Site) -> None:
    """Raises `SeatrialError` if the command never got to look at a file, whatever its status."""
    if reason := _why_broken(text, done, site, gating=False):
        raise _unavailable(text, reason, done)
    if done.status in _NOT_LAUNCHED:
        raise _unavailable(text, "the shell cannot start it", done)


def _findings(name: str, timeout: float, done: Completed) -> list[Problem]:
    name = shorten(name, 120)
    details = head_and_tail(_COLOUR.sub("", done.output).strip(), OUTPUT_CHARACTERS) or None
    if done.timed_out:
        return [Problem("CHECK_TIMEOUT", f"`{name}` ran for over {timeout:g} s", details=details)]
    if done.status:
        return [Problem("CHECK_FAILED", f"`{name}` exited with {done.status}", details=details)]
    return []


def _why_broken(text: str, done: Completed, site: Site, *, gating: bool = True) -> str | None:
    """What a `gating` check lacks may be the very work that the model is asked for."""
    line = read_command(text)
    if re.search(r"^\S*sh: -c: line \d+: (syntax error|unexpected EOF)", done.output, re.MULTILINE):
        return "the shell cannot parse it"
    for program in sorted(line.programs):
        if re.search(rf"sh: .*\b{re.escape(program)}: (command )?not found", done.output):
            return f"`{program}` is not on `PATH`"
    for module in sorted(line.modules):
        missing = re.search(rf": No module named {re.escape(module)}$", done.output, re.MULTILINE)
        if missing and (not gating or site.stage.judge.forbids(f"{module}.py", None, b"")):
            return f"the Python on `PATH` has no module `{module}`"
    for path in sorted(site.stage.judge.scripts if gating else line.scripts):
        # The words of the shell, of Python and of Node for a script that they cannot open.
        name, file = re.escape(PurePosixPath(path).name), site.stage.root / path
        absent = rf"{name}'?: (\[Errno 2\] )?No such file|(open|find module) \S*{name}\b"
        if not os.path.lexists(file) and re.search(absent, done.output):
            remedy = "; if the model is to write it, `--unprotect` it"
            return f"`{path}` does not exist{remedy * gating}"
        if not os.access(file, os.X_OK) and re.search(f"{name}: Permission denied", done.output):
            return f"`{path}` is not executable"
    return None


def _unavailable(name: str, reason: str, done: Completed | None) -> SeatrialError:
    return SeatrialError(
        "CHECK_UNAVAILABLE",
        f"the check `{shorten(name, 120)}` cannot run: {reason}",
        details=head_and_tail(done.output.strip(), OUTPUT_CHARACTERS) if done else None,
    )
