"""What a codec gives back: a reply, or a fault of a known kind."""

import re
from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Usage
from seatrial.core.messages import Assistant

Kind = Literal["transient", "authorless", "overflow", "rejected"]

_TRANSIENT = {408, 409, 425, 429}
_AUTHORLESS = {401, 402, 403, 404}
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt (is )?too long|maximum context length"
    r"|exceeds the (available )?context",
    re.IGNORECASE,
)


class Reply(Struct, frozen=True):
    """`usage` is `None` when the server reported none."""

    message: Assistant
    cut_off: bool
    usage: Usage | None
    model: str


class Fault(Exception):
    """A call that gave no reply."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after: float | None = None


def classify(status: int | None, code: str, message: str) -> Kind:
    """`status` is `None` for an error inside a stream that names no status."""
    if status in _AUTHORLESS or "insufficient_quota" in code:
        return "authorless"
    if _OVERFLOW.search(f"{code} {message}"):
        return "overflow"
    if status is None or status in _TRANSIENT or status >= 500:
        return "transient"
    return "rejected"
