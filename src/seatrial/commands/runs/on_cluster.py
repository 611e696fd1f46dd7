"""`runs resume` on a cluster: a worker goes on with the run, and this process waits for it."""

import asyncio

from msgspec.structs import replace

from seatrial.cluster import workflows
from seatrial.cluster.client import POLL_S, Cluster, Lookout
from seatrial.cluster.submission import Order
from seatrial.commands.calling import run_failure
from seatrial.commands.choices import limits
from seatrial.commands.cluster_access import reached
from seatrial.commands.context import TOOL, Context, DryRun, Failure
from seatrial.commands.options import DEFAULT_QUEUE
from seatrial.commands.runs.again import answer_in
from seatrial.commands.runs.parameters import RunsResume
from seatrial.commands.unused import refuse_unused
from seatrial.commands.workflows.run import replies
from seatrial.core.exits import Exit
from seatrial.core.problem import Problem, SeatrialError
from seatrial.flow.history import machine_in
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result, result_of
from seatrial.store.runs import find_run

_THE_BATCHS = (
    *("model", "base_url", "api", "fallback_model", "reasoning", "window", "price", "no_stream"),
    *("apply", "trust"),
)


async def resume(given: RunsResume, context: Context) -> Result | DryRun:
    refuse_unused(given, context, _THE_BATCHS, "a cluster's run goes on as its batch says")
    async with reached(given, DEFAULT_QUEUE, create=False) as cluster:
        return await _resume(cluster, given, context)


async def _resume(cluster: Cluster, given: RunsResume, context: Context) -> Result | DryRun:
    past = read_run(find_run(given.run_id))
    run_id, own = past.folder.id, past.state.rules.limits
    if (queue := cluster.batches.queue_of(run_id)) is None:
        raise SeatrialError(
            "INVALID_ARGUMENT", "the run is no input of a batch; its parent drives it"
        )
    order, caps = _order(past, given, context), limits(given, own)
    if past.is_final and order == Order():
        context.operator.note("warn", "ALREADY_ENDED", f"the run has ended as `{past.status}`")
        if given.dry_run:
            return DryRun((), f"the run has ended as `{past.status}`, so nothing would be done")
        return _completed(result_of(past.folder, past.state), context)
    if given.dry_run:
        action = f"resume {run_id} on a worker of the queue {queue}"
        return DryRun((action,), f"the run would go on after turn {past.state.turns}")
    is_bare = order == Order() and caps == own
    if not (cluster.batches.order(run_id, order, None if caps == own else caps) or is_bare):
        message = "a worker is driving the run, so it takes no answer and no other cap now"
        raise SeatrialError("CONFLICT", message, hint=f"{TOOL} runs show {run_id}")
    try:
        await cluster.temporal.wake(workflows.RUN, run_id, queue)
        return _completed(await _settled(cluster, run_id, queue, context), context)
    except asyncio.CancelledError:
        message = "this command was interrupted, but a worker goes on with the run"
        details = f"`{TOOL} runs cancel {run_id}` ends it."
        problem = Problem("ABORTED", message, hint=f"{TOOL} runs show {run_id}", details=details)
        raise Failure(problem, run_id=run_id) from None


def _order(past: PastRun, given: RunsResume, context: Context) -> Order:
    """What can be refused without a worker is refused here."""
    if past.started.workflow:
        answer, reply = replies(past, machine_in(past), given, context)
        return Order(answer=answer, reply=reply, subject=given.subject)
    return Order(answer=answer_in(past, given, context))


async def _settled(cluster: Cluster, run_id: str, queue: str, context: Context) -> Result:
    lookout = Lookout(cluster.temporal, queue, context.operator)
    while True:
        state, problem = cluster.batches.outcome(run_id)
        if problem:
            raise Failure(replace(problem, hint=f"{TOOL} runs show {run_id}"), run_id=run_id)
        if state == "queued":
            message = "the run's batch has spent its cap, or was stopped"
            details = "The batch's own command goes on with it, and takes a higher `--max-usd`."
            hint = f"{TOOL} runs show {run_id}"
            raise Failure(Problem("COST_LIMIT", message, hint=hint, details=details), run_id=run_id)
        if state == "settled" and (past := read_run(find_run(run_id))).state.ended:
            return result_of(past.folder, past.state)
        await lookout.look(workflows.RUN, run_id)
        await asyncio.sleep(POLL_S)


def _completed(result: Result, context: Context) -> Result:
    if result.exit is not Exit.COMPLETED:
        raise run_failure(result, context)
    return result
