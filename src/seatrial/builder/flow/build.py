"""From a sentence to a workflow's folder: outline, compile, pass the gates, declare."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.build import BuildFailed, Order, deliver
from seatrial.builder.flow.compiler import Document, compile_outline
from seatrial.builder.flow.declaration import declare
from seatrial.builder.flow.drafting import ask_outline
from seatrial.builder.flow.gates import FlowProof, pass_gates
from seatrial.builder.flow.omissions import contradictions, omissions
from seatrial.builder.flow.outline import Outline
from seatrial.builder.plan import Declaration
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.save import require_free, write_folder, write_json
from seatrial.store.runs import create_draft

MAX_REPAIRS = 3
OUTLINE = "outline.json"  # in a draft, the steps as they were understood


class BuiltWorkflow(Struct, frozen=True):
    path: Path
    declaration: Declaration
    proof: FlowProof


async def build_workflow(order: Order, asker: Asker, operator: Operator) -> BuiltWorkflow:
    outline, document, proof = await _proven(order, asker, operator)
    target = order.target or Path(read.slug(outline.input))
    require_free(target, order.retry)
    folder = _folder(order, target.absolute().name)
    declaration = declare(outline, folder.manifest, asker.model)
    if order.confirm and not operator.confirm("Build this workflow?", declaration):
        raise SeatrialError("ABORTED", "the declaration was not accepted, and nothing was built")
    deliver(partial(_write, folder, document), target)
    return BuiltWorkflow(target, declaration, proof)


async def _proven(
    order: Order, asker: Asker, operator: Operator
) -> tuple[Outline, Document, FlowProof]:
    tried: list[Outline] = []
    errors: list[Problem] = []
    document = None
    for _ in range(1 + MAX_REPAIRS):
        operator.note("ok", "STEP", "mending the steps" if tried else "working out the steps")
        try:
            outline = await ask_outline(order.sentence, asker, [each.message for each in errors])
        except Unanswered as error:
            if tried:
                break
            raise BuildFailed(error, "no steps were found") from None
        if outline in tried:  # the findings changed nothing, and would not the next time
            break
        tried.append(outline)
        faults = (*(outline.faults() or contradictions(outline)), *omissions(outline))
        document, errors = None, [Problem("invalid-steps", fault) for fault in faults]
        if not errors:
            operator.note("ok", "STEP", "proving the workflow")
            proof = pass_gates(outline, document := compile_outline(outline))
            if not (errors := proof.errors):
                return outline, document, proof
    draft = create_draft()
    write_json(tried[-1], draft / OUTLINE)
    cause = Unanswered(errors[0].message, tuple(errors))
    if document is None:
        raise BuildFailed(cause, "the steps do not fit together", draft, check=None)
    _write(_folder(order, "draft"), document, draft)
    raise BuildFailed(cause, "the workflow fails a gate", draft, check="workflow check")


def _folder(order: Order, name: str) -> fmt.Folder:
    manifest = fmt.Manifest(
        format=fmt.FOLDER_FORMAT, name=name, purpose=order.sentence, model=order.model
    )
    return fmt.Folder(manifest=manifest, instructions=order.sentence)


def _write(folder: fmt.Folder, document: Document, path: Path) -> None:
    write_folder(folder, path)
    (path / fmt.CASES).rmdir()
    (path / fmt.INSTRUCTIONS).unlink()  # nothing would read it: each request has its own
    write_json(document, path / fmt.WORKFLOW)
