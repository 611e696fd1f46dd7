"""Whether the extra `local` is installed."""

from importlib.util import find_spec

from seatrial.core.problem import SeatrialError
from seatrial.store.extras import extra_command

MODULES = ("gguf", "numpy", "xllamacpp")


def missing_modules() -> list[str]:
    return [name for name in MODULES if find_spec(name) is None]


def require_extra() -> None:
    if missing := missing_modules():
        raise SeatrialError(
            "DEPENDENCY_MISSING",
            f"a local model needs packages that are not installed: {', '.join(missing)}",
            hint=extra_command("local"),
        )
