"""`fold`: the state of a run is its events, taken in order.

A damaged journal may lack any event but the first, so no event here relies on the one before it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import assert_never

from msgspec.structs import replace

from seatrial.core import conversation, fold_consent
from seatrial.core import events as ev
from seatrial.core.exits import Continuation, Exit, Guidance
from seatrial.core.findings import Printed, digest, signature
from seatrial.core.fold_history import added, billed, recalled, saw, summarised, trimmed
from seatrial.core.ladders import Failures, Trace, cut_off_rung, silence_rung
from seatrial.core.messages import Assistant, User
from seatrial.core.recall import Recollection
from seatrial.core.state import State
from seatrial.core.text import continued

_CONTINUATIONS = {
    Guidance.BASELINE: Continuation.NEXT_TURN,
    Guidance.NUDGE: Continuation.NO_ACTION_NUDGE,
    Guidance.DEMAND: Continuation.NO_ACTION_NUDGE,
    Guidance.REWORD: Continuation.VERIFY_FAILED,
    Guidance.FINAL_WARNING: Continuation.VERIFY_FAILED,
    Guidance.REPETITION: Continuation.GUIDANCE_INJECTED,
    Guidance.CUT_OFF: Continuation.OUTPUT_LIMIT_RESUME,
    Guidance.GO_ON: Continuation.OUTPUT_LIMIT_RESUME,
    Guidance.STOP_BLOCKED: Continuation.HOOK_BLOCKING,
}
_REMINDERS = (Guidance.PLAN, Guidance.PLAN_REMINDER, Guidance.TODOS)


def fold(state: State, event: ev.Event) -> State:
    """The state after one more event."""
    return replace(_after(state, event), elapsed=max(state.elapsed, event.elapsed))


def fold_all(events: Iterable[ev.Event]) -> State:
    state = next(iter(deque(passing_states(events), maxlen=1)), State())
    return replace(state, history=tuple(state.history))


def passing_states(events: Iterable[ev.Event]) -> Iterator[State]:
    """The state after each event, without a copy of the history for each message.

    The states share one list, which `added` extends. So each holds only until the next is taken.
    """
    state = State()
    for event in events:
        if isinstance(state.history, tuple):
            state = replace(state, history=list(state.history))
        yield (state := fold(state, event))


def _after(state: State, event: ev.Event) -> State:
    match event:
        case ev.Started():
            return _started(event)
        case ev.Resumed():
            return _resumed(state, event)
        case ev.Prompted():
            return conversation.prompted(state, event)
        case ev.Prepared():
            if message := state.unheard:
                state = added(conversation.heard(state, message), User(message.text + state.news))
            context = replace(state.context, stated=event.window, prefix=event.prefix)
            state = replace(state, advised=event.advised)
            state = saw(replace(state, prepared=event, ready=True, context=context), event.seen)
            for label, text in event.standing.items():
                state = added(state, User(text), label)
            return added(state, User(event.briefing)) if event.briefing else state
        case ev.Replied():
            return _replied(billed(state, event, "turns"), event)
        case ev.Charged():
            bill = ev.Replied(
                message=Assistant(), usage=event.usage, cost=event.cost, price=event.price
            )
            state = replace(state, turns=state.turns + event.turn)
            return billed(state, bill, event.purpose, event.model)
        case ev.Overflowed():
            context = state.context.after_overflow(event.tokens, event.window)
            return replace(state, context=context, overflow=event.problem)
        case ev.FailedOver():
            state = _with_model(state, event.model, event.window)
            return replace(state, failed_over=True, continuation=Continuation.MODEL_FAILOVER)
        case ev.Trimmed():
            return trimmed(state, event)
        case ev.Summarised():
            return summarised(saw(state, event.seen), event)
        case ev.SummaryVetoed():
            return replace(state, summary_vetoed=True)
        case ev.Recalled():
            return recalled(state, event)
        case ev.Hooked() | ev.Invoked() | ev.Received() | ev.Fired() | ev.Guarded() | ev.Acting():
            return state
        case ev.Returned() | ev.Acted():
            return replace(state, revision=event.revision)
        case ev.Concluded():
            return replace(state, concluded=event, answer="")
        case ev.Rested():
            return replace(state, rested=event)
        case ev.StopHeard():
            return fold_consent.stop_heard(state, event)
        case ev.Asked():
            return fold_consent.asked(state, event)
        case ev.Answered() if state.is_workflow:  # the step that asked is handed the answer
            return replace(fold_consent.answered(state, event.answer), question=None, reply=None)
        case ev.Answered():
            return fold_consent.answered(state, event.answer)
        case ev.Parked():
            return replace(state, parked=True)
        case ev.Listed():
            return replace(state, todos=event.todos, reminded=state.turns)
        case ev.Delegated():
            children = state.children | {event.call_id: event.run_id}
            return replace(state, children=children, effects=state.effects + 1)
        case ev.CallStarted():
            effects = state.effects + (not event.contained)
            return replace(_at_call(state, event.call_id), running=event, effects=effects)
        case ev.CallFinished():
            return _call_finished(saw(_at_call(state, event.result.call_id), event.seen), event)
        case ev.Reserved():
            return _spent(state, event.axis, event.amount)
        case ev.Settled():
            return _spent(state, event.axis, event.used - event.reserved)
        case ev.Verified():
            return _verified(state, event)
        case ev.Guided():
            return _guided(added(saw(state, event.seen), User(event.text)), event.guidance)
        case ev.Reviewed():
            return replace(state, approved=event.approved)
        case ev.Promoted():
            conflicted = state.failure is not None and state.failure.exit is Exit.WAITING
            failure = None if conflicted else state.failure
            return replace(state, promoted=event.revision, changed=event.paths, failure=failure)
        case ev.Failed():
            return replace(state, failure=event if state.ended else state.failure or event)
        case ev.Ended():
            return replace(state, ended=event)
        case _:
            assert_never(event)


def _started(event: ev.Started) -> State:
    """What a fork inherits is part of its task, which upkeep never touches."""
    state = State(
        rules=event.rules,
        model=event.model,
        trail=digest(event.system),
        recollection=Recollection().after_message(event.task),
        revision=event.revision,
        seeded=event.revision != ev.UNCHANGED,
        task_place=len(event.preamble),
        is_workflow=event.workflow is not None,
    )
    state = reduce(added, event.preamble, state)
    task = "\n\n".join(filter(None, (event.task, event.inheritance)))
    return added(state, User(task, event.images))


def _guided(state: State, guidance: Guidance) -> State:
    if guidance in _REMINDERS:
        return replace(state, reminded=state.turns, reminders=state.reminders + 1)
    warned = guidance is Guidance.REPETITION and state.repeats.recent
    return replace(
        state,
        continuation=_CONTINUATIONS.get(guidance, Continuation.GUIDANCE_INJECTED),
        repeats=state.repeats.after_warning() if warned else state.repeats,
        due=None,
    )


def _spent(state: State, axis: str, amount: float) -> State:
    return replace(state, spent=state.spent | {axis: round(state.spent.get(axis, 0) + amount, 9)})


def _with_model(state: State, model: str, window: int | None) -> State:
    context = state.context.for_another_model(window)
    return replace(state, model=model, context=context, overflow=None, failed_over=False)


def _resumed(state: State, event: ev.Resumed) -> State:
    """After a crash nothing changes. After an exit, what led to it may have been put right."""
    if event.remodelled or (state.ended and (state.failed_over or state.overflow)):
        state = _with_model(state, event.model, None)
    if state.ended and state.due is Exit.MODEL_ERROR:
        state = replace(state, due=Guidance.CUT_OFF, cut_offs=0, partial="")
    if state.ended and state.due is Exit.HOOK_STOPPED:
        state = replace(state, due=Guidance.STOP_BLOCKED, stop_blocks=0)
    if event.revision is not None:  # the answer and the pending calls were meant for other files
        state = replace(state, revision=event.revision, answer=None, accepted=False, verdict=None)
        state = replace(state, pending=(), running=None, question=None, reply=None)
        state = added(state, User(event.news))
    if state.is_workflow:  # a step that still needs its answer asks again
        state = replace(state, question=None)
    state = replace(state, ready=False, approved=None, parked=False, summary_vetoed=False)
    return replace(state, rules=event.rules, failure=None, ended=None)


def _replied(state: State, event: ev.Replied) -> State:
    message = event.message
    raises = event.cut_off and event.could_grow and not state.long_output
    state = replace(
        state,
        turns=state.turns + 1,
        context=state.context.after_reply(event.usage.input_tokens, event.window),
        overflow=None,
        long_output=event.cut_off and (raises or state.long_output),
        continuation=Continuation.NEXT_TURN,
        answer=None,
        accepted=False,
        stop_heard=False,
        summary_vetoed=False,
        children={},
        due=None,
    )
    if raises and len(message.calls) < 2:  # it holds no whole call, so it is asked for again
        return replace(state, continuation=Continuation.OUTPUT_LIMIT_ESCALATE)
    empty = not (message.calls or message.text.strip())
    text, broken_off = continued(state.partial, message.text), empty and bool(state.partial)
    continuable = event.cut_off and state.rules.prose and not (empty or message.calls)
    state = replace(
        state if empty else added(state, message),
        pending=message.calls,
        running=None,
        cut_off=event.cut_off,
        cut_offs=state.cut_offs + 1 if event.cut_off else 0,
        partial=text if continuable else state.partial if message.calls else "",
        empty_turns=state.empty_turns + (not event.cut_off) if empty else 0,
    )
    if event.cut_off:
        return replace(state, due=cut_off_rung(state.cut_offs, continuable))
    if empty:
        return replace(
            state, due=Guidance.CUT_OFF if broken_off else silence_rung(state.empty_turns)
        )
    return state if message.calls else replace(state, answer=text)


def _at_call(state: State, id: str) -> State:
    """Calls run in order. So any before this one have run, although their events are lost."""
    ids = [call.id for call in state.pending]
    return replace(state, pending=state.pending[ids.index(id) :] if id in ids else ())


def _call_finished(state: State, event: ev.CallFinished) -> State:
    result, pending, repeats = event.result, state.pending[1:], state.repeats
    for call in state.pending[:1]:
        trace = Trace(call.name, call.arguments, event.revision, Printed(result.text))
        repeats = repeats.after(trace, result.failed)
    new = result.saved and result.saved not in state.saved
    return replace(
        added(state, result, event.label),
        loaded=tuple(dict.fromkeys((*state.loaded, *event.loaded))),
        pending=pending,
        running=None,
        question=state.question if state.question and state.question.kind == "plan" else None,
        reply=None,
        denials=state.denials + (event.decision is not None),
        saved=(*state.saved, result.saved) if new else state.saved,
        revision=event.revision,
        advised=event.advised or state.advised,
        cwd=state.cwd if event.cwd is None else event.cwd,
        accepted=False,
        repeats=repeats,
        due=state.due or (None if pending else repeats.rung),
    )


def _verified(state: State, event: ev.Verified) -> State:
    if event.baseline:
        return replace(state, baseline=event, due=None if event.passed else Guidance.BASELINE)
    if event.passed:
        state = state if event.revision is None else replace(state, revision=event.revision)
        return replace(state, verdict=event, accepted=True, failures=Failures())
    failures = state.failures.after(signature(event.findings), (event.subject, state.effects))
    return replace(state, verdict=event, answer=None, failures=failures, due=failures.rung)
