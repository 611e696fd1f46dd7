"""The journal: a run's events, one JSON object a line, only ever appended to."""

import fcntl
import os
import re
import time
from pathlib import Path
from typing import Self

import msgspec

from seatrial.core.events import JOURNAL_FORMAT, Event, Started
from seatrial.core.problem import SeatrialError

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_ZEROS = re.compile(rb"\0+")  # what a file system leaves of a lost block, line ends included
_LOCK_TRIES, _LOCK_WAIT_S = 10, 0.01  # `is_being_written` holds the lock for an instant


class _Header(msgspec.Struct):
    format: int


class Journal:
    """The one writer of a journal. Its lock ends with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        if not _lock(self._fd):
            os.close(self._fd)
            raise SeatrialError(
                "CONFLICT",
                f"another process is driving the run `{path.parent.name}`",
                hint=f"seatrial runs show {path.parent.name}",
            )
        size = os.fstat(self._fd).st_size
        self._torn = size > 0 and os.pread(self._fd, 1, size - 1) != b"\n"

    def append(self, event: Event, _: object = None, /) -> None:
        """The event is with the kernel on return, so it survives this process."""
        data = memoryview(b"\n" * self._torn + _ENCODER.encode(event) + b"\n")
        self._torn = True
        while data:
            data = data[os.write(self._fd, data) :]
        self._torn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)


def read_journal(path: Path) -> tuple[Started, list[Event], list[int]]:
    """The first event, all events, and the numbers of the lines that a crash tore."""
    return decode_journal(path.read_bytes().removesuffix(b"\n").split(b"\n"), str(path))


def decode_journal(lines: list[bytes], place: str) -> tuple[Started, list[Event], list[int]]:
    try:
        found = msgspec.json.decode(lines[0], type=_Header).format
        if found != JOURNAL_FORMAT:
            raise SeatrialError(
                "UNREADABLE_RUN",
                f"`{place}` has format {found}; this version reads format {JOURNAL_FORMAT}",
                hint="seatrial --version",
            )
        started = msgspec.json.decode(lines[0], type=Started)
        pieces = (_ZEROS.split(line) if b"\0" in line else [line] for line in lines)
        decoded = [[_decode(part) for part in parts] for parts in pieces]
        events = [event for parts in decoded for event in parts if event]
        return (
            started,
            events,
            [number for number, parts in enumerate(decoded, 1) if not all(parts)],
        )
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SeatrialError(
            "UNREADABLE_RUN", f"`{place}` is damaged: {error}", hint="seatrial runs list"
        ) from None


def is_being_written(path: Path) -> bool:
    with path.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _lock(fd: int) -> bool:
    for _ in range(_LOCK_TRIES):
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(_LOCK_WAIT_S)
        else:
            return True
    return False


def _decode(line: bytes) -> Event | None:
    try:
        return _DECODER.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        if _is_whole(line):
            raise  # not an event that we know, and skipping it would give a wrong state
        return None


def _is_whole(line: bytes) -> bool:
    """The rest of a line whose start was lost may well begin like JSON of some kind."""
    try:
        msgspec.json.decode(line, type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return True
