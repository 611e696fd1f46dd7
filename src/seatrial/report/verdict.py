"""How a run ended, in the words that its page opens with."""

from msgspec import Struct

from seatrial.core.events import UNCHANGED
from seatrial.core.exits import Exit
from seatrial.report.parts import Tone
from seatrial.runtime.past.reading import PastRun

_HEADLINES = {
    Exit.WAITING: "Waiting",
    Exit.ABORTED: "Cancelled",
    Exit.MAX_TURNS: "Stopped at the limit of turns",
    Exit.TIME_LIMIT: "Stopped at the limit of time",
    Exit.COST_LIMIT: "Stopped at the limit of cost",
    Exit.CONTEXT_EXHAUSTED: "Stopped with a full context",
    Exit.NO_ACTION: "The model did nothing",
    Exit.HOOK_STOPPED: "Stopped by a hook",
    Exit.FAILURE_STREAK: "Refused by the checks",
    Exit.STALLED: "Stalled",
    Exit.WORKFLOW_FAILED: "The workflow failed",
    Exit.MODEL_ERROR: "The model failed",
    Exit.AUTHORLESS_FAILURE: "The environment failed",
    Exit.PRECONDITION_FAILED: "Could not start",
}


class Verdict(Struct, frozen=True):
    tone: Tone
    headline: str
    reason: str


def verdict_of(run: PastRun) -> Verdict:
    state, ended = run.state, run.state.ended
    if ended is None:
        if run.status == "running":
            return Verdict("warn", "Still running", "This page shows the run so far.")
        if run.status == "paused":
            return Verdict("warn", "Paused", "It waits for a worker, or for its batch to go on.")
        return Verdict("bad", "Crashed", "Its process ended before the run did.")
    if ended.exit is not Exit.COMPLETED:
        tone: Tone = "warn" if ended.exit in (Exit.WAITING, Exit.ABORTED) else "bad"
        said = ended.problem.message if ended.problem else f"it ended as `{ended.exit}`"
        return Verdict(tone, _HEADLINES[ended.exit], f"{said[:1].upper()}{said[1:].rstrip('.')}.")
    if state.verified:
        return Verdict("good", "Verified", "Every check passed on the final work.")
    if state.passed_before and state.revision == UNCHANGED:
        reason = "The checks passed before the run, and it changed nothing."
    elif state.accepted and state.answer_is_judged:
        reason = "The answer passed its checks, but no check looked at the changed files."
    else:
        reason = "No check judged this work."
    return Verdict("warn", "Completed, but not verified", reason)


def delivery_of(run: PastRun) -> str:
    """Where the run's changes are now."""
    state = run.state
    if state.revision == state.promoted:
        return "These changes were applied to the workspace."
    if run.was_undone:
        return "These changes were applied, and later undone in whole or in part."
    if state.rules.promotion == "never":
        return "These changes were made on a copy, and this run applies none itself."
    if state.promoted == UNCHANGED:
        return "These changes were not applied. The workspace has none of them."
    return "Only some of these changes were applied."
