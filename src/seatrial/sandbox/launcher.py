"""The process that starts one confined command and outlives all of its descendants.

It runs under `python -I -S`, outside the sandbox, and imports little because every command waits
for it. Standard input holds its compiled code and orders. The one argument is a socket to Seatrial:
when that closes or brings a byte, the command is killed; once everything has ended, the launcher
writes `<started> <timed out> <status>` to it, and on a second line any cap that was passed. The
command never holds that socket.

Only Linux lets it adopt orphans. Elsewhere it reaches the command's process group and no further.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would load `enum`
import ctypes
import os
import resource
import select
import struct
import sys
import time

# How long a command that timed out has between TERM and KILL.
GRACE_SECONDS = 0.5
# How often to look for a dead Seatrial whose socket is held open by a fork of it.
POLL_SECONDS = 0.5
# How long the kernel gets to empty a PID namespace, before its processes are searched for.
NAMESPACE_SECONDS = 0.1
# How often a command that has caps is measured.
MEASURE_SECONDS = 0.1

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_CAPBSET_DROP = 1, 22, 24
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
SECCOMP_MODE_FILTER = 2
CAPABILITY_VERSION_3 = 0x20080522
LANDLOCK_CREATE_RULESET, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT_SELF = 444, 445, 446
LANDLOCK_RULE_PATH_BENEATH = 1

# Slow to start, but these tools cope with any depth, and with folders that a command has locked.
REMOVE = 'exec 2>/dev/null; rm -rf -- "$0" || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }'

libc = ctypes.CDLL(None, use_errno=True)


class Orders:
    parent: int
    argv: list[str]
    env: dict[str, str]
    cwd: str
    timeout: float
    limits: dict[str, int]
    memory_mb: int | None
    processes: int | None
    # The fields of `cgroups.Groups`.
    folders: list[str]
    doors: list[str]
    alarms: list[tuple[str, str, str]]
    wrappers: int
    linux: bool
    scratch: str
    system_path: str
    # The arguments of `confine`, or None when any confinement is up to `argv`.
    landlock: tuple[int, int, list[tuple[str, int]], bytes] | None


def call(name: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(libc, name)(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}({arguments[0]!r}): {os.strerror(code)}")
    return result


def prctl(option: int, value: int, data: int | bytes = 0) -> None:
    call("prctl", option, value, data, 0, 0)


def confine(handled: int, scoped: int, grants: list[tuple[str, int]], program: bytes) -> None:
    attributes = struct.pack("=QQQ", handled, 0, scoped)
    ruleset = call("syscall", LANDLOCK_CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in grants:
        try:
            target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            continue  # granting less is safe
        rule = struct.pack("=Qi", rights, target)
        call("syscall", LANDLOCK_ADD_RULE, ruleset, LANDLOCK_RULE_PATH_BENEATH, rule, 0)
        os.close(target)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
    drop_capabilities()
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, header)


def drop_capabilities() -> None:
    # Only root can shrink the bounding set. Under no_new_privs nothing in it can be regained.
    for capability in range(64):
        libc.prctl(PR_CAPBSET_DROP, ctypes.c_long(capability), 0, 0, 0)
    call("capset", struct.pack("=Ii", CAPABILITY_VERSION_3, 0), bytes(24))


def become_command(orders: Orders, started: int) -> None:
    """Runs in the child, and never returns."""
    try:
        for door in orders.doors:
            with open(door, "wb", buffering=0) as group:
                group.write(b"0")
        os.setsid()
        if orders.linux:
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.set_wakeup_fd(-1)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        os.dup2(started, 0)
        os.chdir(orders.cwd)
        for name, ceiling in orders.limits.items():
            kind = getattr(resource, name)
            soft, hard = (
                ceiling if now == resource.RLIM_INFINITY else min(now, ceiling)
                for now in resource.getrlimit(kind)
            )
            resource.setrlimit(kind, (soft, hard))
        if orders.landlock:
            confine(*orders.landlock)
        os.execve(orders.argv[0], orders.argv, orders.env)
    except BaseException as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def descendants() -> dict[int, int]:
    """Every process below this one, with its process group."""
    children: dict[int, dict[int, int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                _, parent, group = stat.read().rpartition(b")")[2].split()[:3]
        except (OSError, ValueError):
            continue  # it has just ended
        children.setdefault(int(parent), {})[int(name)] = int(group)
    found: dict[int, int] = {}
    pending = [os.getpid()]
    while pending:
        below = children.pop(pending.pop(), {})
        found |= below
        pending += below
    return found


def resident_kb(process: int) -> int:
    """Shared pages are divided among their users, where the kernel lets that be read."""
    for name, label in (("smaps_rollup", b"\nPss:"), ("status", b"\nVmRSS:")):
        try:
            with open(f"/proc/{process}/{name}", "rb") as file:
                return int(file.read().partition(label)[2].split()[0])
        except (OSError, IndexError):
            continue
    return 0


def alarm(orders: Orders) -> str:
    """The cap that the kernel has had to enforce, if any."""
    for name, counter, excess in orders.alarms:
        with open(name, "rb") as file:
            words = file.read().split()
        if int(words[words.index(counter.encode()) + 1]):
            return excess
    return ""


def pipe() -> tuple[int, int]:
    ends = os.pipe()
    for end in ends:
        os.set_blocking(end, False)
    return ends


def send(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


class Family:
    """The command and whatever it starts. Orphans come to this process, so none is lost."""

    def __init__(self, orders: Orders, channel: int, started: int) -> None:
        self.orders = orders
        self.channel = channel
        self.status: int | None = None
        self.excess = ""
        self.signals, wake = pipe()
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if orders.linux:
            prctl(PR_SET_CHILD_SUBREAPER, 1)
        self.command = os.fork()
        if self.command == 0:
            become_command(orders, started)

    def reap(self) -> bool:
        """Collect the dead, and say whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.command and self.status is None:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.status = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def outlasts(self, seconds: float) -> bool:
        """Wait for the command's end or a reason to stop it. True if the time ran out first."""
        deadline = time.monotonic() + seconds
        capped = self.orders.memory_mb or self.orders.processes or self.orders.alarms
        pause = MEASURE_SECONDS if capped else POLL_SECONDS
        due = time.monotonic() + pause
        while self.reap() and self.status is None and os.getppid() == self.orders.parent:
            if (left := deadline - time.monotonic()) <= 0:
                return True
            if capped and time.monotonic() >= due:
                self.excess = alarm(self.orders) or self.measure()
                if self.excess:
                    return False
                due = time.monotonic() + pause
            for source in select.select([self.signals, self.channel], [], [], min(left, pause))[0]:
                if source == self.channel or set(os.read(source, 4096)) != {signal.SIGCHLD}:
                    return False
        return False

    def measure(self) -> str:
        """The cap that the whole family has passed, if any."""
        memory_mb, processes = self.orders.memory_mb, self.orders.processes
        family = descendants() if memory_mb or processes else {}
        if processes and len(family) - self.orders.wrappers > processes:
            return f"running more than {processes} processes"
        if memory_mb and sum(map(resident_kb, family)) > memory_mb << 10:
            return f"using more than {memory_mb} MB of memory"
        return ""

    def terminate(self) -> None:
        if not self.orders.linux:
            send(-self.command, signal.SIGTERM)
            return
        for process in descendants():
            # A wrapper would take the command down with it, before the grace period is over.
            if process != self.command or not self.orders.wrappers:
                send(process, signal.SIGTERM)

    def kill(self) -> None:
        if not self.orders.linux:
            send(-self.command, signal.SIGKILL)
        # Once the outer wrapper has ended, the kernel is killing the rest. A search would read
        # every process of the machine, and gain nothing.
        dying = self.orders.wrappers and self.status is not None
        search_from = time.monotonic() + (NAMESPACE_SECONDS if dying else 0)
        while self.reap():
            if time.monotonic() >= search_from:
                self.kill_each()
            if select.select([self.signals], [], [], 0.01)[0]:
                os.read(self.signals, 4096)

    def kill_each(self) -> None:
        family = descendants() if self.orders.linux else {self.command: self.command}
        for process, group in family.items():
            # A signal to a group also catches a member that is just forking. A group holds
            # only descendants once the command has its own session.
            if group > 1 and group != os.getpgrp():
                send(-group, signal.SIGKILL)
            send(process, signal.SIGKILL)


def remove_tree(name: str, parent: int | None = None) -> None:
    """Follows no link. Raises for a tree that is locked or very deep."""
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                remove_tree(entry.name, folder)
            else:
                os.unlink(entry.name, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def clear_away(orders: Orders) -> None:
    for folder in orders.folders:
        try:
            os.rmdir(folder)
        except OSError:
            continue  # Seatrial tries again
    try:
        remove_tree(orders.scratch)
    except (OSError, RecursionError):
        remove = ["/bin/sh", "-c", REMOVE, orders.scratch]
        os.waitpid(os.posix_spawn(remove[0], remove, {"PATH": orders.system_path}), 0)


def main(fields: dict[str, object]) -> None:
    # The copy is not inherited, and has a number that is low enough for `select`.
    channel = os.dup(given := int(sys.argv[1]))
    os.close(given)
    orders = Orders()
    vars(orders).update(fields)
    has_started, started = pipe()
    family = Family(orders, channel, started)
    os.close(started)
    try:
        if timed_out := family.outlasts(orders.timeout):
            family.terminate()
            family.outlasts(GRACE_SECONDS)
    finally:
        family.kill()
    excess = family.excess or alarm(orders)
    clear_away(orders)
    report = f"{len(os.read(has_started, 1))} {timed_out:d} {family.status}\n{excess}"
    try:
        os.write(channel, report.encode())
    finally:
        os._exit(0)  # Seatrial may be gone, and the interpreter's shutdown only costs time
