"""`new` and `workflow new`: build an agent folder from a sentence."""

import shlex
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seatrial.builder.asker import Asker, Stopped
from seatrial.builder.build import BuildFailed, Order, build, require_order
from seatrial.builder.flow.build import build_workflow
from seatrial.builder.flow.choice import calls_for_workflow
from seatrial.builder.flow.gates import FlowProof
from seatrial.builder.plan import Declaration
from seatrial.commands import parameters
from seatrial.commands.calling import FirstRequest, first_request, run_failure
from seatrial.commands.choices import connect, limits
from seatrial.commands.context import Context, Failure
from seatrial.core.budget import Cost, Limits, Usage
from seatrial.core.problem import Problem
from seatrial.runtime.asking import WouldSend
from seatrial.runtime.caps import with_environment
from seatrial.runtime.job import Options
from seatrial.trial.proof import Level, Proof


class NewAgent(Struct, frozen=True):
    """`next` is a command that runs the agent."""

    name: str
    path: str
    level: Level
    declaration: Declaration
    proof: Proof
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


async def new(given: parameters.New, context: Context) -> NewAgent | NewWorkflow | FirstRequest:
    order = _order(given, context)
    if calls_for_workflow(order.sentence):
        return await new_workflow(given, context)
    try:
        async with _asking(given, context) as asker:
            built = await build(order, asker, context.operator)
    except WouldSend as would:
        return first_request(would)
    _warn(built.proof.findings, built.declaration, context)
    return NewAgent(
        name=built.declaration.name,
        path=str(built.path),
        level=built.proof.level,
        declaration=built.declaration,
        proof=built.proof,
        usage=asker.usage,
        cost=asker.cost,
        next=_next(given, asker, built.path) + " TASK" * (built.declaration.kind == "answer"),
    )


async def new_workflow(given: parameters.New, context: Context) -> NewWorkflow | FirstRequest:
    order = _order(given, context)
    try:
        async with _asking(given, context) as asker:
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
        cost=asker.cost,
        next=f"{_next(given, asker, built.path)} TASK",
    )


def _order(given: parameters.New, context: Context) -> Order:
    order = Order(
        sentence=" ".join(given.sentence.split()),
        target=None if given.dir is None else Path(given.dir),
        workspace=Path(given.workspace).resolve(),
        model=None if given.base_url else given.model,  # a bare name means nothing without its URL
        confirm=context.operator.interactive and not given.yes,
        retry=lambda free: context.again("--dir", str(free)),
    )
    require_order(order)
    return order


@asynccontextmanager
async def _asking(given: parameters.New, context: Context) -> AsyncIterator[Asker]:
    caps = limits(given, with_environment(Limits()))
    try:
        async with connect(given, None, context) as connection:
            yield Asker(connection, caps, Options(operator=context.operator, dry_run=given.dry_run))
    except Stopped as stopped:
        raise run_failure(stopped.result, context, resumable=False) from None
    except BuildFailed as failed:
        draft = failed.draft and str(failed.draft)
        raise Failure(failed.problem, findings=failed.findings or None, draft=draft) from None


def _warn(findings: Iterable[Problem], declaration: Declaration, context: Context) -> None:
    for finding in findings:
        context.operator.note("warn", finding.code, finding.message)
    for part in declaration.left_out:
        context.operator.note("warn", "LEFT_OUT", f"left out: {part}")
    for action in declaration.to_connect:
        context.operator.note("warn", "NOT_CONNECTED", action)


def _next(given: parameters.New, asker: Asker, path: Path) -> str:
    words = ["seatrial", "run", str(path)]
    if given.base_url:
        words += ["--model", asker.model, "--base-url", given.base_url]
        words += ["--api", given.api] if given.api else []
    return shlex.join(words)
