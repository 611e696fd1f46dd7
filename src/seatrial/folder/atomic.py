"""Replace a file in one step, so that no reader, failure or power cut leaves half of it."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def replace_file(file: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """A file that exists keeps its permissions. A link is replaced, not followed."""
    partial = file.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode), "wb") as stream:
            with suppress(FileNotFoundError):
                os.fchmod(stream.fileno(), stat.S_IMODE(file.stat().st_mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
