"""What is wrong with a workflow. A finding's `path` is a state's, `(root)` or `context`."""

from collections.abc import Iterable, Sequence

from seatrial.core.problem import Problem, SeatrialError, Severity
from seatrial.core.text import names, nearest, shorten

MAX_FINDINGS = 20  # of a gate that stops the others: one slip can make all below it wrong


class InvalidWorkflow(SeatrialError):
    """A gate that later ones depend on has failed."""

    def __init__(self, findings: Sequence[Problem]) -> None:
        first = findings[0]
        more = f" (and {len(findings) - 1} more)" * (len(findings) > 1)
        super().__init__("INVALID_WORKFLOW", f"{first.path}: {first.message}{more}")
        self.findings = tuple(findings)


def finding(code: str, path: str, fault: str, fix: str, severity: Severity = "error") -> Problem:
    return Problem(code, f"{fault}; {fix}", path, severity=severity)


def one_of(wrong: str, known: Iterable[str]) -> str:
    """A fix for a name that is not among the `known`."""
    if not (listed := list(known)):
        return "there is none to name"
    best = nearest(shorten(wrong, 80), listed)
    return f"write `{best}`" + f" (there are {names(listed)})" * (len(listed) > 1)
