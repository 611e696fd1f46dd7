"""The file formats that a check can parse."""

import ast
import tomllib
import warnings
from pathlib import PurePosixPath

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.folder.format import FileFormat
from seatrial.folder.text import decode_text
from seatrial.tables.delimited import grid

DATA_FORMATS = ("json", "jsonl", "csv")

_SUFFIXES: dict[str, FileFormat] = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".toml": "toml",
    ".py": "python",
}


def format_of(path: str) -> FileFormat:
    return _SUFFIXES.get(PurePosixPath(path).suffix.lower(), "text")


def parse_file(format: FileFormat, data: bytes, *, as_found: bool = False) -> Json:
    """The data in the file; for CSV, its rows with the header first. Raises `ValueError`.

    A table that is taken `as_found` may have titles above its header, and rows of any length.
    """
    try:
        if format == "python":
            with warnings.catch_warnings(action="ignore"):
                ast.parse(data)
        text = decode_text(data, "replace" if format in ("text", "python", "csv") else "strict")
        match format:
            case "json":
                return strict_json.parse(text)
            case "jsonl":
                return [strict_json.parse(line) for line in text.split("\n") if line.strip()]
            case "toml":
                return tomllib.loads(text)
            case "csv":
                return grid(text, as_found=as_found)
        return text
    except SyntaxError as error:
        raise ValueError(f"{error.msg} on line {error.lineno}") from None
    except (RecursionError, MemoryError) as error:
        raise ValueError(str(error) or "it is nested too deeply") from None


def syntax_fault(format: FileFormat, data: bytes) -> str | None:
    try:
        parse_file(format, data)
    except ValueError as error:
        return str(error)
    return None
