"""Ask a person at a terminal how an idle workflow is to go on."""

from seatrial.core import strict_json
from seatrial.core.consent import Question
from seatrial.core.operator import Operator
from seatrial.core.position import Wait
from seatrial.core.problem import SeatrialError
from seatrial.flow.progress import Progress
from seatrial.flow.waiting import (
    Reply,
    context_at,
    event_of,
    interaction_of,
    place_of,
    required_fields,
)
from seatrial.workflow import machine as m
from seatrial.workflow.interpreter import Event
from seatrial.workflow.values import lookup, text_of


def ask(progress: Progress, wait: Wait, operator: Operator) -> Reply | None:
    """`None` if the person leaves it for later."""
    choices, free = _choices(progress, wait), _text_event(progress, wait)
    text = wait.label or f"The workflow waits in {place_of(progress)}."
    shown = Question(kind="question", subject=wait.subject, text=text, options=tuple(choices))
    how = "Your answer" if wait.text else "A number, or your own words" if free else "A number"
    while typed := operator.ask(f"{how} (Enter leaves it waiting)", shown):
        if wait.text:
            return typed
        keyed = {str(n): event for n, event in enumerate(choices.values(), 1)}
        keyed |= {label.lower(): event for label, event in choices.items()}
        event = keyed.get(typed.lower()) or ({"type": typed} if typed in wait.events else None)
        if event := event or (free and {"type": free[0], free[1]: typed}):
            try:
                return event_of(progress.machine, _filled(progress.machine, event, operator))
            except SeatrialError as error:
                operator.note("warn", error.problem.code, str(error))
    return None


def _choices(progress: Progress, wait: Wait) -> dict[str, Event]:
    assert progress.snapshot
    interaction, choices = interaction_of(progress), dict[str, Event]()
    listed = interaction.get("choices")
    listed = context_at(progress.snapshot.context, listed) if isinstance(listed, str) else listed
    for choice in listed if isinstance(listed, list) else ():
        event = lookup(choice, ("event",))
        event = event if isinstance(event, dict) else {"type": event}
        if event.get("type") in wait.events:
            choices[text_of(choice.get("label")) or event["type"]] = event
    covered = {event["type"] for event in choices.values()}
    for type in (each for each in wait.events if each not in covered and "*" not in each):
        label = lookup(interaction, ("events", type))
        label = text_of(label.get("label") if isinstance(label, dict) else label) or type
        choices[f"{label} ({type})" if label in choices else label] = {"type": type}
    return choices


def _text_event(progress: Progress, wait: Wait) -> tuple[str, str] | None:
    """The type that takes free text, and its field."""
    given = interaction_of(progress).get("textEvent")
    given = given if isinstance(given, dict) else {"type": given}
    return (
        (given["type"], str(given.get("field", "text")))
        if given.get("type") in wait.events
        else None
    )


def _filled(machine: m.Machine, event: Event, operator: Operator) -> Event:
    event = dict(event)
    for key, part in required_fields(machine, event["type"]).items():
        if key not in event:
            event[key] = typed = operator.ask(key)
            try:
                event[key] = typed if part.get("type") == "string" else strict_json.parse(typed)
            except ValueError:
                continue
    return event
