"""Patterns for paths, in the syntax of `.gitignore`."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from seatrial.core.problem import SeatrialError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Patterns: TypeAlias = "GitIgnoreSpec"


def patterns_in(lines: Iterable[str], *, strict: bool = True) -> Patterns:
    """Raises `ValueError`. Without `strict`, a slip that git puts up with is no error."""
    from pathspec import GitIgnoreSpec  # slow to import, and a run without files needs none

    from seatrial.workspace.brackets import compiled

    # The other backends, which are used if they happen to be installed, have no lookahead.
    return GitIgnoreSpec.from_lines(lines, partial(compiled, strict=strict), backend="simple")


def globs(patterns: Iterable[str]) -> Patterns:
    """As a user or a model gives them. A leading `./` means the workspace's top."""
    try:
        return patterns_in(p[1:] if p.startswith("./") else p for p in patterns)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"a glob is not valid: {error}") from None
