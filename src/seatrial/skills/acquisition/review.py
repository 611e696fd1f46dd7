"""Both gates, on what lies in quarantine: all that a person is shown before they decide."""

from collections.abc import Sequence

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.skills.acquisition import registry
from seatrial.skills.acquisition.audit import SCRIPTS, Flag, audit
from seatrial.skills.acquisition.quarantine import Landed
from seatrial.skills.acquisition.registry import Verdict
from seatrial.skills.acquisition.source import Source

PUBLISHER = "publisher"


class Reviewed(Struct, frozen=True, kw_only=True):
    """`reason` is for the verdict on the `publisher`. `changed` is what an update changes."""

    name: str
    description: str
    path: str
    publisher: Verdict
    reason: str
    flags: tuple[Flag, ...]
    files: int
    changed: tuple[str, ...] | None = None

    @property
    def concerns(self) -> list[str]:
        """What a plain yes does not cover."""
        kinds = {flag.kind for flag in self.flags} - {SCRIPTS}
        return [PUBLISHER] * (self.publisher != "OK") + sorted(kinds)

    @property
    def has_scripts(self) -> bool:
        return any(flag.kind == SCRIPTS for flag in self.flags)


async def judge_publisher(
    source: Source, names: Sequence[str], url: str | None
) -> dict[str, tuple[Verdict, str]]:
    """Whatever the registry does not vouch for is to be reviewed."""
    if source.kind != "github" or url is None:
        why = "the registry is off" if source.kind == "github" else "a folder or URL has no record"
        return dict.fromkeys(names, ("REVIEW", why))
    judged: dict[str, tuple[Verdict, str]] = {}
    for start in range(0, len(names), registry.MAX_QUERIES):
        batch = names[start : start + registry.MAX_QUERIES]
        try:
            hits = (await registry.search(url, batch, source.label.partition("/")[0])).hits
        except SeatrialError as error:
            return dict.fromkeys(names, ("REVIEW", str(error))) | judged
        own = {hit.name.lower(): hit for hit in hits if hit.source.lower() == source.label.lower()}
        for name in batch:
            if (hit := own.get(name.lower())) is None:
                judged[name] = "REVIEW", "the registry gave no record of it"
            elif hit.publisher == "OK" and (source.ref or source.path):
                # A host serves the commits of anyone's fork under the publisher's name.
                judged[name] = "REVIEW", "its record says nothing of one ref or path"
            else:
                judged[name] = hit.publisher, f"{hit.installs:,} installs"
    return judged


def review(
    landed: Landed, path: str, publisher: tuple[Verdict, str], files: int, changed: list[str] | None
) -> Reviewed:
    return Reviewed(
        name=landed.name,
        description=shorten(landed.description, 250),
        path=path,
        publisher=publisher[0],
        reason=publisher[1],
        flags=tuple(audit(landed.folder)),
        files=files,
        changed=None if changed is None else tuple(changed),
    )
