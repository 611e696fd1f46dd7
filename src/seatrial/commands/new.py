"""`new`: build an agent folder from a sentence."""

import shlex
from pathlib import Path

from msgspec import Struct

from seatrial.builder.asker import Asker, Stopped
from seatrial.builder.build import BuildFailed, Order, build, require_order
from seatrial.builder.plan import Declaration
from seatrial.commands import parameters
from seatrial.commands.calling import FirstRequest, first_request, run_failure
from seatrial.commands.choices import connect, limits
from seatrial.commands.context import Context, Failure
from seatrial.core.budget import Cost, Limits, Usage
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


async def new(given: parameters.New, context: Context) -> NewAgent | FirstRequest:
    order = Order(
        sentence=" ".join(given.sentence.split()),
        target=None if given.dir is None else Path(given.dir),
        workspace=Path(given.workspace).resolve(),
        model=None if given.base_url else given.model,  # a bare name means nothing without its URL
        confirm=context.operator.interactive and not given.yes,
        retry=lambda free: context.again("--dir", str(free)),
    )
    require_order(order)
    caps = limits(given, with_environment(Limits()))
    try:
        async with connect(given, None, context) as connection:
            asker = Asker(
                connection, caps, Options(operator=context.operator, dry_run=given.dry_run)
            )
            built = await build(order, asker, context.operator)
    except WouldSend as would:
        return first_request(would)
    except Stopped as stopped:
        raise run_failure(stopped.result, context, resumable=False) from None
    except BuildFailed as failed:
        draft = failed.draft and str(failed.draft)
        raise Failure(failed.problem, findings=failed.findings or None, draft=draft) from None
    for finding in built.proof.findings:
        context.operator.note("warn", finding.code, finding.message)
    for part in built.declaration.left_out:
        context.operator.note("warn", "LEFT_OUT", f"left out: {part}")
    words = ["seatrial", "run", str(built.path)]
    if given.base_url:
        words += ["--model", asker.model, "--base-url", given.base_url]
        words += ["--api", given.api] if given.api else []
    return NewAgent(
        name=built.declaration.name,
        path=str(built.path),
        level=built.proof.level,
        declaration=built.declaration,
        proof=built.proof,
        usage=asker.usage,
        cost=asker.cost,
        next=shlex.join(words) + " TASK" * (built.declaration.kind == "answer"),
    )
