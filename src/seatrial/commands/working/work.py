"""`run` and `do`: one verified run."""

import shlex
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from seatrial.commands.calling import FirstRequest, driven, first_request
from seatrial.commands.choices import checks, connect, limits, permissions
from seatrial.commands.context import Context, DryRun
from seatrial.commands.unused import refuse_unused
from seatrial.commands.workflows.parameters import WorkflowFile
from seatrial.commands.working import parameters
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.load import has_workflow, load_folder
from seatrial.models.connection import Connection
from seatrial.models.providers import EMBEDDED
from seatrial.runtime.job import Options, can_edit, folder_job, general_agent
from seatrial.runtime.launch import execute
from seatrial.runtime.prompting.images import read_images
from seatrial.runtime.result import Result
from seatrial.runtime.spending.caps import with_environment
from seatrial.runtime.steps.asking import WouldSend
from seatrial.trial.evidence import is_stale


async def run(given: parameters.Run, context: Context) -> Result | FirstRequest | DryRun:
    path = Path(given.agent)
    if has_workflow(path):
        from seatrial.commands.workflows import run as workflow_run

        refuse_unused(given, context, ["in_place", "image", "advise"], "the agent is a workflow")
        warn_if_stale(path, context)
        source = WorkflowFile(file=given.agent)
        return await workflow_run.start(source, given.task, given, context)
    folder = load_folder(path)
    task = context.stdin() if given.task in (None, "-") else given.task
    if given.task is None and not (task and task.strip()):
        if not can_edit(folder.manifest.tools, folder.manifest.script_tools):
            raise SeatrialError(
                "MISSING_ARGUMENT",
                "there is no task, neither as an argument nor on stdin",
                hint=f"seatrial run {shlex.quote(given.agent)} TASK",
            )
        task = folder.manifest.purpose  # the workspace is such an agent's input
    warn_if_stale(path, context)
    connection = connect(given, folder.manifest.model, context)
    return await _work(folder, path, task or "", connection, given, context)


async def do(given: parameters.Do, context: Context) -> Result | FirstRequest:
    task = context.stdin() if given.task == "-" else given.task
    connection = connect(given, None, context)
    reachable = context.operator.interactive or given.on_ask == "wait"
    folder = general_agent(small=connection.provider == EMBEDDED, reachable=reachable)
    return await _work(folder, None, task or "", connection, given, context)


def warn_if_stale(path: Path, context: Context) -> None:
    if is_stale(path):
        message = (
            f"`{path}` was edited after its checker was proven; `check --record` proves it anew"
        )
        context.operator.note("warn", "EVIDENCE_STALE", message)


async def _work(
    folder: fmt.Folder,
    path: Path | None,
    task: str,
    connection: Connection,
    given: parameters.WorkParameters,
    context: Context,
) -> Result | FirstRequest:
    if not all(command.strip() for command in given.advise):
        raise SeatrialError("INVALID_ARGUMENT", "`--advise` is empty")
    job = folder_job(folder, path, checks(given.check))
    job = replace(
        job,
        limits=limits(given, with_environment(job.limits)),
        advise=(*job.advise, *given.advise),
        protect=(*job.protect, *given.protect),
        unprotect=(*job.unprotect, *given.unprotect),
    )
    options = Options(
        workspace=Path(given.workspace),
        apply=given.apply,
        in_place=given.in_place,
        images=read_images([*map(Path, given.image)]),
        dry_run=given.dry_run,
        settings=job.reads_settings,
        permissions=permissions(given),
    )
    try:
        return await driven(partial(execute, job, task, connection), connection, options, context)
    except WouldSend as would:
        return first_request(would)
