"""The Python modules that an agent folder's scripts require."""

import shlex
import sys
from collections.abc import Mapping

from seatrial.core.problem import SeatrialError
from seatrial.core.text import head_and_tail
from seatrial.workspace.shell import Shell

_IMPORT_TIMEOUT_S = 120  # the first import of a large package reads it from a cold disk


async def require_modules(shell: Shell, requires: Mapping[str, str]) -> None:
    """Each is really imported, and in the sandbox, since a package may be there and not load."""
    for module, package in requires.items():
        # Without -P, a file in the workspace could stand in for the package.
        command = shlex.join([sys.executable, "-P", "-c", f"import {module}"])
        if (done := await shell.run(command, _IMPORT_TIMEOUT_S)).status:
            raise SeatrialError(
                "CHECK_UNAVAILABLE",
                f"the agent's scripts need the Python module `{module}`, which cannot be imported",
                hint=shlex.join([sys.executable, "-m", "pip", "install", package]),
                details=head_and_tail(done.output.strip().rpartition("\n")[2], 400),
            )
