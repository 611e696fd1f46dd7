"""Checks that read the stage's files, and run nothing."""

import re
from collections.abc import Iterator

from seatrial.checks.answers import shown
from seatrial.checks.grounding import Source
from seatrial.core.fields import is_blank, leaves
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import format_of, parse_file
from seatrial.workspace.changes import MAX_FILE_BYTES, changed_paths
from seatrial.workspace.judge import globs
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
    format = format_of(check.path)
    data, text = _content(view, check.path, format), _content(view, check.source, "text")
    if problems := [content for content in (data, text) if isinstance(content, Problem)]:
        yield from problems
        return
    source = Source(text)
    values = [value for _, value in leaves(data[1:] if format == "csv" else data)]
    if all(map(is_blank, values)):
        yield Problem("FILE_INVALID", f"`{check.path}` holds no values", check.path)
    for value in dict.fromkeys(v for v in values if not (is_blank(v) or isinstance(v, bool))):
        if not _occurs(value, source):
            message = f"`{check.path}` has {shown(value)}, which is not in `{check.source}`"
            yield Problem("NOT_GROUNDED", message, check.path)


def unchanged(check: fmt.Unchanged, view: View) -> Iterator[Problem]:
    for path in globs([check.path]).match_files(changed_paths(view.stage.changes)):
        yield Problem("CHANGED", f"`{path}` must stay as it was", str(path))


def _occurs(value: Json, source: Source) -> bool:
    """A conversion may respell a number or a date."""
    text = str(value)
    numeric = not isinstance(value, str) or re.fullmatch(r"-?[\d.,]+", text)
    return (
        not source.fault(text, "quote")
        or (bool(numeric) and not source.fault(value, "number"))
        or not source.fault(text, "date")
    )


def _content(view: View, path: str, format: fmt.FileFormat) -> Json:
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
        return parse_file(format, data)
    except ValueError as error:
        return Problem("FILE_INVALID", f"`{path}` is not valid {format}: {error}", path)
