"""The workspace's files as they were at the start."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


class Originals:
    """They lie end to end in one nameless file: far quicker than a second tree of copies."""

    def __init__(self, folder: Path) -> None:
        self._pack = tempfile.TemporaryFile(dir=folder, buffering=1 << 18)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._newest = "", b""  # git is given each file at once, which must not cost a flush

    def __contains__(self, digest: str) -> bool:
        return digest in self._places

    def add(self, digest: str, data: bytes) -> None:
        self._newest = digest, data
        if digest not in self._places:
            self._places[digest] = self._end, len(data)
            self._end += self._pack.write(data)

    def size(self, digest: str) -> int:
        return self._places[digest][1]

    def get(self, digest: str) -> bytes:
        if digest == self._newest[0]:
            return self._newest[1]
        self._pack.flush()
        offset, size = self._places[digest]
        return os.pread(self._pack.fileno(), size, offset)

    def close(self) -> None:
        """Nothing reads the pack again, so bytes that a full disk refused are no loss."""
        with suppress(OSError):
            self._pack.close()
