"""The journal: a run's events, one JSON object a line, only ever appended to."""

import fcntl
import os
from pathlib import Path
from typing import Self

import msgspec

from seatrial.core.events import JOURNAL_FORMAT, Event, Started
from seatrial.core.problem import SeatrialError

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class _Header(msgspec.Struct):
    format: int


class Journal:
    """The one writer of a journal. Its lock ends with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._fd)
            raise SeatrialError(
                "CONFLICT",
                f"another process is driving the run `{path.parent.name}`",
                hint=f"seatrial runs show {path.parent.name}",
            ) from None
        size = os.fstat(self._fd).st_size
        self._torn = size > 0 and os.pread(self._fd, 1, size - 1) != b"\n"

    def append(self, event: Event) -> None:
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


def read_journal(path: Path) -> tuple[Started, list[Event]]:
    """The first event, and all events. A line that a crash tore is passed over."""
    lines = path.read_bytes().split(b"\n")
    try:
        found = msgspec.json.decode(lines[0], type=_Header).format
        if found != JOURNAL_FORMAT:
            raise SeatrialError(
                "UNREADABLE_RUN",
                f"`{path}` has format {found}; this version reads format {JOURNAL_FORMAT}",
                hint="seatrial --version",
            )
        started = msgspec.json.decode(lines[0], type=Started)
        return started, [event for line in lines if (event := _decode(line)) is not None]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SeatrialError(
            "UNREADABLE_RUN", f"`{path}` is damaged: {error}", hint="seatrial runs list"
        ) from None


def is_being_written(path: Path) -> bool:
    with path.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _decode(line: bytes) -> Event | None:
    try:
        return _DECODER.decode(line)
    except msgspec.ValidationError:
        raise  # whole, but not an event that we know: skipping it would give a wrong state
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
