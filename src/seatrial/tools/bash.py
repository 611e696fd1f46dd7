"""Bash: a command in the sandbox."""

import re
import shlex
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from seatrial.core.problem import SeatrialError
from seatrial.tools.tool import Tool, ToolError
from seatrial.workspace.shell import Shell
from seatrial.workspace.view import View

DEFAULT_TIMEOUT_S, MAX_TIMEOUT_S = 120, 600
MAX_COMMAND_BYTES = 100_000  # the kernel takes 128 KiB in one argument

_BARE_CD = re.compile(r"""cd[ \t]+(?:[^\s;&|<>()`#'"\\]|\\.|'[^']*'|"[^"`(]*")+""")


class Arguments(Struct):
    command: str
    timeout: Annotated[float, Meta(description="seconds")] = DEFAULT_TIMEOUT_S


class Bash(Tool[Arguments]):
    name = "Bash"
    description = "Run a shell command in the workspace."
    arguments = Arguments
    cap = 30_000
    contained = True
    runs_commands = True

    def __init__(self, shell: Shell, view: View, cwd: str = "") -> None:
        """Commands start in `cwd`, a folder within the workspace."""
        self._shell, self._view, self.cwd = shell, view, cwd

    def validate(self, arguments: Arguments) -> None:
        if not arguments.command.strip() or "\0" in arguments.command:
            raise ToolError("`command` is empty or holds a NUL character.")
        if len(arguments.command.encode()) > MAX_COMMAND_BYTES:
            raise ToolError("`command` is too long. Write it to a file and run that.")
        if arguments.timeout <= 0:
            raise ToolError(f"`timeout` is in seconds, from 1 to {MAX_TIMEOUT_S}.")

    async def call(self, arguments: Arguments, cap: int) -> str:
        timeout = min(arguments.timeout, MAX_TIMEOUT_S)
        command, moves = arguments.command, _is_bare_cd(arguments.command)
        if self.cwd and not self._is_folder(self.cwd):
            gone, self.cwd = self.cwd, ""
            raise ToolError(f"Not run: `{gone}` is gone. Commands now start in the workspace.")
        command = f"{command.strip()} >/dev/null && pwd -P" if moves else command
        start = f"cd {shlex.quote(f'./{self.cwd}')} || exit; " if self.cwd else ""
        done = await self._shell.run(start + command, timeout)
        output = done.output.rstrip()
        if done.timed_out:
            raise ToolError(f"The command timed out after {timeout:g} s.\n{output}".rstrip())
        if done.status:
            raise ToolError(f"Exit status {done.status}.\n{output}".rstrip())
        return self._move(output) if moves else output

    def _move(self, path: str) -> str:
        workspace = self._view.stage.workspace
        if not (Path(path).is_relative_to(workspace) and self._is_folder(path)):
            raise ToolError("Commands can start only inside the workspace. Use `cd DIR && ...`.")
        shown = self._view.locate(path).shown
        self.cwd = "" if shown == "." else shown
        return f"Later commands start in `{shown}`. Other tools' paths start in the workspace."

    def _is_folder(self, path: str) -> bool:
        try:
            return self._view.locate(path).real.is_dir()
        except SeatrialError:
            return False


def _is_bare_cd(command: str) -> bool:
    """Only such a `cd` lasts. One that leads into a command must be safe to send twice."""
    return _BARE_CD.fullmatch(command.strip()) is not None
