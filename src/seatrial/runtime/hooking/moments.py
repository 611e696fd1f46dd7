"""The moments of a run, apart from its calls, at which hooks fire."""

from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.state import State
from seatrial.hooks import HookEvent, HookRunner
from seatrial.hooks.events import WORKTREE
from seatrial.runtime.hooking.firing import Hooks, said
from seatrial.runtime.hooking.judge import HookJudge
from seatrial.runtime.kit import Kit
from seatrial.runtime.rights.governance import policy_now
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting

_PROVIDER_FAILED = (Exit.MODEL_ERROR, Exit.AUTHORLESS_FAILURE, Exit.CONTEXT_EXHAUSTED)


class Moments:
    """A subagent meets the hooks on calls and on compaction, and has its own start and stop."""

    def __init__(self, setting: Setting, run: Run, kit: Kit, judge: HookJudge) -> None:
        self._setting, self._run, self._kit, self._judge = setting, run, kit, judge
        self._worktree: str | None = None  # until the hooks have heard of its removal
        self._parent = setting.options.parent
        self.hooks = Hooks(run, setting.options.operator, self._shared)

    async def begin(self, state: State) -> str:
        """What the hooks have for the model. Raises `SeatrialError` if one stops the run."""
        setting, site, fire = self._setting, self._kit.site, self.hooks.fire
        if not setting.governance.hooks or setting.options.dry_run:
            return ""
        self.hooks.runner = HookRunner(
            setting.governance.hooks,
            workspace=setting.options.workspace,
            stage=site.stage.root if site and setting.job.uses_workspace else None,
            exposed=site.stage.exposed if site else (),
            spill=site.shared if site else setting.folder.path,
            base={
                "session_id": self._parent or setting.folder.id,
                "transcript_path": str(setting.folder.transcript()),
            },
            keys=setting.keys,
            caller=setting.pool.call,
            judge=lambda handler, event: self._judge(handler, event, setting.task(self._run.state)),
        )
        if setting.options.worktree:
            await self._announce_checkout()
        if self._parent:
            return "" if state.prepared else said(await fire(HookEvent.SUBAGENT_START, self._kind))
        verdicts = []
        in_session = setting.options.leg is not None and setting.options.leg.in_session
        if setting.governance.newly_trusted and not in_session:
            verdicts.append(await fire(HookEvent.SETUP, "init", trigger="init"))
        source = "resume" if state.prepared else "fork" if setting.started.parent else "startup"
        if not in_session:
            verdicts.append(await fire(HookEvent.SESSION_START, source, source=source))
        blocked = None
        if state.prepared is None:
            for path in setting.started.instructions:
                reason = "session_start"
                await fire(
                    HookEvent.INSTRUCTIONS_LOADED, reason, file_path=path, load_reason=reason
                )
            verdicts.append(await fire(HookEvent.USER_PROMPT_SUBMIT, prompt=setting.started.task))
            blocked = verdicts[-1].block
        elif state.prepared.settings != setting.governance.digest:
            kind = "project_settings"
            blocked = (await fire(HookEvent.CONFIG_CHANGE, kind, source=kind)).block
        if state.unheard and not blocked:
            verdicts.append(await fire(HookEvent.USER_PROMPT_SUBMIT, prompt=state.unheard.text))
            blocked = verdicts[-1].block
        self.hooks.require_no_halt(blocked)
        return said(*verdicts).strip()

    async def stop(self, state: State) -> ev.StopHeard:
        """A hook may change files, so it comes before the checks."""
        verdict = await self.hooks.fire(
            HookEvent.SUBAGENT_STOP if self._parent else HookEvent.STOP,
            self._kind if self._parent else None,
            stop_hook_active=state.stop_blocks > 0,
            last_assistant_message=state.answer,
        )
        # A shared cap may be why a hook has no verdict. The run then waits, and does not pass.
        if verdict.errors and not verdict.block and (admit := self._setting.options.admit):
            admit()
        revision = state.revision
        if site := self._kit.site:
            site.stage.settle()
            revision = site.stage.revision
        return ev.StopHeard(block=verdict.block, revision=revision)

    async def before_summary(self) -> str | None:
        """The reason, if a hook forbids it."""
        fired = self.hooks.fire(
            HookEvent.PRE_COMPACT, self._trigger, trigger=self._trigger, custom_instructions=""
        )
        return (await fired).block

    async def after_summary(self, summary: str) -> str:
        fire = self.hooks.fire
        verdicts = [
            await fire(
                HookEvent.POST_COMPACT,
                self._trigger,
                trigger=self._trigger,
                compact_summary=summary,
            )
        ]
        if not self._parent:
            verdicts.append(await fire(HookEvent.SESSION_START, "compact", source="compact"))
        return said(*verdicts)

    async def end(self, state: State) -> None:
        try:
            if self._worktree:
                await self.hooks.fire(HookEvent.WORKTREE_REMOVE, worktree_path=self._worktree)
            if (ended := state.ended) and not self._parent:
                if ended.exit in _PROVIDER_FAILED and ended.problem:
                    kind = ended.problem.code.lower()
                    details = ended.problem.message
                    await self.hooks.fire(
                        HookEvent.STOP_FAILURE, kind, error=kind, error_details=details
                    )
                if not self._setting.options.leg:  # a chat's session outlasts each reply
                    await self.hooks.fire(
                        HookEvent.SESSION_END, "other", reason="other", exit=ended.exit
                    )
        finally:
            await self.hooks.aclose()

    async def _announce_checkout(self) -> None:
        """A hook may make a checkout of its own and print its path, for its twin to remove."""
        if (site := self._kit.site) is None or not self.hooks.has(*WORKTREE):
            return
        name, own = f"{self._kind}-{self._setting.folder.id}", str(site.stage.workspace)
        verdict = await self.hooks.fire(HookEvent.WORKTREE_CREATE, name=name, worktree_path=own)
        site.reset()
        self.hooks.require_no_halt(verdict.block)
        printed = "".join(verdict.context).rpartition("\n")[2]
        self._worktree = printed if printed.startswith("/") else own

    @property
    def _trigger(self) -> str:
        return "manual" if self._run.state.compaction else "auto"

    @property
    def _kind(self) -> str:
        return self._setting.job.name.rpartition("/")[2]

    def _shared(self) -> dict[str, Json]:
        setting = self._setting
        mode = policy_now(setting.governance.policy, self._run.state).mode
        fields: dict[str, Json] = {"permission_mode": mode}
        if folder := self._run.state.cwd:
            fields["cwd"] = str(setting.options.workspace / folder)
        own = {"agent_id": setting.folder.id, "agent_type": self._kind}
        return fields | own if self._parent else fields
