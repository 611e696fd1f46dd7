"""What a caller may say to a waiting workflow. It is a model, so it cannot speak for a person."""

from seatrial.commands.workflows.run import event_in
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.flow.history import machine_in
from seatrial.runtime.past.reading import PastRun
from seatrial.workflow import machine as m
from seatrial.workflow.chart import handlers_of
from seatrial.workflow.values import lookup


def require_callers(
    past: PastRun, event: str | None, answer: str | None, allowed: tuple[str, ...]
) -> None:
    """`allowed` are the values of `--allow-event`. A model's own question is open to its caller."""
    if not past.started.workflow or "*" in allowed:
        return
    machine = machine_in(past)
    persons = [m.USER_INPUT] if answer is not None and not past.state.question else []
    if event is not None and is_persons(machine, type := event_in(machine, event)["type"]):
        persons.append(type)
    if closed := [each for each in persons if each not in allowed]:
        shown = printable(shorten(closed[0], 80))
        raise SeatrialError(
            "PERMISSION_DENIED",
            f"the workflow leaves `{shown}` to a person",
            hint=f"seatrial runs show {past.folder.id}",
            details="The user can answer with `seatrial runs resume`. Whoever starts the server "
            "can let a caller do so, with `--allow-event`.",
        )


def is_persons(machine: m.Machine, type: str) -> bool:
    """In any state, since a timer may move the run before the event is looked at."""
    for state in (machine.root, *machine.states.values()):
        handlers = handlers_of(state, m.Trigger(type))
        asks = [lookup(each.raw, ("meta", "interaction")) for each in state.line]
        if any(each.is_human for each in handlers):
            return True
        if any(isinstance(ask, dict) and (handlers or _offers(ask, type)) for ask in asks):
            return True
    return False


def _offers(interaction: dict[str, object], type: str) -> bool:
    events = interaction.get("events")
    return isinstance(events, dict) and type in events
