"""Where a workflow's run began, and where it stands."""

from typing import Literal

from msgspec import UNSET, Struct

from seatrial.core.messages import Json


class Outset(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The paths of agents are relative to `base`. `functions` are those that Python supplied."""

    document: dict[str, Json]
    dialect: Literal["current", "july"]
    time: float
    base: str
    file: str | None = None
    input: Json = UNSET
    functions: tuple[str, ...] = ()


class Wait(Struct, frozen=True, kw_only=True):
    """`events` are the types that it takes now. With `text`, it takes words instead.

    `due` is when its next timer runs out. `subject` tells this wait from the run's others.
    """

    subject: str
    label: str | None = None
    events: tuple[str, ...] = ()
    text: bool = False
    due: str | None = None
