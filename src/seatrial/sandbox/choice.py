"""Chooses a backend by trying it: being installed does not mean being allowed to start."""

import os
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import DISK_FULL, SeatrialError
from seatrial.sandbox import cgroups
from seatrial.sandbox.access import DEFAULT, Access
from seatrial.sandbox.bwrap import find_bwrap
from seatrial.sandbox.environment import on_linux
from seatrial.sandbox.landlock import find_landlock
from seatrial.sandbox.paths import within
from seatrial.sandbox.policy import Policy, Sandbox, invalid, require_support, unavailable
from seatrial.sandbox.process import interpreter_variables
from seatrial.sandbox.seatbelt import find_seatbelt
from seatrial.sandbox.unconfined import Unconfined

VARIABLE = "SEATRIAL_SANDBOX"

BACKENDS: dict[str, Callable[[], Sandbox]] = {
    "bwrap": find_bwrap,
    "landlock": find_landlock,
    "seatbelt": find_seatbelt,
}
REMEDIES = {
    "bwrap": "install the system's bubblewrap package and let it create user namespaces "
    "(AppArmor forbids that on Ubuntu 24.04, and so does Docker's default profile)",
    "landlock": "use Linux 6.2 or later, with landlock in the lsm= boot parameter",
    "seatbelt": "run Seatrial outside any other sandbox, or in a Linux virtual machine",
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


async def choose_sandbox(access: Access = DEFAULT) -> Sandbox:
    """The first backend that passes its trial and can enforce `access`.

    SEATRIAL_SANDBOX names the only one to try. Nothing else leads to running unconfined.
    """
    forced = os.environ.get(VARIABLE, "").strip()
    if forced == Unconfined.name:
        if not on_linux():
            raise unavailable(f"{VARIABLE}={forced} is for Linux containers")
        require_support(unconfined := Unconfined(), access)
        return _with_caps(unconfined, access)
    if forced and forced not in BACKENDS:
        names = f"{', '.join(BACKENDS)} or {Unconfined.name}"
        raise invalid(f"{VARIABLE} is {forced!r}, but must be {names}")
    # A `bwrap` in the current folder is passed over, so the choice depends on which entries are.
    here = (entry for entry in os.get_exec_path() if within(os.path.realpath(entry), os.getcwd()))
    key = (forced, os.pathsep.join(here), *os.get_exec_path())
    if key in _chosen and not _chosen[key].refusal(access):
        return _fitted(_chosen[key], access)
    message = "no sandbox works on this machine, so no command can run"
    if forced:
        message = f"{VARIABLE} asks for {forced}, which does not work on this machine"
    reasons = []
    for name in [forced] if forced else _candidates():
        outcome = await _attempt(name)
        if not isinstance(outcome, str):
            if not (refusal := outcome.refusal(access)):
                _chosen[key] = outcome
                return _fitted(outcome, access)
            message, outcome = f"{name} cannot enforce the sandbox's settings", refusal
        reasons.append(f"{name}: {outcome}")
    raise unavailable(message, "\n".join(reasons))


async def survey() -> list[Probe]:
    """Try every backend of this system afresh, whatever SEATRIAL_SANDBOX says."""
    outcomes = {name: await _attempt(name) for name in _candidates()}
    return [
        Probe(name, False, outcome) if isinstance(outcome, str) else Probe(name, True, None)
        for name, outcome in outcomes.items()
    ]


def cap_means() -> dict[str, str]:
    """What would hold a command to each cap, were it set."""
    labels = {"memory": "memory_mb", "processes": "processes"}
    return {label: _means(cgroups.holder(cap)) for label, cap in labels.items()}


def _candidates() -> tuple[str, ...]:
    """The stronger backend comes first."""
    return ("seatbelt",) if sys.platform == "darwin" else ("bwrap", "landlock")


def _fitted(sandbox: Sandbox, access: Access) -> Sandbox:
    """A copy whose claims are true of `access`."""
    sandbox = _with_caps(copy(sandbox), access)
    if access.write:
        sandbox.enforced = tuple(
            f"{claim}, and in the granted paths" if claim.startswith("writes") else claim
            for claim in sandbox.enforced
        )
    if access.hosts:
        sandbox.enforced = tuple(
            f"{claim} and the allowed hosts" if claim.startswith("no network") else claim
            for claim in sandbox.enforced
        )
        sandbox.not_enforced += ("what is sent to an allowed host, or through it",)
    return sandbox


def _with_caps(sandbox: Sandbox, access: Access) -> Sandbox:
    held = cgroups.holders(access)
    if cap := access.memory_mb:
        means = _means(held.get("memory_mb"))
        sandbox.enforced += (f"at most {cap} MB of memory a command ({means})",)
    if cap := access.processes:
        means = _means(parent := held.get("processes"))
        if parent:
            means = f"measured; {means} stops it at {cgroups.task_ceiling(cap)} with their threads"
        sandbox.enforced += (f"at most {cap} processes a command ({means})",)
    if access.processes or (access.memory_mb and "memory_mb" not in held):
        sandbox.not_enforced += ("a burst above a measured cap between two measurements",)
    return sandbox


def _means(parent: cgroups.Parent | None) -> str:
    return f"cgroup v{parent.version}" if parent else "best effort"


async def _attempt(name: str) -> Sandbox | str:
    """The working backend, or why there is none."""
    if name == "seatbelt":
        if name not in _candidates():
            return "it needs macOS"
    elif not on_linux():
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
    with tempfile.TemporaryDirectory(prefix="seatrial-") as folder, _open_port() as port:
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
        argv = [str(python), "-I", "-S", "-c", TRIAL, str(secret), str(port)]
        done = await sandbox.run(policy, argv, timeout=TRIAL_SECONDS)
        if done.timed_out:
            raise unavailable("a trial command did not end")
        if done.status or not (stage / "written").exists():
            raise unavailable("a trial command failed", done.output.strip() or None)


@contextmanager
def _open_port() -> Iterator[int]:
    """A sandbox around Seatrial may forbid sockets. It then forbids them to the command too."""
    try:
        listener = socket.socket()
    except PermissionError:
        yield 0
        return
    with listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        yield listener.getsockname()[1]


def _raise_if_disk_full(error: BaseException | None) -> None:
    """That is no fault of the backend's, and its remedy would mislead."""
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        raise error
