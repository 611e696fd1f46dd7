"""Everything that a run works with: the sandbox, the stage, the tools and the verifier."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from seatrial.checks.advisor import Advisor
from seatrial.checks.verifier import Verifier
from seatrial.core import events as ev
from seatrial.core.permissions import allowed_hosts, denied_hosts, is_wholly_denied
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.folder import format as fmt
from seatrial.mcp_client.form import Elicit
from seatrial.runtime.calls.dispatch import Dispatcher
from seatrial.runtime.job import can_edit
from seatrial.runtime.rights.governance import policy_now
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.setting import Setting
from seatrial.runtime.spending.reservation import reserve
from seatrial.sandbox import Access, Sandbox, choose_sandbox
from seatrial.sandbox.unconfined import Unconfined
from seatrial.tools.files import Files
from seatrial.tools.saved import SavedResults
from seatrial.tools.script import script_tools
from seatrial.tools.tool import Tool
from seatrial.workspace.changes import load_revision
from seatrial.workspace.site import Site

if TYPE_CHECKING:
    from seatrial.memory.recall import Recaller
    from seatrial.runtime.prompting.disclosure import Disclosure


class Kit:
    """Empty until it is assembled. `site` is set as soon as there is one to clear away.

    The code of a part is imported only for a run that has that part.
    """

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.sandbox: Sandbox | None = None
        self.site: Site | None = None
        self.files: Files | None = None
        self.advisor: Advisor | None = None
        self.recaller: Recaller | None = None
        self.disclosure: Disclosure | None = None
        self.served: tuple[str, ...] = ()  # the names of its tools from MCP servers
        self.saved = SavedResults(setting.folder.blobs, None)
        self.dispatcher = Dispatcher((), None, lambda _: False)
        self.verifier = Verifier(setting.job.checker, setting.started.task, None)

    def require_writable(self) -> None:
        job, options = self._setting.job, self._setting.options
        writes = can_edit(job.builtins, job.scripts) or job.checker.vocabulary
        if writes and not (options.dry_run or os.access(options.workspace, os.W_OK | os.X_OK)):
            message = f"the workspace `{options.workspace}` cannot be written"
            raise SeatrialError("PERMISSION_DENIED", message)

    async def assemble(
        self,
        now: Callable[[], State],
        window: int | None,
        delegate: Tool[Any] | None,
        elicit: Elicit,
    ) -> None:
        setting, job, governance = self._setting, self._setting.job, self._setting.governance
        state = now()
        self.sandbox = await choose_sandbox(governance.access) if job.runs_code else None
        tools: list[Tool[Any]] = []
        if job.uses_workspace or self.sandbox:
            site = await self._stage(state)
            self.files = Files(site.view, state.seen)
            tools += self._builtins(site, self.files, state.cwd, delegate)
            if job.advise:
                self.advisor = Advisor(
                    job.advise, site, setting.folder.blobs, setting.options.operator
                )
        own: list[Tool[Any]] = [*await script_tools(job.scripts, job.folder, self.site)]
        own += sorted(job.functions, key=lambda tool: tool.name)
        await setting.pool.start(governance.servers, setting.keys)
        outside: list[Tool[Any]] = [*setting.pool.tools(job.servers, elicit)]
        self.served = tuple(tool.name for tool in outside)
        if outside or job.folder or job.skills or {"Skill", "ToolSearch"} & {*job.builtins}:
            from seatrial.runtime.prompting.disclosure import Disclosure

            self.disclosure = Disclosure(setting, self.site, window, now)
            tools += self.disclosure.tools(own, outside)
        tools.sort(key=lambda tool: tool.name)
        deferred = self.disclosure.deferred if self.disclosure else ()
        readable = self.site.shared if self.site and "Read" in job.builtins else None
        self.saved = SavedResults(setting.folder.blobs, readable, state.saved)
        denied = partial(is_wholly_denied, governance.policy)
        here = self.site.stage.root.parent if self.site else None
        moves = setting.earlier.moves(here, setting.options.workspace, job.folder)
        self.dispatcher = Dispatcher((*tools, *own, *outside), self.site, denied, deferred, moves)
        self.verifier = Verifier(job.checker, setting.task(state), self.site)
        if self.verifier.compiler:
            await self.verifier.compiler.require_ready(job.checker.checks)

    def contains(self, tool: Tool[Any]) -> bool:
        """Whether it can have no effect outside the stage, and so may run again after a crash."""
        access = self._setting.governance.access
        reaches_out = access.hosts or access.write or isinstance(self.sandbox, Unconfined)
        runs_code = tool.runs_commands or tool.name in (s.name for s in self._setting.job.scripts)
        return tool.contained and not (runs_code and reaches_out)

    def newly_seen(self) -> ev.Seen:
        return self.files.newly_seen() if self.files else {}

    def _builtins(
        self, site: Site, files: Files, cwd: str, delegate: Tool[Any] | None
    ) -> list[Tool[Any]]:
        from seatrial.tools.bash import Bash
        from seatrial.tools.builtin import builtin_tools

        job, governance = self._setting.job, self._setting.governance
        others = [delegate] if delegate else []
        if Bash.name in job.builtins:
            others.append(Bash(site.shell, site.view, cwd))
        if "WebFetch" in job.builtins:
            from seatrial.tools.web_fetch import WebFetch

            # A rule for WebFetch opens no host to commands.
            allowed, denied = allowed_hosts(governance.policy), denied_hosts(governance.policy)
            web = Access(hosts=tuple(allowed), denied_hosts=tuple(denied))
            others.append(WebFetch(governance.access.merged(web)))
        if "Remember" in job.builtins:
            others.append(self._memory(files))
        return builtin_tools(job.workspace_tools, files, others)

    def _memory(self, files: Files) -> Tool[Any]:
        from seatrial.memory.recall import Recaller
        from seatrial.memory.remember import Remember
        from seatrial.memory.store import Store

        options, keys = self._setting.options, self._setting.keys
        store = Store(options.workspace, self._setting.job.name, options.operator, files.view)
        self.recaller = Recaller(
            store, options.operator, Redactor(keys).text, options.dry_run, options.admit
        )
        return Remember(store, files, keys)

    async def _stage(self, state: State) -> Site:
        # A script that judges only an answer still needs a folder to run in.
        setting, governance, folder = self._setting, self._setting.governance, self._setting.folder
        job, blobs = setting.job, folder.blobs
        workspace = setting.options.workspace if job.uses_workspace else folder.empty()
        earlier = [*load_revision(state.promoted, blobs), *load_revision(state.revision, blobs)]
        held = [
            f"/{path.relative_to(workspace)}"
            for path in governance.scripts
            if workspace in path.parents
        ]
        if job.folder and workspace in (job.folder / fmt.SKILLS).parents:
            own = job.folder / fmt.SKILLS
            held += [f"/{own.relative_to(workspace)}/"] * own.is_dir()
        held += ["/.claude/hooks/"] * bool(governance.hooks or governance.subagent_hooks)
        held += ("*" if p == "." else f"/{p}" for p in governance.access.unwritable_in(workspace))
        guarded = replace(job, protect=(*job.protect, *held))
        layout = guarded.layout(workspace, setting.started.task, earlier=earlier)
        unreadable = (workspace / path for path in governance.access.unreadable_in(workspace))
        layout = replace(
            layout,
            keys=setting.keys,
            hidden=(*layout.hidden, *unreadable),
            policy=policy_now(governance.policy, state) if job.uses_workspace else None,
            access=governance.access,
            reserve=reserve,
        )
        site = self.site = Site(layout, folder.scratch, blobs, self.sandbox)
        await site.fill(state.revision, state.promoted)
        for pattern in layout.judge.unmatched(job.protect, site.stage.paths):
            message = f"the protected pattern `{pattern}` matches no file of the workspace"
            setting.options.operator.note("warn", "PROTECTS_NOTHING", message)
        return site
