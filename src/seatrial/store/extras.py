"""The command that installs one of Seatrial's extras, or another package, beside Seatrial.

No command names Seatrial itself: it is on no index, so that would fetch someone else's project.
"""

import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path


def extra_packages(extra: str) -> list[str]:
    """Empty for an extra that does not exist, and for a checkout that was never installed."""
    from importlib import metadata

    try:
        declared = metadata.requires("seatrial") or []
    except metadata.PackageNotFoundError:
        declared = []
    marker = re.compile(rf"""extra == ['"]{re.escape(extra)}['"]""")
    return [line.partition(";")[0].strip() for line in declared if marker.search(line)]


def extra_command(extra: str) -> str:
    return install_command(extra_packages(extra) or [f"{Path(__file__).parents[3]}[{extra}]"])


def install_command(packages: Sequence[str]) -> str:
    """The environments that uv makes, also on behalf of pipx, have no pip."""
    with_pip = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    if find_spec("pip"):
        return with_pip
    if not shutil.which("uv") and find_spec("ensurepip"):
        return f"{shlex.quote(sys.executable)} -m ensurepip && {with_pip}"
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
