"""The command that installs one of Seatrial's extras."""

import re
import shlex
import sys
from collections.abc import Sequence


def extra_packages(extra: str) -> list[str]:
    """The extra's own packages: `seatrial[local]` would ask an index for someone else's project."""
    from importlib import metadata

    try:
        declared = metadata.requires("seatrial") or []
    except metadata.PackageNotFoundError:
        declared = []
    ours = [line for line in declared if re.search(rf"""extra == ['"]{extra}['"]""", line)]
    return [line.partition(";")[0].strip() for line in ours]


def pip_install(packages: Sequence[str]) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
