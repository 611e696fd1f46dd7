"""The part of `fold` and `decide` that concerns a chat's further messages."""

from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.exits import Continuation, Exit
from seatrial.core.ladders import Failures, Repeats
from seatrial.core.messages import Message, ToolResult, User
from seatrial.core.standing import spared
from seatrial.core.state import State
from seatrial.core.upkeep import Summarise, whole_summary


def prompted(state: State, event: ev.Prompted) -> State:
    """Everything that counts towards the end of one reply starts afresh."""
    return replace(
        state,
        unheard=None if event.compact else event,
        compaction="due" if event.compact else None,
        task_place=0 if event.compact else state.task_place,
        earlier_turns=state.turns,
        revision=event.revision,
        promoted=event.revision,
        changed=event.paths,
        continuation=Continuation.NEXT_TURN,
        context=replace(state.context, overflows=0, refused=None),
        overflow=None,
        cut_off=False,
        long_output=False,
        partial="",
        answer=None,
        due=None,
        question=None,
        reply=None,
        denials=0,
        plan=None,
        reminded=None,
        stop_heard=False,
        stop_blocks=0,
        empty_turns=0,
        cut_offs=0,
        failures=Failures(),
        repeats=Repeats(),
        baseline=None,
        verdict=None,
        accepted=False,
        news=state.news + event.news,
        seen={path: content for path, content in state.seen.items() if path not in event.stale},
    )


def heard(state: State, message: ev.Prompted) -> State:
    """The hooks have let it through, so it is the next entry of the history."""
    return replace(
        state,
        unheard=None,
        news="",
        task_place=len(state.history),
        recollection=state.recollection.after_message(message.text),
    )


def held_places(state: State) -> list[int]:
    """Of the user's newest message, and of those that stand."""
    standing = spared(state.standing, state.history, state.context)
    return [*filter(None, [state.task_place]), *standing.values()]


def open_to_upkeep(state: State) -> Sequence[Message]:
    """The history with a blank for each held message, which upkeep can neither cut nor count."""
    if not (places := held_places(state)):
        return state.history
    history = list(state.history)
    for place in places:
        held = history[place]
        history[place] = ToolResult(held.call_id, "") if isinstance(held, ToolResult) else User("")
    return history


def compaction_step(state: State) -> Summarise | ev.Ended:
    """The user asked for a summary and for nothing else."""
    due = state.compaction == "due" and not state.summary_vetoed
    step = whole_summary(open_to_upkeep(state), state.context) if due else None
    return replace(step, ask=True) if step else ev.Ended(exit=Exit.COMPLETED)
