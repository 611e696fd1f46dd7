"""`citations.lock.json`: the sources, and what each citation's lines held when it was anchored."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.folder.text import decode_text

LOCK = "citations.lock.json"


class Origin(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a source is, seen from the lock."""

    path: str
    version: str | None = None


class Anchor(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a file repeats the cited lines, they are the `copy`th of its `copies`."""

    document: str
    source: str
    version: str | None = None
    file: str
    fingerprint: str
    copy: int = 1
    copies: int = 1
    excerpt: str | None = None


class Lock(Struct, frozen=True, forbid_unknown_fields=True):
    """`citations` has, under each `path:start-end`, an anchor for each document that cites it."""

    format: Literal[1]
    excerpts: bool = True
    sources: dict[str, Origin] = {}
    citations: dict[str, list[Anchor]] = {}

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic")) + b"\n"


class _Stamp(Struct):
    format: int


def read_lock(root: Path) -> Lock:
    """One that cannot be read is an error, so that an update never takes it for an empty one."""
    try:
        text = decode_text((root / LOCK).read_bytes())
        if msgspec.json.decode(text, type=_Stamp).format <= 1:
            return msgspec.json.decode(text, type=Lock)
    except FileNotFoundError:
        return Lock(format=1)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise SeatrialError(
            "INVALID_ARGUMENT",
            f"`{LOCK}` cannot be read: {error}",
            path=str(root / LOCK),
            details="Restore it from git, or delete it and anchor anew with `--update`.",
        ) from None
    raise SeatrialError(
        "INVALID_ARGUMENT",
        f"a newer version of Seatrial wrote `{LOCK}`",
        path=str(root / LOCK),
        details="Upgrade Seatrial to check these citations.",
    )
