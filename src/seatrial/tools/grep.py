"""Grep: find lines by a regular expression."""

import asyncio
import json
import re
import sys
import warnings
from pathlib import Path

from msgspec import Struct

from seatrial.tools.files import ReadingTool
from seatrial.tools.glob import matching
from seatrial.tools.tool import ToolError

MAX_MATCHES = 250
TIMEOUT_S = 30.0


class Arguments(Struct):
    pattern: str
    path: str = "."
    glob: str = "*"


class Grep(ReadingTool[Arguments]):
    name = "Grep"
    description = "Find lines by a regular expression."
    arguments = Arguments
    cap = 20_000

    def path(self, arguments: Arguments) -> str:
        return arguments.path

    def validate(self, arguments: Arguments) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(arguments.pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ToolError(
                f"`pattern` is not valid: {error}. Escape special characters."
            ) from None

    async def call(self, arguments: Arguments, cap: int) -> str:
        """The search is a process of its own, because a model's pattern may never return."""
        files = matching(self.files, arguments.path, arguments.glob or "*")
        order = [arguments.pattern, MAX_MATCHES, [(file.shown, str(file.real)) for file in files]]
        pipe, worker = asyncio.subprocess.PIPE, Path(__file__).with_name("grep_worker.py")
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-I", "-S", worker, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            async with asyncio.timeout(TIMEOUT_S):
                found, _ = await process.communicate(json.dumps(order).encode())
        except TimeoutError:
            raise ToolError("The search took too long. Use a simpler pattern.") from None
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise ToolError("The search failed. Try a narrower `path`.")
        return found.decode().rstrip("\n") or "No line matches."
