"""A revision is the list of paths at which the stage differs from the workspace."""

import os
import shutil
import stat
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.events import UNCHANGED
from seatrial.store.blobs import Blobs, sha256

MAX_FILE_BYTES = 64 << 20  # files are held in memory; larger ones are read-only and not staged
_READ_BY_OTHERS = stat.S_IRGRP | stat.S_IROTH


class Entry(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is at a path. A link's content is its target. `other` is never staged or promoted.

    Of a mode it has what matters wherever the file goes: whether it runs, and in `closed` those of
    the bits for reading by the group and by others that it lacks.
    """

    kind: Literal["file", "link", "folder", "other"]
    digest: str = ""
    executable: bool = False
    closed: int = 0


OTHER = Entry("other")


class Change(Struct, frozen=True):
    path: str
    before: Entry | None
    after: Entry | None

    @property
    def closed(self) -> int:
        """The bits for reading that either side lacks. It has no say in the others."""
        return (self.before.closed if self.before else 0) | (self.after.closed if self.after else 0)

    def comparable(self, entry: Entry | None) -> Entry | None:
        """Without what the user or a umask has closed besides, which makes it no other file."""
        return entry and replace(entry, closed=entry.closed & self.closed)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def closed_in(mode: int) -> int:
    return ~mode & _READ_BY_OTHERS


def with_closed(mode: int, closed: int) -> int:
    """The permissions of `mode`, opened or closed to the group and to others as `closed` says."""
    mode = stat.S_IMODE(mode)
    for read, run, whole in ((0o040, 0o010, 0o070), (0o004, 0o001, 0o007)):
        if closed & read and mode & read:
            mode &= ~whole
        elif not (closed & read or mode & read):
            mode |= read | (run if mode & stat.S_IXUSR else 0)
    return mode


def set_closed(place: str | Path | int, closed: int) -> None:
    if closed_in(mode := os.stat(place).st_mode) != closed:
        os.chmod(place, with_closed(mode, closed))


def mode_of(path: Path) -> int:
    """Zero where nothing is. It raises if that cannot be told, which `is_dir` and its kin hide."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def read_entry(path: str | Path) -> tuple[Entry | None, bytes]:
    """What is at `path`, and its content. A link is not followed."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None, b""
    return read_known(path, status)


def read_known(path: str | Path, status: os.stat_result) -> tuple[Entry, bytes]:
    """As `read_entry`, for a path whose `lstat` is at hand."""
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", closed=closed_in(status.st_mode)), b""
    if stat.S_ISLNK(status.st_mode):
        data = os.fsencode(os.readlink(path))
        return Entry("link", sha256(data)), data
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        return OTHER, b""
    file = os.open(path, os.O_RDONLY)  # a file object would double the system calls
    try:
        data = os.read(file, status.st_size + 1)
        if len(data) != status.st_size:  # a short read, or the file is being written
            with open(file, "rb", closefd=False) as stream:
                data += stream.read()
    finally:
        os.close(file)
    mode = status.st_mode
    return Entry("file", sha256(data), bool(mode & stat.S_IXUSR), closed_in(mode)), data


def write_entry(path: str | Path, entry: Entry, data: bytes) -> None:
    """Make `entry` at a path where nothing is. The umask may close it further."""
    if entry.kind == "folder":
        os.mkdir(path, with_closed(0o777, entry.closed))
    elif entry.kind == "link":
        os.symlink(os.fsdecode(data), path)
    else:
        file = new_file(path, entry)
        try:
            write_all(file, data)
        finally:
            os.close(file)


def new_file(path: str | Path, entry: Entry) -> int:
    mode = with_closed(0o777 if entry.executable else 0o666, entry.closed)
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]


def remove(path: Path) -> None:
    """Remove whatever is at `path`, read-only folders included. A link is not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(folder):
                os.chmod(folder, 0o700)
    shutil.rmtree(path)


def save_revision(changes: list[Change], blobs: Blobs) -> str:
    return blobs.put(msgspec.json.encode(changes)) if changes else UNCHANGED


def copy_revision(changes: list[Change], source: Blobs, target: Blobs) -> str:
    for change in changes:
        for entry in (change.before, change.after):
            if entry and entry.digest:
                target.put(source.get(entry.digest))
    return save_revision(changes, target)


def load_revision(revision: str, blobs: Blobs) -> list[Change]:
    if revision == UNCHANGED:
        return []
    return msgspec.json.decode(blobs.get(revision), type=list[Change])


def changes_between(old: str, new: str, blobs: Blobs) -> list[Change]:
    """What turns a workspace that has revision `old` into one that has `new`."""
    was, now = ({c.path: c for c in load_revision(revision, blobs)} for revision in (old, new))
    steps = (
        Change(
            path,
            was[path].after if path in was else now[path].before,
            now[path].after if path in now else was[path].before,
        )
        for path in sorted(was.keys() | now.keys())
    )
    return [step for step in steps if step.before != step.after]


def changed_paths(changes: list[Change]) -> tuple[str, ...]:
    """The paths worth naming: a folder is left out when a change inside it implies it."""
    parents = {os.path.dirname(change.path) for change in changes}
    return tuple(change.path for change in changes if change.path not in parents)
