"""What each event of a journal says to a reader. The timeline itself pairs calls and results."""

from typing import assert_never

import htpy as h
from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.consent import Question
from seatrial.core.text import counted, names
from seatrial.report.diffs import diff_lines
from seatrial.report.figures import moment, money
from seatrial.report.parts import Tone, block, findings, prose, quiet, value
from seatrial.report.room import Room

_MOVES = {"run": "Applied", "apply": "Applied by hand", "undo": "Undone"}
_MARKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


class Step(Struct, frozen=True):
    """One row. `about` is a line in which backticks mark code, and `subject` is code as a whole.

    `body` is folded away unless the step is `opened`. `aside` has its figures.
    """

    title: str
    about: str = ""
    body: h.Node = None
    tone: Tone = "plain"
    opened: bool = False
    subject: str = ""
    aside: str = ""


def step_of(event: ev.Event, room: Room) -> Step | None:
    """`None` for bookkeeping, and for what is shown as a part of a call."""
    body: h.Node
    match event:
        case ev.Started():
            pictures = [room.picture(image.data, "a picture of the task") for image in event.images]
            body = [quiet("System prompt"), block(event.system, room)] if event.system else []
            return Step("Started", moment(event.at), [pictures, body] if pictures or body else None)
        case ev.Resumed():
            return Step("Resumed", f"{moment(event.at)}, with `{event.model}`")
        case ev.Prompted():
            said = "Asked for a summary." if event.compact else event.text
            return Step("User", body=prose(said + event.news, room), opened=True)
        case ev.Prepared():
            where = f"in the sandbox `{event.sandbox}`" if event.sandbox else ""
            told = "\n\n".join(filter(None, (*event.standing.values(), event.briefing)))
            return Step("Prepared", where, prose(told, room)) if where or told else None
        case ev.Replied():
            tokens = f"{event.usage.input_tokens:,} in, {event.usage.output_tokens:,} out"
            aside = f"{tokens} · {money(event.cost)}" if event.cost.usd else tokens
            body = prose(event.message.text, room)
            about = "cut off" if event.cut_off else "" if body or event.message.calls else "empty"
            return Step("Turn", about, body, "warn" if about else "plain", True, aside=aside)
        case ev.Verified():
            return _verified(event, room)
        case ev.Guided():
            return Step("Guidance", event.guidance.replace("_", " "), prose(event.text, room))
        case ev.Overflowed():
            return Step("Context overflowed", event.problem.message, tone="warn")
        case ev.FailedOver():
            return Step("Failed over", f"to `{event.model}`: {event.problem.message}", tone="warn")
        case ev.Trimmed():
            return Step("Context trimmed", counted(len(event.messages), "result"))
        case ev.Summarised():
            about = event.failure or counted(event.end - event.start, "message")
            return Step("Context summarised", about, prose(event.text, room))
        case ev.SummaryVetoed():
            return Step("Summary vetoed", event.reason, tone="warn")
        case ev.Recalled():
            about = event.failure or names(event.keys)
            return Step("Recalled", about, prose(event.text, room)) if about or event.text else None
        case ev.Hooked():
            said = "; ".join(filter(None, (event.block, event.stop, *event.errors)))
            body = event.rewritten and [quiet("It rewrote the call"), value(event.rewritten, room)]
            about = f"`{event.hook}` {said or event.permission or ''}"
            return Step("Hook", about, body or None, "warn" if said else "plain")
        case ev.Asked():
            return Step("Asked a person", body=question(event.question, room), tone="warn")
        case ev.Answered(answer=answer):
            title, body = "Approved" if answer.approved else "Rejected", prose(answer.text, room)
            return Step(title, f"by {answer.by}", body, "good" if answer.approved else "warn", True)
        case ev.Listed():
            done = sum(todo.status == "completed" for todo in event.todos)
            items = "\n".join(f"{_MARKS[todo.status]} {todo.content}" for todo in event.todos)
            return Step("To do", f"{done} of {len(event.todos)} done", block(items, room))
        case ev.Settled():
            return Step("Spent", f"{event.used:g} of `{event.axis}`")
        case ev.Reviewed():
            return Step("Changes approved" if event.approved else "Changes not approved")
        case ev.Promoted():
            return Step(_MOVES[event.by], names(event.paths, 5))
        case ev.Invoked():
            return Step("Invoked", f"`{event.src}` in the state `{event.state}`")
        case ev.Returned(error=None):
            return Step("Returned", f"`{event.src}`", value(event.output, room))
        case ev.Returned():
            return Step("Failed", f"`{event.src}`", value(event.error, room), "bad", True)
        case ev.Received():
            about = f"`{event.message.get('type')}` from {event.by}"
            return Step("Received", about, value(event.message, room))
        case ev.Fired():
            return Step("Timer fired", f"`{event.delay}` in the state `{event.state}`")
        case ev.Guarded():
            return Step("Guard", f"`{event.name}` {'holds' if event.holds else 'does not hold'}")
        case ev.Acted(error=None):
            return Step("Action", f"`{event.name}`")
        case ev.Acted():
            return Step("Action failed", f"`{event.name}`", value(event.error, room), "bad", True)
        case ev.Concluded():
            return Step("Concluded", body=value(event.output, room))
        case ev.Rested():
            body = [quiet("Emitted"), value(event.emitted, room)] if event.emitted else None
            return Step("In the state", subject=str(event.state), body=body)
        case ev.Failed():
            return Step("Failed", body=findings([event.problem], room), tone="bad", opened=True)
        case ev.Ended():
            return Step("Ended", f"`{event.exit}`")
        case ev.CallStarted() | ev.CallFinished() | ev.Delegated() | ev.Charged():
            return None
        case ev.StopHeard() | ev.Parked() | ev.Reserved() | ev.Acting():
            return None
        case _:
            assert_never(event)


def question(asked: Question, room: Room) -> h.Node:
    options = h.ol[(h.li[room.line(text)] for text in asked.options)] if asked.options else None
    call = [h.code[room.line(asked.tool or "")], value(asked.input, room)] if asked.input else None
    return [prose(asked.text, room), options, call, asked.diff and diff_lines(asked.diff, room)]


def _verified(event: ev.Verified, room: Room) -> Step:
    body = findings(event.findings, room)
    if event.baseline:
        return Step("Checks before the work", "passed" if event.passed else "failed", body)
    if event.passed:
        return Step("Checks passed", body=body, tone="good", opened=True)
    return Step("Checks failed", body=body, tone="bad", opened=True)
