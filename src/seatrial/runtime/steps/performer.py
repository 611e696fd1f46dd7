"""Perform one step, and say in events what happened. Nothing here decides what comes next."""

from collections.abc import AsyncIterator
from functools import partial
from typing import assert_never

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.consent import Question
from seatrial.core.context import Context, bytes_in
from seatrial.core.findings import digest
from seatrial.core.recall import Recall
from seatrial.core.state import State
from seatrial.core.text import clipped, names
from seatrial.core.upkeep import Shed, Summarise
from seatrial.models.connection import Connection
from seatrial.runtime.calls.elicitation import elicit
from seatrial.runtime.calls.gate import Gate
from seatrial.runtime.calls.tool_calls import ToolCalls
from seatrial.runtime.hooking.judge import HookJudge
from seatrial.runtime.hooking.moments import Moments
from seatrial.runtime.kit import Kit
from seatrial.runtime.past.moving import deliver
from seatrial.runtime.prompting.briefing import briefing
from seatrial.runtime.prompting.feedback import guidance_text
from seatrial.runtime.rights.governance import policy_now
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.spending.estimate import plan_estimate
from seatrial.runtime.steps.asking import Asking
from seatrial.runtime.steps.compaction import Compactor
from seatrial.runtime.steps.consulting import Consulting, plan_question
from seatrial.runtime.subagents.children import Children
from seatrial.runtime.subagents.delegation import Delegation
from seatrial.tools.read_result import ReadResult
from seatrial.workspace.changes import changes_between
from seatrial.workspace.diff import unified_diff
from seatrial.workspace.repository import head_commit


class Proposal(Struct, frozen=True):
    """Changes that a person is asked about."""

    diff: str


class Performer:
    def __init__(self, setting: Setting, run: Run, connection: Connection) -> None:
        self._setting, self._run, self._connection = setting, run, connection
        job, options, governance = setting.job, setting.options, setting.governance
        self._kit = kit = Kit(setting)
        self._asking = Asking(setting.started.system, job, options, connection)
        children = Children(setting, run, kit, self._asking.connection)
        self._moments = Moments(setting, run, kit, HookJudge(setting, children))
        hooks = self._hooks = self._moments.hooks
        self._consulting = Consulting(setting, hooks, options.answer)
        self._delegation = Delegation(setting, run, kit, hooks, children)
        reachable = options.operator.interactive or options.permissions.on_ask == "wait"
        gate = Gate(governance, kit, hooks, reachable)
        self._calls = ToolCalls(kit, gate, hooks, run.redactor)

    async def perform(self, step: steps.Step, state: State) -> AsyncIterator[ev.Event]:
        kit, job = self._kit, self._setting.job
        if state.saved and "Read" not in job.builtins:
            kit.dispatcher.offer(ReadResult(kit.saved))
        kit.dispatcher.load(state.loaded)
        match step:
            case steps.Prepare():
                yield await self._prepare(state)
            case steps.CallModel():
                due = kit.disclosure.due(state) if kit.disclosure else None
                async for event in self._asking.turn(state, kit.dispatcher.specs, due):
                    yield event
            case steps.RunCall(call):
                if changed := self._changed_plan(state):
                    yield changed
                    return
                async for event in self._calls.run(call, state):
                    yield event
            case steps.SkipCall(call, text):
                yield await self._calls.skip(call, text, state)
            case steps.ProposePlan(plan):
                self._setting.folder.save_plan(plan + "\n")
                yield ev.Asked(question=self._plan_question(state))
            case steps.Consult(question):
                yield await self._consulting.consult(question)
            case steps.HearStop():
                yield await self._moments.stop(state)
            case steps.Verify(answer):
                if job.checker.vocabulary and (changed := self._changed_plan(state)):
                    yield changed  # compiling is such an agent's way of changing files
                    return
                yield await kit.verifier.finish(await kit.verifier.verify(answer, state.effects))
            case steps.Guide(guidance):
                text = guidance_text(guidance, state, job, kit.files)
                yield ev.Guided(guidance=guidance, text=text, seen=kit.newly_seen())
            case Shed():
                yield Compactor(kit.saved, kit.files).shed(step, state)
            case Summarise():
                if admit := self._setting.options.admit:
                    admit()
                yield await self._summarise(step, state)
            case Recall():
                assert kit.recaller
                yield await kit.recaller.recall(step, state, self._asking.connection(state))
            case steps.Review():
                yield self._review(state)
            case steps.Promote():
                deliver(self._run, self._setting.folder, self._setting.options.workspace)
            case _:
                assert_never(step)
        self._hooks.require_no_halt()

    async def aclose(self, state: State) -> None:
        """The stage stays only while it holds changes that the workspace lacks."""
        site, options = self._kit.site, self._setting.options
        try:
            await self._calls.aclose()
            if self._kit.recaller and (bill := await self._kit.recaller.aclose()):
                self._run.record(bill)
            await self._moments.end(state)
        finally:
            if site and site.stage.refused and not state.accepted:
                refused = names(sorted(site.stage.refused))
                said = f"the model was kept from changing {refused}; `--unprotect` would allow that"
                options.operator.note("warn", "PROTECTED", said)
            if site:
                site.close(
                    keep=state.revision != state.promoted and state.rules.promotion != "never"
                )

    async def _prepare(self, state: State) -> ev.Prepared:
        setting, kit = self._setting, self._kit
        job, options = setting.job, setting.options
        kit.require_writable()
        if state.answer is None and not options.dry_run:
            await self._connection.prepare()
        connection = self._asking.connection(state)
        delegate, answer = self._delegation.tool(), partial(elicit, self._hooks, options.operator)
        await kit.assemble(lambda: self._run.state, connection.window, delegate, answer)
        await self._delegation.require_ready()
        kit.dispatcher.load(state.loaded)
        shown = [await self._moments.begin(state)]
        if kit.files and "Read" in job.builtins and not (state.rules.baseline or state.prepared):
            shown.append(
                briefing(kit.files, setting.started.task, Context(stated=connection.window))
            )
        prefix = setting.started.system + msgspec.json.encode(kit.dispatcher.specs).decode()
        return ev.Prepared(
            briefing="\n\n".join(filter(None, shown)),
            standing=self._standing(state),
            seen=kit.newly_seen(),
            stage=str(kit.site.stage.root) if kit.site else None,
            sandbox=kit.sandbox.name if kit.sandbox else None,
            window=connection.window,
            prefix=bytes_in(prefix),
            prompt_hash=digest(self._connection.model.name, prefix),
            commit=head_commit(options.workspace) if job.uses_workspace else None,
            advised=await kit.advisor.start(state.advised) if kit.advisor else "",
            settings=setting.governance.digest,
            trusted=setting.governance.trust == "given",
        )

    def _standing(self, state: State) -> dict[str, str]:
        """Only what the conversation does not hold already."""
        texts = {"subagents": self._delegation.roster()}
        if disclosure := self._kit.disclosure:
            is_new = state.unheard or not state.prepared
            texts |= disclosure.standing(self._setting.task(state) if is_new else None)
        held = {label: state.history[place].text for label, place in state.standing.items()}
        redacted = {label: self._run.redactor.text(text) for label, text in texts.items()}
        return {
            label: text for label, text in redacted.items() if text not in ("", held.get(label))
        }

    def _changed_plan(self, state: State) -> ev.Asked | None:
        """An approval is for the plan as it was. The stage follows the mode that holds now."""
        if self._kit.site and self._setting.job.uses_workspace:
            self._kit.site.enforce(policy_now(self._setting.governance.policy, state))
        if state.plan is None:
            return None
        now = self._plan_question(state)
        return None if now.subject == state.plan else ev.Asked(question=now)

    def _plan_question(self, state: State) -> Question:
        job, question = self._setting.job, plan_question(self._setting.folder.plan_file())
        return (
            replace(question, estimate=plan_estimate(job, state)) if job.approve_plan else question
        )

    async def _summarise(self, step: Summarise, state: State) -> ev.Event:
        if reason := await self._moments.before_summary():
            return ev.SummaryVetoed(reason=reason)
        compactor = Compactor(self._kit.saved, self._kit.files)
        event = await compactor.summarise(step, state, self._asking.connection(state))
        if state.compaction and event.failure:
            return event  # nothing is summarised
        # What hooks add must leave the history smaller, or the ladder would never end.
        added = clipped(await self._moments.after_summary(event.text), step.limit // 3)
        return replace(event, text=event.text + added)

    def _review(self, state: State) -> ev.Reviewed:
        operator, blobs = self._setting.options.operator, self._setting.folder.blobs
        if not operator.interactive:
            return ev.Reviewed(approved=False)
        diff = unified_diff(changes_between(state.promoted, state.revision, blobs), blobs)
        question = "No check has judged these changes. Apply them?"
        return ev.Reviewed(approved=operator.confirm(question, Proposal(diff)))
