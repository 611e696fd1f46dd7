"""What a check yields. A check that yields nothing has seen nothing, and so has not passed."""

from collections.abc import AsyncIterator, Iterable

from msgspec import Struct

from seatrial.audit.cli.observation import Observation
from seatrial.audit.cli.report import Severity
from seatrial.core.messages import Json
from seatrial.core.text import names


class Held(Struct, frozen=True):
    """The rule was put to the test, and held."""

    seen: Observation | None = None


class Fault(Struct, frozen=True):
    """With `seen`, `what` continues a sentence that starts with its command."""

    what: str
    seen: Observation | None = None
    severity: Severity | None = None


class Unseen(Struct, frozen=True):
    """A part of the rule could not be observed. `how` would make it so."""

    what: str
    seen: Observation | None = None
    how: str | None = None


class Exempt(Struct, frozen=True):
    """By the tool's own account, the rule has nothing to apply to."""

    what: str


Sign = Held | Fault | Unseen | Exempt
Signs = AsyncIterator[Sign]


def judged(seen: Observation, fault: str | None) -> Sign:
    return Fault(fault, seen) if fault else Held(seen)


def lacking(fields: dict[str, Json], wanted: Iterable[str]) -> str:
    """The missing ones, for a message."""
    return names(key for key in wanted if fields.get(key) in (None, ""))
