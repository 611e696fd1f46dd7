"""What an audit of a command-line tool looks like to a person."""

import shlex
from collections import Counter
from collections.abc import Iterable

from seatrial.audit.cli.observation import lines_of, unstyled
from seatrial.audit.cli.report import SEVERITIES, CliAudit, Evidence, Outcome, Status
from seatrial.core.text import printable, shorten
from seatrial.frontends.screens.layout import Line

# What needs attention comes last, where a terminal leaves it in sight.
_HEADINGS: dict[Status, tuple[str, str | None]] = {
    "passed": ("passed", "green"),
    "not_applicable": ("not applicable", None),
    "not_checked": ("not checked", "yellow"),
    "failed": ("failed", "red"),
}
_QUOTED_LINES, _QUOTED_WIDTH, _MORE_FAULTS = 2, 88, 2


def lines(checks: Iterable[Outcome]) -> list[Line]:
    ordered = sorted(checks, key=lambda check: SEVERITIES.index(check.severity))
    width = max(map(len, map(_name, ordered)), default=0)
    shown: list[Line] = []
    for status, (heading, color) in _HEADINGS.items():
        if group := [check for check in ordered if check.status == status]:
            shown.append((f"{heading} ({len(group)})", color))
        for check in group:
            if check.fix:
                shown += [(f"  {check.severity:8}  {_name(check)}", color), *_details(check)]
            else:
                shown.append(
                    (f"  {check.severity:8}  {_name(check):{width}}  {check.message}", None)
                )
    return shown


def outcome(data: CliAudit) -> str:
    counts = Counter(check.status for check in data.checks)
    said = (f"{counts[status]} {name}" for status, (name, _) in _HEADINGS.items() if counts[status])
    return f"{', '.join(said)}, in {data.calls} calls"


def _name(check: Outcome) -> str:
    return f"{check.code} ({check.agent_check})" if check.agent_check else check.code


def _details(check: Outcome) -> list[Line]:
    texts = [check.message, *(check.more or ())[:_MORE_FAULTS]]
    texts += [line for each in check.evidence[:1] for line in _call(each)]
    label = "fix" if check.status == "failed" else "to check it"
    shown: list[Line] = [(f"    {text}", None) for text in texts]
    return [*shown, (f"    {label}: {check.fix}", "cyan")]


def _call(evidence: Evidence) -> list[str]:
    variables = (f"{name}={shlex.quote(value)}" for name, value in evidence.environment.items())
    ending = evidence.stopped or f"exit {evidence.exit_code}"
    where = "terminal" if evidence.terminal else "piped"
    line = shorten(printable(" ".join((*variables, evidence.command))), 200)
    said = lines_of(unstyled(f"{evidence.stderr or ''}\n{evidence.stdout or ''}"))[:_QUOTED_LINES]
    quoted = (f"  | {printable(shorten(text, _QUOTED_WIDTH))}" for text in said)
    return [f"  $ {line}  # {where}, {ending}", *quoted]
