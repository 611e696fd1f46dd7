"""The answers that cached subagents have given. An entry's date is that of its last use."""

import time
from contextlib import suppress
from pathlib import Path

from seatrial.store.home import state_folder


def answers_folder() -> Path:
    return state_folder() / "answers"


def unused_answers(seconds: float) -> dict[Path, int]:
    """Those not used for so long, each with its size."""
    found = {}
    for file in sorted(answers_folder().glob("*.json")):
        with suppress(FileNotFoundError):
            if max(0.0, time.time() - (about := file.lstat()).st_mtime) >= seconds:
                found[file] = about.st_size
    return found
