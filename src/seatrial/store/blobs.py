"""Bytes stored under their SHA-256."""

import hashlib
from pathlib import Path
from typing import Protocol

from seatrial.core.problem import SeatrialError


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Blobs(Protocol):
    def __contains__(self, digest: str) -> bool:
        """Whether `get` would give it."""

    def put(self, data: bytes) -> str: ...

    def get(self, digest: str) -> bytes:
        """The bytes are checked, so a damaged blob never reaches a workspace."""


class FileBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._whole: set[str] = set()

    def __contains__(self, digest: str) -> bool:
        """A power cut can leave a file under its name, but empty, short or filled with zeros."""
        return digest in self._whole or self._read(digest) is not None

    def put(self, data: bytes) -> str:
        if (digest := sha256(data)) not in self:
            self._folder.mkdir(parents=True, exist_ok=True)
            partial = self._folder / f"{digest}.part"
            try:
                partial.write_bytes(data)
                partial.replace(self._folder / digest)
            finally:
                partial.unlink(missing_ok=True)
            self._whole.add(digest)
        return digest

    def get(self, digest: str) -> bytes:
        if (data := self._read(digest)) is None:
            message = f"`{self._folder / digest}` is missing or damaged"
            details = "A power cut can do that. `runs resume` goes on from the newest whole "
            details += "snapshot, and `runs fork --turn N` starts anew from an earlier one."
            hint = "seatrial runs list"
            raise SeatrialError("UNREADABLE_RUN", message, hint=hint, details=details)
        return data

    def _read(self, digest: str) -> bytes | None:
        try:
            data = (self._folder / digest).read_bytes()
        except FileNotFoundError:
            return None
        if sha256(data) != digest:
            return None
        self._whole.add(digest)
        return data
