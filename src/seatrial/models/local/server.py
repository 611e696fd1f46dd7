"""Start, share and stop llama.cpp's server as a child process. `child.py` is the other side."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.models.local.child import Settings
from seatrial.models.local.cores import usable_cores
from seatrial.models.local.errors import failure

CHILD = Path(__file__).with_name("child.py")
# What Python, the loader and a GPU driver need. Keys are left out by listing what goes in.
INHERITED = (
    "CUDA_VISIBLE_DEVICES", "DYLD_LIBRARY_PATH", "HIP_VISIBLE_DEVICES", "HOME", "LANG", "LC_ALL",
    "LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "TMPDIR",
)  # fmt: skip
# Enough to show the reason for a failure, which llama.cpp gives a few lines before its last.
LOG_TAIL_BYTES = 2000


class Server(Struct, frozen=True):
    address: str
    key: str
    window: int


class _Child:
    """One server's process. A thread watches it, since its users may be on several event loops."""

    def __init__(self, model: Path, alias: str, template: str | None) -> None:
        self.users = 0
        self.has_ended = False
        self.ready: Future[Server] = Future()
        self.ready.set_running_or_notify_cancel()  # so a user that is cancelled cannot cancel it
        settings = Settings(
            model=str(model),
            alias=alias,
            template=template,
            key=secrets.token_urlsafe(),
            threads=usable_cores(),
        )
        # The log has no name, so it leaves nothing behind however this process ends.
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (the watcher closes it)
        self._process = subprocess.Popen(
            (sys.executable, "-P", CHILD),  # -P: this folder's modules must not shadow others
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={name: os.environ[name] for name in INHERITED if name in os.environ},
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        self._say(msgspec.json.encode(settings))
        self._watcher = threading.Thread(target=self._watch, args=(settings,), daemon=True)
        self._watcher.start()

    def stop(self) -> None:
        """Closing its stdin would not do if a fork of this process held the pipe open."""
        self._say(b"")

    def wait(self) -> None:
        self._watcher.join()

    def _say(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError, ValueError):  # it has ended already
            self._process.stdin.write(line + b"\n")

    def _watch(self, settings: Settings) -> None:
        with self._log, self._process as process:
            assert process.stdout
            with suppress(msgspec.DecodeError):
                said = process.stdout.readline()
                address, window = msgspec.json.decode(said, type=tuple[str, int])
                self.ready.set_result(Server(address, settings["key"], window))
                process.stdout.read()  # which returns when the server ends
            self.has_ended = True
            self.stop()
            status = process.wait()
            if not self.ready.done():
                self.ready.set_exception(_start_failure(Path(settings["model"]), status, self._log))


class _Servers:
    """A server takes gigabytes and every core, so a process has only one for each model."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: dict[tuple[Path, str], _Child] = {}
        self.keepers = 0

    def stop_unused(self) -> list[_Child]:
        """Gives those that it stopped, to be waited for."""
        with self.lock:
            unused = [key for key, child in self.running.items() if not child.users]
            stopped = [] if self.keepers else [self.running.pop(key) for key in unused]
        for child in stopped:
            child.stop()
        return stopped


_SERVERS = _Servers()
os.register_at_fork(after_in_child=lambda: _Servers.__init__(_SERVERS))


@asynccontextmanager
async def run_server(model: Path, *, alias: str, template: str | None) -> AsyncIterator[Server]:
    """Yield once the model is loaded. Without a `template`, the file's own is used.

    Blocks that overlap share a server, which ends with the last of them.
    """
    key = (model.absolute(), alias)
    with _SERVERS.lock:
        child = _SERVERS.running.get(key)
        if child is None or child.has_ended:
            child = _SERVERS.running[key] = _Child(model, alias, template)
        child.users += 1
    try:
        yield await asyncio.wrap_future(child.ready)
    finally:
        with _SERVERS.lock:
            child.users -= 1
        await _stop_unused()


@asynccontextmanager
async def keeping_servers() -> AsyncIterator[None]:
    """Within this block a server outlives its users, so that the next run finds it loaded."""
    with _SERVERS.lock:
        _SERVERS.keepers += 1
    try:
        yield
    finally:
        with _SERVERS.lock:
            _SERVERS.keepers -= 1
        await _stop_unused()


async def _stop_unused() -> None:
    for child in _SERVERS.stop_unused():
        await asyncio.to_thread(child.wait)


def _start_failure(model: Path, status: int, log: IO[bytes]) -> SeatrialError:
    log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
    tail = log.read().decode(errors="replace").strip()
    reason = f" ({signal.strsignal(-status)})" if status < 0 else ""
    return failure(
        "MODEL_START_FAILED", f"llama.cpp could not serve {model}{reason}", path=model, details=tail
    )
