"""`cli audit`: how well can an agent drive this tool?"""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from seatrial.audit.cli.audit import audit, choose
from seatrial.audit.cli.bench import open_bench
from seatrial.audit.cli.checks import Check
from seatrial.audit.cli.checks.inputs import PATH_MARK
from seatrial.audit.cli.observation import Words
from seatrial.audit.cli.program import Program, find_program
from seatrial.audit.cli.report import SEVERITIES, CliAudit
from seatrial.audit.cli.subject import Named
from seatrial.commands.confinement import require_inside
from seatrial.commands.context import TOOL, Context, Failure
from seatrial.commands.repository.parameters import AuditCli
from seatrial.core.duration import seconds_in
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names, printable

_MAX_SECONDS = 3600
_WITHOUT_MOUNTS = (
    "this sandbox cannot stop the tool from changing the modes and times of your files; "
    "bubblewrap can"
)


async def audit_tool(given: AuditCli, context: Context) -> CliAudit:
    if not given.command:
        hint = f"{TOOL} cli audit -- COMMAND"
        raise SeatrialError("MISSING_ARGUMENT", "there is no command to audit", hint=hint)
    checks, timeout, named = choose(given.only), _seconds(given.timeout), _named(given)
    seed, repository = _folder(given.seed, "seed"), _folder(given.repository, "repository")
    program = find_program(given.command, [_readable(path) for path in given.allow_read])
    _confine(program, context)

    def starting(check: Check) -> None:
        context.operator.note("info", "CHECK", f"checking {check.code}")

    async with open_bench(program, seed, timeout) as bench:
        said = f"running `{printable(shlex.join(given.command))}` in the {bench.backend} sandbox"
        context.operator.note("ok", "PROGRESS", said)
        if not bench.mounts:
            context.operator.note("warn", "WEAK_SANDBOX", _WITHOUT_MOUNTS)
        report = await audit(bench, checks, named, repository, starting)
    _require_pass(report, given, context)
    return report


def _require_pass(report: CliAudit, given: AuditCli, context: Context) -> None:
    levels = () if given.fail_on == "never" else SEVERITIES[: SEVERITIES.index(given.fail_on) + 1]
    statuses = ("failed", "not_checked") if given.strict else ("failed",)
    findings = tuple(c for c in report.checks if c.status in statuses and c.severity in levels)
    if findings:
        codes = [finding.code for finding in findings]
        problem = Problem(
            "CHECK_FAILED",
            f"{len(codes)} of {len(report.checks)} checks do not pass: {names(codes, 3)}",
            hint=context.again(*("--only", codes[0]) * (not given.only)),
        )
        others = tuple(check for check in report.checks if check.code not in codes)
        raise Failure(problem, findings=findings, other_checks=others)


def _named(given: AuditCli) -> Named:
    def split(option: str, lines: Iterable[str]) -> tuple[Words, ...]:
        try:
            found = [tuple(shlex.split(line)) for line in lines]
        except ValueError as error:
            said = f"`{option}` is not a command line: {str(error).lower()}"
            raise SeatrialError("INVALID_ARGUMENT", said) from None
        size = len(given.command)  # people write the tool's name too
        return tuple(words[size:] if words[:size] == given.command else words for words in found)

    paths = split("--takes-path", given.takes_path)
    return Named(
        data=split("--data", given.data),
        write=split("--write", given.write),
        destructive=split("--destructive", given.destructive),
        path=tuple(w if PATH_MARK in " ".join(w) else (*w, PATH_MARK) for w in paths),
    )


def _seconds(text: str) -> float:
    try:
        seconds = seconds_in(text)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"`--timeout` must be {error}") from None
    if not 0 < seconds <= _MAX_SECONDS:
        raise SeatrialError("INVALID_ARGUMENT", "`--timeout` must be above zero and at most 1h")
    return seconds


def _folder(path: str | None, role: str) -> Path | None:
    if path is None:
        return None
    if not os.path.isdir(path):
        raise SeatrialError("NOT_FOUND", f"the {role} `{path}` is not a folder")
    return Path(path).resolve()


def _readable(path: str) -> Path:
    if not os.path.exists(path):
        raise SeatrialError("NOT_FOUND", f"there is no `{path}` to allow")
    if Path.home().resolve().is_relative_to(found := Path(path).resolve()):
        raise SeatrialError("INVALID_ARGUMENT", f"`{path}` would open the whole home folder")
    return found


def _confine(program: Program, context: Context) -> None:
    """The files in the command become readable, so an agent may name only what it may anyway."""
    for file in program.files:
        if not (file == program.files[0] and str(file.parent) in os.get_exec_path()):
            require_inside(str(file), context.setting.roots)
