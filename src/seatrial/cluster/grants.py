"""What a worker's operator allows. Whoever submits a batch can only ask."""

import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.consent import Question
from seatrial.core.permissions import is_wholly_denied, parse_mode, parse_rule
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.folder import format as fmt
from seatrial.mcp_client.names import label_of
from seatrial.models.address import url_objection
from seatrial.models.model import ADAPTED, Model, split_name
from seatrial.models.providers import CUSTOM, EMBEDDED, PROVIDERS
from seatrial.paths import real_path
from seatrial.runtime.job import Job, Options
from seatrial.runtime.launch import checked
from seatrial.runtime.rights.permissions import Permissions
from seatrial.sandbox.hosts import parse_host
from seatrial.tools.tool import ToolError
from seatrial.workflow.machine import Machine

_WIDER_MODES = ("acceptEdits", "bypassPermissions")
_MEMORY = "Remember"  # it reads and writes the worker's own files, which all batches would share


class Refused(SeatrialError):
    def __init__(self, what: str, *option: str) -> None:
        wanted = printable(shorten(shlex.join(option), 200))
        message = f"the worker does not allow {printable(shorten(what, 200))}"
        super().__init__("PERMISSION_DENIED", f"{message}; it needs `worker {wanted}`")


class ModelGrant(Struct, frozen=True):
    """Names that `pattern` matches, at `url` or without one at their provider's own address."""

    pattern: str
    url: str | None

    @classmethod
    def parse(cls, text: str) -> Self:
        pattern, *rest = re.split(r"@(?=https?://)", text.strip(), maxsplit=1)
        if rest and (objection := url_objection(rest[0])):
            raise _invalid(f"the URL in `--allow-model` {objection}")
        known = pattern.partition("/")[0] in (*PROVIDERS, EMBEDDED.name, ADAPTED.name)
        if not (pattern and (rest or known)):
            raise _invalid(
                "`--allow-model` names a provider, as in `openai/*`, or a server, as in "
                "`qwen3@http://127.0.0.1:8080/v1`"
            )
        return cls(pattern, rest[0].rstrip("/") if rest else None)

    def covers(self, model: Model) -> bool:
        """The provider decides whose key is sent, so no wildcard stands for one."""
        provider, _ = split_name(model)
        return (
            self.url == (model.base_url and model.base_url.rstrip("/"))
            and (provider == CUSTOM or self.pattern.partition("/")[0] == provider.name)
            and fnmatchcase(model.name, self.pattern)
        )


class Grants(Struct, frozen=True, kw_only=True):
    """Raises `SeatrialError` for a host, a rule or a mode that is none."""

    models: tuple[ModelGrant, ...] = ()
    hosts: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    trust: bool = False

    def __post_init__(self) -> None:
        for host in self.hosts:
            try:
                parse_host(host, wildcard=True)
            except ValueError as error:
                raise _invalid(f"`--allow-host` cannot be {host[:80]!r}: {error}") from None
        for rule in self.allow:
            parse_rule(rule, "allow", "--allow", "/")
        for rule in self.deny:
            parse_rule(rule, "deny", "--deny", "/")
        if not set(self.modes) <= set(_WIDER_MODES):
            raise _invalid("`--allow-mode` is `acceptEdits` or `bypassPermissions`")

    def require_model(self, model: Model) -> None:
        if not any(grant.covers(model) for grant in self.models):
            named = f"{model.name}@{model.base_url}" if model.base_url else model.name
            raise Refused(f"the model `{named}`", "--allow-model", named)
        if isinstance(model.fallback, Model):
            self.require_model(model.fallback)

    def permissions(self, asked: Permissions, jobs: list[Job]) -> Permissions:
        """Those of a run in which `jobs` may take part."""
        hosts = tuple(dict.fromkeys((*asked.hosts, *(h for job in jobs for h in job.hosts))))
        for host in hosts:
            self._require_host(host)
        for rule in asked.allow:
            if rule not in self.allow:
                raise Refused(f"the rule `{rule}`", "--allow", rule)
        mode = asked.mode and parse_mode(asked.mode)
        if mode in _WIDER_MODES and mode not in self.modes:
            raise Refused(f"the mode `{mode}`", "--allow-mode", mode)
        deny = (*asked.deny, *self.deny)
        return replace(asked, hosts=hosts, deny=deny, trust=asked.trust and self.trust)

    def require_governance(self, job: Job, task: str, options: Options, *, asked: bool) -> None:
        """Judges what would govern the run, since trust that was once recorded would count too.

        `asked` says that the batch wants its settings trusted.
        """
        if not job.reads_settings:
            return
        trying = replace(options.permissions, trust=asked)
        rehearsal = replace(options, settings=True, dry_run=True, permissions=trying)
        governance = checked(job, task, rehearsal).governance
        assert governance
        brought = [entry for entry in governance.servers if entry.scope != "user"]
        if (governance.trust == "given" or brought) and not self.trust:
            raise Refused("a batch's own hooks, grants or MCP servers", "--dangerously-trust")
        allowed = set(map(label_of, self.servers))
        for entry in governance.servers:
            if entry.scope == "user" and entry.label not in allowed:
                raise Refused(f"the MCP server `{entry.name}`", "--allow-server", entry.name)
        remembers = _MEMORY in job.builtins and not is_wholly_denied(governance.policy, _MEMORY)
        if remembers and _MEMORY not in self.allow:
            raise Refused("an agent that remembers", "--allow", _MEMORY)

    def require_approvable(self, question: Question) -> None:
        """Every other tool stays inside the sandbox or an allowed server, approved or not."""
        if question.tool == "WebFetch":
            from seatrial.tools.web_fetch import parse_url

            try:
                _, host = parse_url(str((question.input or {}).get("url", "")))
            except ToolError:
                return  # the tool will refuse it
            self._require_host(str(host))

    def _require_host(self, text: str) -> None:
        """A private address is reached only by its exact name, which a wildcard does not give."""
        try:
            host = parse_host(text, wildcard=True)
        except ValueError as error:
            raise _invalid(f"{text[:80]!r} is no host: {error}") from None
        if not any(parse_host(each, wildcard=True).names(host) for each in self.hosts):
            raise Refused(f"the host `{text}`", "--allow-host", text)


def require_own_agents(machine: Machine, folder: Path) -> None:
    """Only the folder travels, so a path out of it would name one of the worker's."""
    top = real_path(folder)
    for name, actor in machine.document.get("actors", {}).items():
        if "agent" in actor and not real_path(top / actor["agent"]).is_relative_to(top):
            message = (
                f"the agent of the actor `{printable(shorten(name, 80))}` lies outside the "
                f"workflow's folder; for a cluster, move it under `{fmt.AGENTS}/`"
            )
            raise SeatrialError("INVALID_AGENT", message)


def _invalid(message: str) -> SeatrialError:
    return SeatrialError("INVALID_ARGUMENT", message)
