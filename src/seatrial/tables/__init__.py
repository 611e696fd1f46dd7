"""The one reader of users' rows: CSV, TSV, JSONL or a JSON array, as people save them.

It streams, so memory does not grow with the file. A fault of the whole file raises
`SeatrialError`. A fault of one row is a `BadRow` among the others, and reading goes on.
"""

from seatrial.tables.reader import Table, open_table
from seatrial.tables.rows import BadRow, Row, column_key, labelled

__all__ = ["BadRow", "Row", "Table", "column_key", "labelled", "open_table"]
