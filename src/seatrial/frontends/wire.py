"""A server's stdin and stdout, taken out of the reach of all else in the process."""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import msgspec

from seatrial.frontends.inputs import MAX_STDIN_BYTES

_TOO_LONG = "a message of more than the limit"  # which is not JSON, so it gets a parse error
_FLUSH_S = 5.0  # for a client that has stopped reading
_LAST_ANSWERS_S = 1.0  # for requests just before the end of input; clients soon kill what lingers


class _Head(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None


class Wire:
    """JSON-RPC lines in and out. Threads do the blocking, since either end may be a plain file.

    They are daemons, so a signal ends the server while its client is silent.
    """

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[str | None] = asyncio.Queue()
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._unanswered: set[int | str] = set()
        self._answered = asyncio.Event()
        self._writer = threading.Thread(target=self._write, args=(sink,), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(source,), daemon=True).start()

    async def __aiter__(self) -> AsyncIterator[str]:
        """Until the client closes either end."""
        while (line := await self._incoming.get()) is not None:
            if (head := _head(line)).method and head.id is not None:
                self._unanswered.add(head.id)
            if line.strip():
                yield line
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_ANSWERS_S):
                while self._unanswered:
                    self._answered.clear()
                    await self._answered.wait()

    def send(self, line: str) -> None:
        """Never blocks. Lines leave in the order of the calls."""
        self._outgoing.put(line.encode(errors="replace"))
        if (head := _head(line)).id is not None and not head.method:
            self._unanswered.discard(head.id)
            self._answered.set()

    def close(self) -> None:
        self._outgoing.put(None)
        self._writer.join(_FLUSH_S)

    def _read(self, source: BinaryIO) -> None:
        with suppress(OSError):
            while line := source.readline(MAX_STDIN_BYTES + 1):
                fits = len(line) <= MAX_STDIN_BYTES
                self._deliver(line.decode("utf-8-sig", "replace") if fits else _TOO_LONG)
                while not fits and line and not line.endswith(b"\n"):
                    line = source.readline(MAX_STDIN_BYTES)
        self._deliver(None)

    def _write(self, sink: BinaryIO) -> None:
        try:
            with sink:
                while (data := self._outgoing.get()) is not None:
                    sink.write(data)
                    sink.flush()
        except OSError:
            self._deliver(None)

    def _deliver(self, line: str | None) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)


def _head(line: str) -> _Head:
    try:
        return msgspec.json.decode(line, type=_Head)
    except (ValueError, RecursionError):
        return _Head()


@contextmanager
def claimed() -> Iterator[Wire]:
    """From here on, whatever prints goes to stderr, and whatever reads stdin finds it empty."""
    sys.stdout.flush()
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    wire = Wire(source, sink)
    try:
        yield wire
    finally:
        wire.close()
