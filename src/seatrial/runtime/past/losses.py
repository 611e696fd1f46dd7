"""What still holds of a run after a power cut, which may keep a later write and lose an earlier."""

import json

from seatrial.core import events as ev
from seatrial.core.decide import decide
from seatrial.core.exits import Exit
from seatrial.core.findings import subject_of
from seatrial.core.fold import fold, passing_states
from seatrial.core.state import State
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import load_revision


def borne_out(events: list[ev.Event]) -> list[ev.Event]:
    """Of a journal with gaps: without a pass or a success that rests on events which are lost."""
    state, kept = State(), []
    for event in events:
        if _is_borne_out(event, state):
            state = fold(state, event)
            kept.append(event)
    return kept


def newest_whole(events: list[ev.Event], blobs: Blobs) -> str | None:
    """The latest revision since the user's last message that has lost none of its bytes."""
    revisions: list[str] = []
    for event, state in zip(events, passing_states(events), strict=True):
        if isinstance(event, ev.Prompted):
            revisions.clear()
        revisions.append(state.revision)
    latest_first = dict.fromkeys(reversed(revisions))
    return next((each for each in latest_first if is_whole(each, blobs)), None)


def is_whole(revision: str, blobs: Blobs) -> bool:
    if revision != ev.UNCHANGED and revision not in blobs:
        return False
    entries = (entry for c in load_revision(revision, blobs) for entry in (c.before, c.after))
    return all(entry.digest in blobs for entry in entries if entry and entry.digest)


def _answers(state: State) -> list[str]:
    """What the checks may have been given. A workflow's output is given as text or as JSON."""
    if state.concluded is None:
        return [] if state.answer is None else [state.answer]
    output = state.concluded.output
    return [json.dumps(output, ensure_ascii=False), *[output] * isinstance(output, str)]


def _is_borne_out(event: ev.Event, state: State) -> bool:
    match event:
        case ev.Verified(baseline=False, passed=True):
            revision, judges = state.revision, state.rules.judges_answer
            return event.subject in (subject_of(revision, each, judges) for each in _answers(state))
        case ev.Ended(exit=Exit.WAITING) if state.is_workflow and not state.concluded:
            return True  # it delivers nothing, and its resume compares every event with the machine
        case ev.Ended(exit=Exit.COMPLETED | Exit.WAITING):
            return isinstance(decide(state), ev.Ended)
    return True
