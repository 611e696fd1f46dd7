"""What the commands on memory take."""

from typing import Annotated, Literal

from seatrial.commands.options import Parameters, argument, option


class MemoryList(Parameters, frozen=True, kw_only=True):
    agent: Annotated[str, option("An agent's name or folder. Default: general.", "AGENT")] = (
        "general"
    )
    scope: Annotated[
        Literal["private", "team"] | None, option("Only such entries.", "private|team")
    ] = None
    workspace: Annotated[str, option("The folder worked on. Default: this one.", "DIR")] = "."


class MemoryShow(MemoryList, frozen=True, kw_only=True):
    name: Annotated[str, argument("The entry, as `memory list` shows it.", "name")]


class MemoryForget(MemoryShow, frozen=True, kw_only=True):
    dry_run: Annotated[bool, option("Name the file, and delete nothing.")] = False
    yes: Annotated[bool, option("Delete without asking.")] = False
