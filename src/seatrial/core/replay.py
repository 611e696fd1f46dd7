"""Take a run through its decisions again, from the journal alone."""

from collections.abc import Sequence
from typing import assert_never

from msgspec import Struct

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.findings import subject_of
from seatrial.core.fold import passing_states
from seatrial.core.recall import Recall
from seatrial.core.state import State
from seatrial.core.upkeep import Shed, Summarise

_WITHIN_A_STEP = (ev.Charged, ev.Reserved, ev.Settled, ev.Hooked, ev.Listed, ev.Delegated)


class Difference(Struct, frozen=True):
    """`event` counts the journal's events from 1."""

    event: int
    expected: str
    found: str


def first_difference(events: Sequence[ev.Event]) -> Difference | None:
    """Where the journal holds something that this version's loop would not have asked for."""
    step: steps.Step | ev.Ended | None = None
    with_state_before = zip(events[1:], passing_states(events), strict=False)
    for number, (event, state) in enumerate(with_state_before, 2):
        step = step or steps.decide(state)
        if not (_is_from_outside(event, state) or _answers(event, step, state)):
            return Difference(number, _describe(step), _describe_event(event, step))
        step = step if isinstance(event, _WITHIN_A_STEP) else None
    return None


def _is_from_outside(event: ev.Event, state: State) -> bool:
    """Whether it is no answer to a new decision."""
    match event:
        case ev.Resumed() | ev.Prompted() | ev.Failed():
            return True
        case ev.Promoted():
            return event.by != "run"
        case ev.CallFinished():
            return state.running is not None and state.running.call_id == event.result.call_id
    return isinstance(event, _WITHIN_A_STEP)


def _answers(event: ev.Event, step: steps.Step | ev.Ended, state: State) -> bool:
    match step:
        case steps.Prepare():
            return isinstance(event, ev.Prepared)
        case steps.CallModel():
            if isinstance(event, ev.Replied):
                return (event.trail, event.continuation) == (state.trail, state.continuation)
            return isinstance(event, ev.Overflowed | ev.FailedOver)
        case steps.RunCall(call):
            if isinstance(event, ev.CallFinished):
                return event.result.call_id == call.id and event.rejected is not None
            started = isinstance(event, ev.CallStarted) and event.call_id == call.id
            return started or isinstance(event, ev.Asked)
        case steps.ProposePlan():
            return isinstance(event, ev.Asked)
        case steps.Consult():
            return isinstance(event, ev.Asked | ev.Answered | ev.Parked)
        case steps.HearStop():
            return isinstance(event, ev.StopHeard)
        case steps.SkipCall(call, _):
            return isinstance(event, ev.CallFinished) and event.result.call_id == call.id
        case steps.Verify(answer):
            judged = subject_of(state.revision, answer, state.rules.judges_answer)
            if isinstance(event, ev.Asked):  # the plan was edited after its approval
                return event.question.kind == "plan"
            return isinstance(event, ev.Verified) and event.subject == judged
        case steps.Guide(guidance):
            return isinstance(event, ev.Guided) and event.guidance is guidance
        case Shed(stage, places, _):
            found = isinstance(event, ev.Trimmed) and (
                event.stage,
                [m.place for m in event.messages],
            )
            return found == (stage, list(places))
        case Summarise(_, start, end):
            made = isinstance(event, ev.Summarised) and (event.start, event.end) == (start, end)
            return made or isinstance(event, ev.SummaryVetoed)
        case Recall(message):
            return isinstance(event, ev.Recalled) and event.again == (message is None)
        case steps.Review():
            return isinstance(event, ev.Reviewed)
        case steps.Promote():
            return isinstance(event, ev.Promoted) and event.revision == state.revision
        case ev.Ended():
            return isinstance(event, ev.Ended) and event.exit is step.exit
        case _:
            assert_never(step)


def _describe(step: steps.Step | ev.Ended) -> str:
    match step:
        case ev.Ended():
            return f"the exit `{step.exit}`"
        case steps.RunCall(call) | steps.SkipCall(call, _):
            return f"the step `{type(step).__name__}` for `{call.name}` ({call.id})"
    return f"the step `{type(step).__name__}`"


def _describe_event(event: ev.Event, step: steps.Step | ev.Ended) -> str:
    match event, step:
        case ev.Ended(), _:
            return f"the exit `{event.exit}`"
        case ev.Replied(), steps.CallModel():
            return "a reply to another conversation than the journal holds"
        case ev.Verified(), steps.Verify():
            return "a verdict on other work than the journal holds"
    return f"the event `{event.__struct_config__.tag}`"
