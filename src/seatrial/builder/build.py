"""From a sentence to a folder: declare, write checks and cases, prove, write the agent."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Contract
from seatrial.builder.answer.drafting import ask_contract
from seatrial.builder.answer.job import AnswerPlan
from seatrial.builder.asker import Asker, Unanswered, is_local
from seatrial.builder.authored.contract import Kind
from seatrial.builder.authored.job import authored_plan
from seatrial.builder.authored.own_workspace import OwnWorkspace
from seatrial.builder.existing_skills import propose
from seatrial.builder.files.contract import ask_file_contract
from seatrial.builder.files.job import FilePlan
from seatrial.builder.plan import Declaration, Plan, Steps
from seatrial.builder.shapes import one_of, record
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.folder.save import appearing, require_free
from seatrial.sandbox import choose_sandbox
from seatrial.store.runs import create_draft
from seatrial.trial.evidence import record_evidence
from seatrial.trial.proof import Proof, leaks

MAX_SENTENCE_CHARACTERS = 600  # a job, not a specification; its phrases go into a schema

_AUTHORED: dict[str, Kind] = {
    "ruled_answer": "answer",
    "files": "files",
    "vocabulary": "vocabulary",
}
_WANTS_COMPILER = re.compile(r"\b(?:vocabulary|DSL)\b.*\bcompil", re.IGNORECASE)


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
        reason = str(cause).partition("\n")[0].rstrip(":")  # the findings have the rest
        self.problem = Problem("BUILD_FAILED", f"{step}: {reason}", hint=hint)
        self.findings, self.draft = cause.findings, draft


class Order(Struct, frozen=True, kw_only=True):
    """`model` is written into the folder. `retry` gives the same command for another target.

    `contract` is read off the `examples` of an answer job. `scripts` says whether the model writes
    check scripts and tools: with `auto`, any but the embedded one does, if it can. `held_out` is
    where the examples lie, which the model is not shown as part of the workspace.
    """

    sentence: str
    target: Path | None
    workspace: Path
    model: str | None
    confirm: bool
    retry: Callable[[Path], str]
    examples: tuple[fmt.Case, ...] = ()
    held_out: tuple[Path, ...] = ()
    contract: Contract | None = None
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
    authors = order.scripts == "always" or (order.scripts == "auto" and not asker.is_embedded)
    with _declaring():
        kind = await _ask_kind(order, asker, authors)
    authored = _AUTHORED.get(kind) if authors else None
    if authored and (built := await _try_authored(authored, order, asker, operator)):
        return built
    with _declaring():
        plan = await _ready_made(kind, order, asker)
    return await _carry_out(plan, order, asker, operator)


@contextmanager
def _declaring() -> Iterator[None]:
    try:
        yield
    except Unanswered as error:
        raise BuildFailed(error, "no contract was found") from None


async def _ask_kind(order: Order, asker: Asker, authors: bool) -> str:
    sentence = order.sentence
    if order.contract and order.scripts != "always":
        return "answer"
    if order.examples and not order.contract:
        return "files"
    if not authors and _WANTS_COMPILER.search(sentence):
        message = (
            "a vocabulary job needs a compiler, which only a strong model can write; name one "
            "with `--model`, and leave out `--scripts never`"
        )
        raise SeatrialError("INVALID_ARGUMENT", message, hint="seatrial new --help")
    kinds = ["answer", *(_AUTHORED if authors else ["files"])]
    if order.contract:
        kinds.remove("files")
    elif not read.lists_alternatives(sentence):  # "route it to sales or support" asks for a label
        kinds.append("outside")
    topic = "authored/kind" if authors else "kind"
    kind: str = (await asker.ask(topic, sentence, record({"kind": one_of(kinds)})))["kind"]
    if kind == "outside":
        raise Unanswered("the job needs an outside service, and an agent has no network")
    return kind


async def _try_authored(kind: Kind, order: Order, asker: Asker, operator: Operator) -> Built | None:
    """`None`, once that has been said, if ready-made checks must do.

    A model that can write a checker and still fails the proof gets no weaker checker in its place.
    """
    optional, plan = order.scripts == "auto" and kind != "vocabulary", None
    try:
        await choose_sandbox()
    except SeatrialError as error:
        if not optional:
            raise
        operator.note(
            "warn", "FELL_BACK", f"using ready-made checks, since no script could run: {error}"
        )
        return None
    try:
        with _declaring():
            own = None
            if kind == "files":
                own = OwnWorkspace(order.workspace, order.held_out, operator)
            plan = await authored_plan(kind, order.sentence, order.examples, own, asker, operator)
        return await _carry_out(plan, order, asker, operator)
    except BuildFailed as failed:
        if not optional or (plan and plan.capable):
            raise
        reason = shorten(failed.problem.message, 300)
        kept = f"; its draft is `{failed.draft}`" if failed.draft else ""
        why = f"the model could not write its own ({reason}){kept}"
        operator.note("warn", "FELL_BACK", f"using ready-made checks, which see less, since {why}")
        return None


async def _ready_made(kind: str, order: Order, asker: Asker) -> Plan:
    sentence = order.sentence
    if kind == "files":
        return FilePlan(sentence, await ask_file_contract(sentence, asker, order.examples))
    return AnswerPlan(sentence, order.contract or await ask_contract(sentence, asker))


async def _carry_out(plan: Steps, order: Order, asker: Asker, operator: Operator) -> Built:
    target = order.target or Path(plan.manifest.name)
    require_free(target, order.retry)
    declaration = replace(plan.declaration(asker.model), name=target.absolute().name)
    if declaration.tools:
        private = is_local(asker.connection)
        found = await propose(order.sentence, order.workspace, target, private, operator)
        declaration = replace(declaration, proposed_skills=found)
    if order.confirm and not operator.confirm("Build this agent?", declaration):
        raise SeatrialError("ABORTED", "the declaration was not accepted, and nothing was built")

    manifest = replace(plan.manifest, name=declaration.name, model=order.model)
    folder, step = fmt.Folder(manifest=manifest, instructions=order.sentence), "no usable cases"
    try:
        operator.note("ok", "STEP", "writing cases")
        cases = await plan.gather_cases(order.examples, asker)
        folder = replace(folder, cases={f"{n:02}": case for n, case in enumerate(cases, 1)})

        operator.note("ok", "STEP", "proving the checker")
        step = "the checker is not sound"
        folder, proof = await plan.prove(folder, asker)
        _require_none(proof.errors, proof.findings)

        operator.note("ok", "STEP", "writing the agent")
        step, frozen = "the agent fails its check", folder

        # The checker is frozen, and this is the only gate that reads the instructions.
        def check(instructions: str) -> list[str]:
            return [leak.message for leak in leaks(replace(frozen, instructions=instructions))]

        folder = await plan.write_agent(frozen, asker, check)
        _require_none(leaked := leaks(folder), leaked)
    except Unanswered as error:
        plan.save(folder, draft := create_draft())
        raise BuildFailed(error, step, draft) from None

    def write(path: Path) -> None:
        plan.save(folder, path)
        record_evidence(path, proof, seen=order.examples[: plan.examples_seen])

    deliver(write, target)
    return Built(target, declaration, proof, plan.needs_task)


def deliver(write: Callable[[Path], None], target: Path) -> None:
    """The build is paid for, so it is kept elsewhere if its place has been taken meanwhile."""
    try:
        with appearing(target) as partial:
            write(partial)
    except SeatrialError as error:
        if error.problem.code != "CONFLICT":
            raise
        write(draft := create_draft())
        message = f"`{target}` appeared during the build, so what was built is in `{draft}`"
        hint = f"seatrial check {shlex.quote(str(draft))}"
        raise SeatrialError("CONFLICT", message, hint=hint, path=str(draft)) from None


def _require_none(errors: Sequence[Problem], findings: Sequence[Problem]) -> None:
    if errors:
        raise Unanswered(errors[0].message, tuple(findings))
