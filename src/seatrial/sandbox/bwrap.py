"""The bubblewrap backend: a new root that holds only what the view allows."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import private_folders, variables
from seatrial.sandbox.hosts import HostRules
from seatrial.sandbox.paths import rebase, within
from seatrial.sandbox.policy import Completed, Policy, unavailable
from seatrial.sandbox.process import (
    Launch,
    announced,
    interpreter_variables,
    memory_file,
    noted,
    supervise,
)
from seatrial.sandbox.proxy import BRIDGE, Proxy, proxy_variables
from seatrial.sandbox.seccomp import namespaced_filter
from seatrial.sandbox.view import View, resolve

# bwrap runs unconfined, and is tried before any workspace is known, so only these are trusted.
SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin")

# Where commands see their private folders.
SCRATCH = "/run/seatrial"

# One bwrap waits outside the namespaces, and one is the first process inside them.
WRAPPERS = 2

ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
    *("--unshare-cgroup-try", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)


class Bwrap:
    name = "bwrap"
    mounts = True
    enforced: tuple[str, ...] = (
        "writes only in the stage and private folders",
        "reads only from an allow-list",
        "no network beyond a private loopback",
        "no view of other processes",
        "no capabilities",
        "no process outlives its command",
    )
    not_enforced: tuple[str, ...] = (
        "Unix sockets and named pipes that lie in a readable folder",
        "disk space, and total memory and processes unless capped",
    )

    def __init__(self, program: str) -> None:
        self._program = program
        self._filter = namespaced_filter()

    def refusal(self, access: Access) -> str | None:
        return None

    async def run(self, policy: Policy, argv: Sequence[str], *, timeout: float) -> Completed:
        command, access = announced(argv), policy.access
        if not access.hosts:
            return await self._launch(policy, command, timeout)
        python = Path(sys.executable).resolve()
        policy = replace(
            policy,
            readable=(*policy.readable, python, *Path(sys.base_prefix).glob("lib*")),
            env=interpreter_variables() | proxy_variables(access.hosts) | policy.env,
        )
        proxy = Proxy(HostRules(access.hosts, access.denied_hosts))
        async with proxy.serving() as channel:
            bridged = [str(python), "-I", "-S", "-c", BRIDGE, str(channel), *command]
            done = await self._launch(policy, bridged, timeout, channel)
        return replace(done, output=noted(done.output, proxy.report()))

    async def _launch(
        self, policy: Policy, command: list[str], timeout: float, *inherit: int
    ) -> Completed:
        view = resolve(policy)
        with (
            private_folders(view) as scratch,
            memory_file(self._filter) as seccomp,
        ):
            options = [*ISOLATION, *_mounts(view, scratch), "--chdir", view.workspace]
            # As bwrap's own environment, LD_PRELOAD and the like would act outside the sandbox.
            for variable in variables(policy, view, cwd=view.workspace, scratch=SCRATCH).items():
                options += ["--setenv", *variable]
            options += ["--seccomp", str(seccomp.fileno())]
            with memory_file(b"".join(os.fsencode(word) + b"\0" for word in options)) as file:
                wrapped = [self._program, "--args", str(file.fileno()), "--", *command]
                launch = Launch(argv=wrapped, env={}, cwd="/", scratch=scratch, wrappers=WRAPPERS)
                inherit += (file.fileno(), seccomp.fileno(), *policy.descriptors)
                return await supervise(launch, policy.access, timeout, inherit)


def find_bwrap() -> Bwrap:
    """The first on PATH outside the current folder, which must be the system's."""
    trusted = set(map(os.path.realpath, SYSTEM_FOLDERS))
    for entry in filter(os.path.isabs, os.get_exec_path()):
        if not (program := shutil.which("bwrap", path=entry)):
            continue
        folder = os.path.realpath(entry)
        if folder in trusted:
            return Bwrap(os.path.join(folder, "bwrap"))
        if not within(folder, os.getcwd()):
            raise unavailable(f"{program} comes first on PATH and is not the system's bwrap")
    raise unavailable("there is no bwrap on PATH")


def _mounts(view: View, scratch: str) -> Iterator[str]:
    """Outer paths come before the paths inside them."""
    yield from ("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp")
    # Root can change kernel settings under /proc with no capability.
    sealed = ["/proc", "/"]
    trees = {path: path for path in view.rules if not within(path, view.workspace)}
    yield from _layers(view, trees, sealed)
    for path in view.writable:
        yield from ("--bind", path, path)
    for link, target in view.links.items():
        if not view.reads(link) and not within(link, view.workspace, "/proc", "/dev"):
            yield from ("--symlink", target, link)
    yield from ("--bind", scratch, SCRATCH, "--bind", view.stage, view.workspace)
    for name, original in sorted(view.exposed.items()):
        point = os.path.join(view.workspace, name)
        if any(name != other and within(name, other) for other in view.exposed):
            continue  # the outer folder brings it along
        _restore_mount_point(view.stage, name, os.path.isdir(original))
        yield from ("--ro-bind", original, point)
        inner = (path for path in view.rules if path != original and within(path, original))
        yield from _layers(view, {rebase(path, original, point): path for path in inner}, sealed)
    for path in sealed:
        yield from ("--remount-ro", path)


def _layers(view: View, trees: dict[str, str], sealed: list[str]) -> Iterator[str]:
    """Show or cover each tree at its place. Covers stay writable until `sealed` is applied."""
    for place, path in trees.items():
        if view.rules[path]:
            yield from ("--ro-bind", path, place)
        elif os.path.isdir(path):
            yield from ("--tmpfs", place)
            sealed.append(place)
        elif os.path.exists(path):
            yield from ("--ro-bind", "/dev/null", place)


def _restore_mount_point(stage: str, name: str, is_folder: bool) -> None:
    """Undo what a command put in the way: a symlink would move the mount, or replace it."""
    *parents, last = name.split("/")
    try:
        with ExitStack() as stack:
            folder = os.open(stage, os.O_PATH)
            stack.callback(os.close, folder)
            for part in (*parents, last) if is_folder else parents:
                _make(part, folder, stat.S_IFDIR)
                folder = os.open(part, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
            if not is_folder:
                _make(last, folder, stat.S_IFREG)
    except OSError as error:
        raise unavailable(f"the stage has no place to mount {name}", str(error)) from error


def _make(name: str, folder: int, kind: int) -> None:
    with suppress(FileNotFoundError):
        found = stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode)
        if found == kind:
            return
        (os.rmdir if found == stat.S_IFDIR else os.unlink)(name, dir_fd=folder)
    if kind == stat.S_IFDIR:
        os.mkdir(name, dir_fd=folder)
    else:
        os.close(os.open(name, os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder))
