"""The part of `fold` and `decide` that concerns a chat's further messages."""

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.exits import Continuation, Exit
from seatrial.core.ladders import Failures, Repeats
from seatrial.core.messages import Message, User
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


def open_to_upkeep(state: State) -> tuple[Message, ...]:
    """The history with a blank for the newest message, which upkeep can neither cut nor count."""
    if not (place := state.task_place):
        return state.history
    return (*state.history[:place], User(""), *state.history[place + 1 :])


def task_after_summary(state: State, start: int, end: int) -> tuple[tuple[Message, ...], int]:
    """What must follow a summary of `history[start:end]`, and the newest message's new place."""
    place = state.task_place
    if start <= place < end:
        return state.history[place : place + 1], start + 1
    return (), place - (end - start - 1) if place >= end else place


def compaction_step(state: State) -> Summarise | ev.Ended:
    """The user asked for a summary and for nothing else."""
    due = state.compaction == "due" and not state.summary_vetoed
    step = whole_summary(state.history, state.context) if due else None
    return replace(step, ask=True) if step else ev.Ended(exit=Exit.COMPLETED)
