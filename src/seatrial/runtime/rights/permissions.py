"""What the operator allows one run, beyond the settings files."""

from collections.abc import Sequence

from msgspec import Struct

from seatrial.core.permissions import parse_mode
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten


class Permissions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`allow`, `ask` and `deny` hold rules, and `hosts` what commands and WebFetch may reach.

    With `on_ask="wait"`, a call that needs a person parks the run. `trust` accepts what the
    workspace's settings grant, as they are now.
    """

    mode: str | None = None
    allow: Sequence[str] = ()
    ask: Sequence[str] = ()
    deny: Sequence[str] = ()
    hosts: Sequence[str] = ()
    on_ask: str = "deny"
    trust: bool = False

    def __post_init__(self) -> None:
        for name in ("allow", "ask", "deny", "hosts"):
            given = getattr(self, name)
            if not (isinstance(given, list | tuple) and all(isinstance(i, str) for i in given)):
                raise SeatrialError("INVALID_ARGUMENT", f"`{name}` must be a list of texts")
        if self.on_ask not in ("deny", "wait"):
            shown = shorten(str(self.on_ask), 40)
            raise SeatrialError("INVALID_ARGUMENT", f"`{shown}` is neither `deny` nor `wait`")
        if not isinstance(self.trust, bool):
            raise SeatrialError("INVALID_ARGUMENT", "`trust` must be `True` or `False`")
        if self.mode is not None:
            parse_mode(str(self.mode))
