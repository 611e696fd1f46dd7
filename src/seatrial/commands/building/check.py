"""`check`: every gate that needs no model."""

import os
from pathlib import Path

from seatrial.commands.building import parameters
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.commands.workflows.check import check_workflow
from seatrial.commands.workflows.parameters import WorkflowCheck
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import counted, names
from seatrial.folder import format as fmt
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder
from seatrial.trial.evidence import digest_of, record_evidence
from seatrial.trial.marking import needs_truth
from seatrial.trial.proof import Proof, prove
from seatrial.workflow.check import Report


async def check(given: parameters.Check, context: Context) -> Proof | Report | DryRun:
    """A folder with a workflow needs no checker. Where it has one with cases, both are proved."""
    path = Path(given.agent)
    folder = load_folder(path, with_cases=True)
    if os.path.lexists(path / fmt.WORKFLOW):
        report = await check_workflow(WorkflowCheck(file=given.agent), context)
        if not folder.cases:
            if given.record:
                context.operator.note("warn", "NO_CASES", "without cases, nothing is recorded")
            return DryRun((), "the workflow passes its gates") if given.dry_run else report
        for each in report.findings:
            context.operator.note("warn", each.code, f"{each.path}: {each.message}")
    digest = folder_digest(folder, path)
    proof = await sound_proof(folder, path, context.again(), context.operator)
    if loose := [name for name, case in folder.cases.items() if needs_truth(case, folder.manifest)]:
        message = f"a trial can mark {names(loose)} only by the agent's own checks; add a `truth`"
        context.operator.note("warn", "NO_TRUTH", message)
    if given.dry_run:
        actions = (f"write {path / fmt.EVIDENCE}",) * given.record
        return DryRun(actions, "the checker passes its gates; nothing was written")
    if given.record:
        if digest_of(path) != digest:
            message = f"`{path}` was edited during the proof, so nothing was recorded"
            raise SeatrialError("CONFLICT", message, hint=context.again())
        record_evidence(path, proof)
    return proof


async def sound_proof(
    folder: fmt.Folder, path: Path, hint: str, operator: Operator | None = None
) -> Proof:
    proof = await prove(folder, path, operator)
    if errors := proof.errors:
        message = f"`{path}` fails its proof, with {counted(len(errors), 'finding')}"
        problem = Problem("CHECK_FAILED", message, hint=hint)
        raise Failure(problem, findings=proof.findings)
    return proof
