"""An example as it was found, and how examples are refused."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.folder import format as fmt

MAX_EXAMPLES = 1000  # each becomes a file, is proved, and is run twice in a trial
MAX_FINDINGS = 20


class Example(Struct, frozen=True):
    """One of an answer job, not yet typed. `case` is there if it came from a case file."""

    origin: str
    cells: dict[str, Json]
    case: fmt.Case | None = None


class Refused(Exception):
    """`options` are more options with which the same command would go on."""

    def __init__(
        self, message: str, findings: Sequence[Problem] = (), options: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.findings, self.options = tuple(findings), tuple(options)


class Faults:
    """Gathers what is wrong, so that one pass over the file mends it all."""

    def __init__(self) -> None:
        self._found: list[Problem] = []

    def add(self, origin: str, message: str) -> None:
        self._found.append(Problem("INVALID_EXAMPLE", f"{origin}: {message}"))
        if len(self._found) >= MAX_FINDINGS:
            self.require_none()

    def require_none(self) -> None:
        if found := self._found:
            more = f" (and {len(found) - 1} more)" * (len(found) > 1)
            raise Refused(found[0].message + more, found)


def require_few(count: int, path: Path) -> None:
    if count > MAX_EXAMPLES:
        raise Refused(f"`{path}` has more than {MAX_EXAMPLES:,} examples; give a sample of them")
