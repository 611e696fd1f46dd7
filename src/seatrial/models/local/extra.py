"""Whether the extra `local` is installed, and the command that installs it."""

import re
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from seatrial.core.problem import SeatrialError

MODULES = ("gguf", "numpy", "xllamacpp")


def missing_modules() -> list[str]:
    return [name for name in MODULES if find_spec(name) is None]


def require_extra() -> None:
    if missing := missing_modules():
        raise SeatrialError(
            "DEPENDENCY_MISSING",
            f"a local model needs packages that are not installed: {', '.join(missing)}",
            hint=install_command("local", MODULES),
        )


def install_command(extra: str, otherwise: Sequence[str]) -> str:
    """The extra's own packages: `seatrial[local]` would ask an index for someone else's project."""
    from importlib import metadata

    try:
        declared = metadata.requires("seatrial") or []
    except metadata.PackageNotFoundError:
        declared = []
    ours = [line for line in declared if re.search(rf"""extra == ['"]{extra}['"]""", line)]
    packages = [line.partition(";")[0].strip() for line in ours] or otherwise
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
