"""Read a workflow's run back from its journal."""

from pathlib import Path

from seatrial.core.position import Outset
from seatrial.core.problem import SeatrialError
from seatrial.core.replay import Difference
from seatrial.core.text import names
from seatrial.flow.definition import Flow
from seatrial.flow.progress import Diverged, Progress
from seatrial.folder.workflows import machine_of
from seatrial.runtime.job import Job
from seatrial.runtime.past.reading import PastRun
from seatrial.workflow.machine import Machine


def outset_of(past: PastRun) -> Outset:
    if (outset := past.started.workflow) is None:
        raise SeatrialError("INVALID_ARGUMENT", "the run is not a workflow's")
    return outset


def machine_in(past: PastRun) -> Machine:
    """As it was at the start, whatever has become of its file."""
    outset = outset_of(past)
    return machine_of(outset.document, outset.dialect)


def flow_in(past: PastRun, job: Job) -> Flow:
    outset = outset_of(past)
    if outset.functions:
        message = (
            f"the run uses the Python functions {names(outset.functions)}, "
            "so only its own program can take it up, with `workflow.resume`"
        )
        raise SeatrialError("INVALID_ARGUMENT", message)
    file = Path(outset.file) if outset.file else None
    return Flow(machine=machine_in(past), job=job, base=Path(outset.base), file=file)


def progress_of(past: PastRun, machine: Machine) -> Progress:
    """A lost line could have held an approval or a payment, so nothing is guessed."""
    found = _folded(past, machine)
    if isinstance(found, Progress):
        return found
    message = f"`{past.folder.place}` does not fit its workflow at event {found.event}"
    raise SeatrialError("UNREADABLE_RUN", message, hint=f"seatrial runs replay {past.folder.id}")


def first_difference(past: PastRun) -> Difference | None:
    found = _folded(past, machine_in(past))
    return found if isinstance(found, Difference) else None


def _folded(past: PastRun, machine: Machine) -> Progress | Difference:
    progress = Progress(machine, outset_of(past))
    for number, event in enumerate(past.events, 1):
        try:
            progress.take(event)
        except Diverged as diverged:
            return Difference(number, diverged.expected, diverged.found)
    return progress
