"""The protocol: what a hook's exit status and output mean on each event."""

import json
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.hooks.events import (
    AFTER_TOOL,
    BLOCKING,
    ELICITING,
    PERMISSION,
    PLAIN_CONTEXT,
    HookEvent,
)
from seatrial.hooks.hook import Hook
from seatrial.hooks.verdict import Permission, Verdict, unapproved, vetoed

_BLOCK = 2
_NOT_LAUNCHED = (126, 127)  # how a shell says that it cannot execute, or find, a program


class Answered(Struct, frozen=True):
    """A negative `status` is a signal."""

    status: int
    stdout: str
    stderr: str = ""


class Unanswered(Struct, frozen=True):
    """`why` continues the words "the hook"."""

    why: str


class _Ruling(Struct, rename="camel"):
    behavior: Literal["allow", "deny"]
    updated_input: dict[str, Json] | None = None
    message: str | None = None
    interrupt: bool | None = None


class _Specific(Struct, rename="camel"):
    hook_event_name: str
    additional_context: str | None = None
    permission_decision: Permission | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Json] | None = None
    updated_tool_output: Json = None
    decision: _Ruling | None = None
    action: Literal["accept", "decline", "cancel"] | None = None
    content: dict[str, Json] | None = None


class _Reply(Struct, rename="camel"):
    proceed: bool | None = msgspec.field(default=None, name="continue")
    stop_reason: str | None = None
    system_message: str | None = None
    decision: Literal["approve", "block"] | None = None
    reason: str | None = None
    hook_specific_output: _Specific | None = None


def interpret(hook: Hook, outcome: Answered | Unanswered) -> Verdict:
    match outcome:
        case Unanswered(why):
            verdict = _unusable(hook, why)
        case Answered():
            verdict = _answered(hook, outcome)
    return verdict if verdict == Verdict() else replace(verdict, sources=(hook.source,))


def _answered(hook: Hook, answer: Answered) -> Verdict:
    event, status = hook.event, answer.status
    stdout, stderr = answer.stdout.removeprefix("\ufeff").strip(), answer.stderr.strip()
    said = f": {stderr}" if stderr else ""
    if status < 0:
        return _unusable(hook, f"was ended by signal {-status}{said}")
    reply, verdict = None, Verdict()
    if stdout.startswith("{"):
        try:
            reply = _parse(event, stdout)
            verdict = _decided(hook, reply, stderr)
        except (ValueError, msgspec.ValidationError) as error:
            why = f"gave an invalid reply: {error}. A reply looks like {_example(event)}"
            verdict = _unusable(hook, why)
    elif status in _NOT_LAUNCHED:
        return _unusable(hook, f"could not be launched{said}")
    elif status == 0 and stdout and event in PLAIN_CONTEXT:
        verdict = Verdict(context=(stdout,))
    if (
        (status == _BLOCK or (status and event == HookEvent.WORKTREE_CREATE))
        and event in BLOCKING | AFTER_TOOL
        and event != HookEvent.PERMISSION_REQUEST
    ):
        stated = verdict.block if reply else None
        return vetoed(event, verdict, stated or stderr or _unexplained(hook))
    # After a failure the reply still decides, except that it cannot approve.
    if status != 0 and not (reply and (verdict.block or verdict.stop)):
        failure = f"{_name(hook)} exited with status {status}{said}"
        return replace(unapproved(verdict), errors=(*verdict.errors, failure))
    return verdict


def _parse(event: HookEvent, text: str) -> _Reply:
    """Fields that we do not know are passed over, but a decision in the wrong place is not."""
    value = strict_json.parse(text)
    reply = msgspec.convert(value, _Reply)
    specific = reply.hook_specific_output
    if specific is None:
        if event in PERMISSION and "permissionDecision" in value:
            raise ValueError("`permissionDecision` belongs in `hookSpecificOutput`")
    elif specific.hook_event_name != event:
        raise ValueError(f"`hookEventName` must be `{event}`")
    elif event == HookEvent.PRE_TOOL_USE and specific.decision and not specific.permission_decision:
        raise ValueError("`hookSpecificOutput.decision` is for `PermissionRequest`")
    elif event == HookEvent.PERMISSION_REQUEST and specific.permission_decision:
        raise ValueError("`permissionDecision` is for `PreToolUse`")
    return reply


def _decided(hook: Hook, reply: _Reply, stderr: str) -> Verdict:
    event = hook.event
    specific = reply.hook_specific_output or _Specific(event)
    stop = reply.stop_reason or f"{_name(hook)} ended the run"
    verdict = Verdict(
        stop=stop if reply.proceed is False else None,
        context=(specific.additional_context,) if specific.additional_context else (),
        messages=(reply.system_message,) if reply.system_message else (),
    )
    if event == HookEvent.PRE_TOOL_USE:
        older: Permission | None = "allow" if reply.decision == "approve" else None
        permission = specific.permission_decision or older
        reason = (specific.permission_decision_reason or reply.reason) if permission else None
        verdict = replace(
            verdict, permission=permission, reason=reason, updated_input=specific.updated_input
        )
    elif event == HookEvent.PERMISSION_REQUEST and (ruling := specific.decision):
        verdict = replace(
            verdict,
            permission=ruling.behavior,
            reason=ruling.message,
            updated_input=ruling.updated_input,
        )
        if ruling.behavior == "deny" and ruling.interrupt:
            verdict = replace(verdict, stop=ruling.message or stop)
    elif event == HookEvent.POST_TOOL_USE:
        verdict = replace(verdict, updated_output=specific.updated_tool_output)
    elif event in ELICITING and specific.action == "accept":
        unchanged = None if event == HookEvent.ELICITATION_RESULT else dict[str, Json]()
        content = unchanged if specific.content is None else specific.content
        verdict = replace(verdict, updated_input=content)
    if verdict.permission == "deny":
        return vetoed(event, verdict, verdict.reason or stderr or _unexplained(hook))
    declines = event in ELICITING and specific.action in ("decline", "cancel")
    if declines or (reply.decision == "block" and event in BLOCKING | AFTER_TOOL):
        return vetoed(event, verdict, reply.reason or stderr or _unexplained(hook))
    return verdict


def _unusable(hook: Hook, why: str) -> Verdict:
    error = f"{_name(hook)} {why}"
    verdict = Verdict(errors=(error,))
    fails_closed = hook.event in PERMISSION or hook.event == HookEvent.WORKTREE_CREATE
    return vetoed(hook.event, verdict, error) if fails_closed else verdict


def _example(event: HookEvent) -> str:
    specific: dict[str, Json] = {"hookEventName": event}
    if event == HookEvent.PRE_TOOL_USE:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": "..."}
    elif event == HookEvent.PERMISSION_REQUEST:
        specific |= {"decision": {"behavior": "deny", "message": "..."}}
    elif event in BLOCKING | AFTER_TOOL:
        return json.dumps({"decision": "block", "reason": "..."})
    else:
        specific |= {"additionalContext": "..."}
    return json.dumps({"hookSpecificOutput": specific})


def _name(hook: Hook) -> str:
    return f"the {hook.event} hook at {hook.source}"


def _unexplained(hook: Hook) -> str:
    return f"{_name(hook)} objected and gave no reason"
