"""What an audit gives back."""

from typing import Literal, get_args

from msgspec import Struct

from seatrial.audit.cli.observation import Observation
from seatrial.core.text import encodable, head_and_tail

Severity = Literal["blocker", "critical", "major"]
Status = Literal["passed", "failed", "not_checked", "not_applicable"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_QUOTED_CHARACTERS = 400  # of each stream
_COMMAND_CHARACTERS = 4000
_LISTED_CHANGES = 10


class Evidence(Struct, frozen=True, kw_only=True):
    """One call. `after` are the commands whose files it found, and `stopped` why it was ended."""

    command: str
    environment: dict[str, str]
    terminal: bool
    exit_code: int | None
    stdout: str | None
    stderr: str | None
    stopped: str | None
    changed: tuple[str, ...] | None
    after: tuple[str, ...] | None


class Outcome(Struct, frozen=True, kw_only=True):
    """`code` names the check. `fix` mends a failure, or makes the unchecked observable.

    `more` are further faults of the same check.
    """

    code: str
    agent_check: str | None
    severity: Severity
    status: Status
    message: str
    more: tuple[str, ...] | None = None
    fix: str | None = None
    evidence: tuple[Evidence, ...] = ()


class CliAudit(Struct, frozen=True, kw_only=True):
    """`environment` is what every call had, beside the variables in its evidence."""

    tool: str
    sandbox: str
    environment: dict[str, str]
    calls: int
    passed: int
    failed: int
    not_checked: int
    not_applicable: int
    checks: tuple[Outcome, ...]


def evidence(seen: Observation, tool: tuple[str, ...]) -> Evidence:
    return Evidence(
        command=head_and_tail(seen.line, _COMMAND_CHARACTERS),
        environment=dict(seen.call.env),
        terminal=seen.call.terminal,
        exit_code=None if seen.stopped else seen.status,
        stdout=head_and_tail(seen.stdout, _QUOTED_CHARACTERS) or None,
        stderr=head_and_tail(seen.stderr, _QUOTED_CHARACTERS) or None,
        stopped=seen.stopped,
        changed=tuple(map(encodable, seen.changed[:_LISTED_CHANGES])) or None,
        after=tuple(call.line(tool) for call in seen.call.after) or None,
    )
