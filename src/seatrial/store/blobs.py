"""Bytes stored under their SHA-256."""

import hashlib
from pathlib import Path
from typing import Protocol

from seatrial.core.problem import SeatrialError


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Blobs(Protocol):
    def __contains__(self, digest: str) -> bool: ...

    def put(self, data: bytes) -> str: ...

    def get(self, digest: str) -> bytes:
        """The bytes are checked, so a damaged blob never reaches a workspace."""


class FileBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, digest: str) -> bool:
        return (self._folder / digest).exists()

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        # A power cut can leave a file under its name, but without its bytes.
        if digest not in self or (self._folder / digest).stat().st_size != len(data):
            self._folder.mkdir(parents=True, exist_ok=True)
            partial = self._folder / f"{digest}.part"
            try:
                partial.write_bytes(data)
                partial.replace(self._folder / digest)
            finally:
                partial.unlink(missing_ok=True)
        return digest

    def get(self, digest: str) -> bytes:
        file = self._folder / digest
        if digest not in self or sha256(data := file.read_bytes()) != digest:
            raise SeatrialError(
                "UNREADABLE_RUN", f"`{file}` is missing or damaged", hint="seatrial runs list"
            )
        return data
