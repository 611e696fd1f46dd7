"""The files that `trial` writes for a CI job and for people."""

import os
from pathlib import Path

from seatrial.commands import trial_parameters
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.trial.junit import junit
from seatrial.trial.scores import Trial


def require_targets(given: trial_parameters.Trial) -> None:
    """Before anything is paid for. Only an earlier report is ever replaced."""
    if given.junit is not None:
        file = Path(given.junit)
        if os.path.lexists(file) and not (file.is_file() and _is_junit(file)):
            message = f"`{file}` exists, and is no JUnit report"
            raise SeatrialError("CONFLICT", message, path=str(file))
        parent = next(parent for parent in file.absolute().parents if parent.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
            raise SeatrialError("PERMISSION_DENIED", f"no file can be made in `{parent}`")


def write_files(given: trial_parameters.Trial, found: Trial, cases: dict[str, fmt.Case]) -> None:
    if given.junit is not None:
        Path(given.junit).parent.mkdir(parents=True, exist_ok=True)
        Path(given.junit).write_bytes(junit(found))


def _is_junit(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(512)
    return not head or b"<testsuite" in head
