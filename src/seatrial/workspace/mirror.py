"""The stage's files on disk: copies them in, reads them back, and puts any one back as it was."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import (
    OTHER,
    Entry,
    is_folder,
    new_file,
    read_known,
    remove,
    set_closed,
    write_all,
    write_entry,
)
from seatrial.workspace.originals import Originals
from seatrial.workspace.scan import Mark, Scanner, mark

_YIELD_EVERY = 200  # files copied between chances for Ctrl-C and for other runs


class Mirror:
    """`base` is what the workspace held at the start. No file shares its inode with the user's."""

    def __init__(self, workspace: Path, root: Path, blobs: Blobs) -> None:
        self.base: dict[str, Entry] = {}
        self.scanner = Scanner(root)
        self.originals = Originals(root.parent)
        self.root, self._workspace, self._blobs = root, workspace, blobs
        self._times: dict[str, int] = {}

    async def fill(self, paths: Iterable[str], copied: Callable[[str, Entry], None]) -> None:
        """`paths` has each folder before its content. Nothing else may write here meanwhile."""
        source, target = f"{self._workspace}/", f"{self.root}/"
        marks: dict[str, Mark] = {}
        for index, path in enumerate(paths):
            if index % _YIELD_EVERY == 0:
                await asyncio.sleep(0)
            try:
                status = os.lstat(source + path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            entry, data = read_known(source + path, status)
            if entry is OTHER:
                continue
            if stat.S_ISREG(status.st_mode):
                self._times[path] = status.st_mtime_ns
                marks[path] = _write_dated(target + path, entry, data, status.st_mtime_ns)
            else:
                _write(target + path, entry, data)
            self.base[path] = entry
            self.originals.add(entry.digest, data)
            copied(path, entry)
        for path, written in marks.items():  # so that the first scan need not read them again
            self.scanner.note(path, self.base[path], written)

    def content(self, entry: Entry) -> bytes:
        if entry.digest in self.originals:
            return self.originals.get(entry.digest)
        return self._blobs.get(entry.digest) if entry.digest else b""

    def size(self, entry: Entry) -> int:
        is_original = entry.digest in self.originals
        return self.originals.size(entry.digest) if is_original else len(self.content(entry))

    def original(self, path: str) -> bytes | None:
        """`None` where the workspace held nothing, or a folder."""
        entry = self.base.get(path)
        return self.content(entry) if entry and not is_folder(entry) else None

    def put(self, path: str, entry: Entry | None) -> None:
        """Make `path` hold `entry`, without following a link that a command left on the way."""
        for part in map(str, reversed(PurePosixPath(path).parents[:-1])):
            if not _is_real_folder(parent := self.root / part):
                if entry is None:
                    return
                remove(parent)
                _write(parent, self._folder(part), b"")
        file = self.root / path
        if entry and is_folder(entry) and _is_real_folder(file):
            set_closed(file, entry.closed)  # and what it holds stays
            return
        remove(file)
        if entry and path in self._times and entry == self.base[path]:
            _write_dated(file, entry, self.content(entry), self._times[path])
        elif entry:
            _write(file, entry, self.content(entry))

    def rebase(self, path: str, before: Entry | None) -> None:
        """Take the workspace to have held `before` at `path`."""
        was_folder = is_folder(self.base.get(path))
        if before and was_folder and is_folder(before):
            self.base[path] = before
            return
        inside = [p for p in self.base if p.startswith(f"{path}/")] if was_folder else []
        if before is None and inside:
            return  # the user has put files of their own there
        for gone in (path, *inside):
            self.base.pop(gone, None)
            self._times.pop(gone, None)
        if before:
            self.base |= {p: self._folder(p) for p in map(str, PurePosixPath(path).parents[:-1])}
            self.base[path] = before
            self.originals.add(before.digest, self.content(before))

    def expose(self, paths: Iterable[str], mounts: bool) -> None:
        """With `mounts`, the sandbox binds the originals over placeholders; else they are links."""
        for path in paths:
            original, here = self._workspace / path, self.root / path
            if not mounts:
                remove(here)
                here.symlink_to(original)
            elif here.is_symlink() or not here.exists():
                remove(here)
                here.mkdir() if original.is_dir() else here.touch()

    def _folder(self, path: str) -> Entry:
        entry = self.base.get(path)
        return entry if entry and is_folder(entry) else Entry("folder")


def _is_real_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _write(path: str | Path, entry: Entry, data: bytes) -> None:
    """Whatever the umask, or the next scan would find a change."""
    write_entry(path, entry, data)
    if entry.kind != "link":
        set_closed(path, entry.closed)


def _write_dated(path: str | Path, entry: Entry, data: bytes, time_ns: int) -> Mark:
    """An original keeps its time, or `make` would take an old build for a fresh one."""
    file = new_file(path, entry)
    try:
        set_closed(file, entry.closed)
        write_all(file, data)
        os.utime(file, ns=(time_ns, time_ns))
        return mark(os.fstat(file))
    finally:
        os.close(file)
