"""One model's folder in the cache.

    model.gguf    the model; it gets this name by a rename, and only when it is whole
    partial/      unfinished work, removed once the model is there
    lock          held by the process that works in partial/

A model in several files is `model-00001-of-0000N.gguf` and so on, as llama.cpp expects.
"""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

# Polled, since a thread blocked on the lock could not be cancelled.
LOCK_POLL_SECONDS = 0.1


class Shelf(Struct, frozen=True):
    folder: Path

    @property
    def partial(self) -> Path:
        return self.folder / "partial"

    def file(self, number: int, count: int) -> Path:
        part = f"-{number:05}-of-{count:05}" if count > 1 else ""
        return self.folder / f"model{part}.gguf"

    def model(self) -> Path | None:
        """The file to serve, if the model is whole."""
        if os.path.isfile(self.file(1, 1)):
            return self.file(1, 1)
        try:
            return next(self.folder.glob("model-00001-of-*.gguf"), None)
        except OSError:
            return None

    def publish(self, files: Sequence[Path]) -> Path:
        """Move finished files in. The first goes last, because it stands for them all."""
        for number in range(len(files), 0, -1):
            files[number - 1].replace(self.file(number, len(files)))
        return self.file(1, len(files))

    @asynccontextmanager
    async def locked(self, on_wait: Callable[[], None]) -> AsyncIterator[None]:
        """Exclude other processes. The kernel drops the lock of one that dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("a") as lock:
            if not _try_lock(lock.fileno()):
                on_wait()
                while not _try_lock(lock.fileno()):  # noqa: ASYNC110
                    await asyncio.sleep(LOCK_POLL_SECONDS)
            yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
