"""The files that `trial` writes for a CI job and for people."""

import os
import re
from pathlib import Path

from seatrial.commands.context import Context
from seatrial.commands.trials import parameters
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.paths import real_path
from seatrial.report.file import free_name, require_free, write_page
from seatrial.report.trial_page import trial_page
from seatrial.store.sealed import require_place
from seatrial.trial.junit import junit
from seatrial.trial.scores import Trial

_JUNIT = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<testsuites?[\s/>]")


def require_targets(given: parameters.Trial, context: Context) -> None:
    """Before anything is paid for. Only an earlier report is ever replaced."""
    if given.report is not None:
        require_free(Path(given.report), _elsewhere(context))
    if given.junit is not None:
        file = Path(given.junit)
        _require_apart(file, given)
        if os.path.lexists(file) and not (file.is_file() and _is_junit(file)):
            message = f"`{file}` exists, and is no JUnit report"
            raise SeatrialError("CONFLICT", message, path=str(file))
        require_place(file)


def write_files(
    given: parameters.Trial, found: Trial, cases: dict[str, fmt.Case], context: Context
) -> None:
    if given.report is not None:
        write_page(Path(given.report), trial_page(found, cases), _elsewhere(context))
    if given.junit is not None:
        Path(given.junit).write_bytes(junit(found))


def _require_apart(file: Path, given: parameters.Trial) -> None:
    """These need not exist yet, so looking at the file would not tell."""
    place, agent = real_path(file), Path(given.agent)
    report = [Path(given.report)] if given.report else []
    for other in (*report, agent / fmt.EVIDENCE, agent / fmt.CASES):
        if place.is_relative_to(os.path.realpath(other)):
            message = f"`--junit {file}` would spoil `{other}`"
            raise SeatrialError("INVALID_ARGUMENT", message, path=str(file))


def _elsewhere(context: Context) -> str:
    return context.again("--report", str(free_name(Path("trial.html"))))


def _is_junit(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(512)
    return not head or bool(_JUNIT.match(head))
