"""Turns a policy into real paths and what may be done there, the same for every backend."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from seatrial.sandbox.paths import Tracer, matching, within
from seatrial.sandbox.policy import Policy, invalid
from seatrial.sandbox.toolchains import Toolchains

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"),
    "/sys/devices/system/cpu",
)

# Root owns the keys and password hashes in /etc and needs no capability to read them, so only
# what ordinary programs look up is granted.
ETC = (
    *("ld.so.cache", "ld-musl-*", "alternatives", "os-release", "localtime", "timezone"),
    *("passwd", "group", "nsswitch.conf", "hosts", "protocols", "services"),
    *("mime.types", "httpd/conf/mime.types", "terminfo", "fonts", "python3*", "java*"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf"),
)
LOCAL_ETC = "/usr/local/etc"

# What runs outside the sandbox at each launch, so no grant makes it writable.
OWN_CODE = (os.path.dirname(os.path.dirname(__file__)), sys.prefix, sys.base_prefix)


class View(Struct, frozen=True, kw_only=True):
    """Every path is real: absolute, with no symlink in it."""

    stage: str
    workspace: str
    rules: dict[str, bool]
    """Whether each tree is readable, outer trees first. The innermost rule decides."""
    writable: tuple[str, ...]
    """Granted trees beside the stage. None has an unreadable or read-only part."""
    exposed: dict[str, str]
    """The original behind each exposed name."""
    links: dict[str, str]
    """The symlinks by which programs reach these paths."""
    entries: tuple[str, ...]
    """The usable entries of PATH, as given."""
    toolchains: Toolchains

    def reads(self, path: str) -> bool:
        return _reads(self.rules, path)


def resolve(policy: Policy, system: tuple[str, ...] = SYSTEM) -> View:
    access = policy.access
    tracer = Tracer()
    links: dict[str, str] = {}

    def real(path: str | Path) -> str:
        found, passed = tracer.trace(str(path if os.path.isabs(path) else Path.cwd() / path))
        links.update(passed)
        return found

    stage, workspace = real(policy.stage), real(policy.workspace)
    readable = [real(path) for path in policy.readable]
    hidden = [os.path.realpath(path) for path in policy.hidden]
    _check(stage, workspace, readable, hidden)

    # A command may have planted any link in these.
    untrusted = (workspace, stage, *map(os.path.realpath, access.write))
    read, write = (
        [real(p) for p in paths if _may_grant(tracer, p, untrusted, (workspace, stage, *hidden))]
        for paths in (access.read, access.write)
    )
    denied = [os.path.realpath(path) for path in access.deny_read]
    closed = [*hidden, *denied]

    homes = _homes()
    entries = tuple(
        os.path.normpath(entry)
        for entry in policy.path
        if os.path.isabs(entry) and ":" not in entry
    )
    toolchains = Toolchains(entries, homes[0], untrusted, tracer)
    etc = [found for name in ETC for found in matching("/etc", name)]
    granted = [
        path
        for path in map(real, (*system, *etc))
        if not within(path, workspace, stage, *closed, *(home for home in homes if home != "/"))
    ]
    granted += [
        path
        for path in map(real, toolchains.paths)
        if not within(path, workspace, stage, *closed)
        and not any(within(home, path) for home in homes)
    ]
    exposed = {
        os.path.normpath(name): original
        for name in policy.exposed
        if (original := _original(name, workspace, stage, closed, homes))
    }
    for name in exposed:
        real(f"{workspace}/{name}")

    wanted = dict.fromkeys(filter(os.path.exists, granted), True)
    wanted |= dict.fromkeys((LOCAL_ETC, *homes, workspace, *hidden), False)
    wanted |= dict.fromkeys((*read, *write), True)
    wanted |= dict.fromkeys(denied, False)
    wanted |= dict.fromkeys(filter(os.path.exists, (*readable, *exposed.values())), True)
    rules: dict[str, bool] = {}
    for path in sorted(wanted):
        if wanted[path] != _reads(rules, path):
            rules[path] = wanted[path]
    writable: list[str] = []
    if write:
        fixed = [*access.deny_write, *OWN_CODE, workspace, stage, *readable, *exposed.values()]
        fixed = [os.path.realpath(path) for path in fixed]
        barriers = {*fixed, *(path for path, reads in wanted.items() if not reads)}
        # Replacing a link on the way to a denied path would move the denial.
        for given in (*access.deny_read, *access.deny_write, *map(str, policy.hidden), *OWN_CODE):
            barriers.update(tracer.trace(os.path.abspath(given))[1])
        for path in write:
            if wanted[path] and not within(path, *fixed):
                writable += _clear_of(barriers, path)
    return View(
        stage=stage,
        workspace=workspace,
        rules=rules,
        writable=tuple(sorted(set(writable))),
        exposed=exposed,
        links=links | toolchains.links,
        entries=entries,
        toolchains=toolchains,
    )


def _may_grant(
    tracer: Tracer, path: str, untrusted: tuple[str, ...], closed: tuple[str, ...]
) -> bool:
    real, links = tracer.trace(path)
    planted = any(within(os.path.dirname(link), *untrusted) for link in links)
    return os.path.exists(real) and not planted and not within(real, *closed)


def _clear_of(barriers: set[str], path: str) -> Iterator[str]:
    """The largest trees in `path` that hold no barrier.

    The folders on the way to one stay read-only, so it can be neither created nor moved aside.
    """
    if not any(within(barrier, path) for barrier in barriers):
        yield path
    else:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in barriers and not entry.is_symlink():
                    yield from _clear_of(barriers, entry.path)


def _reads(rules: dict[str, bool], path: str) -> bool:
    while path not in rules and path != "/":
        path = os.path.dirname(path)
    return rules.get(path, False)


def _check(stage: str, workspace: str, readable: list[str], hidden: list[str]) -> None:
    if not os.path.isdir(stage):
        raise invalid("the stage is not a folder", stage)
    if within(workspace, stage):
        raise invalid("the workspace cannot be hidden inside the stage", workspace)
    for path in readable:
        if within(path, workspace, stage):
            raise invalid("a read-only path cannot lie in the workspace or the stage", path)
    for path in hidden:
        if within(path, stage) and os.path.exists(path):
            raise invalid("a hidden path cannot lie in the folder that commands write to", path)


def _homes() -> list[str]:
    """The folder that HOME names, then the account's own, which may be another."""
    import pwd  # absent on Windows, where this module must still import

    homes = [os.environ.get("HOME", "")]
    with suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [os.path.realpath(home) for home in homes if os.path.isabs(home)] or ["/"]


def _original(
    name: str, workspace: str, stage: str, hidden: list[str], homes: list[str]
) -> str | None:
    """The real path behind an exposed name, if there is one that may be read."""
    path = os.path.normpath(os.path.join(workspace, name))
    if os.path.isabs(name) or ".." in Path(name).parts or path == workspace:
        raise invalid("an exposed path must lie inside the workspace", name)
    original = os.path.realpath(path)
    if original == path:
        # The whole workspace may lie in a hidden folder.
        hidden = [folder for folder in hidden if not within(workspace, folder)]
    else:
        # A cloned repository can hold a link to anywhere.
        packages = os.path.basename(original) == "node_modules"
        if not (packages or os.path.isfile(f"{original}/pyvenv.cfg")):
            return None
        if any(within(folder, original) for folder in (workspace, stage, *homes)):
            return None
    return original if os.path.exists(original) and not within(original, *hidden) else None
