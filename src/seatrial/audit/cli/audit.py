"""Runs the checks on one tool, and turns what each saw into its outcome."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from seatrial.audit.cli.bench import BASE_VARIABLES, MAX_STOPPED, Bench, GivenUp
from seatrial.audit.cli.checks import CHECKS, Check
from seatrial.audit.cli.checks.signs import Exempt, Fault, Held, Sign, Unseen
from seatrial.audit.cli.observation import Observation
from seatrial.audit.cli.report import CliAudit, Outcome, Status, evidence
from seatrial.audit.cli.subject import Named, Subject, Unfinished
from seatrial.core.problem import SeatrialError
from seatrial.core.text import head_and_tail, nearest, printable, shorten

_SHOWN_FAULTS, _SHOWN_CALLS = 10, 3
_PATIENCE = "Give a longer --timeout, or name sample commands that end."


def choose(wanted: Sequence[str]) -> list[Check]:
    """By code or by agent number, in the usual order. With none named, all of them."""
    known = {check.code: check for check in CHECKS}
    known |= {check.agent_check.lower(): check for check in CHECKS if check.agent_check}
    names = [name.strip().lower() for each in wanted for name in each.split(",")]
    for name in names:
        if name not in known:
            said = f"there is no check `{printable(shorten(name, 60))}`"
            raise SeatrialError(
                "INVALID_ARGUMENT",
                f"{said}; the nearest is `{nearest(name, known)}`",
                details=f"The checks: {', '.join(check.code for check in CHECKS)}.",
            )
    return [check for check in CHECKS if not names or any(known[n] is check for n in names)]


async def audit(
    bench: Bench,
    checks: Sequence[Check],
    named: Named,
    repository: Path | None,
    starting: Callable[[Check], None],
) -> CliAudit:
    """With no `repository`, it is the current folder if the tool comes from there."""
    if not repository and bench.program.comes_from(here := Path.cwd().resolve()):
        repository = here
    subject = Subject(bench, named, repository)
    await _require_start(subject)
    outcomes = []
    for check in checks:
        starting(check)
        outcomes.append(_outcome(check, await _signs(check, subject), bench))
    counts = Counter(outcome.status for outcome in outcomes)
    return CliAudit(
        tool=shlex.join(bench.program.typed),
        sandbox=bench.backend,
        environment=BASE_VARIABLES,
        calls=bench.calls,
        passed=counts["passed"],
        failed=counts["failed"],
        not_checked=counts["not_checked"],
        not_applicable=counts["not_applicable"],
        checks=tuple(outcomes),
    )


async def _require_start(subject: Subject) -> None:
    """A tool that cannot start would fail every check for that one reason."""
    runs: list[Observation] = []
    for words in (("--help",), ("--version",), *subject.named.data[:1], ()):
        runs.append(await subject.observe(words))
        if runs[-1].ok:
            return
    if any(seen.status == 2 and "usage" in seen.stderr.lower() for seen in runs):
        return
    first = runs[0]
    ending = first.stopped or f"exits {first.status}"
    said = head_and_tail((first.stderr or first.stdout).strip(), 800)
    advice = "If it needs files that the sandbox hides, name them with --allow-read."
    raise SeatrialError(
        "TOOL_UNAVAILABLE",
        f"the tool does not work in the sandbox: `{printable(first.line)}` {ending}",
        details="\n".join((*map(printable, said.splitlines()), *[advice] * (not first.stopped))),
    )


async def _signs(check: Check, subject: Subject) -> list[Sign]:
    signs: list[Sign] = []
    try:
        async for sign in check.observe(subject):
            signs.append(sign)
    except Unfinished as error:
        signs.append(Unseen(error.seen.stopped or "", error.seen))
    except GivenUp:
        signs.append(Unseen(f"the audit gave up after stopping {MAX_STOPPED} calls", how=_PATIENCE))
    return signs


def _outcome(check: Check, signs: list[Sign], bench: Bench) -> Outcome:
    """One fault fails a check, and one part that was not seen keeps it from passing."""
    faults = [sign for sign in signs if isinstance(sign, Fault)]
    unseen = [sign for sign in signs if isinstance(sign, Unseen)]
    held = [sign for sign in signs if isinstance(sign, Held)]
    exempt = [sign for sign in signs if isinstance(sign, Exempt)]
    status: Status
    fix: str | None = None
    if faults:
        status, fix, said = "failed", check.fix, [*dict.fromkeys(map(_sentence, faults))]
    elif unseen:
        how = unseen[0].how or (_PATIENCE if unseen[0].seen else check.needs[1])
        status, fix, said = "not_checked", how, [*dict.fromkeys(map(_sentence, unseen))]
    elif held:
        count = len({sign.seen.call for sign in held if sign.seen})
        extent = f" ({count} {'call' if count == 1 else 'calls'})" if count else ""
        status, said = "passed", [check.rule + extent]
    elif exempt:
        status, said = "not_applicable", [exempt[0].what]
    else:
        status, fix, said = "not_checked", check.needs[1], [check.needs[0]]
    if len(said) > _SHOWN_FAULTS:
        said[_SHOWN_FAULTS:] = [f"and {len(said) - _SHOWN_FAULTS} more"]
    shown: Sequence[Fault | Unseen | Held] = faults or unseen or held[:1]
    calls = {sign.seen.call: sign.seen for sign in shown if sign.seen}
    return Outcome(
        code=check.code,
        agent_check=check.agent_check,
        severity=next((fault.severity for fault in faults if fault.severity), check.severity),
        status=status,
        message=said[0],
        more=tuple(said[1:]) or None,
        fix=fix,
        evidence=tuple(
            evidence(seen, bench.program.typed) for seen in list(calls.values())[:_SHOWN_CALLS]
        ),
    )


def _sentence(sign: Fault | Unseen) -> str:
    command = f"`{shorten(printable(sign.seen.line), 120)}` " if sign.seen else ""
    return command + shorten(printable(sign.what[:2000]), 300)
