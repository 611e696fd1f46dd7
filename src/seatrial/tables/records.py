"""Lines of CSV as records, each a list of cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from seatrial.tables.rows import MAX_ROW_CHARACTERS, TOO_LONG, BadRow
from seatrial.tables.text import Line

Record = tuple[int, list[str]]

_UNCLOSED = "a quotation mark opens a cell, and nothing closes it"
_STRAY = 'a quoted cell goes on after its closing mark; write a `"` inside it as `""`'


class _Broken(Exception):
    pass


class _Feed:
    """Hands lines to the parser, and remembers those of the record at hand."""

    def __init__(self, lines: Iterable[Line | BadRow]) -> None:
        self._lines = iter(lines)
        self.returned: deque[Line | BadRow] = deque()
        self.taken: list[Line | BadRow] = []
        self._size = 0

    def begin(self) -> None:
        self.taken, self._size = [], 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self.returned.popleft() if self.returned else next(self._lines)
        self.taken.append(line)
        if isinstance(line, BadRow):
            raise _Broken(line.message)
        self._size += len(line[1])
        if self._size > MAX_ROW_CHARACTERS:
            raise _Broken(f"{TOO_LONG}, or {_UNCLOSED}")
        return line[1]


def records(
    lines: Iterable[Line | BadRow], separator: str, strict: bool = True
) -> Iterator[Record | BadRow]:
    """Records that hold something, with their cells stripped.

    A quotation mark that is never closed costs one row: the lines that it swallowed are read again.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    feed, read_again_to = _Feed(lines), 0
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=strict)
    while True:
        feed.begin()
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except _Broken as error:
            cells, fault = None, str(error)
        except csv.Error as error:
            cells = _hand_written(feed.taken, separator)
            fault = _UNCLOSED if "end of data" in str(error) else _STRAY
        first, last = _number(feed.taken[0]), _number(feed.taken[-1])
        if cells is not None:
            if any(cells := [cell.strip() for cell in cells]):
                yield first, cells
        elif first > read_again_to:  # once only, or the time could grow with the square
            feed.returned.extendleft(reversed(feed.taken[1:]))
            read_again_to = last
            yield BadRow(first, fault)
        else:
            yield BadRow(first, fault + f" (it runs to line {last})" * (last > first))


def _hand_written(taken: list[Line | BadRow], separator: str) -> list[str] | None:
    """One line with spaces after its closing marks, or with tabs and no quoting at all."""
    if len(taken) > 1 or isinstance(taken[0], BadRow):
        return None
    line = taken[0][1]
    tidy = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)
    try:
        return next(csv.reader([tidy], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split("\t") if separator == "\t" else None


def _number(line: Line | BadRow) -> int:
    return line.line if isinstance(line, BadRow) else line[0]
