"""The user's grant of the hosts that an agent folder requests."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from seatrial.core.problem import OptionMissing, SeatrialError
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job, Options
from seatrial.runtime.rights.governance import Governance, Grants
from seatrial.sandbox import Access
from seatrial.sandbox.hosts import parse_host
from seatrial.settings import trust

_CONTENT = (
    fmt.MANIFEST,
    fmt.INSTRUCTIONS,
    fmt.WORKFLOW,
    fmt.CHECKS,
    fmt.TOOLS,
    fmt.SKILLS,
    fmt.AGENTS,
    fmt.CASES,
)


def with_grant(governance: Governance, job: Job, options: Options) -> Governance:
    """With the job's hosts, or an error. In a dry run, a new grant is not recorded."""
    if job.hosts:
        assert job.folder, "only a folder requests hosts"
        alone = governance.trust != "withheld" and not governance.servers_withheld
        _require_grant(job, job.folder, options, alone=alone)
    return replace(governance, access=governance.access.merged(Access(hosts=job.hosts)))


def _require_grant(job: Job, folder: Path, options: Options, *, alone: bool) -> None:
    """`alone` says that nothing of the workspace's waits for trust."""
    given, hosts = options.permissions, job.hosts
    if {str(parse_host(text, wildcard=True)) for text in given.hosts}.issuperset(hosts):
        return
    # A job that was resumed, or loaded long ago, may be older than its folder.
    fingerprint = trust.agent_fingerprint(folder, _CONTENT, [job.instructions, *sorted(hosts)])
    if (granted := trust.granted_to_agent(folder)) == fingerprint:
        return
    question = f"Let the agent in `{folder}` reach these hosts? It can send them all that it reads."
    if given.trust or options.operator.confirm(question, Grants(tuple(f"host {h}" for h in hosts))):
        if not options.dry_run:
            trust.record_agent_grant(folder, fingerprint)
        return
    why = "it has changed since you granted that" if granted else "you have not granted that"
    message = f"the agent in `{folder}` asks to reach {names(hosts)}, but {why}"
    details = f"`--trust` grants {', '.join(hosts)} until the folder changes"
    details += (
        "." if alone else ", and also trusts the workspace's hooks and grants, and MCP servers."
    )
    # A program may run a hint unread, so no hint leads to a workspace's hooks.
    hint, path = f"seatrial check {shlex.quote(str(folder))}", str(folder / fmt.MANIFEST)
    about = {"hint": hint, "path": path, "details": details}
    if not alone:
        raise SeatrialError("PERMISSION_DENIED", message, **about)
    raise OptionMissing("PERMISSION_DENIED", message, "--trust", rehearse=False, **about)
