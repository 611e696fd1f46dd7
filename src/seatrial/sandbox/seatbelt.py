"""The Seatbelt backend, for macOS. It has not been run there, so its trial decides its use."""

import os
from collections.abc import Sequence

from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import private_folders, variables
from seatrial.sandbox.policy import Completed, Policy, require_support, unavailable
from seatrial.sandbox.process import Launch, announced, supervise
from seatrial.sandbox.view import View, resolve

PROGRAM = "/usr/bin/sandbox-exec"

# Not all of /System, whose `Volumes/Data` is a second way to the user's files.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/opt", "/nix/store", "/System/Library", "/System/Cryptexes"),
    *("/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Frameworks"),
    *("/Library/Developer/CommandLineTools", "/Applications/Xcode.app"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
)

BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname" "kern.argmax"
  "kern.maxfilesperproc" "kern.usrstack64"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))"""


class Seatbelt:
    name = "seatbelt"
    mounts = False
    enforced: tuple[str, ...] = (
        "writes only in the stage and private folders",
        "reads only from an allow-list",
        "no network, loopback included",
        "no signals to other processes",
    )
    not_enforced: tuple[str, ...] = (
        "existence and size of hidden files",
        "the end of a process that leaves the command's process group",
        "memory, processes and disk space",
    )

    def __init__(self, program: str) -> None:
        self._program = program

    def refusal(self, access: Access) -> str | None:
        if access.hosts:
            return "it has no private network, so it cannot allow some hosts and not others"
        if access.memory_mb or access.processes:
            return "it cannot cap memory or processes"
        return None

    async def run(self, policy: Policy, argv: Sequence[str], *, timeout: float) -> Completed:
        require_support(self, policy.access)
        command = announced(argv)
        view = resolve(policy, SYSTEM)
        with private_folders(view) as scratch:
            text, paths = profile(view, scratch)
            options = [word for name, path in paths.items() for word in ("-D", f"{name}={path}")]
            # As the wrapper's own environment, these would act outside the sandbox.
            env = variables(policy, view, cwd=view.stage, scratch=scratch)
            inside = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items())]
            wrapped = [self._program, "-p", text, *options, "--", *inside, *command]
            launch = Launch(argv=wrapped, env={}, cwd=view.stage, scratch=scratch)
            return await supervise(launch, policy.access, timeout, policy.descriptors)


def find_seatbelt() -> Seatbelt:
    if not os.access(PROGRAM, os.X_OK):
        raise unavailable(f"there is no {PROGRAM}")
    return Seatbelt(PROGRAM)


def profile(view: View, scratch: str) -> tuple[str, dict[str, str]]:
    """The profile and its parameters. No path is in the text, so none can be read as a rule.

    The last rule that matches decides, so outer trees come first.
    """
    read = "file-read* file-map-executable"
    rules = [(f"{'allow' if reads else 'deny'} {read}", path) for path, reads in view.rules.items()]
    rules += [(f"allow {read} file-write*", path) for path in (*view.writable, view.stage, scratch)]
    lines = [f'({rule} (subpath (param "P{index}")))' for index, (rule, _) in enumerate(rules)]
    # A tree that could be replaced by a link would lead the next command elsewhere.
    lines += [
        f'(deny file-write-unlink (literal (param "P{index}")))'
        for index in range(len(view.rules), len(rules))
    ]
    return "\n".join([BASE, *lines]), {f"P{index}": path for index, (_, path) in enumerate(rules)}
