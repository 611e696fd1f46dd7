"""A call's three streams: pipes, or real pseudo-terminals.

They are opened out here, because no new terminal can be opened under Landlock.
"""

import asyncio
import fcntl
import os
import struct
import termios
from collections.abc import Callable
from contextlib import ExitStack, suppress

MAX_OUTPUT_BYTES = 8 << 20  # a stream; several times the schema of a large tool
_CHUNK_BYTES = 1 << 16
_ROWS, _COLUMNS = 40, 100
_END_OF_INPUT = b"\x04"


class Streams(ExitStack):
    """`given` are the tool's ends. `typed` waits on its stdin, which is otherwise `/dev/null`.

    A piped stdin ends at once, or when `until` is true of stdout.
    """

    def __init__(self, terminal: bool, typed: bytes, until: Callable[[bytes], bool] | None) -> None:
        super().__init__()
        self.stdout, self.stderr = bytearray(), bytearray()
        self.flooded = asyncio.Event()
        self._typed, self._until = typed, until
        self._input = self.enter_context(ExitStack())
        self._loop = asyncio.get_running_loop()
        (out, tool_out), (err, tool_err) = (self._pair(terminal) for _ in range(2))
        if terminal:
            tool_in = tool_out
            os.write(out, typed + _END_OF_INPUT)
        elif typed:
            tool_in, feed = os.pipe()
            self.callback(os.close, tool_in)
            self._input.callback(os.close, feed)
            os.write(feed, typed)
        else:
            self.callback(os.close, tool_in := os.open(os.devnull, os.O_RDONLY))
        if not until:
            self._input.close()
        self.given = (tool_in, tool_out, tool_err)
        self._ends = {out: self.stdout, err: self.stderr}
        for end in self._ends:
            os.set_blocking(end, False)
            self._loop.add_reader(end, self._read, end)
            self.callback(self._loop.remove_reader, end)

    def drain(self) -> None:
        for end in self._ends:
            while self._read(end):
                pass

    def was_read(self) -> bool:
        """Whether the tool took any of what was typed."""
        with suppress(OSError):
            if self._typed:
                left = fcntl.ioctl(self.given[0], termios.FIONREAD, bytes(4))
                return bool(struct.unpack("i", left)[0] < len(self._typed))
        return False

    def _pair(self, terminal: bool) -> tuple[int, int]:
        ours, theirs = os.openpty() if terminal else os.pipe()
        self.callback(os.close, ours)
        self.callback(os.close, theirs)
        if terminal:  # which is to add nothing to what the tool wrote
            modes = termios.tcgetattr(theirs)
            modes[1] &= ~termios.OPOST
            modes[3] &= ~termios.ECHO
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            termios.tcsetwinsize(theirs, (_ROWS, _COLUMNS))
        return ours, theirs

    def _read(self, end: int) -> bool:
        kept = self._ends[end]
        if len(kept) > MAX_OUTPUT_BYTES:
            self._loop.remove_reader(end)
            self.flooded.set()
            return False
        try:
            kept += (chunk := os.read(end, _CHUNK_BYTES))
        except OSError:
            return False
        if self._until and kept is self.stdout and b"\n" in chunk and self._until(bytes(kept)):
            self._input.close()
        return bool(chunk)
