"""`runs resume` and `runs fork`: drive an earlier run's job again."""

from functools import partial

from msgspec.structs import replace

from seatrial.commands import storage
from seatrial.commands.calling import FirstRequest, driven, first_request, resumed
from seatrial.commands.choices import limits, reconnect
from seatrial.commands.cluster_access import addresses
from seatrial.commands.context import Context, DryRun
from seatrial.commands.runs import parameters
from seatrial.commands.unused import refuse_unused
from seatrial.core.consent import Answer
from seatrial.core.problem import SeatrialError
from seatrial.runtime import launch
from seatrial.runtime.job import Options
from seatrial.runtime.past.aftercare import seed_from
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.past.recipe import Recipe
from seatrial.runtime.result import Result
from seatrial.runtime.steps.asking import WouldSend
from seatrial.store.runs import find_run


async def resume(given: parameters.RunsResume, context: Context) -> Result | DryRun:
    if given.temporal or storage.database_url(given):
        addresses(given)
        from seatrial.commands.runs import on_cluster

        return await on_cluster.resume(given, context)
    past = read_run(find_run(given.run_id))
    recipe = past.recipe
    options = _options(given, recipe)
    job = replace(recipe.job(), limits=limits(given, recipe.limits))
    if past.started.workflow:
        from seatrial.commands.workflows import run as workflow_run

        return await workflow_run.resume(past, job, options, given, context)
    options = replace(options, answer=answer_in(past, given, context))
    connection = reconnect(given, recipe, context)
    if past.is_final:
        message = f"the run has ended as `{past.status}`; `runs fork` starts anew from its work"
        context.operator.note("warn", "ALREADY_ENDED", message)
    go_on = partial(launch.resume, past.folder, job, connection)
    return await resumed(go_on, past, connection, options, context)


def answer_in(past: PastRun, given: parameters.RunsResume, context: Context) -> Answer | None:
    refuse_unused(given, context, ["event"], "the run is not a workflow's")
    if given.subject and given.approval() is None and given.answer is None:
        refuse_unused(given, context, ["subject"], "no answer is given")
    return past.answer(given.approval(), given.answer, given.subject)


async def fork(given: parameters.RunsFork, context: Context) -> Result | FirstRequest:
    storage.require_local(given, "fork")
    past = read_run(find_run(given.run_id))
    if past.started.workflow:
        message = "a workflow's run cannot be forked, since that would repeat its steps' effects"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=f"seatrial runs show {given.run_id}")
    recipe = past.recipe
    job = replace(recipe.job(), limits=limits(given, recipe.limits))
    task = context.stdin() if given.task == "-" else given.task
    options = replace(
        _options(given, recipe),
        images=past.started.images,
        seed=seed_from(past, given.turn, task),
    )
    connection = reconnect(given, recipe, context)
    message = f"the fork starts from the work of `{past.folder.id}`; no conversation survives"
    if not given.dry_run:
        context.operator.note("ok", "FORKED", message)
    start = partial(launch.execute, job, past.started.task if task is None else task, connection)
    try:
        return await driven(start, connection, options, context)
    except WouldSend as would:
        return first_request(would)


def _options(given: parameters.RunAgain, recipe: Recipe) -> Options:
    permissions = replace(recipe.permissions, trust=given.trust)
    apply = recipe.apply or given.apply
    return replace(recipe.options(), apply=apply, permissions=permissions, dry_run=given.dry_run)
