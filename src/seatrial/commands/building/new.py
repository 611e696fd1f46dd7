"""`new` and `workflow new`: build an agent folder from a sentence."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker, Stopped
from seatrial.builder.build import BuildFailed, Order, build, require_order
from seatrial.builder.flow.build import build_workflow
from seatrial.builder.flow.choice import calls_for_workflow
from seatrial.builder.flow.gates import FlowProof
from seatrial.builder.plan import Declaration
from seatrial.commands.building import parameters
from seatrial.commands.building.new_examples import ExamplesRead, examples_for, rehearsal, traced
from seatrial.commands.building.new_from import CopiedAgent, copy_example
from seatrial.commands.calling import FirstRequest, first_request, run_failure
from seatrial.commands.choices import connect, limits
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.commands.trials.trial import first_trial
from seatrial.commands.unused import refuse_unused
from seatrial.core.budget import Cost, Limits, Usage
from seatrial.core.problem import Problem, SeatrialError
from seatrial.runtime.job import Options
from seatrial.runtime.spending.caps import with_environment
from seatrial.runtime.spending.purse import Purse
from seatrial.runtime.steps.asking import WouldSend
from seatrial.trial.proof import Proof
from seatrial.trial.scores import Level, Score, level_of

# A copy asks nothing and has no trial, so the last two are granted as they stand.
_OF_A_COPY = {"from", "dir", "dry_run", "yes", "no_trial"}


class NewAgent(Struct, frozen=True):
    """`next` is a command that runs the agent. `cost` includes `scores`, and `usage` does not."""

    name: str
    path: str
    level: Level
    declaration: Declaration
    proof: Proof
    scores: tuple[Score, ...]
    usage: Usage
    cost: Cost
    next: str


class NewWorkflow(Struct, frozen=True):
    """`next` is a command that runs the workflow."""

    name: str
    path: str
    level: Literal["paths proven"]
    declaration: Declaration
    proof: FlowProof
    usage: Usage
    cost: Cost
    next: str


async def new(
    given: parameters.New, context: Context
) -> NewAgent | NewWorkflow | CopiedAgent | FirstRequest | ExamplesRead | DryRun:
    _require_one_source(given, context)
    if given.from_ is not None:
        return copy_example(given.from_, given.dir, given.dry_run, context)
    order = replace(_order(given, context), scripts=given.scripts)
    if given.examples is None:
        if calls_for_workflow(order.sentence):
            if given.scripts == "always":
                refuse_unused(given, context, ["scripts"], "the sentence describes a workflow")
            return await _workflow(order, given, context)
        return await _agent(order, (), given, context)
    examples = examples_for(order.sentence, given, context)
    if given.dry_run:
        async with _asking(given, (), context):  # which refuses a wrong model or cap
            return rehearsal(examples)
    held_out = (Path(given.examples).resolve(),)
    order = replace(order, examples=examples.cases, contract=examples.contract, held_out=held_out)
    return await _agent(order, examples.origins, given, context)


async def new_workflow(
    given: parameters.WorkflowNew, context: Context
) -> NewWorkflow | FirstRequest:
    return await _workflow(_order(given, context), given, context)


def _require_one_source(given: parameters.New, context: Context) -> None:
    if given.from_ is not None:
        why = "`--from` copies an example as it is"
        if given.sentence is not None:
            raise SeatrialError("INVALID_ARGUMENT", f"{why}, so it takes no sentence")
        refuse_unused(given, context, {*given.__struct_encode_fields__} - _OF_A_COPY, why)
    elif given.sentence is None:
        message = "missing argument `SENTENCE`, or `--from` with the name of an example"
        raise SeatrialError("MISSING_ARGUMENT", message, hint="seatrial new SENTENCE")
    if given.examples is None and (given.input_column or given.answer_column or given.column_kind):
        message = "columns are named, but no `--examples`"
        raise SeatrialError("MISSING_ARGUMENT", message, hint=context.again("--examples", "PATH"))


async def _agent(
    order: Order, origins: tuple[str, ...], given: parameters.New, context: Context
) -> NewAgent | FirstRequest:
    scores: tuple[Score, ...] = ()
    try:
        async with _asking(given, origins, context) as asker:
            built = await build(order, asker, context.operator)
            _warn(built.proof.findings, built.declaration, context)
            if not given.no_trial:
                again = _command("trial", built.path, given, asker)
                scores = await _tried(built.path, asker, again, context)
    except WouldSend as would:
        return first_request(would)
    return NewAgent(
        name=built.declaration.name,
        path=str(built.path),
        level=level_of(built.proof, scores),
        declaration=built.declaration,
        proof=built.proof,
        scores=scores,
        usage=asker.usage,
        cost=asker.purse.spent.rounded(),
        next=_command("run", built.path, given, asker) + " TASK" * built.needs_task,
    )


async def _workflow(
    order: Order, given: parameters.Building, context: Context
) -> NewWorkflow | FirstRequest:
    try:
        async with _asking(given, (), context) as asker:
            built = await build_workflow(order, asker, context.operator)
    except WouldSend as would:
        return first_request(would)
    _warn(built.proof.findings, built.declaration, context)
    return NewWorkflow(
        name=built.declaration.name,
        path=str(built.path),
        level="paths proven",
        declaration=built.declaration,
        proof=built.proof,
        usage=asker.usage,
        cost=asker.purse.spent.rounded(),
        next=f"{_command('run', built.path, given, asker)} TASK",
    )


def _order(given: parameters.New | parameters.WorkflowNew, context: Context) -> Order:
    if not Path(given.workspace).is_dir():
        raise SeatrialError("NOT_FOUND", f"the workspace `{given.workspace}` is not a folder")
    order = Order(
        sentence=" ".join((given.sentence or "").split()),
        target=None if given.dir is None else Path(given.dir),
        workspace=Path(given.workspace).resolve(),
        model=None if given.base_url else given.model,  # a bare name means nothing without its URL
        confirm=context.operator.interactive and not given.yes,
        retry=lambda free: context.again("--dir", str(free)),
    )
    require_order(order)
    return order


async def _tried(path: Path, asker: Asker, again: str, context: Context) -> tuple[Score, ...]:
    """The folder exists by now, so after Ctrl-C the way on is `trial`, and not `new` again."""
    try:
        return await first_trial(path, asker.connection, asker.purse, again, context)
    except (asyncio.CancelledError, KeyboardInterrupt):
        message = f"`{path}` is built, and its trial was interrupted"
        raise Failure(Problem("ABORTED", message, hint=again)) from None


@asynccontextmanager
async def _asking(
    given: parameters.Building, origins: tuple[str, ...], context: Context
) -> AsyncIterator[Asker]:
    caps = limits(given, with_environment(Limits()))
    options = Options(operator=context.operator, dry_run=given.dry_run)
    try:
        async with connect(given, None, context) as connection:
            yield Asker(connection, caps, Purse(caps.usd, caps.seconds), options)
    except Stopped as stopped:
        raise run_failure(stopped.result, context, resumable=False) from None
    except BuildFailed as failed:
        problem, *findings = (traced(each, origins) for each in (failed.problem, *failed.findings))
        draft = failed.draft and str(failed.draft)
        raise Failure(problem, findings=tuple(findings) or None, draft=draft) from None


def _warn(findings: Iterable[Problem], declaration: Declaration, context: Context) -> None:
    for finding in findings:
        context.operator.note("warn", finding.code, finding.message)
    for part in declaration.left_out:
        context.operator.note("warn", "LEFT_OUT", f"left out: {part}")
    for action in declaration.to_connect:
        context.operator.note("warn", "NOT_CONNECTED", action)


def _command(verb: str, path: Path, given: parameters.Building, asker: Asker) -> str:
    words = ["seatrial", verb, str(path)]
    if given.base_url:
        words += ["--model", asker.model, "--base-url", given.base_url]
        words += ["--api", given.api] if given.api else []
    return shlex.join(words)
