"""The gates that follow the build: the host's names, lint, and the proof of each property."""

from collections.abc import Collection

from msgspec import Struct

from seatrial.core.problem import Problem
from seatrial.workflow import MAX_STATES
from seatrial.workflow.exploration.explore import Verdict, explore
from seatrial.workflow.exploration.witness import Step
from seatrial.workflow.lint.host import Host, host_names
from seatrial.workflow.lint.portable import extensions
from seatrial.workflow.lint.rules import lint
from seatrial.workflow.machine import Machine

__all__ = ["Host", "Report", "Unproved", "check"]

_UNKNOWN_HOST = Host()


class Unproved(Problem, frozen=True):
    """The finding for a property. `witness` is the shortest path that breaks it, if one does."""

    witness: list[Step] | None = None


class Report(Struct, frozen=True):
    """Errors come first. Each property has a verdict, unless an eventless loop is an error."""

    findings: list[Problem]
    verdicts: list[Verdict]

    @property
    def errors(self) -> list[Problem]:
        return [each for each in self.findings if each.severity == "error"]

    @property
    def ok(self) -> bool:
        return not self.errors


def check(
    machine: Machine,
    host: Host = _UNKNOWN_HOST,
    *,
    portable: bool = False,
    max_states: int = MAX_STATES,
    disabled: Collection[tuple[str, str]] = (),
) -> Report:
    """With `portable`, each use of an extension is a warning.

    Each of `disabled` is a code and a path, which is empty to leave that code out everywhere.
    """
    findings = list(dict.fromkeys((*host_names(machine, host), *lint(machine, host))))
    findings += extensions(machine) if portable else ()
    findings = [f for f in findings if not any((f.code, at) in disabled for at in ("", f.path))]
    # A search would follow such a loop up to its cap, and the answer is known.
    spins = any(each.code == "eventless-cycle" and each.severity == "error" for each in findings)
    verdicts = []
    if machine.properties and not spins:
        verdicts = explore(machine, machine.properties, max_states).verdicts
    findings += (_unproved(n, each) for n, each in enumerate(verdicts) if each.status != "proved")
    return Report(sorted(findings, key=lambda each: each.severity != "error"), verdicts)


def _unproved(index: int, verdict: Verdict) -> Unproved:
    if verdict.witness:
        fix = "close that path with a guard or a step, or correct the property"
    elif verdict.status == "unproved":
        fix = "raise `--max-states`, or compare with fewer constants"
    else:
        fix = "add a way into that state, or correct the property"
    message = f"`properties[{index}]`, that {verdict.claim}, {verdict.fault}; {fix}"
    return Unproved(f"property-{verdict.status}", message, verdict.path, witness=verdict.witness)
