"""The one type for what a person or a model must fix."""

import errno
from typing import Literal

from msgspec import Struct

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Severity = Literal["error", "warning", "note"]


class Problem(Struct, frozen=True):
    """An error for the operator, or a finding of a check. Only severity `error` blocks.

    `message` is one sentence that starts in lower case and has no full stop. `path` names the
    file or field. `hint` is a shell command that runs as it stands. `source` names the check.
    A check may give `entities`, `measured` and `threshold`, which `message` then states too.
    """

    code: str
    message: str
    path: str | None = None
    hint: str | None = None
    severity: Severity = "error"
    details: str | None = None
    source: str | None = None
    entities: tuple[str, ...] | None = None
    measured: float | int | str | None = None
    threshold: float | int | str | None = None


class SeatrialError(Exception):
    """Raised for input or an environment that only the operator can fix."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str | None = None,
        path: str | None = None,
        details: str | None = None,
    ) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, path, hint, details=details)

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can cross between processes, whatever arguments a subclass takes."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class OptionMissing(SeatrialError):
    """The same command would get further with `words` added, so a frontend makes that the hint.

    With `rehearse` it is a dry run, since a program may run a hint unread.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *words: str,
        rehearse: bool = False,
        **more: str | None,
    ) -> None:
        super().__init__(code, message, **more)
        self.words, self.rehearse = words, rehearse


class Malformed(Exception):
    """What is wrong at one line of a file. Whoever reads the file names it, and leaves it out."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line
