"""Read what a stage holds, hashing only the files that may have changed."""

import os
import stat
import time
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from seatrial.workspace.changes import OTHER, Change, Entry, closed_in, read_entry

# A file written this recently could change again without its timestamps showing it.
_CLOCK_TICK_NS = 50_000_000
_COARSE_CLOCK_TICK_NS = 2_000_000_000

# No command can set a file's change time, so no write leaves this as it was.
Mark = tuple[int, int, int, int]


class Scanner:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: dict[str, tuple[Mark, Entry]] = {}

    def scan(
        self, skipped: Container[str], belongs: Callable[[str, bool], bool]
    ) -> tuple[dict[str, Entry], list[str]]:
        """What belongs in the stage, and the litter in it: new paths that are never promoted."""
        found: dict[str, Entry] = {}
        litter: list[str] = []
        folders = [""]
        while folders:
            folder = folders.pop()
            for item in _listing(f"{self._root}/{folder}"):
                path = folder + item.name
                is_folder = item.is_dir(follow_symlinks=False)
                if path in skipped or path == ".git":
                    continue
                if not belongs(path, is_folder):
                    litter.append(path)
                elif is_folder:
                    found[path] = Entry("folder", closed=closed_in(item.stat().st_mode))
                    folders.append(f"{path}/")
                else:
                    status = item.stat(follow_symlinks=False)
                    seen = self._seen.get(path)
                    if seen and seen[0] == mark(status):
                        found[path] = seen[1]
                    else:
                        found[path] = self._read(path, status)
        return found, litter

    def note(self, path: str, entry: Entry, since: Mark) -> None:
        """`path` holds `entry`, and has done so since it got this mark."""
        changed_ns = since[-1]
        tick = _CLOCK_TICK_NS if changed_ns % 1_000_000_000 else _COARSE_CLOCK_TICK_NS
        if time.time_ns() - changed_ns > tick:
            self._seen[path] = since, entry

    def _read(self, path: str, status: os.stat_result) -> Entry:
        file = f"{self._root}/{path}"
        if stat.S_ISREG(status.st_mode):
            _allow_owner(file, stat.S_IRUSR)
        entry = read_entry(file)[0] or OTHER
        self.note(path, entry, mark(status))
        return entry


def mark(status: os.stat_result) -> Mark:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _listing(folder: str) -> Iterator[os.DirEntry[str]]:
    """Listed through a descriptor, so that an entry's `stat` does not walk its whole path."""
    _allow_owner(folder, stat.S_IRWXU)
    opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield from list(os.scandir(opened))
    finally:
        os.close(opened)


def differences(found: dict[str, Entry], wanted: dict[str, Entry]) -> list[Change]:
    paths = sorted({path for path, _ in found.items() ^ wanted.items()})
    return [Change(path, wanted.get(path), found.get(path)) for path in paths]


def _allow_owner(path: str, bits: int) -> None:
    """A command may have taken away our own right to read what it made."""
    mode = os.lstat(path).st_mode
    if mode & bits != bits:
        os.chmod(path, stat.S_IMODE(mode) | bits)
