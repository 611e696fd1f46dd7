"""Whether the extra `local` is installed, and the command that installs it."""

from collections.abc import Sequence
from importlib.util import find_spec

from seatrial.core.problem import SeatrialError
from seatrial.store.extras import extra_packages, pip_install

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
    return pip_install(extra_packages(extra) or otherwise)
