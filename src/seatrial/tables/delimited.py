"""The rows of a CSV or TSV, under its header's names."""

import io
from collections.abc import Collection, Iterator

from seatrial.core.problem import Malformed
from seatrial.tables.layout import from_header
from seatrial.tables.records import Record
from seatrial.tables.rows import FENCE, MAX_COLUMNS, TOO_WIDE, BadRow, Row, column_key, repeated
from seatrial.tables.text import Text


def read_delimited(
    text: Text, known: Collection[str]
) -> tuple[tuple[str, ...], Iterator[Row | BadRow]]:
    """The keys of the named columns, and the rows. Raises `Malformed`."""
    found = from_header(text.lines(), known)
    if (header := next(found, None)) is None:
        return (), iter(())
    if isinstance(header, BadRow):
        raise Malformed(header.message, header.line)
    line, names = header[0], _trimmed(header[1])
    if len(names) > MAX_COLUMNS:
        raise Malformed(TOO_WIDE, line)
    keys = [column_key(name) for name in names]
    if twice := repeated(filter(None, keys)):
        advice = "rename or delete one, or add a header if this row is data"
        raise Malformed(f"two columns are named `{twice[:60]}`; {advice}", line)
    return tuple(filter(None, keys)), _rows(found, names, keys)


def grid(text: str, *, as_found: bool) -> list[list[str]]:
    """The cells of a whole CSV, the header first. Raises `ValueError`.

    One that is taken `as_found` may have titles above its header, and rows of any length.
    """
    lines = list(enumerate(io.StringIO(text), 1))
    rows: list[list[str]] = []
    for record in from_header(lines, titles=as_found, strict=not as_found):
        if isinstance(record, BadRow):
            raise ValueError(f"line {record.line}: {record.message}")
        if rows and not as_found and len(record[1]) != len(rows[0]):
            counts = f"{len(record[1])} cells, the header {len(rows[0])}"
            raise ValueError(f"row {len(rows) + 1} has {counts}")
        rows.append(record[1])
    return rows


def _rows(
    found: Iterator[Record | BadRow], names: list[str], keys: list[str]
) -> Iterator[Row | BadRow]:
    for record in found:
        if isinstance(record, BadRow):
            yield record
            continue
        line, cells = record[0], _trimmed(record[1])
        if cells == [FENCE]:
            continue
        if len(cells) > len(keys):
            counts = f"it has {len(cells)} cells, and the header names {len(keys)}"
            yield BadRow(line, f"{counts}; quote a cell that holds the separator")
        elif cells != names or len(names) == 1:  # joined files repeat their header
            cells += [""] * (len(keys) - len(cells))
            named = enumerate(zip(keys, cells, strict=True), 1)
            yield Row(line, {key or f"column_{n}": c for n, (key, c) in named if key or c})


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at its end. A record has one that is not."""
    return cells[: max(place for place, cell in enumerate(cells) if cell) + 1]
