"""Find a key in the environment or in `.env`, without putting it anywhere else."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.folder.load import read_text


def find_key(variable: str, folders: Sequence[Path]) -> str | None:
    """The environment first, then `.env` in each of `folders`. Blank means unset."""
    if key := os.environ.get(variable, "").strip():
        return key
    for file in (folder / ".env" for folder in folders):
        if file.is_file() and (key := (_read(file).get(variable) or "").strip()):
            return key
    return None


def _read(file: Path) -> dict[str, str | None]:
    from dotenv.parser import parse_stream

    try:
        text = read_text(file, errors="replace")
    except (ValueError, OSError) as error:
        message = f"`{file}` cannot be read: {getattr(error, 'strerror', error)}"
        raise SeatrialError("INVALID_ARGUMENT", message, path=str(file)) from None
    # The parser alone: the library's loader logs to stderr and expands other variables.
    return {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key}
