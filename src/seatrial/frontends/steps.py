"""A run's events in words, each line with its code."""

from seatrial.core import events as ev
from seatrial.core.messages import Json
from seatrial.core.text import shorten

_SUBJECTS = ("command", "file_path", "pattern", "path", "url", "agent", "question", "name", "query")


def subject_of(arguments: dict[str, Json]) -> str:
    """The argument that says most about a call."""
    return next((str(arguments[key]) for key in _SUBJECTS if key in arguments), "")


def steps_in(event: ev.Event) -> list[tuple[str, str]]:
    match event:
        case ev.Started():
            return [("RUN", f"run {event.run_id} on {event.model}")]
        case ev.Resumed():
            return [("RUN", f"resumed on {event.model}")]
        case ev.Delegated():
            return [("SUBAGENT", f"the subagent {event.agent} starts, as run {event.run_id}")]
        case ev.Invoked() if event.state == event.src:  # as in every built workflow
            return [("INVOKE", event.state)]
        case ev.Invoked():
            return [("INVOKE", f"{event.state}: {event.src}")]
        case ev.Returned(error=dict(error)) | ev.Acted(error=dict(error)):
            return [("STEP_FAILED", f"  {error['code']}: {shorten(error['message'], 140)}")]
        case ev.Received():
            return [("EVENT", f"took {shorten(event.message['type'], 80)}")]
        case ev.Fired():
            return [("TIMER", f"{event.state}: {event.delay} has passed")]
        case ev.Acting():
            return [("ACTION", f"action {shorten(event.name, 80)}")]
        case ev.Listed():
            marks = {"pending": " ", "in_progress": ">", "completed": "x"}
            return [
                ("TODO", f"  [{marks[t.status]}] {shorten(t.content, 90)}") for t in event.todos
            ]
        case ev.StopHeard() if event.block:
            return [("HOOK", f"a hook asks for more work: {shorten(event.block, 140)}")]
        case ev.Overflowed():
            return [("CONTEXT", "the conversation has outgrown the model's window")]
        case ev.Trimmed():
            return [("CONTEXT", f"shortened {len(event.messages)} of its messages ({event.stage})")]
        case ev.Summarised():
            how = f"cut down earlier turns, as {event.failure}" if event.failure else None
            return [("CONTEXT", how or "summarised earlier turns")]
        case ev.Recalled() if event.keys:
            return [("MEMORY", f"recalled {', '.join(event.keys)}")]
        case ev.Replied():
            return [("CALL", f"{c.name} {shorten(c.arguments, 90)}") for c in event.message.calls]
        case ev.CallFinished() if event.result.failed:
            return [("CALL_FAILED", f"  {shorten(event.result.text, 140)}")]
        case ev.Verified():
            when = "before any work, the checks" if event.baseline else "the checks"
            verdict = "pass" if event.passed else f"fail: {event.findings[0].message}"
            return [("CHECKS", f"{when} {verdict}")]
    return []
