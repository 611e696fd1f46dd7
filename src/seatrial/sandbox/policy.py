"""What a caller asks of a sandbox, and what comes back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.sandbox.access import DEFAULT, Access


class Policy(Struct, frozen=True, kw_only=True):
    """What a command may touch. Where `readable` and `hidden` nest, the inner path decides."""

    stage: Path
    """The writable tree, and the working directory."""
    workspace: Path
    """The folder that `stage` stands for. Unreadable apart from `exposed`."""
    exposed: tuple[str, ...] = ()
    """Workspace-relative folders or files that are read from the original, read-only."""
    readable: tuple[Path, ...] = ()
    """Further read-only paths, outside `workspace` and `stage`."""
    hidden: tuple[Path, ...] = ()
    """Unreadable even under a system folder or a toolchain. May hold `stage`, not lie in it."""
    path: tuple[str, ...] = ()
    """The entries of PATH, as host paths. The toolchains they belong to become readable."""
    env: dict[str, str] = {}
    """Variables set on top of the fixed environment."""
    access: Access = DEFAULT
    """No grant opens `workspace` or `hidden`. Denials are not applied to `stage`."""
    descriptors: tuple[int, ...] = ()
    """Open pipes or terminals that the command inherits, under the same numbers."""


class Completed(Struct, frozen=True):
    """`status` is 128+N for signal N. `output` is stdout and stderr, cut in the middle if long."""

    status: int
    output: str
    timed_out: bool


class Sandbox(Protocol):
    name: str
    mounts: bool
    """Whether commands see `stage` at the path of `workspace`, with `exposed` mounted on top."""
    enforced: tuple[str, ...]
    not_enforced: tuple[str, ...]

    def refusal(self, access: Access) -> str | None:
        """Why this backend cannot enforce `access`, if it cannot."""
        ...

    async def run(self, policy: Policy, argv: Sequence[str], *, timeout: float) -> Completed:
        """Run `argv`. However this ends, cancellation included, none of its processes is left.

        Raises SANDBOX_UNAVAILABLE if the sandbox itself failed, and INVALID_ARGUMENT for a policy
        or a command that makes no sense. A missing program is an ordinary status of 127.
        """
        ...


def require_support(sandbox: Sandbox, access: Access) -> None:
    if reason := sandbox.refusal(access):
        raise unavailable(f"{sandbox.name} cannot enforce the sandbox's settings", reason)


def unavailable(message: str, details: str | None = None) -> SeatrialError:
    return SeatrialError("SANDBOX_UNAVAILABLE", message, hint="seatrial doctor", details=details)


def invalid(message: str, path: str | None = None) -> SeatrialError:
    return SeatrialError("INVALID_ARGUMENT", message, path=path)
