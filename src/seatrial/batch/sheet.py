"""The output file, as JSONL or CSV: rendered from rows, and never read for them."""

import codecs
import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Literal

import msgspec

from seatrial.batch.rows import Row
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.tables import BadRow, open_table

SUFFIXES = (".jsonl", ".ndjson", ".csv")
# A ledger names those that its output has, so that a new column does not look like an edit.
EXTRAS = ("task",)

Condition = Literal["missing", "whole", "short", "edited", "foreign"]
"""`short` is a beginning of what it should be. `edited` has a batch's columns, or zeros."""

_TASK_CHARACTERS = 16_000  # a spreadsheet's cell holds 32,767, and an emoji counts twice
_ZEROS = bytes(4)  # what a power cut leaves of a lost block, and no text has
_MARKS = {"id", "verdict", "run_id"}
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # full-width ones too


class Sheet:
    """`fields` are those of the agent's answer. In a CSV, each also has a column of its own."""

    def __init__(
        self, path: Path, fields: tuple[str, ...] = (), extras: tuple[str, ...] = EXTRAS
    ) -> None:
        self._path, self._fields = path, fields
        self._keys = [key for key in Row.__struct_fields__ if key in extras or key not in EXTRAS]
        self._is_csv = path.suffix.lower() == ".csv"
        self._file: io.BufferedWriter | None = None
        self._size = 0

    def condition(self, rows: Iterable[Row]) -> Condition:
        if not self._path.exists():
            return "missing"
        with self._path.open("rb") as stream:
            for piece in self._pieces(rows):
                if (found := stream.read(len(piece))) != piece:
                    return "short" if piece.startswith(found) else self._kinship(found)
            return self._kinship(more) if (more := stream.read(len(_ZEROS))) else "whole"

    def set_aside(self) -> Path:
        """Move the file to a name that nothing has."""
        path = self._path
        places = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
        return path.rename(next(place for place in places if not os.path.lexists(place)))

    def write(self, rows: Iterable[Row]) -> None:
        """Add what a file that is `missing` or `short` lacks. A crash leaves it `short`."""
        self._file, self._size = self._path.open("ab"), 0
        present = self._file.tell()
        for piece in self._pieces(rows):
            self._file.write(piece[max(0, present - self._size) :])
            self._size += len(piece)
        self._file.flush()

    def append(self, row: Row) -> None:
        """Once someone else has saved over the file, nothing more is written into it."""
        if self._file and os.fstat(self._file.fileno()).st_size == self._size:
            self._size += self._file.write(self._line(row))
            self._file.flush()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _pieces(self, rows: Iterable[Row]) -> Iterator[bytes]:
        if self._is_csv:  # without the mark, Excel takes the file for Windows-1252
            fields = (f"output.{name}" for name in self._fields)
            yield codecs.BOM_UTF8 + self._record(self._keys, fields)
        yield from map(self._line, rows)

    def _line(self, row: Row) -> bytes:
        record = {key: getattr(row, key) for key in self._keys} | {"cost": row.cost.usd}
        if not self._is_csv:
            # Many readers also split lines at these three, which JSON leaves as they are.
            line = msgspec.json.encode(record).replace(b"\xc2\x85", rb"\u0085")
            line = line.replace(b"\xe2\x80\xa8", rb"\u2028").replace(b"\xe2\x80\xa9", rb"\u2029")
            return line + b"\n"
        record |= {"files": "\n".join(row.files), "deleted": "\n".join(row.deleted)}
        if len(row.task) > _TASK_CHARACTERS:
            record["task"] = row.task[:_TASK_CHARACTERS] + "…"
        answer = row.output if isinstance(row.output, dict) else {}
        return self._record([record[key] for key in self._keys], map(answer.get, self._fields))

    def _record(self, values: Sequence[Json], fields: Iterable[Json]) -> bytes:
        """All text is quoted, so a spreadsheet that splits at semicolons finds no new cell."""
        after, line = self._keys.index("output") + 1, io.StringIO()
        cells = map(_cell, (*values[:after], *fields, *values[after:]))
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        return line.getvalue().encode()

    def _kinship(self, first_difference: bytes) -> Condition:
        if _ZEROS in first_difference:
            return "edited"
        try:
            with open_table(self._path, _MARKS) as table:
                rows = (row.cells for row in islice(table, 10) if not isinstance(row, BadRow))
                return "edited" if _MARKS.issubset(table.columns or next(rows, ())) else "foreign"
        except SeatrialError:
            return "foreign"


def _cell(value: Json) -> str | float:
    if type(value) in (int, float):
        number: float = value
        return number
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{value}" if _FORMULA.match(value) else value
