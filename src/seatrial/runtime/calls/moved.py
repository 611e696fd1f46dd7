"""A run may go on in other folders than it began in, while its conversation names the old ones."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.messages import Json

_NAMING_PATHS = ("command", "file_path", "path")  # what is written to a file stays as it is


class Places(Struct, frozen=True):
    """The folders that a run has had."""

    sites: frozenset[str] = frozenset()
    workspaces: frozenset[str] = frozenset()
    agents: frozenset[str] = frozenset()

    def moves(self, site: Path | None, workspace: Path, agent: Path | None) -> dict[str, str]:
        """From each earlier folder to the one that has taken its place."""
        pairs = ((self.sites, site), (self.agents, agent), (self.workspaces, workspace))
        found = {old: str(new) for olds, new in pairs if new for old in olds}
        return found if any(old != new for old, new in found.items()) else {}


def places_in(events: Iterable[ev.Event]) -> Places:
    sites, recipes = set(), []
    for event in events:
        if isinstance(event, ev.Prepared) and event.stage:
            sites.add(str(Path(event.stage).parent))
        elif isinstance(event, ev.Started | ev.Resumed) and isinstance(event.recipe, dict):
            recipes.append(event.recipe)
    workspaces, agents = (
        frozenset(place for each in recipes if isinstance(place := each.get(key), str) and place)
        for key in ("workspace", "folder")
    )
    return Places(frozenset(sites), workspaces, agents)


def redirected(arguments: dict[str, Json], moves: dict[str, str]) -> dict[str, Json]:
    """It comes before validation and permission, which judge the path that is really used."""
    if not moves:
        return arguments
    olds = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./-])(?:{olds})(?![\w.-])")
    return {
        key: pattern.sub(lambda found: moves[found[0]], value)
        if key in _NAMING_PATHS and isinstance(value, str)
        else value
        for key, value in arguments.items()
    }
