"""Glob: find files by name."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.tools.files import Files, ReadingTool
from seatrial.tools.tool import ToolError
from seatrial.workspace.patterns import globs
from seatrial.workspace.view import Place

MAX_PATHS = 500
MAX_ALTERNATIVES = 256  # each pair of braces multiplies them
_BRACES = re.compile(r"(?<!\\)\{([^{},]*,[^{}]*)\}")


class Arguments(Struct):
    pattern: str
    path: str = "."


class Glob(ReadingTool[Arguments]):
    name = "Glob"
    description = "Find files by a pattern such as **/*.py."
    arguments = Arguments

    def path(self, arguments: Arguments) -> str:
        return arguments.path

    async def call(self, arguments: Arguments, cap: int) -> str:
        paths = [file.shown for file in matching(self.files, arguments.path, arguments.pattern)]
        return listing(paths) or "No file matches."


def matching(files: Files, path: str, pattern: str) -> Iterator[Place]:
    top = files.existing(path)
    try:
        spec = globs(_alternatives(pattern.removeprefix(str(files.view.stage.workspace))))
    except SeatrialError as error:
        raise ToolError(f"{error}. Use a pattern such as `**/*.py`.") from None
    for file in files.view.files(top):
        if spec.match_file(file.shown) or spec.match_file(os.path.relpath(file.shown, top.shown)):
            yield file


def _alternatives(pattern: str) -> list[str]:
    """Models write `*.{js,ts}`, which as a line of `.gitignore` would match nothing."""
    waiting, plain = [pattern], []
    while waiting:
        if found := _BRACES.search(each := waiting.pop()):
            waiting += (
                each[: found.start()] + o + each[found.end() :] for o in found[1].split(",")
            )
        else:
            plain.append(each)
        if len(waiting) + len(plain) > MAX_ALTERNATIVES:
            raise ToolError("The pattern has too many alternatives. Use `*` for some.")
    return plain


def listing(paths: list[str]) -> str:
    more = [f"[{len(paths) - MAX_PATHS} more]"] if len(paths) > MAX_PATHS else []
    return "\n".join(paths[:MAX_PATHS] + more)
