"""Patterns for paths, in the syntax of `.gitignore`."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from seatrial.core.problem import SeatrialError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Patterns: TypeAlias = "GitIgnoreSpec"


def patterns_in(lines: Iterable[str]) -> Patterns:
    """Raises `ValueError`."""
    from pathspec import GitIgnoreSpec  # slow to import, and a run without files needs none

    try:
        return GitIgnoreSpec.from_lines(lines)
    except re.error as error:  # as for `[z-a]`
        raise ValueError(error.msg) from None


def globs(patterns: Iterable[str]) -> Patterns:
    """As a user or a model gives them. A leading `./` means the workspace's top."""
    try:
        return patterns_in(p[1:] if p.startswith("./") else p for p in patterns)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"a glob is not valid: {error}") from None
