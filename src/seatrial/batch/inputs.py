"""A batch's inputs, from a file of rows."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from seatrial.batch.rows import Input
from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.tables import BadRow, Row, column_key, labelled, open_table
from seatrial.workflow.lint.shapes import inside, shape_of

MAX_ID_CHARACTERS = 1000

_ID = "id"
_TASKS = ("task", "input")
_SAMPLE_ROWS = 20  # JSON has no header, so its columns are those of its first rows


class Columns(Struct, frozen=True, kw_only=True):
    """The columns that the user named. `schema` is that of a workflow's input."""

    id: str | None = None
    inputs: tuple[str, ...] = ()
    schema: dict[str, Json] | None = None


class Unchosen(SeatrialError):
    """The task could be in any of several columns. `guess` is the one with the most text."""

    def __init__(self, message: str, guess: str) -> None:
        super().__init__("MISSING_ARGUMENT", message)
        self.guess = guess


def file_inputs(path: Path, columns: Columns, operator: Operator) -> Iterator[Input]:
    """A fault of the whole file raises `SeatrialError`. A faulty row is an input with a `fault`."""
    fields = {column_key(name): name for name in (columns.schema or {}).get("properties", ())}
    chosen = map(column_key, (columns.id or _ID, *(columns.inputs or (*_TASKS, *fields))))
    with open_table(path, set(chosen)) as table:
        rows = iter(table)
        opening = list(islice(rows, _SAMPLE_ROWS))
        sample = [row for row in opening if isinstance(row, Row)]
        _require_rows(path, opening, sample)
        keys = table.columns or tuple(dict.fromkeys(key for row in sample for key in row.cells))
        id_key = _known(columns.id, keys, path) if columns.id else _ID if _ID in keys else None
        task_keys = [_known(name, keys, path) for name in dict.fromkeys(columns.inputs)]
        if not task_keys and all(key in fields for key in _TASKS if key in keys):
            task_keys = [key for key in keys if key in fields]
        task_keys = task_keys or [_task_key([k for k in keys if k != id_key], sample, path)]
        whole = columns.schema if fields.keys() >= set(task_keys) else None
        for number, row in enumerate(chain(opening, rows), 1):
            yield _input(row, number, id_key, task_keys, whole)
        if said := table.encoding_warning:
            operator.note("warn", "LEGACY_ENCODING", said)


def _require_rows(path: Path, opening: list[Row | BadRow], sample: list[Row]) -> None:
    if sample:
        return
    if not opening:
        raise SeatrialError("INVALID_ARGUMENT", f"`{path}` holds no inputs", path=str(path))
    first = opening[0]
    assert isinstance(first, BadRow)
    message = f"`{path}` starts with no row that can be read; line {first.line}: {first.message}"
    raise SeatrialError("INVALID_ARGUMENT", message, path=str(path))


def _known(name: str, keys: Sequence[str], path: Path) -> str:
    if (key := column_key(name)) not in keys:
        message = f"`{path}` has no column `{shorten(name, 60)}`; it has {_listed(keys)}"
        raise SeatrialError("INVALID_ARGUMENT", message, path=str(path))
    return key


def _task_key(keys: list[str], sample: list[Row], path: Path) -> str:
    if usual := [key for key in _TASKS if key in keys]:
        return usual[0]
    if not keys:
        raise SeatrialError("INVALID_ARGUMENT", f"`{path}` has ids, and no column of tasks")
    longest = max(keys, key=lambda key: sum(len(_text(row.cells.get(key))) for row in sample))
    # Even a lone column is not guessed: in a list without a header, its name is the first task.
    message = (
        f"`{path}` has no column `task`; its first row names {_listed(keys)}. "
        "Say which the agent reads with `--input-column`, or add a header"
    )
    raise Unchosen(message, shorten(longest, 200))


def _listed(keys: Sequence[str]) -> str:
    return names(shorten(key, 40) for key in keys)


def _input(
    row: Row | BadRow, number: int, id_key: str | None, keys: list[str], schema: Json
) -> Input:
    unnamed = f"row-{number}" if id_key else str(number)
    if isinstance(row, BadRow):
        fault = f"line {row.line}: {row.message}"
        return Input(id=unnamed, number=number, named=False, fault=fault)
    id = _id(row.cells.get(id_key)) if id_key else ""
    if len(id) > MAX_ID_CHARACTERS:
        fault = f"line {row.line}: its id is longer than {MAX_ID_CHARACTERS:,} characters"
        return Input(id=unnamed, number=number, named=False, fault=fault)
    parts = {key: text for key in keys if (text := _text(row.cells.get(key)))}
    if not parts:
        fault = f"line {row.line}: it has nothing in {_listed(keys)}"
        return Input(id=id or unnamed, number=number, named=bool(id), fault=fault)
    if schema:
        task = _as_object({key: row.cells[key] for key in parts}, schema)
    else:
        task = labelled(parts) if len(keys) > 1 else parts[keys[0]]
    return Input(id=id or unnamed, number=number, named=bool(id), task=task)


def _id(value: Json) -> str:
    """`7`, `7.0` and `"7"` are one id."""
    return _text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _text(value: Json) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _as_object(cells: dict[str, Json], schema: Json) -> str:
    """A workflow's input. The cells of a CSV are text, even where the schema wants a number."""
    given, shape = {}, shape_of(schema)
    for name in schema["properties"]:
        if (value := cells.get(column_key(name))) is None:
            continue
        kinds = {form.type for form in inside(shape, name)}
        if isinstance(value, str) and kinds.isdisjoint(("string", "any")):
            with suppress(ValueError):  # the workflow says what is wrong with it
                value = strict_json.parse(value.lower() if "boolean" in kinds else value)
        given[name] = value
    return json.dumps(given, ensure_ascii=False)
