"""The Python modules that an agent folder's scripts require."""

import re
import shlex
import sys
from collections.abc import Mapping

from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.store.extras import extra_packages, install_command
from seatrial.workspace.shell import Shell

_IMPORT_TIMEOUT_S = 120  # the first import of a large package reads it from a cold disk


async def require_modules(shell: Shell, requires: Mapping[str, str]) -> None:
    """Each is really imported, and in the sandbox, since a package may be there and not load."""
    for module, package in requires.items():
        # Without -P, a file in the workspace could stand in for the package.
        command = shlex.join([sys.executable, "-P", "-c", f"import {module}"])
        if (done := await shell.run(command, _IMPORT_TIMEOUT_S)).status:
            raise _missing(module, package, done.output.strip().rpartition("\n")[2])


def _missing(module: str, package: str, said: str) -> SeatrialError:
    """A program may run a hint unread, so only our own extras get one."""
    named = re.match(r"\s*seatrial(?![\w.-])\s*(?:\[(.*?)\])?", package, re.IGNORECASE)
    extras = (named[1] or "").split(",") if named else []
    ours = [each for extra in extras for each in extra_packages(extra.strip())]
    command = install_command(ours or [module if named else package])
    return SeatrialError(
        "DEPENDENCY_MISSING",
        f"the agent's scripts need the Python module `{module}`, which cannot be imported",
        hint=command if ours else None,
        details=shorten(said, 400) + ("" if ours else f"\nIf you trust the agent: `{command}`"),
    )
