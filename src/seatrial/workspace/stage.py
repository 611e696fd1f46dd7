"""The stage: a copy of the workspace that the model works on.

Tools and commands change the copy freely. `settle` then reads it, undoes what is not allowed, and
records the rest as a revision. `reset` makes the copy exactly the workspace plus that revision, so
a check judges what promotion would deliver and nothing else.
"""

import asyncio
import os
import stat
import tempfile
import time
from pathlib import Path, PurePosixPath

from seatrial.core.events import UNCHANGED
from seatrial.core.text import encodable
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import (
    FOLDER,
    OTHER,
    Change,
    Entry,
    read_entry,
    remove,
    save_revision,
    write_entry,
)
from seatrial.workspace.ignore import Role, Roles
from seatrial.workspace.judge import Judge
from seatrial.workspace.survey import survey

_YIELD_EVERY = 200  # files copied between chances for Ctrl-C and for other runs
# A file written this recently could change again without its timestamps showing it.
_CLOCK_TICK_NS = 50_000_000
_COARSE_CLOCK_TICK_NS = 2_000_000_000

PROTECTED = "it is protected, because the checks depend on it"
NOT_KEPT = "it is ignored or secret, so it would never reach the workspace"


class Stage:
    """With `mounts`, the sandbox binds exposed paths over placeholders; else they are links."""

    def __init__(
        self, workspace: Path, root: Path, blobs: Blobs, roles: Roles, judge: Judge, mounts: bool
    ) -> None:
        self.workspace, self.root, self.judge = workspace, root, judge
        self.exposed: set[str] = set()  # read from the original, never copied
        self.changes: list[Change] = []
        self.revision = UNCHANGED
        self._blobs, self._roles, self._mounts = blobs, roles, mounts
        self._base: dict[str, Entry] = {}
        self._frozen: set[str] = set()  # copied, but ignored
        self._seen: dict[str, tuple[tuple[int, ...], Entry]] = {}
        # The originals lie end to end in one file: far quicker than a second tree of copies.
        self._pack = tempfile.TemporaryFile(dir=root.parent)  # noqa: SIM115
        self._packed: dict[str, tuple[int, int]] = {}

    async def fill(self) -> None:
        self.root.mkdir()
        found = await survey(self.workspace, self._roles)
        self.exposed, self._frozen = found.exposed, found.frozen
        for index, path in enumerate(found.copied):
            if index % _YIELD_EVERY == 0:
                await asyncio.sleep(0)
            entry, data = read_entry(f"{self.workspace}/{path}")
            if entry is None or entry == OTHER:
                continue
            write_entry(f"{self.root}/{path}", entry, data)
            self._base[path] = entry
            if entry.digest not in self._packed:
                self._packed[entry.digest] = self._pack.tell(), len(data)
                self._pack.write(data)
        self._pack.flush()
        self._expose()

    def close(self) -> None:
        self._pack.close()

    def refusal(self, path: str, content: bytes | None) -> str | None:
        """Why a tool may not put `content` at `path` (with `None`, a folder), if it may not."""
        parts = PurePosixPath(path)
        for part in map(str, (*reversed(parts.parents[:-1]), parts)):
            if not self._is_tracked(part, part != path or content is None):
                return NOT_KEPT
        before = self._base.get(path)
        if content is not None and self.judge.forbids(path, self._original(before), content):
            return PROTECTED
        return None

    def settle(self) -> dict[str, str]:
        """Record the stage as the newest revision. Returns the paths put back, with the reasons."""
        undone: dict[str, str] = {}
        changes = self._differences(self._scan()[0], self._base)
        while refused := {c.path: why for c in changes if (why := self._objection(c))}:
            for path in refused:
                self._put(path, self._base.get(path))
            undone |= refused
            changes = self._differences(self._scan()[0], self._base)
        self.changes = [change for change in changes if change.path not in self._frozen]
        for change in self.changes:
            if change.before and change.before.digest and change.before.digest not in self._blobs:
                self._blobs.put(self._content(change.before))
            if change.after and change.after.digest and change.after.digest not in self._blobs:
                self._blobs.put(read_entry(self.root / change.path)[1])
        self.revision = save_revision(self.changes, self._blobs)
        self._expose()
        return undone

    def discard(self) -> None:
        """Go back to the workspace as it was at the start."""
        self.changes, self.revision = [], UNCHANGED
        self.reset()

    def reset(self) -> None:
        """Drop everything that is not the workspace or the newest revision."""
        found, litter = self._scan()
        for path in litter:
            remove(self.root / path)
        entries = self._base | {change.path: change.after for change in self.changes}
        wanted = {path: entry for path, entry in entries.items() if entry}
        for change in self._differences(found, wanted):
            self._put(change.path, change.before)
        self._expose()

    def _is_tracked(self, path: str, is_folder: bool) -> bool:
        if path in self.exposed or path in self._frozen:
            return False
        return path in self._base or self._roles.of(path, is_folder) is Role.TRACKED

    def _objection(self, change: Change) -> str | None:
        path, after = change.path, change.after
        if path in self._frozen:
            return None
        if after == OTHER or encodable(path) != path:
            return "it is too large, a special file, or its name is not UTF-8"
        if after and after.kind == "link" and not self._stays_inside(path):
            return "it is a link that leads outside the workspace"
        if after != FOLDER and any(exposed.startswith(f"{path}/") for exposed in self.exposed):
            return "it holds a read-only folder"
        content = read_entry(self.root / path)[1] if after and after != FOLDER else None
        original = self._original(change.before)
        if original is None and content is None:
            return None
        return PROTECTED if self.judge.forbids(path, original, content) else None

    def _stays_inside(self, link: str) -> bool:
        file = self.root / link
        inside = Path(os.path.realpath(file)).is_relative_to(self.root)
        return inside and not file.readlink().is_absolute()

    def _scan(self) -> tuple[dict[str, Entry], list[str]]:
        """What the stage holds, and the litter in it: new paths that are never promoted."""
        found: dict[str, Entry] = {}
        litter: list[str] = []
        folders = [""]
        while folders:
            folder = folders.pop()
            _allow_owner(f"{self.root}/{folder}", stat.S_IRWXU)
            for item in list(os.scandir(f"{self.root}/{folder}")):
                path = folder + item.name
                is_folder = item.is_dir(follow_symlinks=False)
                if path in self.exposed or path == ".git":
                    continue
                if path not in self._base and not self._is_tracked(path, is_folder):
                    litter.append(path)
                elif is_folder:
                    found[path] = FOLDER
                    folders.append(f"{path}/")
                else:
                    found[path] = self._entry(path, item)
        return found, litter

    def _entry(self, path: str, item: os.DirEntry[str]) -> Entry:
        status = item.stat(follow_symlinks=False)
        mark = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (seen := self._seen.get(path)) and seen[0] == mark:
            return seen[1]
        if stat.S_ISREG(status.st_mode):
            _allow_owner(item.path, stat.S_IRUSR)
        entry = read_entry(item.path)[0] or OTHER
        tick = _CLOCK_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_CLOCK_TICK_NS
        if time.time_ns() - status.st_ctime_ns > tick:
            self._seen[path] = mark, entry
        return entry

    @staticmethod
    def _differences(found: dict[str, Entry], wanted: dict[str, Entry]) -> list[Change]:
        paths = sorted({path for path, _ in found.items() ^ wanted.items()})
        return [Change(path, wanted.get(path), found.get(path)) for path in paths]

    def _original(self, entry: Entry | None) -> bytes | None:
        return self._content(entry) if entry and entry != FOLDER else None

    def _content(self, entry: Entry) -> bytes:
        if entry.digest in self._packed:
            offset, size = self._packed[entry.digest]
            return os.pread(self._pack.fileno(), size, offset)
        return self._blobs.get(entry.digest) if entry.digest else b""

    def _put(self, path: str, entry: Entry | None) -> None:
        """Make `path` hold `entry`, without following a link that a command left on the way."""
        for parent in (self.root / part for part in reversed(PurePosixPath(path).parents[:-1])):
            if parent.is_symlink() or not parent.is_dir():
                if entry is None:
                    return
                remove(parent)
                parent.mkdir()
        remove(self.root / path)
        if entry:
            write_entry(self.root / path, entry, self._content(entry))

    def _expose(self) -> None:
        for path in self.exposed:
            original, here = self.workspace / path, self.root / path
            if not self._mounts:
                remove(here)
                here.symlink_to(original)
            elif here.is_symlink() or not here.exists():
                remove(here)
                here.mkdir() if original.is_dir() else here.touch()


def _allow_owner(path: str, bits: int) -> None:
    """A command may have taken away our own right to read what it made."""
    mode = os.lstat(path).st_mode
    if mode & bits != bits:
        os.chmod(path, stat.S_IMODE(mode) | bits)
