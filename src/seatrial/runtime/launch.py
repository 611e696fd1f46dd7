"""The ways in which a run comes to be driven: new, resumed, or only rehearsed."""

import tempfile
from contextlib import aclosing, closing, nullcontext
from pathlib import Path

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.core.text import encodable, names
from seatrial.core.version import VERSION
from seatrial.folder.format import EDITING_TOOLS
from seatrial.mcp_client.pool import Pool
from seatrial.models.connection import Connection
from seatrial.models.providers import EMBEDDED
from seatrial.paths import user_path
from seatrial.prompts import prompt
from seatrial.runtime.calls.moved import Places, places_in
from seatrial.runtime.driver import drive
from seatrial.runtime.job import Job, Options, rules_for
from seatrial.runtime.os_problem import reported
from seatrial.runtime.past.losses import newest_whole
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.past.recipe import recipe_for
from seatrial.runtime.prompting.project_notes import MAX_BYTES, project_notes
from seatrial.runtime.prompting.system_prompt import system_prompt
from seatrial.runtime.result import Result, result_of
from seatrial.runtime.rights.governance import (
    Governance,
    govern,
    require_guards,
    require_still_trusted,
)
from seatrial.runtime.rights.host_grant import with_grant
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.rights.server_grant import with_servers
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.spending.reservation import reservations_for
from seatrial.runtime.steps.performer import Performer
from seatrial.runtime.tracing.trace import tracer
from seatrial.runtime.watchdog import Watchdog
from seatrial.store.clock import timestamp
from seatrial.store.files import RunFolder
from seatrial.store.interface import StoredRun, StoreLost
from seatrial.store.runs import create_run
from seatrial.store.syncing import resting_on
from seatrial.workspace.changes import copy_revision, remove
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import is_secret
from seatrial.workspace.survey import require_workspace


class WouldResume(Exception):
    """In a dry run: nothing stands in the way of going on."""


async def execute(job: Job, task: str, connection: Connection, options: Options) -> Result:
    """One whole run. Bad arguments raise `SeatrialError`; every ending after that is a value.

    A dry run leaves nothing behind, and raises `WouldSend` in place of its first request.
    """
    if not task.strip():
        raise SeatrialError("INVALID_ARGUMENT", "the task is empty")
    if options.images and connection.provider == EMBEDDED:
        raise SeatrialError("INVALID_ARGUMENT", f"`{connection.model.name}` cannot see images")
    options = checked(job, task, options)
    if not options.dry_run:
        with reported():
            return await _start(create_run(options.run_id), job, task, connection, options)
    with tempfile.TemporaryDirectory(prefix="seatrial-") as name:
        folder = RunFolder(Path(name).resolve())
        result = await _start(folder, job, task, connection, replace(options, watch=None))
    assert result.problem, "a run cannot complete without a request"
    problem = result.problem
    raise SeatrialError(problem.code, problem.message, hint=problem.hint, details=problem.details)


async def resume(folder: StoredRun, job: Job, connection: Connection, options: Options) -> Result:
    """Go on from the journal. A run whose ending is final only gives its result again."""
    with reported(), folder.write() as journal:
        past = read_run(folder)
        started = past.started
        if past.is_final and not options.leg:
            return result_of(folder, past.state)
        if past.state.planning and not (options.leg or job.approve_plan):
            options = replace(options, permissions=replace(options.permissions, mode="plan"))
        if past.was_undone and not options.leg:
            message = "the run's changes were undone, so its conversation no longer fits the files"
            raise SeatrialError("CONFLICT", message, hint=f"seatrial runs fork {folder.id}")
        if (job.tool_names, job.checker.names) != (started.tools, started.checks):
            tools, checks = (names(given) or "none" for given in (started.tools, started.checks))
            message = f"the run needs the same tools ({tools}) and checks ({checks}) as it had"
            raise SeatrialError("INVALID_ARGUMENT", message)
        options = checked(job, started.task, options)
        assert options.governance
        prepared = past.state.prepared
        if prepared and prepared.trusted:
            require_still_trusted(options.governance)
        if past.damaged:
            lines = ", ".join(map(str, past.damaged[:10]))
            message = f"damaged lines of the journal are passed over: {lines}"
            options.operator.note("warn", "JOURNAL_DAMAGED", message)
        if options.dry_run:
            raise WouldResume
        folder.drop_stale_cancel()
        recipe = recipe_for(job, connection, options)
        before = [e.recipe for e in past.events if isinstance(e, ev.Started | ev.Resumed)][-1]
        resumed = ev.Resumed(
            at=timestamp(),
            version=VERSION,
            model=connection.model.name,
            rules=rules_for(job, options, options.governance),
            recipe=recipe,
            remodelled=recipe["model"] != before["model"],
        )
        if not past.is_whole and (revision := newest_whole(past.events, folder.blobs)) is not None:
            message = "the newest snapshot is damaged, so the run goes on from an earlier one"
            options.operator.note("warn", "SNAPSHOT_DAMAGED", message)
            resumed = replace(resumed, revision=revision, news=prompt("lost_changes"))
        run = Run(journal, past.state, Redactor(connection.secrets))
        earlier = places_in(past.events)
        return await _drive(run, resumed, started, folder, job, connection, options, earlier)


@reported()
def checked(job: Job, task: str, options: Options) -> Options:
    """With the workspace resolved, and the governance worked out."""
    workspace = user_path(options.workspace)
    if job.uses_workspace:
        workspace = require_workspace(workspace)
        job.layout(workspace, task)  # a bad glob is the caller's mistake, not an ending
    governance = options.governance or govern(
        workspace,
        options.permissions,
        options.operator,
        files=options.settings,
        record=not options.dry_run,
    )
    if options.governance is None:
        governance = with_servers(governance, job, replace(options, workspace=workspace))
    require_guards(governance)
    governance = with_grant(governance, job, options)
    if job.approve_plan:
        governance = _planning_first(governance, job, options)
    if options.chat:
        scripts = (tool.name for tool in job.scripts if not tool.read_only)
        governance = replace(governance, unchecked=(*sorted(EDITING_TOOLS), *scripts))
    return replace(options, workspace=workspace, governance=governance)


def _planning_first(governance: Governance, job: Job, options: Options) -> Governance:
    """The mode that was asked for holds once the plan is approved."""
    if options.parent:
        message = f"`{job.name}` needs its plan approved, so another run cannot start it"
        raise SeatrialError("INVALID_ARGUMENT", message)
    if (policy := governance.policy).mode == "plan":
        return governance
    return replace(governance, policy=replace(policy, mode="plan", after_plan=policy.mode))


def _system(job: Job, connection: Connection, options: Options) -> tuple[str, tuple[str, ...]]:
    """The system prompt, and the project's files that it quotes."""
    assert options.governance
    notes, files, governance = "", tuple[str, ...](), options.governance
    if job.workspace_tools and (options.settings or options.parent):
        room = min(MAX_BYTES, (connection.window or MAX_BYTES * 2) // 2)
        guard = Guard(options.workspace, governance.policy)

        def readable(file: Path) -> bool:
            denied = any(file.is_relative_to(path) for path in governance.access.deny_read)
            ruled = guard.hides(str(file), False) or guard.asks_to_read(str(file), False)
            return not (denied or ruled or any(map(is_secret, file.parts)))

        notes, files = project_notes(options.workspace, room, readable)
    held = connection.provider == EMBEDDED and connection.fallback is None
    return encodable(system_prompt(job, not held, governance.access, notes)), files


async def _start(
    folder: StoredRun, job: Job, task: str, connection: Connection, options: Options
) -> Result:
    seed, redactor = options.seed, Redactor(connection.secrets)
    assert options.governance
    try:
        system, instructions = _system(job, connection, options)
        started = ev.Started(
            format=ev.JOURNAL_FORMAT,
            run_id=folder.id,
            at=timestamp(),
            version=VERSION,
            agent=job.name,
            task=redactor.text(encodable(task)),
            model=connection.model.name,
            system=redactor.text(system),
            rules=rules_for(job, options, options.governance),
            images=options.images,
            tools=job.tool_names,
            checks=job.checker.names,
            instructions=instructions,
            workspace=str(options.workspace) if job.uses_workspace else None,
            recipe=recipe_for(job, connection, options),
            parent=seed.parent.id if seed else None,
            revision=copy_revision(seed.changes, seed.parent.blobs, folder.blobs) if seed else "",
            earlier_tasks=seed.tasks if seed else (),
            inheritance=seed.text if seed else "",
            preamble=options.preamble,
        )
        with folder.write() as journal:
            run = Run(journal, State(), redactor)
            return await _drive(run, started, started, folder, job, connection, options, Places())
    except StoreLost:
        raise
    except BaseException:
        if not folder.has_begun:
            remove(folder.path)
        raise


async def _drive(
    run: Run,
    opening: ev.Started | ev.Resumed,
    started: ev.Started,
    folder: StoredRun,
    job: Job,
    connection: Connection,
    options: Options,
    earlier: Places,
) -> Result:
    assert options.governance
    pool = options.pool or Pool(options.operator)
    setting = Setting(
        started, job, options, options.governance, folder, run.redactor.keys, pool, earlier
    )
    performer = Performer(setting, run, connection)
    watchdog = Watchdog(run, folder.must_stop)
    with (
        closing(watchdog),
        resting_on(folder.sync),
        reservations_for(run, is_child=options.parent is not None),
        tracer(run, started, connection, options) as trace,
    ):
        run.watchers += filter(None, [options.watch])
        run.record(opening)
        if options.leg and options.leg.message:
            run.record(options.leg.message)
        try:
            await drive(run, performer, watchdog, trace)
        finally:
            async with nullcontext() if options.pool else aclosing(pool):
                await performer.aclose(run.state)
    return result_of(folder, run.state)
