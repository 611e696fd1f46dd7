"""Files that a command writes for people, and replaces only while nobody has edited them.

The last line is a seal: a comment in the file's own language, with `{}` for a digest of the rest.
"""

import hashlib
import os
import shlex
from pathlib import Path

from seatrial.core.problem import DISK_FULL, SeatrialError

_MAX_BYTES = 64 << 20  # more than any drawing or report has


def require_place(file: Path) -> None:
    """Raises `SeatrialError` unless a regular file can be there."""
    if not os.path.isdir(file.parent):
        hint = shlex.join(("mkdir", "-p", "--", str(file.parent)))
        message = f"there is no folder `{file.parent}`"
        raise SeatrialError("NOT_FOUND", message, hint=hint, path=str(file))
    if os.path.exists(file) and not os.path.isfile(file):
        raise SeatrialError("INVALID_ARGUMENT", f"`{file}` is not a regular file", path=str(file))


def is_free(file: Path, seal: str) -> bool:
    """Whether nothing is lost by writing there. A checkout may have changed the line ends."""
    if not os.path.lexists(file):
        return True
    try:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return False
        data = file.read_bytes().replace(b"\r\n", b"\n")
    except OSError:
        return False
    return data == _sealed(data[: data.rfind(b"\n", 0, -1) + 1], seal)


def write_sealed(file: Path, data: bytes, seal: str) -> None:
    """In one step. A link is replaced, and what it leads to stays. `data` ends in a line end."""
    partial = file.with_name(f".partial-{os.urandom(6).hex()}")
    try:
        try:
            partial.write_bytes(_sealed(data, seal))
            if file.is_file():
                partial.chmod(file.stat().st_mode & 0o777)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        code = "DISK_FULL" if error.errno in DISK_FULL else "IO_ERROR"
        message = f"`{file}` cannot be written: {error.strerror}"
        raise SeatrialError(code, message, path=str(file)) from None


def _sealed(data: bytes, seal: str) -> bytes:
    return data + seal.format(hashlib.sha256(data).hexdigest()[:16]).encode()
