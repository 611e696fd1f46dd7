"""The errors of this package, which all point to the same next step."""

from pathlib import Path

from seatrial.core.problem import SeatrialError


def failure(
    code: str, message: str, *, path: Path | None = None, details: str | None = None
) -> SeatrialError:
    where = None if path is None else str(path)
    return SeatrialError(code, message, hint="seatrial doctor", path=where, details=details)


def unconvertible(reason: str) -> SeatrialError:
    return failure(
        "INVALID_ARGUMENT",
        f"the model cannot be converted ({reason}); name a repository that holds GGUF files",
    )
