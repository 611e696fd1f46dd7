"""Checks that read the stage's files, and run nothing."""

import re
from collections.abc import Iterator

from seatrial.checks.answers import shown
from seatrial.checks.grounding import Source
from seatrial.core.fields import is_blank, leaves
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import DATA_FORMATS, format_of, parse_file
from seatrial.workspace.changes import MAX_FILE_BYTES, changed_paths
from seatrial.workspace.patterns import globs
from seatrial.workspace.view import View


def file_exists(check: fmt.FileExists, view: View) -> Iterator[Problem]:
    if isinstance(content := _content(view, check.path, check.format), Problem):
        yield content


def pattern(regex: str, path: str, view: View) -> Iterator[Problem]:
    if isinstance(text := _content(view, path, "text"), Problem):
        yield text
    elif not re.search(regex, text, re.MULTILINE):
        yield Problem("PATTERN", f"nothing in `{path}` matches `{regex}`", path)


def grounded_file(check: fmt.GroundedFile, view: View) -> Iterator[Problem]:
    made, given = _holdings(view, check.path), _holdings(view, check.source, as_found=True)
    if isinstance(made, Problem) or isinstance(given, Problem):
        yield from (each for each in (made, given) if isinstance(each, Problem))
        return
    if not made.values:
        yield Problem("FILE_INVALID", f"`{check.path}` holds no values", check.path)
    for value in made.missing_from(given):
        message = f"`{check.path}` has {shown(value)}, which is not in `{check.source}`"
        yield Problem("NOT_GROUNDED", message, check.path)
    for value in given.missing_from(made) if check.complete else ():
        message = f"`{check.path}` lacks {shown(value)}, which is in `{check.source}`"
        yield Problem("VALUE_MISSING", message, check.path)


def unchanged(check: fmt.Unchanged, view: View) -> Iterator[Problem]:
    for path in globs([check.path]).match_files(changed_paths(view.stage.changes)):
        yield Problem("CHANGED", f"`{path}` must stay as it was", str(path))


class _Holdings:
    """The values of a data file, and its text."""

    def __init__(self, data: Json, text: str) -> None:
        found = (value for _, value in leaves(data))
        self.values = {str(v).strip(): v for v in found if not (is_blank(v) or isinstance(v, bool))}
        self._source = Source(text)

    def missing_from(self, other: "_Holdings") -> Iterator[Json]:
        absent = (value for text, value in self.values.items() if text not in other.values)
        return (value for value in absent if not other._states(value))

    def _states(self, value: Json) -> bool:
        """A conversion may respell a number or a date, or turn a value into a key."""
        text, source = str(value), self._source
        if not isinstance(value, str):
            return not source.fault(value, "number")
        numeric = re.fullmatch(r"-?[\d.,' ]+", text) and not source.fault(text, "number")
        return bool(numeric) or not source.fault(text, "quote") or not source.fault(text, "date")


def _holdings(view: View, path: str, as_found: bool = False) -> _Holdings | Problem:
    format = format_of(path)
    text = _content(view, path, "text")
    data = _content(view, path, format, as_found) if format in DATA_FORMATS else None
    if problem := next((each for each in (text, data) if isinstance(each, Problem)), None):
        return problem
    if data and format == "csv":  # a cell a line, or the row `2,150.00` would be one number
        return _Holdings(data[1:], "\n".join(cell for row in data for cell in row))
    return _Holdings(data, text)


def _content(view: View, path: str, format: fmt.FileFormat, as_found: bool = False) -> Json:
    """What the file holds, or the `Problem` with it."""
    try:
        file = view.locate(path).real
    except SeatrialError as error:
        return Problem("FILE_MISSING", str(error), path)
    if not file.is_file():
        return Problem("FILE_MISSING", f"`{path}` does not exist", path)
    if file.stat().st_size > MAX_FILE_BYTES:
        return Problem("FILE_INVALID", f"`{path}` is larger than {MAX_FILE_BYTES >> 20} MiB", path)
    if not (data := file.read_bytes()).strip():
        return Problem("FILE_INVALID", f"`{path}` is empty", path)
    try:
        return parse_file(format, data, as_found=as_found)
    except ValueError as error:
        return Problem("FILE_INVALID", f"`{path}` is not valid {format}: {error}", path)
