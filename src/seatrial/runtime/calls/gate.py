"""The last two stages before a call: its hooks, and the permission ladder."""

import hashlib
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.consent import Answer, Question
from seatrial.core.messages import Json
from seatrial.core.permissions import (
    Act,
    Decision,
    Policy,
    footprint,
    judge,
    matches,
    parse_rule,
    settled,
)
from seatrial.core.permissions.read_only import is_read_only_command
from seatrial.core.state import State
from seatrial.hooks import HookEvent, Verdict
from seatrial.hooks.verdict import combine, unapproved, vetoed
from seatrial.runtime.calls.dispatch import Admitted, Rejected
from seatrial.runtime.hooking.firing import Hooks, said
from seatrial.runtime.kit import Kit
from seatrial.runtime.rights.governance import Governance, policy_now

DENIALS_TO_ESCALATE = 3
_GIVE_UP = (
    " Calls keep being refused. Do not look for a way round: do without, or say what you need."
)


class Cleared(Struct, frozen=True):
    """A call that may run. `answer` is the one that allowed it, and `remarks` are the hooks'.

    `approved` are the paths in the workspace that a person saw it name.
    """

    admitted: Admitted
    decision: Decision
    answer: Answer | None = None
    remarks: str = ""
    approved: tuple[str, ...] = ()


class Gate:
    """With `reachable`, there is a person to ask, now or later."""

    def __init__(self, governance: Governance, kit: Kit, hooks: Hooks, reachable: bool) -> None:
        self._policy, self._scoped = governance.policy, governance.scoped
        self._unchecked, self._parents_policy = governance.unchecked, governance.parents_policy
        self._kit, self._hooks, self._reachable = kit, hooks, reachable

    async def clear(self, admitted: Admitted, state: State) -> Cleared | Question:
        """Raises `Rejected`. A call that has been asked about does not meet its hooks again."""
        policy, verdict, asked = policy_now(self._policy, state), Verdict(), state.question
        if asked and asked.subject != _subject(admitted, asked.input):
            asked = None
        if asked is None:
            verdict = await self.fire(HookEvent.PRE_TOOL_USE, admitted, state)
            if verdict.block:
                raise Rejected("hooks", verdict.block)
        rewritten = asked.input if asked else verdict.updated_input
        admitted = self._kit.dispatcher.rewritten(admitted, rewritten)
        decision = self._judged(admitted, policy)
        scoped = admitted.tool.name in self._scoped
        decision = _after_hooks(decision, unapproved(verdict) if scoped else verdict)
        if asked and asked.decision and decision.effect != "deny":
            if state.reply is None:
                return asked
            cleared = await self._answered(admitted, asked.decision, state.reply, state)
            return replace(cleared, remarks=asked.remarks, approved=self._named(admitted, policy))
        answerable = self._reachable or self._hooks.has(HookEvent.PERMISSION_REQUEST)
        if (final := settled(decision, policy.mode, answerable)).effect == "ask":
            return await self._ask(admitted, final, state, said(verdict))
        return await self._unless_denied(Cleared(admitted, final, None, said(verdict)), state)

    def _judged(self, admitted: Admitted, policy: Policy) -> Decision:
        """Raises `Rejected` for what the tool refuses itself, so that nobody is asked about it."""
        with self._kit.dispatcher.stage("permission"):
            decision = judge(policy, act := self.act(admitted))
            if decision.effect == "allow" and act.tool in self._scoped and self._parents_policy:
                # The subagent's own list has allowed it, and that may have come with a clone.
                as_parents = replace(act, contained=self._is_contained(admitted))
                if (outer := judge(self._parents_policy, as_parents)).effect != "allow":
                    decision = outer
            if decision.effect != "deny":
                admitted.tool.permit(admitted.arguments)
        return decision

    def _named(self, admitted: Admitted, policy: Policy) -> tuple[str, ...]:
        written = footprint(self.act(admitted), policy).writes
        paths = (path for target in written for path in (target.given, target.resolved))
        top = f"{policy.workspace}/"
        return tuple(path.removeprefix(top) for path in paths if path.startswith(top))

    async def fire(
        self, event: HookEvent, admitted: Admitted, state: State, **more: Json
    ) -> Verdict:
        if not self._hooks.has(event):
            return Verdict()
        policy = policy_now(self._policy, state)

        async def fire_as(name: str, given: dict[str, Json]) -> Verdict:
            applies = partial(self._applies, admitted, policy)
            call = {"tool_name": name, "tool_input": given, "tool_use_id": admitted.call.id}
            return await self._hooks.fire(event, name, applies, **call, **more)

        verdicts = [await fire_as(admitted.tool.name, admitted.observed)]
        # Existing hooks know nothing of this tool. They may object to its parts, but not allow it.
        for name, given in admitted.tool.aliases(admitted.arguments):
            verdict = unapproved(await fire_as(name, given))
            if verdict.updated_input is not None:
                verdict = vetoed(event, verdict, f"a hook wants this done with {name} instead")
            verdicts.append(replace(verdict, updated_output=None))
        return combine(event, verdicts) if len(verdicts) > 1 else verdicts[0]

    def act(self, admitted: Admitted) -> Act:
        tool, arguments = admitted.tool, admitted.arguments
        reads_only = tool.read_only(arguments)
        site = self._kit.site
        targets = tuple(map(site.view.target, tool.paths(arguments))) if site else ()
        return Act(
            tool=tool.name,
            input=admitted.given,
            reads=targets if reads_only else (),
            writes=() if reads_only else targets,
            command=admitted.given["command"] if tool.runs_commands else None,
            cwd=tool.cwd,
            url=tool.url(arguments),
            agent=tool.agent(arguments),
            read_only=reads_only,
            needs_human=tool.needs_human,
            contained=tool.name not in self._scoped and self._is_contained(admitted),
        )

    def _is_contained(self, admitted: Admitted) -> bool:
        tool = admitted.tool
        free = tool.name not in self._unchecked or (
            tool.runs_commands and is_read_only_command(admitted.given["command"])
        )
        return free and tool.granted(admitted.arguments)

    def _applies(self, admitted: Admitted, policy: Policy, rule: str) -> bool:
        return matches(parse_rule(rule, "ask", "if", policy.workspace), self.act(admitted), policy)

    async def _ask(
        self, admitted: Admitted, decision: Decision, state: State, remarks: str
    ) -> Cleared | Question:
        """A hook may answer in a person's place, unless a rule or a safety check has asked."""
        verdict = await self.fire(HookEvent.PERMISSION_REQUEST, admitted, state)
        by, policy = f"the hook at {', '.join(verdict.sources)}", policy_now(self._policy, state)
        if verdict.block:
            refusal = _refused(decision, by, verdict.block)
            return await self._unless_denied(Cleared(admitted, refusal), state)
        if verdict.permission == "allow" and self._is_open_to_hooks(admitted, decision):
            admitted = self._kit.dispatcher.rewritten(admitted, verdict.updated_input)
            if (again := self._judged(admitted, policy)).effect == "deny":
                return await self._unless_denied(Cleared(admitted, again), state)
            if again.effect == "allow" or self._is_open_to_hooks(admitted, again):
                answer = Answer(subject=_subject(admitted, admitted.given), approved=True, by=by)
                return Cleared(admitted, decision, answer, remarks)
            decision = again
        if not self._reachable:
            return await self._unless_denied(
                Cleared(admitted, settled(decision, policy.mode, False)), state
            )
        given, is_question = admitted.given, admitted.tool.needs_human
        return Question(
            kind="question" if is_question else "call",
            subject=_subject(admitted, given),
            text=given["question"] if is_question else decision.reason,
            tool=admitted.tool.name,
            input=given,
            diff=admitted.tool.preview(admitted.arguments),
            decision=decision,
            remarks=remarks,
            options=tuple(given.get("options") or ()) if is_question else (),
        )

    def _is_open_to_hooks(self, admitted: Admitted, decision: Decision) -> bool:
        return decision.step in ("3", "hook") and admitted.tool.name not in self._scoped

    async def _answered(
        self, admitted: Admitted, decision: Decision, answer: Answer, state: State
    ) -> Cleared:
        if not (answer.approved or admitted.tool.needs_human):
            decision = _refused(decision, answer.by, answer.text)
        return await self._unless_denied(Cleared(admitted, decision, answer), state)

    async def _unless_denied(self, cleared: Cleared, state: State) -> Cleared:
        decision = cleared.decision
        if decision.effect != "deny":
            return cleared
        await self.fire(
            HookEvent.PERMISSION_DENIED, cleared.admitted, state, reason=decision.reason
        )
        advice = _GIVE_UP * (state.denials + 1 >= DENIALS_TO_ESCALATE)
        raise Rejected("permission", f"{decision.reason.rstrip('.')}.{advice}", decision)


def _refused(decision: Decision, by: str, said: str) -> Decision:
    why = f": {said}" if said else ""
    return replace(decision, effect="deny", reason=f"{by} refused this call{why}")


def _after_hooks(decision: Decision, verdict: Verdict) -> Decision:
    """A hook can always tighten. It can allow only what no rule and no safety check spoke of."""
    source = ", ".join(verdict.sources)
    if verdict.permission in ("ask", "defer") and decision.effect == "allow":
        reason = verdict.reason or "a hook asks about this call"
        return replace(decision, effect="ask", step="hook", rule=None, source=source, reason=reason)
    if verdict.permission == "allow" and (decision.effect, decision.step) == ("ask", "3"):
        reason = verdict.reason or "a hook allows this call"
        return replace(decision, effect="allow", step="hook", source=source, reason=reason)
    return decision


def _subject(admitted: Admitted, final: dict[str, Json] | None) -> str:
    """The call as the model wrote it, and as it would run."""
    call = admitted.call
    encoded = msgspec.json.encode([call.id, call.name, call.arguments, final], order="sorted")
    return hashlib.sha256(encoded).hexdigest()
