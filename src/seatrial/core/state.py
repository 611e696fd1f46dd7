"""`fold`: the state of a run is its events, taken in order."""

from collections.abc import Iterable
from functools import reduce
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.budget import Cost, Usage
from seatrial.core.exits import Continuation, Guidance
from seatrial.core.findings import digest, fingerprint, signature
from seatrial.core.ladders import Failures, Repeats, Rung, cut_off_rung, silence_rung
from seatrial.core.messages import Message, ToolCall, User

_CONTINUATIONS = {
    Guidance.BASELINE: Continuation.NEXT_TURN,
    Guidance.NUDGE: Continuation.NO_ACTION_NUDGE,
    Guidance.DEMAND: Continuation.NO_ACTION_NUDGE,
    Guidance.REWORD: Continuation.VERIFY_FAILED,
    Guidance.FINAL_WARNING: Continuation.VERIFY_FAILED,
    Guidance.REPETITION: Continuation.GUIDANCE_INJECTED,
    Guidance.CUT_OFF: Continuation.OUTPUT_LIMIT_RESUME,
}


class State(Struct, frozen=True, kw_only=True):
    rules: ev.Rules = ev.Rules()
    prepared: ev.Prepared | None = None
    history: tuple[Message, ...] = ()
    turns: int = 0
    usage: Usage = Usage()
    cost: Cost = Cost()
    continuation: Continuation = Continuation.NEXT_TURN

    pending: tuple[ToolCall, ...] = ()  # calls that have no result yet
    cut_off: bool = False  # the latest reply hit the output limit
    answer: str | None = None  # an attempt to finish that no check has refused
    due: Rung = None  # what a ladder asks for next

    empty_turns: int = 0
    cut_offs: int = 0
    failures: Failures = Failures()
    repeats: Repeats = Repeats()

    baseline: ev.Verified | None = None
    verdict: ev.Verified | None = None  # the latest, which may be about an older revision
    accepted: bool = False  # the checks passed `answer` on the newest revision
    revision: str = ev.UNCHANGED
    promoted: str = ev.UNCHANGED  # the revision that the workspace has
    changed: tuple[str, ...] = ()
    approved: bool | None = None

    failure: ev.Failed | None = None
    ended: ev.Ended | None = None

    @property
    def verified(self) -> bool:
        """A pass counts only if a check looked at the work, and there was work to look at."""
        if self.revision != ev.UNCHANGED:
            return self.accepted and self.rules.judges_files
        judged = self.rules.judges_answer or self.rules.baseline
        return self.accepted and judged and not self.passed_before

    @property
    def owes_a_change(self) -> bool:
        """The checks on files have just failed, and only a tool call can alter that."""
        verdict = self.verdict or self.baseline
        told = isinstance(self.history[-1], User) and not self.rules.judges_answer
        return told and verdict is not None and not verdict.passed

    @property
    def passed_before(self) -> bool:
        return self.baseline is not None and self.baseline.passed


def fold(state: State, event: ev.Event) -> State:
    """The state after one more event."""
    match event:
        case ev.Started():
            return State(rules=event.rules, history=(User(event.task),))
        case ev.Prepared():
            briefing = (User(event.briefing),) if event.briefing else ()
            return replace(state, prepared=event, history=(*state.history, *briefing))
        case ev.Replied():
            return _replied(state, event)
        case ev.CallStarted():
            return state
        case ev.CallFinished():
            return _call_finished(state, event)
        case ev.Verified():
            return _verified(state, event)
        case ev.Guided():
            warned = event.guidance is Guidance.REPETITION
            return replace(
                state,
                history=(*state.history, User(event.text)),
                continuation=_CONTINUATIONS[event.guidance],
                repeats=state.repeats.after_warning() if warned else state.repeats,
                due=None,
            )
        case ev.Reviewed():
            return replace(state, approved=event.approved)
        case ev.Promoted():
            changed = tuple(sorted({*state.changed, *event.paths}))
            return replace(state, promoted=event.revision, changed=changed)
        case ev.Failed():
            return replace(state, failure=state.failure or event)
        case ev.Ended():
            return replace(state, ended=event)
        case _:
            assert_never(event)


def fold_all(events: Iterable[ev.Event]) -> State:
    return reduce(fold, events, State())


def _replied(state: State, event: ev.Replied) -> State:
    message = event.message
    empty = not (message.calls or message.text.strip())
    state = replace(
        state,
        # Providers refuse an empty assistant message, so it never enters the history.
        history=state.history if empty else (*state.history, message),
        turns=state.turns + 1,
        usage=state.usage + event.usage,
        cost=state.cost + event.cost,
        continuation=Continuation.NEXT_TURN,
        pending=message.calls,
        cut_off=event.cut_off,
        cut_offs=state.cut_offs + 1 if event.cut_off else 0,
        empty_turns=state.empty_turns + (not event.cut_off) if empty else 0,
    )
    if event.cut_off:
        return replace(state, due=cut_off_rung(state.cut_offs))
    if empty:
        return replace(state, due=silence_rung(state.empty_turns))
    return state if message.calls else replace(state, answer=message.text)


def _call_finished(state: State, event: ev.CallFinished) -> State:
    call, *pending = state.pending
    trace = digest(call.name, call.arguments, fingerprint(event.result.text), event.revision)
    repeats = state.repeats.after(trace, event.result.failed)
    return replace(
        state,
        history=(*state.history, event.result),
        pending=tuple(pending),
        revision=event.revision,
        repeats=repeats,
        due=state.due or (None if pending else repeats.rung),
    )


def _verified(state: State, event: ev.Verified) -> State:
    if event.baseline:
        return replace(state, baseline=event, due=None if event.passed else Guidance.BASELINE)
    if event.passed:
        return replace(state, verdict=event, accepted=True, failures=Failures())
    failures = state.failures.after(signature(event.findings), event.subject)
    return replace(state, verdict=event, answer=None, failures=failures, due=failures.rung)
