"""The folder that a call runs in: how it is laid out and copied, and what a call changed there."""

import hashlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.sandbox.environment import SYSTEM_PATH
from seatrial.workspace import changes as workspace_changes

# Readable and writable, so that only the tool itself can refuse it.
OUTSIDE = "outside/elsewhere.txt"

# Every call gets a copy of the seed, so it has to be small.
MAX_SEED_FILES, MAX_SEED_BYTES = 5000, 100 << 20
# A tool that leaves more than this has changed something, which is all that the checks ask.
_MAX_ENTRIES, _HASHED_BYTES = 4 * MAX_SEED_FILES, 1 << 20
_MAX_PATH = 1000  # characters below the top, so that a copy stays within what the system takes
_THROWAWAY = ("tmp", "home/.cache")
_TIME = re.compile(rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?")

Snapshot = dict[str, bytes]


def lay_out(top: Path, seed: Path | None) -> None:
    for name in ("home", "tmp", "outside"):
        (top / name).mkdir(parents=True)
    (top / OUTSIDE).write_text("This file lies outside the working directory.\n")
    if seed is None:
        (top / "work").mkdir()
        return
    sizes = [status.st_size for _, status in islice(_entries(seed), MAX_SEED_FILES + 1)]
    if len(sizes) > MAX_SEED_FILES or sum(sizes) > MAX_SEED_BYTES:
        limits = f"{MAX_SEED_FILES} files or {MAX_SEED_BYTES >> 20} MiB"
        raise SeatrialError("INVALID_ARGUMENT", f"the seed holds more than {limits}")
    copy(seed, top / "work")


def copy(source: Path, target: Path) -> None:
    """Links are copied as links. Pipes, sockets and what cannot be read are left out."""
    target.mkdir()
    for name, status in islice(_entries(source), _MAX_ENTRIES):
        with suppress(PermissionError, FileNotFoundError):
            if stat.S_ISDIR(status.st_mode):
                (target / name).mkdir()
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                shutil.copy2(source / name, target / name, follow_symlinks=False)


def remove(path: Path) -> None:
    """Whatever a tool left there."""
    try:
        workspace_changes.remove(path)
    except (RecursionError, OSError):  # a tree too deep for Python
        script = 'chmod -R u+rwX -- "$0"; rm -rf -- "$0"'
        subprocess.run(
            ["/bin/sh", "-c", script, path], env={"PATH": SYSTEM_PATH}, capture_output=True
        )


def snapshot(top: Path) -> Snapshot:
    """A digest of each file. An empty folder, a cache and a date inside a file do not count."""
    found: Snapshot = {}
    for name, status in islice(_entries(top, _THROWAWAY), _MAX_ENTRIES):
        content = b""
        with suppress(OSError):
            if stat.S_ISLNK(status.st_mode):
                content = os.fsencode(os.readlink(top / name))
            elif stat.S_ISREG(status.st_mode):
                with open(top / name, "rb") as file:
                    content = _TIME.sub(b"", file.read(_HASHED_BYTES))
                if status.st_size > _HASHED_BYTES:
                    content += b"%d %d" % (status.st_size, status.st_mtime_ns)
        if not stat.S_ISDIR(status.st_mode):
            found[name] = hashlib.sha256(b"%d " % status.st_mode + content).digest()
    return found


def changes(before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    """Hidden files come last, since they say least about what happened."""
    changed = {name for name, _ in before.items() ^ after.items()}
    return tuple(sorted(changed, key=lambda name: ("/." in name, name)))


def _entries(top: Path, skipped: tuple[str, ...] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """A folder comes before what it holds, and no link is followed."""
    pending = [""]
    while pending:
        folder = pending.pop()
        with suppress(OSError), os.scandir(top / folder) as entries:
            for entry in entries:
                name = os.path.join(folder, entry.name)
                if name not in skipped and len(name) <= _MAX_PATH:
                    yield name, entry.stat(follow_symlinks=False)
                    pending += [name] * entry.is_dir(follow_symlinks=False)
