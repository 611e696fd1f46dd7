"""No backend at all, for an operator who declares that an outer container is the boundary."""

from collections.abc import Sequence

from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import private_folders, variables
from seatrial.sandbox.policy import Completed, Policy, require_support
from seatrial.sandbox.process import Launch, announced, supervise
from seatrial.sandbox.view import resolve


class Unconfined:
    name = "dangerously-none"
    mounts = False
    enforced: tuple[str, ...] = (
        "a short environment",
        "the time limit",
        "no process outlives its command, unless it kills the launcher",
    )
    not_enforced: tuple[str, ...] = (
        "reads and writes: the original workspace, your keys and Seatrial's state are open",
        "the network",
        "access to other processes, Seatrial and its environment among them",
        "disk space, and total memory and processes unless capped",
    )

    def refusal(self, access: Access) -> str | None:
        if access.denied_hosts or access.deny_read or access.deny_write:
            return "it confines nothing, so it cannot deny a path or a host"
        return None

    async def run(self, policy: Policy, argv: Sequence[str], *, timeout: float) -> Completed:
        require_support(self, policy.access)
        command = announced(argv)
        view = resolve(policy)
        with private_folders(view) as scratch:
            env = variables(policy, view, cwd=view.stage, scratch=scratch)
            launch = Launch(argv=command, env=env, cwd=view.stage, scratch=scratch)
            return await supervise(launch, policy.access, timeout, policy.descriptors)
