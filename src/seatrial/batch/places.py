"""Where a batch's files lie, and how one process gets its ledger to itself."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from seatrial.batch.ledger import Header, Ledger
from seatrial.batch.sheet import SUFFIXES
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names

ANOTHER = "name another file with `--output`"


def output_at(named: Path) -> Path:
    """A link is followed, so that the ledger lies beside the rows."""
    output = named.resolve() if named.is_symlink() else named
    if output.suffix.lower() not in SUFFIXES:
        message = f"the name of `--output` must end in one of {names(SUFFIXES)}"
        raise SeatrialError("INVALID_ARGUMENT", message)
    return output


def ledger_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.ledger")


def files_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.files")


def own_paths(output: Path) -> tuple[Path, ...]:
    """All that the batch writes, which its runs must not find in their workspace."""
    output = output.resolve()
    return output, ledger_of(output), Path(f"{ledger_of(output)}-wal"), files_of(output)


@contextmanager
def held_ledger(output: Path, *, copy: bool = False) -> Iterator[tuple[Ledger, Header | None]]:
    """With its header. One that was made here, and never got a header, is deleted again."""
    _require_place(output)
    with ExitStack() as stack:
        path = ledger_of(output).absolute()
        if copy:
            path = _copied(path, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        is_new = stack.enter_context(_locked(path, output))
        try:
            ledger = stack.enter_context(closing(Ledger(path)))
            try:
                yield ledger, _header(ledger, output)
            finally:
                if is_new and not ledger.has_committed:
                    ledger.close()
                    path.unlink()
        except sqlite3.DatabaseError as error:
            raise _unreadable(output, error) from None


def _header(ledger: Ledger, output: Path) -> Header | None:
    try:
        return ledger.header()
    except (ValueError, LookupError, TypeError, msgspec.DecodeError) as error:
        raise _unreadable(output, error) from None


def _require_place(output: Path) -> None:
    if not output.parent.is_dir():
        raise SeatrialError("NOT_FOUND", f"there is no folder `{output.parent}`")
    for path in (output, ledger_of(output), files_of(output)):
        odd = path != files_of(output) and path.exists() and not path.is_file()
        if odd or (path != output and path.is_symlink()):
            raise SeatrialError("CONFLICT", f"`{path}` is in the way; {ANOTHER}", path=str(path))


def _copied(ledger: Path, folder: Path) -> Path:
    for name in (ledger.name, f"{ledger.name}-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(ledger.with_name(name), folder / name)
    return folder / ledger.name


@contextmanager
def _locked(ledger: Path, output: Path) -> Iterator[bool]:
    """Whether the ledger is new. The lock ends with the process, however that ends."""
    file = os.open(ledger, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.fstat(file).st_nlink > 0  # or its last holder has just deleted it
        except BlockingIOError:
            is_ours = False
        if not is_ours:
            raise SeatrialError("CONFLICT", f"another process is writing `{output}`")
        yield not os.fstat(file).st_size
    finally:
        os.close(file)


def _unreadable(output: Path, error: Exception) -> SeatrialError:
    ledger = ledger_of(output)
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return SeatrialError("DISK_FULL", f"the disk is full at `{ledger}`", hint="df -h")
    code = "IO_ERROR" if isinstance(error, sqlite3.OperationalError) else "UNREADABLE_RUN"
    return SeatrialError(code, f"`{ledger}` cannot be used: {error}", path=str(ledger))
