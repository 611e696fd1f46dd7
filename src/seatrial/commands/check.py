"""`check`: every gate that needs no model."""

from pathlib import Path

from seatrial.commands import parameters
from seatrial.commands.context import Context, Failure
from seatrial.core.problem import Problem
from seatrial.folder.load import load_folder
from seatrial.trial.evidence import record_evidence
from seatrial.trial.proof import Proof, prove


async def check(given: parameters.Check, context: Context) -> Proof:
    path = Path(given.agent)
    proof = await prove(load_folder(path, with_cases=True), path)
    if errors := proof.errors:
        more = f", and {len(errors) - 1} more" if len(errors) > 1 else ""
        problem = Problem("CHECK_FAILED", errors[0].message + more, hint=context.again())
        raise Failure(problem, findings=proof.findings)
    if given.record:
        record_evidence(path, proof)
    return proof
