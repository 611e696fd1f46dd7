"""Downloads that resume, and that keep only the bytes which were asked for.

A file grows as `DIGEST.part` and is renamed to `DIGEST` once its checksum has been verified.
"""

import asyncio
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import httpx2

from seatrial.models.local.hub import REFUSALS, Hub, RemoteFile, refused, unavailable

# The waits after successive attempts that brought no new byte. Giving up loses nothing.
RETRY_PAUSES = (0.5, 2.0)
# Small enough that the event loop, and so Ctrl-C, gets its turn many times a second.
STEP_BYTES = 4 << 20


def bytes_lacking(files: Iterable[RemoteFile], folder: Path) -> int:
    return sum(file.size - _bytes_held(file, folder) for file in files)


def _part(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.digest}.part"


def _bytes_held(file: RemoteFile, folder: Path) -> int:
    if (folder / file.digest).exists():
        return file.size
    part = _part(file, folder)
    size = part.stat().st_size if part.exists() else 0
    return size if size <= file.size else 0


async def download(
    hub: Hub, url: str, file: RemoteFile, folder: Path, report: Callable[[int], None]
) -> Path:
    """Fetch what `folder` lacks of `file`. `report` hears how many of its bytes are there."""
    whole, part = folder / file.digest, _part(file, folder)
    if whole.exists():
        return whole
    held = _bytes_held(file, folder)
    with part.open("a+b") as out:
        sink = _Sink(out, file, report)
        await sink.resume(held)
        await _fill(hub, url, sink)
        out.flush()
        await asyncio.to_thread(os.fsync, out.fileno())
    if sink.hash.hexdigest() != file.digest:
        part.unlink()
        raise unavailable(f"the download of {file.name} failed its checksum and was deleted")
    return part.replace(whole)


class _Sink:
    """An open `.part` file, with the running checksum of what it holds."""

    def __init__(self, out: BinaryIO, file: RemoteFile, report: Callable[[int], None]) -> None:
        self.out, self.file, self.report = out, file, report
        self._count_from_zero()

    def _count_from_zero(self) -> None:
        self.size = 0
        if len(self.file.digest) == 2 * hashlib.sha256().digest_size:
            self.hash = hashlib.sha256()
        else:
            self.hash = hashlib.sha1(b"blob %d\0" % self.file.size, usedforsecurity=False)

    async def resume(self, held: int) -> None:
        if os.fstat(self.out.fileno()).st_size > held:
            self.out.truncate(held)
        self.report(held)
        self.out.seek(0)
        while chunk := self.out.read(min(STEP_BYTES, held - self.size)):
            self.hash.update(chunk)
            self.size += len(chunk)
            await asyncio.sleep(0)

    def restart(self) -> None:
        self.out.truncate(0)
        self._count_from_zero()

    def write(self, chunk: bytes) -> None:
        self.out.write(chunk)
        self.hash.update(chunk)
        before, self.size = self.size, self.size + len(chunk)
        if before // STEP_BYTES != self.size // STEP_BYTES:
            self.report(self.size)


async def _fill(hub: Hub, url: str, sink: _Sink) -> None:
    pauses, furthest = iter(RETRY_PAUSES), sink.size
    while sink.size < sink.file.size:
        cause = None
        try:
            await _request_rest(hub, url, sink)
        except httpx2.HTTPError as error:
            cause = error
        if sink.size > furthest:
            pauses, furthest = iter(RETRY_PAUSES), sink.size
        elif (pause := next(pauses, None)) is not None:
            await asyncio.sleep(pause)
        else:
            message = f"the download of {sink.file.name} broke off; it resumes at the next start"
            raise unavailable(message, cause) from cause


async def _request_rest(hub: Hub, url: str, sink: _Sink) -> None:
    headers = {"range": f"bytes={sink.size}-"} if sink.size else {}
    async with hub.client.stream("GET", url, headers=headers) as response:
        if response.status_code in REFUSALS:
            raise refused(sink.file.name, response.status_code)
        if not response.is_success:
            # Not `raise_for_status`, whose message would show a signed address.
            raise httpx2.HTTPError(f"status {response.status_code}")
        if sink.size and response.status_code != httpx2.codes.PARTIAL_CONTENT:
            sink.restart()
        async for chunk in response.aiter_bytes():
            if sink.size + len(chunk) > sink.file.size:
                sink.restart()
                raise unavailable(f"the hub sent more of {sink.file.name} than the file holds")
            sink.write(chunk)
