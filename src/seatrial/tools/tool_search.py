"""ToolSearch: load tools that were announced only by name."""

from collections.abc import Sequence

from msgspec import Struct

from seatrial.core.messages import ToolSpec
from seatrial.core.ranking import ranked
from seatrial.core.text import names, nearest, shorten
from seatrial.tools.tool import Disclosed, Tool, ToolError

MAX_FOUND = 5  # each one's schema is paid for on every later turn
SELECT = "select:"
_DESCRIPTION_CHARACTERS = 150


class Arguments(Struct):
    query: str


class ToolSearch(Tool[Arguments]):
    name = "ToolSearch"
    description = (
        "Load tools so that you can call them. `query` is `select:NAME,NAME` or keywords; "
        "a keyword after `+` must match."
    )
    arguments = Arguments
    contained = True

    def __init__(self, deferred: Sequence[ToolSpec]) -> None:
        self._described = {spec.name: spec.description for spec in deferred}

    def read_only(self, arguments: Arguments) -> bool:
        return True

    def concurrent(self, arguments: Arguments) -> bool:
        """A later call of the same reply may be to a tool that this one loads."""
        return False

    async def call(self, arguments: Arguments, cap: int) -> Disclosed:
        query, known = arguments.query.strip(), self._described
        asked = [name.strip() for name in query.removeprefix(SELECT).split(",") if name.strip()]
        if query.startswith(SELECT) or all(name in known for name in asked):
            found = list(dict.fromkeys(name for name in asked if name in known))
            missing = [shorten(name, 80) for name in asked if name not in known]
        else:
            found, missing = ranked(query, known)[:MAX_FOUND], []
        if not found:
            closest = nearest(shorten(query.removeprefix(SELECT), 80), known)
            raise ToolError(f"no tool to load matches. The nearest name is `{closest}`.")
        lines = [f"- {name}: {shorten(known[name], _DESCRIPTION_CHARACTERS)}" for name in found]
        lines += [f"There is nothing to load for {names(missing)}."] * bool(missing)
        return Disclosed("\n".join(("You can call these now:", *lines)), tools=tuple(found))
