"""Chooses a backend by trying it: being installed does not mean being allowed to start."""

import os
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import DISK_FULL, SeatrialError
from seatrial.sandbox.bwrap import find_bwrap
from seatrial.sandbox.landlock import find_landlock
from seatrial.sandbox.policy import Policy, Sandbox, invalid, unavailable
from seatrial.sandbox.process import interpreter_variables

VARIABLE = "SEATRIAL_SANDBOX"

# The stronger backend comes first.
BACKENDS: dict[str, Callable[[], Sandbox]] = {"bwrap": find_bwrap, "landlock": find_landlock}
REMEDIES = {
    "bwrap": "install the system's bubblewrap package and let it create user namespaces "
    "(AppArmor forbids that on Ubuntu 24.04, and so does Docker's default profile)",
    "landlock": "use Linux 6.2 or later, with landlock in the lsm= boot parameter",
}

# Generous, since a busy machine must not be taken for one with no sandbox.
TRIAL_SECONDS = 20
TRIAL = """
import _socket, sys
secret, port = sys.argv[1:]
open("written", "w").close()
for breach, attempt in {
    "read a hidden file": lambda: open(secret),
    "wrote outside the stage": lambda: open(secret, "r+"),
    "reached the network": lambda: _socket.socket().connect(("127.0.0.1", int(port))),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit("the command " + breach)
"""

_chosen: dict[tuple[str, ...], Sandbox] = {}


class Probe(Struct, frozen=True):
    """`reason` says why a backend does not work, and the remedy."""

    name: str
    works: bool
    reason: str | None


async def choose_sandbox() -> Sandbox:
    """The first backend that passes its trial, or only the one that SEATRIAL_SANDBOX names."""
    forced = os.environ.get(VARIABLE, "").strip()
    if forced and forced not in BACKENDS:
        raise invalid(f"{VARIABLE} is {forced!r}, but must be {' or '.join(BACKENDS)}")
    key = (forced, os.getcwd(), *os.get_exec_path())
    if key in _chosen:
        return _chosen[key]
    reasons = []
    for name in [forced] if forced else BACKENDS:
        outcome = await _attempt(name)
        if not isinstance(outcome, str):
            return _chosen.setdefault(key, outcome)
        reasons.append(f"{name}: {outcome}")
    message = "no sandbox works on this machine, so no command can run"
    if forced:
        message = f"{VARIABLE} asks for {forced}, which does not work on this machine"
    raise unavailable(message, "\n".join(reasons))


async def survey() -> list[Probe]:
    """Try every backend afresh, whatever SEATRIAL_SANDBOX says."""
    outcomes = {name: await _attempt(name) for name in BACKENDS}
    return [
        Probe(name, False, outcome) if isinstance(outcome, str) else Probe(name, True, None)
        for name, outcome in outcomes.items()
    ]


async def _attempt(name: str) -> Sandbox | str:
    """The working backend, or why there is none."""
    if sys.platform != "linux":
        return "it needs Linux; run Seatrial in a Linux virtual machine or container"
    try:
        sandbox = BACKENDS[name]()
        await trial(sandbox)
    except SeatrialError as error:
        _raise_if_disk_full(error.__context__)
        reason = ": ".join(filter(None, (error.problem.message, error.problem.details)))
        return f"{reason.rstrip('.')}; {REMEDIES[name]}"
    except OSError as error:
        _raise_if_disk_full(error)
        return f"its trial could not be set up: {error}"
    return sandbox


async def trial(sandbox: Sandbox) -> None:
    """Raise SANDBOX_UNAVAILABLE unless a command both runs and is confined."""
    python = Path(sys.executable).resolve()
    with (
        tempfile.TemporaryDirectory(prefix="seatrial-") as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        stage, workspace, secret = (Path(folder, name) for name in ("stage", "work", "secret"))
        stage.mkdir()
        workspace.mkdir()
        secret.touch()
        policy = Policy(
            stage=stage,
            workspace=workspace,
            readable=(python, Path(sys.base_prefix)),
            hidden=(Path(folder),),
            path=(str(python.parent),),
            env=interpreter_variables(),
        )
        port = str(listener.getsockname()[1])
        argv = [str(python), "-I", "-S", "-c", TRIAL, str(secret), port]
        done = await sandbox.run(policy, argv, timeout=TRIAL_SECONDS)
        if done.timed_out:
            raise unavailable("a trial command did not end")
        if done.status or not (stage / "written").exists():
            raise unavailable("a trial command failed", done.output.strip() or None)


def _raise_if_disk_full(error: BaseException | None) -> None:
    """That is no fault of the backend's, and its remedy would mislead."""
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        raise error
