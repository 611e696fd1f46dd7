"""Say what an error of the operating system means to the operator."""

import errno
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seatrial.core.problem import DISK_FULL, Problem, SeatrialError
from seatrial.core.text import encodable
from seatrial.store.home import cache_folder, state_folder

_DENIED = (errno.EACCES, errno.EPERM, errno.EROFS)


def os_problem(error: OSError) -> Problem:
    named = isinstance(error.filename, str | bytes | os.PathLike)
    path = encodable(os.fsdecode(error.filename)) if named else None
    where = f" at `{path}`" if path else ""
    folder = next((p for p in Path(path or "").absolute().parents if os.path.isdir(p)), "/")
    quoted = f" {shlex.quote(str(folder))}" if path else ""
    if error.errno in DISK_FULL:
        return Problem("DISK_FULL", f"the disk is full{where}", path, f"df -h{quoted}")
    code = "PERMISSION_DENIED" if error.errno in _DENIED else "IO_ERROR"
    reason = (error.strerror or str(error) or type(error).__name__).lower()
    remedy = _remedy(Path(path)) if path and error.errno in _DENIED else ""
    return Problem(code, f"{reason}{where}{remedy}", path, f"ls -ld{quoted}")


def state_problem() -> Problem | None:
    """What the first run would meet, if the state folder cannot be written."""
    if _can_write(state := state_folder()):
        return None
    return os_problem(OSError(errno.EACCES, "no run can be stored", state))


def _remedy(path: Path) -> str:
    own = {"SEATRIAL_HOME": state_folder(), "SEATRIAL_CACHE": cache_folder()}
    for variable, folder in own.items():
        if (path.is_relative_to(folder) or folder.is_relative_to(path)) and not _can_write(folder):
            return f"; set {variable} to a folder that you can write"
    return ""


def _can_write(folder: Path) -> bool:
    nearest = next(filter(os.path.exists, (folder, *folder.parents)))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK)


@contextmanager
def reported() -> Iterator[None]:
    """For errors that come while there is no run yet which could end with them."""
    try:
        yield
    except OSError as error:
        problem = os_problem(error)
        raise SeatrialError(
            problem.code, problem.message, hint=problem.hint, path=problem.path
        ) from None
