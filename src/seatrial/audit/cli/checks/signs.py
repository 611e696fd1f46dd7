"""What a check yields. A check that yields nothing has seen nothing, and so has not passed."""

from collections.abc import AsyncIterator, Iterable, Iterator

from msgspec import Struct

from seatrial.audit.cli.observation import Observation
from seatrial.audit.cli.report import Severity
from seatrial.audit.cli.subject import Sample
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


def unusable(samples: Iterable[Sample]) -> Iterator[Unseen]:
    """Those that had to be stopped, and those that the user named in vain."""
    for sample in samples:
        if sample.seen.stopped:
            yield Unseen(sample.seen.stopped, sample.seen)
        elif sample.named and sample.seen.status:
            how = f"Correct that --{sample.kind}, or give it the files that it needs with --seed."
            yield Unseen(f"exits {sample.seen.status}, so it shows nothing", sample.seen, how)


def lacking(fields: dict[str, Json], wanted: Iterable[str]) -> str:
    """The missing ones, for a message."""
    return names(key for key in wanted if fields.get(key) in (None, ""))
