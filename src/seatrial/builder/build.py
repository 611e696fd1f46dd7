"""From a sentence to a folder: declare, write checks and cases, prove, write the agent."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer_contract import ask_contract
from seatrial.builder.answer_job import AnswerPlan
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.contract import Contract
from seatrial.builder.existing_skills import propose
from seatrial.builder.file_contract import ask_file_contract
from seatrial.builder.file_job import FilePlan
from seatrial.builder.plan import Declaration, Plan
from seatrial.builder.shapes import one_of, record
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.save import appearing, require_free, write_folder
from seatrial.store.runs import create_draft
from seatrial.trial.corruptions import CUT_SHORT
from seatrial.trial.evidence import record_evidence
from seatrial.trial.proof import Proof, leaks, prove

MAX_SENTENCE_CHARACTERS = 600  # a job, not a specification; its phrases go into a schema


class Built(Struct, frozen=True):
    path: Path
    declaration: Declaration
    proof: Proof
    needs_task: bool


class BuildFailed(Exception):
    """`draft` is a folder with what was made so far, if anything was."""

    def __init__(
        self, cause: Unanswered, step: str, draft: Path | None = None, check: str | None = "check"
    ) -> None:
        hint = f"seatrial {check} {shlex.quote(str(draft))}" if draft and check else None
        self.problem = Problem("BUILD_FAILED", f"{step}: {cause}", hint=hint)
        self.findings, self.draft = cause.findings, draft


class Order(Struct, frozen=True, kw_only=True):
    """`model` is written into the folder. `retry` gives the same command for another target."""

    sentence: str
    target: Path | None
    workspace: Path
    model: str | None
    confirm: bool
    retry: Callable[[Path], str]
    examples: tuple[fmt.Case, ...] = ()
    contract: Contract | None = None  # what the examples imply, if they are of an answer job
    scripts: Literal["auto", "always", "never"] = "auto"


def require_order(order: Order) -> None:
    """What can be refused before a model is called."""
    sentence = order.sentence
    if not sentence.strip():
        raise SeatrialError("INVALID_ARGUMENT", "the sentence is empty")
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        message = f"the sentence is longer than {MAX_SENTENCE_CHARACTERS} characters"
        raise SeatrialError("INVALID_ARGUMENT", message)
    if len(read.words(sentence)) < 2 or not read.phrases(sentence):
        raise SeatrialError("INVALID_ARGUMENT", f"`{sentence}` is too short to describe a job")
    if order.target:
        require_free(order.target, order.retry)


async def build(order: Order, asker: Asker, operator: Operator) -> Built:
    operator.note("ok", "STEP", "working out the contract")
    try:
        plan = await _declare(order, asker)
    except Unanswered as error:
        raise BuildFailed(error, "no contract was found") from None
    target = order.target or Path(plan.manifest.name)
    require_free(target, order.retry)
    declaration = replace(plan.declaration(asker.model), name=target.absolute().name)
    if declaration.tools:
        found = await propose(order.sentence, order.workspace, target, asker.is_local, operator)
        declaration = replace(declaration, proposed_skills=found)
    if order.confirm and not operator.confirm("Build this agent?", declaration):
        raise SeatrialError("ABORTED", "the declaration was not accepted, and nothing was built")

    manifest = replace(plan.manifest, name=declaration.name, model=order.model)
    folder, step = fmt.Folder(manifest=manifest, instructions=order.sentence), "no usable cases"
    try:
        operator.note("ok", "STEP", "writing cases")
        cases = list(order.examples) or await plan.write_cases(asker)
        folder = replace(folder, cases={f"{n:02}": case for n, case in enumerate(cases, 1)})

        operator.note("ok", "STEP", "proving the checker")
        step = "the checker is not sound"
        folder, proof = await _with_blind_spots(folder)
        _require_none(proof.errors, proof.findings)

        operator.note("ok", "STEP", "writing the agent")
        step, frozen = "the agent fails its check", folder

        # The checker is frozen, and this is the only gate that reads the instructions.
        def check(instructions: str) -> list[str]:
            return [leak.message for leak in leaks(replace(frozen, instructions=instructions))]

        folder = replace(frozen, instructions=await plan.write_instructions(asker, check))
        _require_none(leaked := leaks(folder), leaked)
    except Unanswered as error:
        write_folder(folder, draft := create_draft())
        raise BuildFailed(error, step, draft) from None
    with appearing(target) as partial:
        write_folder(folder, partial)
        record_evidence(partial, proof)
    return Built(target, declaration, proof, declaration.kind == "answer")


async def _declare(order: Order, asker: Asker) -> Plan:
    sentence = order.sentence
    if order.contract:
        return AnswerPlan(sentence, order.contract)
    # "Route it to sales or support" sounds like an action, but it asks for a label.
    kinds = ["answer", "files"] + ["outside"] * (not read.lists_alternatives(sentence))
    schema = record({"kind": one_of(kinds)})
    kind = "files" if order.examples else (await asker.ask("kind", sentence, schema))["kind"]
    if kind == "outside":
        raise Unanswered("the job needs an outside service, and an agent has no network")
    if kind == "files":
        return FilePlan(sentence, await ask_file_contract(sentence, asker))
    return AnswerPlan(sentence, await ask_contract(sentence, asker))


async def _with_blind_spots(folder: fmt.Folder) -> tuple[fmt.Folder, Proof]:
    """No ready-made check can tell that prose is complete. The folder must then say so."""
    proof = await prove(folder, None)
    if found := [s.target for s in proof.survivors if s.corruption == CUT_SHORT]:
        manifest = replace(folder.manifest, blind_spots=(*folder.manifest.blind_spots, *found))
        folder = replace(folder, manifest=manifest)
        proof = await prove(folder, None)
    return folder, proof


def _require_none(errors: Sequence[Problem], findings: Sequence[Problem]) -> None:
    if errors:
        raise Unanswered(errors[0].message, tuple(findings))
