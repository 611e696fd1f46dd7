"""What the commands that drive a run share: its interruption, its failure, and a dry run."""

import asyncio
import math
import shlex
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from seatrial.commands.context import Context, DryRun, Failure
from seatrial.core.events import Event, Resumed, Started
from seatrial.core.exits import Exit
from seatrial.models.connection import Connection, Preview
from seatrial.runtime.job import Options
from seatrial.runtime.launch import WouldResume
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result, result_of
from seatrial.runtime.steps.asking import WouldSend
from seatrial.store.runs import find_run

_WORTH_RESUMING = ("ABORTED", "RATE_LIMITED", "TIMEOUT", "NETWORK_ERROR")
_AUTHORLESS = (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR)


class FirstRequest(DryRun, frozen=True):
    request: Preview


async def driven(
    launch: Callable[[Options], Awaitable[Result]],
    connection: Connection,
    options: Options,
    context: Context,
    resumed: str = "",
) -> Result:
    """The result of a run that completed. Any other ending raises `Failure`."""
    begun: list[str] = []

    def watch(event: Event) -> None:
        if isinstance(event, Started | Resumed):
            begun.append(event.run_id if isinstance(event, Started) else resumed)
        context.watch(event)

    try:
        async with connection:
            result = await launch(replace(options, operator=context.operator, watch=watch))
    except (asyncio.CancelledError, KeyboardInterrupt):
        # The journal says what happened: the run may have completed just before the signal.
        past = read_run(find_run(begun[0])) if begun else None
        if not (past and past.state.ended):
            raise
        result = result_of(past.folder, past.state)
    if result.exit is not Exit.COMPLETED:
        raise run_failure(result, context)
    if result.already_passing:
        message = "the checks passed before any work, so they do not show that the task was done"
        context.operator.note("warn", "ALREADY_PASSING", message)
    return result


async def resumed(
    go_on: Callable[[Options], Awaitable[Result]],
    past: PastRun,
    connection: Connection,
    options: Options,
    context: Context,
) -> Result | DryRun:
    run_id = past.folder.id
    if not options.dry_run:
        context.take_up(past.started, past.state)
        return await driven(go_on, connection, options, context, resumed=run_id)
    try:
        await go_on(replace(options, operator=context.operator))
    except WouldResume:
        action = f"resume {run_id} on {connection.model.name}"
        return DryRun((action,), f"the run would go on after turn {past.state.turns}")
    return DryRun((), f"the run has ended as `{past.status}`, so nothing would be done")


def first_request(would: WouldSend) -> FirstRequest:
    action = f"{would.request.method} {would.request.url}"
    return FirstRequest((action,), "this is the first request; nothing was sent", would.request)


def run_failure(result: Result, context: Context, *, resumable: bool = True) -> Failure:
    assert result.problem, "the run completed"
    problem = result.problem
    if problem.code == "CONSENT_REQUIRED":
        resumed = f"seatrial runs resume {result.run_id} --yes"  # a workflow must not start over
        hint = context.again("--yes") if result.state is None else resumed
    elif problem.code in _WORTH_RESUMING:
        hint = f"seatrial runs resume {result.run_id}" if resumable else context.again()
    elif result.waiting and problem.hint:
        hint = problem.hint
    elif result.state is not None and result.exit in _AUTHORLESS:
        hint = problem.hint or f"seatrial runs resume {result.run_id}"
    elif result.question:
        subject = result.question.subject[:8]  # so that running the hint twice approves once
        reply = "--answer TEXT" if result.question.kind == "question" else "--approve"
        hint = f"seatrial runs resume {result.run_id} --subject {subject} {reply}"
    elif result.exit is Exit.PRECONDITION_FAILED and problem.code == "CONFLICT":
        hint = f"seatrial runs fork {result.run_id}"
    elif result.exit is Exit.WAITING and problem.code != "CONFLICT":
        hint = f"seatrial runs apply {result.run_id}"
    else:
        hint = (
            problem.hint or f"seatrial runs {'diff' if result.pending else 'show'} {result.run_id}"
        )
    details = (_going_on(result) if resumable else None) or problem.details
    return Failure(
        replace(problem, hint=hint, details=details),
        result.exit,
        run_id=result.run_id,
        turns=result.turns,
        usage=result.usage,
        cost=result.cost,
        accounts=result.accounts or None,
        output=result.output,
        findings=result.findings or None,
        changed=result.changed or None,
        pending=result.pending or None,
        stage=result.stage,
        question=result.question,
        state=result.state,
        emitted=result.emitted or None,
        waiting=result.waiting,
    )


def _going_on(result: Result) -> str | None:
    """How to pass a limit. It is no hint, because a program may run a hint unread."""
    if result.exit not in (Exit.MAX_TURNS, Exit.COST_LIMIT, Exit.TIME_LIMIT):
        return None
    state = read_run(find_run(result.run_id)).state
    limits = state.rules.limits
    caps = (
        (Exit.MAX_TURNS, "--max-turns", limits.turns, state.turns, 1),
        (Exit.COST_LIMIT, "--max-usd", limits.usd, state.cost.usd, 100),
        (Exit.TIME_LIMIT, "--max-time", limits.seconds, state.elapsed, 1),
    )
    assert result.problem
    axes = [axis for axis in limits.axes if f"`{axis}`" in result.problem.message]
    doubled = (f"{a}={2 * max(limits.axes[a], state.spent.get(a, 0)):.12g}" for a in axes)
    higher = [f"--max-axis {shlex.quote(cap)}" for cap in doubled]
    higher += (
        f"{option} {math.ceil(2 * max(cap, used) * parts) / parts:.12g}"
        for exit, option, cap, used, parts in caps
        if cap is not None and ((exit is result.exit and not axes) or used >= cap)
    )
    command = " ".join(("seatrial runs resume", result.run_id, *higher))
    return f"To go on, raise the cap, which covers the whole run: `{command}`"
