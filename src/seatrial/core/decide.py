"""`decide`: the next step of a run, from its state alone."""

from msgspec import Struct

from seatrial.core import conversation, ladders
from seatrial.core.consent import Question
from seatrial.core.events import Ended
from seatrial.core.exits import Exit, Guidance
from seatrial.core.messages import ToolCall
from seatrial.core.problem import Problem
from seatrial.core.recall import Recall
from seatrial.core.state import State
from seatrial.core.text import shorten
from seatrial.core.upkeep import Shed, Summarise, next_upkeep


class Prepare(Struct, frozen=True):
    """Find what the run needs, while that still costs nothing."""


class CallModel(Struct, frozen=True):
    pass


class RunCall(Struct, frozen=True):
    call: ToolCall


class SkipCall(Struct, frozen=True):
    """Answer a call without running it, so that every call has exactly one result."""

    call: ToolCall
    text: str


class ProposePlan(Struct, frozen=True):
    """Put the plan on disk, where a person can read and edit it."""

    text: str


class Consult(Struct, frozen=True):
    question: Question


class HearStop(Struct, frozen=True):
    """Tell the hooks of an attempt to finish."""


class Verify(Struct, frozen=True):
    """Judge `answer` and the newest revision, or with no answer the untouched workspace."""

    answer: str | None


class Guide(Struct, frozen=True):
    guidance: Guidance


class Review(Struct, frozen=True):
    """Ask a person about changes that no check has judged."""


class Promote(Struct, frozen=True):
    pass


Step = (
    Prepare
    | CallModel
    | RunCall
    | SkipCall
    | ProposePlan
    | Consult
    | HearStop
    | Verify
    | Guide
    | Shed
    | Summarise
    | Recall
    | Review
    | Promote
)

_NOT_RUN = "Not run: the run stopped ({exit})."
_INTERRUPTED = "Interrupted: the run stopped ({exit}) during this call."
_UNKNOWN = (
    "The run crashed during this call, so its outcome is unknown. It was not repeated. "
    "Find out whether it took effect before you repeat it."
)
_CUT_OFF = "Not run: the call was cut off by the output limit."


def decide(state: State) -> Step | Ended:
    """First match wins. Pending calls are answered before any exit but a wait for a person."""
    rules = state.rules
    stop = _forced_exit(state)
    if state.parked and state.question and not stop:
        return _ended(Exit.WAITING, _awaited(state.question))
    if state.pending:
        call = state.pending[0]
        if stop:
            return SkipCall(call, _stopped(state, stop))
        if state.running and not state.running.contained:
            return SkipCall(call, _UNKNOWN)
        if state.cut_off and len(state.pending) == 1:
            return SkipCall(call, _CUT_OFF)
    if stop:
        return stop
    if not state.ready:
        return Prepare()
    if rules.promotion == "in_place" and state.revision != state.promoted:
        return Promote()
    if state.question and not state.reply:
        return Consult(state.question)
    if state.pending:
        return RunCall(state.pending[0])
    if state.compaction:
        return conversation.compaction_step(state)
    if rules.recall and state.recollection.looked not in (None, state.turns):
        return Recall(state.recollection.message)
    if state.answer is not None:
        return _finish(state, state.answer)
    if isinstance(state.due, Exit):
        return _ended(state.due, _ladder_message(state, state.due))
    if rules.limits.turns is not None and state.turns - state.earlier_turns >= rules.limits.turns:
        return _ended(Exit.MAX_TURNS, f"the run reached its turn cap of {rules.limits.turns}")
    if rules.limits.usd is not None and state.cost.usd >= rules.limits.usd:
        return _cost_limit(state)
    if rules.baseline and state.baseline is None:
        return Verify(None)
    if rules.recall and state.recollection.is_unasked:
        return Recall(state.recollection.message)
    if state.due:
        return Guide(state.due)
    upkeep = next_upkeep(conversation.open_to_upkeep(state), state.context, rules.rereadable)
    if upkeep and not (state.summary_vetoed and isinstance(upkeep, Summarise)):
        return upkeep
    if state.overflow and state.context.size == state.context.refused:
        return Ended(exit=Exit.CONTEXT_EXHAUSTED, problem=state.overflow)
    if (
        rules.recall
        and state.recollection.dropped
        and not (state.overflow or state.context.is_full)
    ):
        return Recall()
    return Guide(reminder) if (reminder := _reminder(state)) else CallModel()


def _reminder(state: State) -> Guidance | None:
    """A summary may have dropped the last one. None is added to a request that was refused."""
    since = None if state.reminded is None else state.turns - state.reminded
    if state.overflow or (state.context.is_full and state.turns):
        return None
    if state.planning:
        if since is None or since >= ladders.PLAN_REMINDER_TURNS:
            in_full = since is None or state.reminders % ladders.FULL_REMINDER == 0
            return Guidance.PLAN if in_full else Guidance.PLAN_REMINDER
    elif any(todo.status != "completed" for todo in state.todos):
        return Guidance.TODOS if since is None or since >= ladders.TODO_REMINDER_TURNS else None
    return None


def _awaited(question: Question) -> str:
    if question.kind == "plan":
        return f"the plan in `{question.path}` waits for approval"
    if question.kind == "question":
        return f"the model asks: {shorten(question.text, 300)}"
    return f"a call to `{question.tool}` waits for approval"


def _forced_exit(state: State) -> Ended | None:
    if state.failure:
        return Ended(exit=state.failure.exit, problem=state.failure.problem)
    limits = state.rules.limits
    for axis, cap in limits.axes.items():
        if (spent := state.spent.get(axis, 0)) > cap:
            return _ended(Exit.COST_LIMIT, f"the run spent {spent:g} of its {cap:g} `{axis}`")
    return _cost_limit(state) if limits.usd is not None and state.cost.usd > limits.usd else None


def _stopped(state: State, stop: Ended) -> str:
    """What the model reads about a call, should the run be resumed."""
    if not state.running:
        return _NOT_RUN.format(exit=stop.exit)
    effect = "Its changes were dropped." if state.running.contained else "It may have taken effect."
    return f"{_INTERRUPTED.format(exit=stop.exit)} {effect}"


def _finish(state: State, answer: str) -> Step | Ended:
    if state.planning:
        return ProposePlan(answer)
    if state.rules.stop_hook and not state.stop_heard:
        return HearStop()
    if state.rules.gated and not state.accepted:
        return Verify(answer)
    if state.revision == state.promoted or state.rules.promotion == "never":
        return Ended(exit=Exit.COMPLETED)
    if state.rules.promotion != "ask" or state.approved:
        return Promote()
    if state.approved is None:
        return Review()
    return _ended(Exit.WAITING, "no check judged the changes, so they wait for a person")


def _cost_limit(state: State) -> Ended:
    spent, cap = state.cost.usd, state.rules.limits.usd
    return _ended(Exit.COST_LIMIT, f"the run spent ${spent:.4f} of its ${cap:g} cap")


def _ladder_message(state: State, exit: Exit) -> str:
    if exit is Exit.NO_ACTION:
        return f"the model gave {state.empty_turns} empty replies in a row"
    if exit is Exit.HOOK_STOPPED:
        return f"a hook refused every attempt to finish: {shorten(state.said, 300)}"
    if exit is Exit.MODEL_ERROR:
        return f"{state.cut_offs} replies in a row were cut off by the output limit"
    if state.failures.rung is not exit or state.verdict is None:
        return "the model kept repeating the same tool calls with the same results"
    how = "the same way again" if exit is Exit.STALLED else f"{state.failures.count} times"
    return f"the checks failed {how}: {state.verdict.findings[0].message}"


def _ended(exit: Exit, message: str) -> Ended:
    return Ended(exit=exit, problem=Problem(exit.upper(), message))
