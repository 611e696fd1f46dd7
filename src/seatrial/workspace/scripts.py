"""Run a script of the agent folder in the sandbox. Its result comes apart from what it prints."""

import json
import math
import secrets
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from seatrial.folder import format as fmt
from seatrial.workspace.site import Site

MAX_RESULT_BYTES = 400_000  # with its frame, within the tail that the sandbox keeps of any output
_PROBE_TIMEOUT_S = 30

# A command's private folder dies with it, so the files are copied out after all that was printed,
# between marks that no argument can foresee. The shell's own words on a crash name a process id,
# which would make equal failures differ.
_WRAPPER = """\
export SEATRIAL_RESULT="$TMPDIR/result.json" SEATRIAL_SPENT="$TMPDIR/spent.json"
{{ {launch} 2>&3 3>&-; }} 3>&2 2>/dev/null; status=$?
printf %s {mark}; if [ -f "$SEATRIAL_SPENT" ]; then head -c 2000 "$SEATRIAL_SPENT"; fi
printf %s {mark}
if [ -f "$SEATRIAL_RESULT" ] && [ -r "$SEATRIAL_RESULT" ]; then
  head -c {limit} "$SEATRIAL_RESULT"; printf %s {mark}
elif [ ! -e "$SEATRIAL_RESULT" ]; then printf %s {mark}; fi
exit $status
"""


class Ran(Struct, frozen=True):
    """`result` is empty if the script wrote none, and `None` if it is not a readable file."""

    status: int
    timed_out: bool
    printed: str
    result: str | None


async def run_script(
    site: Site,
    top: Path,
    script: fmt.Program,
    *,
    argument: Path | None = None,
    stdin: Path | None = None,
) -> Ran:
    """`top` holds the copy of the script's folder. Raises `SeatrialError` if it cannot be paid."""
    mark, file = secrets.token_hex(16), top / script.path
    launch = shlex.join(map(str, filter(None, (_interpreter(site, file), file, argument))))
    launch += f" < {shlex.quote(str(stdin))}" if stdin else ""
    command = _WRAPPER.format(launch=launch, mark=mark, limit=MAX_RESULT_BYTES + 1)
    with ExitStack() as stack:
        held = []
        for axis, estimate in script.spends.items() if site.reserve else ():
            assert site.reserve
            reservation = stack.enter_context(site.reserve(axis, estimate))
            reservation.used = 0  # should another axis refuse, the script never runs
            held.append((axis, reservation))
        for axis, reservation in held:
            reservation.used = script.spends[axis]
        done = await site.shell.run(command, script.timeout, readable=_besides(site, top))
        printed, *framed = done.output.replace(f"{top}/", "").split(mark)
        spent = _amounts(framed[0]) if framed else {}
        for axis, reservation in held:
            reservation.used = spent.get(axis, reservation.used)
    return Ran(done.status, done.timed_out, printed, framed[1] if len(framed) == 3 else None)


async def why_unlaunchable(site: Site, top: Path, path: str) -> str | None:
    file, interpreter = shlex.quote(str(top / path)), _interpreter(site, top / path)
    probe = f"test -f {file} || exit 2; "
    probe += f"command -v {shlex.quote(interpreter)}" if interpreter else f"test -x {file}"
    done = await site.shell.run(probe, _PROBE_TIMEOUT_S, readable=_besides(site, top))
    if done.status == 2:
        return f"`{path}` does not exist"
    if done.status:
        return f"`{interpreter}` is not on `PATH`" if interpreter else f"`{path}` is not executable"
    return None


def _interpreter(site: Site, file: Path) -> str | None:
    """What a folder requires is installed beside Seatrial, whatever `python3` means here."""
    if site.requires and file.suffix == ".py":
        return sys.executable
    return fmt.INTERPRETERS.get(file.suffix)


def _besides(site: Site, top: Path) -> Sequence[Path]:
    return () if top == site.shared else (top,)


def _amounts(text: str) -> dict[str, float]:
    """What cannot be read leaves the estimate standing."""
    with suppress(ValueError, AttributeError, RecursionError, OverflowError):
        return {
            axis: float(amount)
            for axis, amount in json.loads(text).items()
            if type(amount) in (int, float) and 0 <= amount < math.inf
        }
    return {}
