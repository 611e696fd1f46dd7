"""Open a file of rows, whatever its form."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from seatrial.core.problem import Malformed, SeatrialError
from seatrial.core.text import names
from seatrial.tables.delimited import read_delimited
from seatrial.tables.objects import read_objects
from seatrial.tables.rows import BadRow, Row
from seatrial.tables.text import Text

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'(?:\[\s*)?\{\s*"')


class Table:
    """Iterate it once. `columns` is a CSV's header; JSON has none, so there it is `None`."""

    def __init__(self, path: Path, stream: BinaryIO, known: Collection[str]) -> None:
        self.path = path
        self.columns: tuple[str, ...] | None = None
        with _blame(path):
            self._text = Text(stream)
            if path.suffix.lower() in _JSON_SUFFIXES or _JSON_OPENING.match(self._text.opening):
                self._rows = read_objects(self._text)
            else:
                self.columns, self._rows = read_delimited(self._text, known)

    def __iter__(self) -> Iterator[Row | BadRow]:
        with _blame(self.path):
            yield from self._rows

    @property
    def encoding_warning(self) -> str | None:
        """For a file of which some line so far was not UTF-8."""
        if not (line := self._text.legacy):
            return None
        return (
            f"line {line} of `{self.path}` is not UTF-8, and was read as Windows-1252; "
            f"if that garbles {names(self._text.guessed)}, save the file as UTF-8"
        )


@contextmanager
def open_table(path: Path, known: Collection[str] = ()) -> Iterator[Table]:
    """`known` are the keys of columns that the caller expects. They tell a header from a title."""
    with _blame(path):
        stream = path.open("rb")
    with stream:
        yield Table(path, stream, known)


@contextmanager
def _blame(path: Path) -> Iterator[None]:
    code, place = "INVALID_ARGUMENT", f"`{path}`"
    try:
        yield
        return
    except Malformed as error:
        place, reason = place + f", line {error.line}" * (error.line > 1), str(error)
    except UnicodeError:
        reason = "its UTF-16 is damaged; save it as UTF-8"
    except FileNotFoundError:
        code, reason = "NOT_FOUND", "there is no such file"
    except OSError as error:
        code = "PERMISSION_DENIED" if isinstance(error, PermissionError) else code
        reason = (error.strerror or str(error)).lower()
    raise SeatrialError(code, f"{place}: {reason}", path=str(path))
