"""Read a workflow's file, and take it through the gates that make it a machine."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.folder.text import read_text
from seatrial.workflow import Dialect
from seatrial.workflow.build import build
from seatrial.workflow.findings import InvalidWorkflow, finding
from seatrial.workflow.machine import ROOT, Machine
from seatrial.workflow.validate import validate


@cache
def format_schema() -> dict[str, Json]:
    file = files("seatrial.workflow") / "workflow.schema.json"
    schema: dict[str, Json] = json.loads(file.read_text(encoding="utf-8"))
    return schema


def machine_of(document: Json, dialect: Dialect | None = None) -> Machine:
    """Raises `InvalidWorkflow`."""
    validate(document, format_schema())
    return build(document, dialect)


def workflow_file(path: Path) -> Path:
    """`path` is the file, or the agent folder that has it."""
    return path / fmt.WORKFLOW if path.is_dir() else path


def load_machine(path: Path, dialect: Dialect | None = None) -> Machine:
    """Raises `InvalidWorkflow`, or `SeatrialError` if the file cannot be read."""
    try:
        document = read_json(workflow_file(path))
    except ValueError as error:
        raise InvalidWorkflow([finding("invalid-json", ROOT, str(error), "mend that")]) from None
    return machine_of(document, dialect)


def read_json(file: Path) -> Json:
    """Raises `ValueError`, which names the file and any line and column."""
    if not file.exists():
        raise SeatrialError("NOT_FOUND", f"there is no file `{file}`", path=str(file))
    try:
        value = strict_json.parse(text := read_text(file))
        json.loads(text, object_pairs_hook=_require_unique)
    except OSError as error:
        raise SeatrialError("IO_ERROR", f"`{file}` cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"`{file}` is not JSON at {where}: {error.msg}") from None
    except ValueError as error:
        raise ValueError(f"`{file}` cannot be used: {error}") from None
    return value


def _require_unique(pairs: list[tuple[str, Json]]) -> None:
    """Of two states with one key, JSON would silently drop the first."""
    seen = set()
    for key, _ in pairs:
        if key in seen:
            raise ValueError(f"the key `{shorten(key, 60)}` stands twice in one object")
        seen.add(key)
