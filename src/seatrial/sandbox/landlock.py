"""The Landlock backend: the host's own files and paths, with access taken away."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import private_folders, variables
from seatrial.sandbox.paths import within
from seatrial.sandbox.policy import Completed, Policy, require_support, unavailable
from seatrial.sandbox.process import Launch, announced, supervise
from seatrial.sandbox.seccomp import host_filter
from seatrial.sandbox.view import View, resolve

# Before this version, any file could be truncated.
MIN_ABI = 3
IOCTL_ABI = 5
SCOPE_ABI = 6
LANDLOCK_CREATE_RULESET_VERSION = 1

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_CHAR, MAKE_BLOCK, TRUNCATE, IOCTL_DEV = 1 << 6, 1 << 11, 1 << 14, 1 << 15
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
ABI_3_RIGHTS = (TRUNCATE << 1) - 1
SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS = 1, 2

# Not /dev/shm or /dev/pts: they hold the memory and the terminals of the user's other programs.
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock:
    name = "landlock"
    mounts = False

    def __init__(self, abi: int) -> None:
        if abi < MIN_ABI:
            raise unavailable(f"the kernel has Landlock ABI {abi}, and {MIN_ABI} is needed")
        self._filter = host_filter()
        self._handled = ABI_3_RIGHTS | (IOCTL_DEV if abi >= IOCTL_ABI else 0)
        self._scoped = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS if abi >= SCOPE_ABI else 0
        self.enforced: tuple[str, ...] = (
            "writes only in the stage and private folders",
            "reads only from an allow-list",
            "no sockets, loopback included",
            "no capabilities",
        )
        self.not_enforced: tuple[str, ...] = (
            "mode, owner, timestamps and extended attributes of the user's files",
            "existence and size of hidden files",
            "command lines and priorities of other processes",
            "disk space, and total memory and processes unless capped",
        )
        if self._scoped:
            self.enforced += ("no signals to other processes", "no process outlives its command")
        else:
            self.enforced += ("no process outlives its command, unless it kills the launcher",)
            self.not_enforced += ("signals to the user's other processes",)

    def refusal(self, access: Access) -> str | None:
        if access.hosts:
            return "it can tell ports apart but not hosts, so allowed hosts need bwrap"
        return None

    async def run(self, policy: Policy, argv: Sequence[str], *, timeout: float) -> Completed:
        require_support(self, policy.access)
        command = announced(argv)
        view = resolve(policy)
        with private_folders(view) as scratch:
            writable = self._handled & ~(MAKE_CHAR | MAKE_BLOCK | IOCTL_DEV)
            grants = [
                *((path, writable) for path in (view.stage, scratch)),
                *(
                    (path, writable if os.path.isdir(path) else FILE_RIGHTS)
                    for path in view.writable
                ),
                *((path, READ_FILE | WRITE_FILE) for path in DEVICES),
                *(
                    (path, self._handled & (READ_FILE | WRITE_FILE | IOCTL_DEV))
                    for path in _terminals(policy.descriptors)
                ),
                # Each process needs its own folder here. Landlock itself closes the environment,
                # memory and descriptors of processes outside the sandbox.
                ("/proc", READ_FILE | READ_DIR),
                *(grant for path in filter(view.reads, view.rules) for grant in _carve(view, path)),
            ]
            launch = Launch(
                argv=command,
                env=variables(policy, view, cwd=view.stage, scratch=scratch),
                cwd=view.stage,
                scratch=scratch,
                landlock=(self._handled, self._scoped, grants, self._filter),
            )
            return await supervise(launch, policy.access, timeout, policy.descriptors)


def find_landlock() -> Landlock:
    # The launcher loads Linux's libc, and this module must import on every system.
    from seatrial.sandbox.launcher import LANDLOCK_CREATE_RULESET, call

    try:
        abi = call("syscall", LANDLOCK_CREATE_RULESET, 0, 0, LANDLOCK_CREATE_RULESET_VERSION)
    except OSError as error:
        raise unavailable("the kernel does not offer Landlock", str(error)) from error
    return Landlock(abi)


def _terminals(descriptors: Sequence[int]) -> list[str]:
    """Those that the command is given, which it may open again by name, as for `>/dev/stderr`.

    It has a session of its own, so `/dev/tty` can only be one of them.
    """
    given = [os.ttyname(each) for each in descriptors if os.isatty(each)]
    return [*given, "/dev/tty"] if given else []


def _carve(view: View, path: str) -> Iterator[tuple[str, int]]:
    """A grant covers a whole tree, so one with a hidden part is granted piece by piece."""
    if not os.path.isdir(path):
        yield path, EXECUTE | READ_FILE
    elif not any(within(rule, path) for rule, readable in view.rules.items() if not readable):
        yield path, EXECUTE | READ_FILE | READ_DIR
    else:
        if within(path, *view.exposed.values()):  # or Python could import nothing from it
            yield path, READ_DIR
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in view.rules and not entry.is_symlink():
                    yield from _carve(view, entry.path)
