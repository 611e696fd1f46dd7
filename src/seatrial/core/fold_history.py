"""The part of `fold` that adds to the history, shrinks it, and pays for it."""

from msgspec.structs import replace

from seatrial.core import conversation
from seatrial.core import events as ev
from seatrial.core.context import size_of
from seatrial.core.exits import Continuation
from seatrial.core.findings import digest
from seatrial.core.ledger import Account, Purpose, booked
from seatrial.core.messages import Assistant, Message, ToolResult, User
from seatrial.core.recall import Shown
from seatrial.core.state import State


def added(state: State, message: Message, label: str = "") -> State:
    calls = message.calls if isinstance(message, Assistant) else ()
    history = state.history
    history += (message,)  # a new tuple, but within `passing_states` the same list
    return replace(
        state,
        history=history,
        standing=state.standing | {label: len(history) - 1} if label else state.standing,
        trail=digest(state.trail, message.text, *(call.name + call.arguments for call in calls)),
        context=replace(state.context, size=state.context.size + size_of([message])),
    )


def saw(state: State, seen: ev.Seen) -> State:
    if not seen:
        return state
    earlier = {path: content for path, content in state.seen.items() if path not in seen}
    return replace(state, seen=earlier | seen)


def billed(state: State, reply: ev.Replied, purpose: Purpose, model: str = "") -> State:
    entry = Account(
        model=model or state.model,
        purpose=purpose,
        usage=reply.usage,
        cost=reply.cost,
        prices=(reply.price,) if reply.price else (),
        answered_by=(reply.model,) if reply.model else (),
    )
    return replace(
        state,
        usage=state.usage + reply.usage,
        cost=state.cost + reply.cost,
        accounts=booked(state.accounts, entry),
    )


def trimmed(state: State, event: ev.Trimmed) -> State:
    history = list(state.history)
    for new in event.messages:
        old = history[new.place] if new.place < len(history) else None
        if isinstance(old, ToolResult) and digest(old.text) == new.was:
            history[new.place] = replace(old, text=new.text, saved=new.saved, images=())
        elif isinstance(old, User) and digest(old.text) == new.was:
            history[new.place] = User(new.text)
    saved = (new.saved for new in event.messages if new.saved)
    compacted = state.continuation is Continuation.COMPACTED
    return replace(
        state,
        history=tuple(history),
        trail=digest(state.trail, *(new.text for new in event.messages)),
        context=replace(state.context, size=size_of(history)),
        saved=tuple(dict.fromkeys((*state.saved, *saved))),
        continuation=Continuation.COMPACTED if compacted else Continuation.SHED,
    )


def summarised(state: State, event: ev.Summarised) -> State:
    state = billed(state, event.reply, "upkeep") if event.reply else state
    if state.compaction and event.failure:  # no want of room forces a cut, so nothing is lost
        return replace(state, compaction="failed")
    start, end = event.start, event.end
    held = sorted(place for place in conversation.held_places(state) if start <= place < end)
    kept = (m if isinstance(m := state.history[at], User) else User(m.text) for at in held)
    history = (*state.history[:start], User(event.text), *kept, *state.history[end:])

    def moved(place: int) -> int | None:
        if start <= place < end:
            return start + 1 + held.index(place) if place in held else None
        return place if place < start else place + start + 1 + len(held) - end

    state = replace(
        state,
        task_place=moved(state.task_place) or 0,
        standing={label: now for label, at in state.standing.items() if (now := moved(at))},
        compaction=state.compaction and "done",
    )
    context = replace(
        state.context,
        size=size_of(history),
        summarised=start + 1 + len(held),
        failed_summaries=state.context.failed_summaries + 1 if event.failure else 0,
    )
    return replace(
        state,
        history=history,
        trail=digest(state.trail, event.text),
        context=context,
        reminded=None,
        continuation=Continuation.COMPACTED,
        recollection=state.recollection.after_summary(history),
    )


def recalled(state: State, event: ev.Recalled) -> State:
    shown = Shown(event.text, event.keys, event.indexed)
    past = state.recollection.after_notes(shown)
    if event.again:
        past = replace(past, dropped=())
    else:
        past = past.after_look(state.turns) if event.pending else past.after_choice()
    state = replace(state, recollection=past)
    state = billed(state, event.reply, "upkeep", event.model) if event.reply else state
    return added(state, User(event.text)) if event.text else state
