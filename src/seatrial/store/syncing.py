"""Wait for the disk, where a power cut would otherwise cost something that cannot be had again."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_AT_ONCE = 16  # syncs that overlap share one flush of the drive
# A folder may be closed to reading, and some shared file systems cannot sync one.
_CANNOT = (errno.EACCES, errno.EINVAL, errno.ENOTSUP)
_FLUSH_DRIVE: int | None = getattr(fcntl, "F_FULLFSYNC", None)  # macOS leaves that out of `fsync`
_RECORDS: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("records", default=())


def sync(paths: Iterable[Path]) -> None:
    """A file's bytes, or a folder's names, are on the disk on return. A new file needs both."""
    distinct = list(dict.fromkeys(paths))
    if len(distinct) > _AT_ONCE:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(_sync, (distinct[n::_AT_ONCE] for n in range(_AT_ONCE))))
    else:
        _sync(distinct)


def sync_tree(top: Path) -> None:
    """With the name of `top`. No link is followed."""
    inner = (path for path in top.rglob("*") if not path.is_symlink())
    sync([*inner, top, top.parent])


@contextmanager
def resting_on(record: Callable[[], None]) -> Iterator[None]:
    """Within the block, and the tasks that it starts, `sync_records` also calls `record`."""
    outer = _RECORDS.set((*_RECORDS.get(), record))
    try:
        yield
    finally:
        _RECORDS.reset(outer)


def sync_records() -> None:
    """Before an effect that must not be repeated: the run's journal, and all that leads to it.

    A parent or a batch that had lost its record of the run would begin another.
    """
    for record in _RECORDS.get():
        record()


def _sync(paths: list[Path]) -> None:
    for path in paths:
        try:
            file = os.open(path, os.O_RDONLY)
            try:
                os.fsync(file)
                if _FLUSH_DRIVE and path is paths[-1]:
                    with suppress(OSError):  # a network's disk has no such call
                        fcntl.fcntl(file, _FLUSH_DRIVE)
            finally:
                os.close(file)
        except OSError as error:
            if error.errno not in _CANNOT:
                raise
