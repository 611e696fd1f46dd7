"""`workflow draw`: Mermaid or a picture, with the path on which a claim fails."""

from pathlib import Path

from msgspec import Struct

from seatrial.commands.context import Context, DryRun
from seatrial.commands.unused import refuse_unused
from seatrial.commands.workflows import parameters
from seatrial.commands.workflows.offline import (
    asked_properties,
    command_on,
    machine_from,
    worst_failure,
)
from seatrial.core.problem import SeatrialError
from seatrial.store.sealed import is_free, require_place, write_sealed
from seatrial.workflow.drawing.diagram import Diagram, diagram_of, fault_text
from seatrial.workflow.drawing.layout import TooLarge
from seatrial.workflow.drawing.mermaid import mermaid
from seatrial.workflow.drawing.svg import svg
from seatrial.workflow.exploration.explore import Verdict, explore

_SEALS = {".svg": "<!-- drawn by seatrial {} -->\n", ".mmd": "%% drawn by seatrial {}\n"}


class Drawing(Struct, frozen=True, kw_only=True):
    """`highlighted` is the claim that fails. `next` draws the picture, if no file was written."""

    mermaid: str
    output: str | None
    highlighted: Verdict | None
    next: str | None


async def draw(given: parameters.WorkflowDraw, context: Context) -> Drawing | DryRun:
    """It judges what `workflow explore` would, but a claim that fails is no error."""
    if given.output is None:
        refuse_unused(given, context, ["overwrite"], "there is no `--output`")
    machine = machine_from(given)
    file = None if given.output is None else _destination(given.output, given.overwrite, context)
    asked, failed = asked_properties(given, machine), None
    if claims := asked or machine.properties:
        failed = worst_failure(explore(machine, claims, given.max_states).verdicts, bool(asked))
    if failed:
        context.operator.note("warn", "CHECK_FAILED", fault_text(failed))
    diagram = diagram_of(machine, failed)
    text, form = mermaid(diagram), file.suffix.lower() if file else ".mmd"
    drawn = _picture(diagram, given) if form == ".svg" else text
    if given.dry_run:
        return DryRun((f"write {file}",) if file else (), "nothing was written")
    if file:
        write_sealed(file, drawn.encode(), _SEALS[form])
    more = None if file else context.again("--output", _free_name(Path(given.file)))
    return Drawing(mermaid=text, output=given.output, highlighted=failed, next=more)


def _picture(diagram: Diagram, given: parameters.WorkflowDraw) -> str:
    try:
        return svg(diagram)
    except TooLarge as error:
        message = f"the workflow is too large for a picture, with {error}; Mermaid has no limit"
        hint = command_on(given, "draw")
        raise SeatrialError("INVALID_ARGUMENT", message, hint=hint, path=given.file) from None


def _destination(name: str, overwrite: bool, context: Context) -> Path:
    file = Path(name)
    if file.suffix.lower() not in _SEALS:
        message = f"`--output` must end in `.svg` or `.mmd`, and `{name}` does not"
        raise SeatrialError("INVALID_ARGUMENT", message, path=name)
    require_place(file)
    if not (overwrite or is_free(file, _SEALS[file.suffix.lower()])):
        message = f"`{name}` is there already, and is not as this command drew it"
        raise SeatrialError("CONFLICT", message, hint=context.rehearsal("--overwrite"), path=name)
    return file


def _free_name(source: Path) -> str:
    stem = (source.resolve().name if source.is_dir() else source.stem).lstrip("-") or "workflow"
    name, number = f"{stem}.svg", 1
    while not is_free(Path(name), _SEALS[".svg"]):
        name = f"{stem}-{(number := number + 1)}.svg"
    return name
