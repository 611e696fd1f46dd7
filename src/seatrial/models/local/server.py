"""Start llama.cpp's server as a child process, and stop it. `child.py` is the other side."""

import asyncio
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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


@asynccontextmanager
async def run_server(model: Path, *, alias: str, template: str | None) -> AsyncIterator[Server]:
    """Yield once the model is loaded. Without a `template`, the file's own is used."""
    key = secrets.token_urlsafe()
    settings = Settings(
        model=str(model), alias=alias, template=template, key=key, threads=usable_cores()
    )
    # The log has no name, so it leaves nothing behind however this process ends.
    with tempfile.TemporaryFile("a+b") as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", CHILD),  # -P: this folder's modules must not shadow others
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env={name: os.environ[name] for name in INHERITED if name in os.environ},
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(msgspec.json.encode(settings) + b"\n")
            if ready := await process.stdout.readline():
                address, window = msgspec.json.decode(ready, type=tuple[str, int])
                yield Server(address, key, window)
        finally:
            # Closing alone would not do if a fork of this process held the pipe open.
            if not process.stdin.is_closing():
                process.stdin.write(b"\n")
            process.stdin.close()
            status = await process.wait()
        if not ready:
            raise _start_failure(model, status, log)


def _start_failure(model: Path, status: int, log: IO[bytes]) -> SeatrialError:
    log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
    tail = log.read().decode(errors="replace").strip()
    reason = f" ({signal.strsignal(-status)})" if status < 0 else ""
    return failure(
        "MODEL_START_FAILED", f"llama.cpp could not serve {model}{reason}", path=model, details=tail
    )
