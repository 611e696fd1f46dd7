"""Commands in a task's container, as a tool and as a check."""

import math
import shlex
import time

from harbor.environments.base import BaseEnvironment

from seatrial.tools.bash import DEFAULT_TIMEOUT_S, MAX_COMMAND_BYTES
from seatrial.tools.tool import ToolError

_MAX_TIMEOUT_S = 3600  # tasks build kernels and train models; Harbor caps the whole run
_GRACE_S = 30  # then Harbor gives up on a container that has no `timeout` or does not answer
_KEPT_BYTES = 256 * 1024  # of each end of the output

# The output goes through a file, since a server that was left running would hold a pipe open.
_SCRIPT = """\
out=$(mktemp) || exit
limit=; command -v timeout >/dev/null && limit='timeout -s KILL {seconds}'
{{ $limit bash -c {command} </dev/null >"$out" 2>&1; }} 2>/dev/null; status=$?
size=$(wc -c <"$out")
if [ "$size" -le $((2 * {kept})) ]; then head -c "$size" "$out"; else
  head -c {kept} "$out"; printf '\\n[%s bytes left out]\\n' $((size - 2 * {kept}))
  tail -c {kept} "$out"
fi
rm -f "$out"; exit $status"""


class Terminal:
    def __init__(self, environment: BaseEnvironment) -> None:
        self._environment = environment

    async def bash(self, command: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        """Run a command in a new shell, with no input. What it starts with `&` keeps running.

        Args:
            timeout: Seconds after which the command is killed.
        """
        quoted = shlex.quote(command)
        if not command.strip() or "\0" in command:
            raise ToolError("`command` is empty or holds a NUL character.")
        if len(quoted.encode()) > MAX_COMMAND_BYTES:
            raise ToolError("`command` is too long. Write a file in several parts.")
        if timeout <= 0:
            raise ToolError(f"`timeout` is in seconds, from 1 to {_MAX_TIMEOUT_S}.")
        seconds, began = math.ceil(min(timeout, _MAX_TIMEOUT_S)), time.monotonic()
        script = _SCRIPT.format(command=quoted, seconds=seconds, kept=_KEPT_BYTES)
        done = await self._environment.exec(script, timeout_sec=seconds + _GRACE_S)
        output = f"{done.stdout or ''}{done.stderr or ''}".rstrip()
        if done.return_code == 0:
            return output
        killed = done.return_code == 137 and time.monotonic() - began >= seconds
        why = f"Timed out after {seconds} s." if killed else f"Exit status {done.return_code}."
        raise ToolError(f"{why}\n{output}".rstrip())

    async def failure_of(self, check: str) -> str | None:
        try:
            await self.bash(check, _MAX_TIMEOUT_S)
        except ToolError as error:
            return f"`{check}` failed. {error}"
        return None
