"""Where a path leads. pathlib raises for an unknown `~user` and, before 3.13, a loop of links."""

import os
from pathlib import Path


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def user_path(path: str | Path) -> Path:
    """The real path of one that a user wrote, which may start with `~`."""
    return real_path(os.path.expanduser(path))
