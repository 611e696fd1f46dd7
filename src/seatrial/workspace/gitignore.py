"""One `.gitignore`, applied as git applies it: to each path alone, whatever holds for its folder.

pathspec's own matching lets a rule for a folder decide on its content too, which goes wrong for
a file that lists exceptions, such as `*` and then `!/src`.
"""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

from seatrial.workspace.patterns import patterns_in


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool


class Gitignore:
    """A file that cannot be read has no rules."""

    def __init__(self, file: Path) -> None:
        try:
            text = _bytewise(file.read_bytes().removeprefix(BOM_UTF8))
        except OSError:
            text = ""
        self._rules = [rule for line in reversed(text.split("\n")) if (rule := _rule(line))]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last rule that matches ignores `path`; `None` if none matches."""
        path = _bytewise(os.fsencode(path))
        for regex, ignores, folders_only in self._rules:
            found = (is_folder or not folders_only) and regex.search(path)
            if found and found.lastindex is None:  # its one group marks the match of a parent
                return ignores
        return None


def _bytewise(data: bytes) -> str:
    """For git, `?` and `[...]` stand for one byte, and not for one letter."""
    return data.decode("ascii", "surrogateescape")


def _rule(line: str) -> _Rule | None:
    # The usual rule for macOS's `Icon\r` ends in a second CR, and must not match `Icon`.
    line = line.removesuffix("\r").replace("\r", "[\r]") if "[\r]" not in line else line
    line = line if line.endswith("\\ ") else line.rstrip()
    if not line or line.startswith("#"):
        return None
    # Without its slash, `a /` would end in a space that is trimmed.
    bare = re.sub(r"(\\.| )/$", lambda end: "[ ]" if end[1].endswith(" ") else end[1], line)
    try:
        (pattern,) = patterns_in([bare.removesuffix("/")], strict=False).patterns
    except ValueError:
        return None  # git passes over such a line too
    if pattern.regex is None:
        return None
    return _Rule(pattern.regex, bool(pattern.include), line.endswith("/"))
