"""A server's process group: its last words are kept, and nothing of it outlives us."""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_TAIL_BYTES = 16 << 10
_GRACE_S = 1.0  # after the end of input, and again after TERM
_POLL_S = 0.01
# Its input ends when we die, in whichever way.
_WARDEN = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"'


class Process:
    """Raises `OSError` or `ValueError` if it cannot start.

    The start is not awaited, so no cancellation can fall between it and the means to end it.
    """

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        self._process = process = subprocess.Popen(
            argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True
        )
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self._tail, self._lock = b"", threading.Lock()
        try:
            self._warden = subprocess.Popen(
                ["/bin/sh", "-c", _WARDEN, str(process.pid)],
                stdin=pipe,
                stdout=null,
                stderr=null,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
        except OSError:
            self._signal(signal.SIGKILL)
            raise
        # A thread, since the loop stands still while a person is asked.
        self._drainer = threading.Thread(target=self._drain, daemon=True)
        self._drainer.start()

    @property
    def tail(self) -> str:
        """The end of its stderr, and of what it printed that was no message."""
        return self._tail.decode(errors="replace")

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def log(self, data: bytes) -> None:
        with self._lock:
            self._tail = (self._tail + data)[-_TAIL_BYTES:]

    async def end(self) -> None:
        """For once its input is closed. A cancellation only cuts the grace short."""
        gone = False
        try:
            if not (gone := await self._leaves()):
                self._signal(signal.SIGTERM)
                gone = await self._leaves()
        finally:
            if not gone:
                self._signal(signal.SIGKILL)
            with self._warden:
                self._warden.kill()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_S)
            self._drainer.join(_GRACE_S / 10)

    async def _leaves(self) -> bool:
        for _ in range(round(_GRACE_S / _POLL_S)):
            if self.status is not None and not self._signal(0):
                return True
            await asyncio.sleep(_POLL_S)
        return False

    def _signal(self, number: int) -> bool:
        """Whether any of the group was there."""
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _drain(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            while chunk := stderr.read(_TAIL_BYTES):
                self.log(chunk)
