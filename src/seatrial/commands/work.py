"""`run` and `do`: one verified run."""

import asyncio
import shlex
from pathlib import Path

from msgspec.structs import replace

from seatrial.commands import parameters
from seatrial.commands.calling import connect, limits, run_failure
from seatrial.commands.context import Context
from seatrial.core.events import Event, Started
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.load import load_folder
from seatrial.runtime.driver import execute
from seatrial.runtime.job import EDITING_TOOLS, Options, folder_job, general_agent
from seatrial.runtime.past import read_run
from seatrial.runtime.result import Result, result_of
from seatrial.store.runs import find_run
from seatrial.trial.evidence import is_stale


async def run(given: parameters.Run, context: Context) -> Result:
    path = Path(given.agent)
    folder = load_folder(path)
    task = context.stdin() if given.task in (None, "-") else given.task
    if given.task is None and not (task and task.strip()):
        if EDITING_TOOLS.isdisjoint(folder.manifest.tools):
            raise SeatrialError(
                "MISSING_ARGUMENT",
                "there is no task, neither as an argument nor on stdin",
                hint=f"seatrial run {shlex.quote(given.agent)} TASK",
            )
        task = folder.manifest.purpose  # the workspace is such an agent's input
    if is_stale(path):
        message = (
            f"`{path}` was edited after its checker was proven; `check --record` proves it anew"
        )
        context.operator.note("warn", "EVIDENCE_STALE", message)
    return await _work(folder, path, task or "", given, context)


async def do(given: parameters.Do, context: Context) -> Result:
    task = context.stdin() if given.task == "-" else given.task
    return await _work(general_agent(), None, task or "", given, context)


async def _work(
    folder: fmt.Folder,
    path: Path | None,
    task: str,
    given: parameters.WorkParameters,
    context: Context,
) -> Result:
    if not all(command.strip() for command in given.check):
        raise SeatrialError("INVALID_ARGUMENT", "`--check` is empty, so it could never fail")
    job = folder_job(folder, path, tuple(map(fmt.Command, given.check)))
    job = replace(
        job,
        limits=limits(given, job.limits),
        protect=(*job.protect, *given.protect),
        unprotect=(*job.unprotect, *given.unprotect),
    )
    started: list[str] = []

    def watch(event: Event) -> None:
        if isinstance(event, Started):
            started.append(event.run_id)
        context.watch(event)

    options = Options(
        workspace=Path(given.workspace),
        apply=given.apply,
        in_place=given.in_place,
        operator=context.operator,
        watch=watch,
    )
    try:
        async with connect(given, folder.manifest.model, context) as connection:
            result = await execute(job, task, connection, options)
    except (asyncio.CancelledError, KeyboardInterrupt):
        # The journal says what happened: the run may have completed just before the signal.
        past = read_run(find_run(started[0])) if started else None
        if not (past and past.state.ended):
            raise
        result = result_of(past.folder, past.state)
    if result.exit is not Exit.COMPLETED:
        raise run_failure(result, context)
    if result.already_passing:
        message = "the checks passed before any work, so they do not show that the task was done"
        context.operator.note("warn", "ALREADY_PASSING", message)
    return result
