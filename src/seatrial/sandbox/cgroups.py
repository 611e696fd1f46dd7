"""Holds a command to its caps with control groups, where this process may make them.

Each is a new child of this process's own group, so every limit on Seatrial binds the command too.
No existing group is changed, and Seatrial never leaves its own.
"""

import os
import re
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath

from msgspec import Struct

from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import TASKS_PER_PROCESS

CONTROLLERS = {"memory_mb": "memory", "processes": "pids"}  # by the cap that each holds
MAX_TASKS = 4 << 20  # the most that `pids.max` takes


class Parent(Struct, frozen=True):
    """This process's own group in one hierarchy."""

    folder: Path
    version: int


class Groups(Struct):
    """One command's groups, as the launcher is told of them.

    A process joins by writing 0 to each of `doors`. An alarm is a file of counters, the counter
    that rises when a cap is passed, and what to say then.
    """

    folders: list[str] = []
    doors: list[str] = []
    alarms: list[tuple[str, str, str]] = []


def holder(cap: str) -> Parent | None:
    """Where a group for `cap` can be had, if anywhere."""
    try:
        memberships, mounts = (
            os.fsdecode(Path("/proc/self", name).read_bytes()) for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return None
    found = own_groups(CONTROLLERS[cap], memberships, mounts)
    return next((parent for parent in found if _passes_trial(parent, cap)), None)


def holders(access: Access) -> dict[str, Parent]:
    """Those of the caps that are set which a group can hold."""
    return {cap: parent for cap in CONTROLLERS if getattr(access, cap) and (parent := holder(cap))}


def own_groups(controller: str, memberships: str, mounts: str) -> Iterator[Parent]:
    """From the texts of `/proc/self/cgroup` and `/proc/self/mountinfo`."""
    rows = (line.split(":", 2) for line in memberships.split("\n") if line.count(":") >= 2)
    paths = {name: PurePosixPath(path) for _, names, path in rows for name in names.split(",")}
    version, path = (1, paths[controller]) if controller in paths else (2, paths.get(""))
    if path is None or ".." in path.parts:
        return
    for line in mounts.split("\n"):
        place, _, system = (part.split(" ") for part in line.partition(" - "))
        has_controller = system[0] == "cgroup" and controller in system[-1].split(",")
        if has_controller if version == 1 else system[0] == "cgroup2":
            top, point = map(_unescaped, place[3:5])
            if path.is_relative_to(top):
                yield Parent(Path(point, path.relative_to(top)), version)


def task_ceiling(processes: int) -> int:
    """The kernel counts threads too, so it gets a wider bound than the launcher's count."""
    return processes * TASKS_PER_PROCESS


@contextmanager
def made(parents: dict[str, Parent], access: Access) -> Iterator[Groups]:
    """Raises `OSError`. The launcher removes the groups, unless it never ran or was killed."""
    groups, name = Groups(), f"seatrial-{os.getpid()}-{secrets.token_hex(4)}"
    with ExitStack() as stack:
        for cap, parent in parents.items():
            if str(folder := parent.folder / name) not in groups.folders:
                folder.mkdir()
                stack.callback(_remove, folder)
                groups.folders.append(str(folder))
                # Moving one thread spares a machine-wide lock that takes milliseconds to get.
                door = "tasks" if parent.version == 1 else "cgroup.procs"
                groups.doors.append(str(folder / door))
            limit = _limit_memory if cap == "memory_mb" else _limit_tasks
            groups.alarms.append(limit(folder, parent.version, getattr(access, cap)))
        yield groups


def _limit_memory(folder: Path, version: int, megabytes: int) -> tuple[str, str, str]:
    if version == 1:
        _write(folder / "memory.limit_in_bytes", megabytes << 20)
        _write(folder / "memory.oom_control", 0)  # an inherited 1 would hang the command
        swap, events = ("memory.memsw.limit_in_bytes", megabytes << 20), "memory.oom_control"
    else:
        _write(folder / "memory.max", megabytes << 20)
        swap, events = ("memory.swap.max", 0), "memory.events"
    with suppress(FileNotFoundError):  # the kernel does not account for swap
        _write(folder / swap[0], swap[1])
    return str(folder / events), "oom_kill", f"using more than {megabytes} MB of memory"


def _limit_tasks(folder: Path, version: int, processes: int) -> tuple[str, str, str]:
    _write(folder / "pids.max", tasks := min(task_ceiling(processes), MAX_TASKS))
    excess = f"running more than {processes} processes, or {tasks} with their threads"
    return str(folder / "pids.events"), "max", excess


@cache
def _passes_trial(parent: Parent, cap: str) -> bool:
    """A group can be made there, takes its limit and a process, and reports an excess."""
    try:
        if str(os.getpid()) not in (parent.folder / "cgroup.procs").read_text().split():
            return False  # the mount shows some other group at this path
        # With a 0 here, an old kernel would free a child from its parent's limit.
        nests = parent.folder / "memory.use_hierarchy"
        if nests.exists() and nests.read_text().strip() != "1":
            return False
        with made({cap: parent}, Access(memory_mb=64, processes=1)) as groups:
            join = ["/bin/sh", "-c", 'echo 0 >"$0"', *groups.doors]
            joined = subprocess.run(join, env={}, stdin=subprocess.DEVNULL, capture_output=True)
            file, counter, _ = groups.alarms[0]
            return joined.returncode == 0 and counter in Path(file).read_text().split()
    except OSError:
        return False


def _write(file: Path, value: int) -> None:
    with file.open("r+b", buffering=0) as stream:
        stream.write(b"%d" % value)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), path)
