"""The paths that a model may name."""

import re
from collections.abc import Iterable

from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.workspace.ignore import is_secret
from seatrial.workspace.patterns import globs

_MOST_BYTES = 200  # below any file system's limit on one name
# Git would read the first as settings, and the others are never staged.
_RESERVED = {".git", ".hg", ".svn", ".jj", "__pycache__", "node_modules"}


def path_faults(paths: Iterable[str], *, patterns: bool = False) -> list[str]:
    """Why any of them cannot be a file of a workspace or, with `patterns`, a glob of such."""
    faults = []
    for path in dict.fromkeys(paths):
        parts = (path.removesuffix("/") if patterns else path).split("/")
        shown = shorten(path, 80)
        if {"", ".", ".."} & set(parts) or re.search(r"[\x00-\x1f\\]|^[~!#]", path):
            faults.append(f"the path `{shown}` must be plain, relative and inside the workspace")
        elif len(path.encode()) > _MOST_BYTES:
            faults.append(f"the path `{shown}` is longer than {_MOST_BYTES} bytes")
        elif any(part.lower() in _RESERVED or is_secret(part) for part in parts):
            faults.append(f"the path `{shown}` is one that an agent never sees")
        elif patterns:
            try:
                globs([path])
            except SeatrialError:
                faults.append(f"`{shown}` is not a valid glob")
    return faults


def is_one_file(pattern: str) -> bool:
    return not re.search(r"[*?\[]|/$", pattern)


def matching(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    spec = globs(patterns)
    return [path for path in paths if spec.match_file(path)]
