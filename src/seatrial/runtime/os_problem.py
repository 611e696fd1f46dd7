"""Say what an error of the operating system means to the operator."""

import errno
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seatrial.core.problem import DISK_FULL, Problem, SeatrialError
from seatrial.core.text import encodable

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
    return Problem(code, f"{reason}{where}", path, f"ls -ld{quoted}")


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
