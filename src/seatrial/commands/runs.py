"""`runs`: past and waiting runs."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from seatrial.commands import parameters
from seatrial.commands.context import Context, Failure
from seatrial.core.budget import Cost
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.runtime.past import PastRun, apply_run, read_run
from seatrial.runtime.result import Result, result_of
from seatrial.store.runs import all_runs, find_run
from seatrial.workspace.changes import changed_paths, load_revision
from seatrial.workspace.diff import unified_diff


class RunRecord(Struct, frozen=True):
    """`exit` is `running` or `crashed` for a run that has none."""

    run_id: str
    started: str
    agent: str
    task: str
    model: str
    exit: str
    turns: int
    cost: Cost


class RunDetails(RunRecord, frozen=True):
    workspace: str | None
    sandbox: str | None
    checks: tuple[str, ...]
    journal: str
    result: Result | None


class RunDiff(Struct, frozen=True):
    run_id: str
    changed: tuple[str, ...]
    applied: bool
    diff: str


class Applied(Struct, frozen=True):
    """`overwritten` is the folder that holds your versions of the files that were replaced."""

    run_id: str
    changed: tuple[str, ...]
    verified: bool
    overwritten: str | None


async def list_runs(given: parameters.RunsList, context: Context) -> list[RunRecord]:
    records = []
    for folder in all_runs()[: given.limit]:
        try:
            record = _record(read_run(folder))
            records.append(replace(record, task=shorten(record.task, 80)))
        except SeatrialError as error:
            context.operator.note("warn", error.problem.code, str(error))
    return records


async def show(given: parameters.OneRun, context: Context) -> RunDetails:
    run = read_run(find_run(given.run_id))
    return RunDetails(
        **asdict(_record(run)),
        workspace=run.started.workspace,
        sandbox=run.state.prepared.sandbox if run.state.prepared else None,
        checks=run.started.checks,
        journal=str(run.folder.journal),
        result=result_of(run.folder, run.state) if run.state.ended else None,
    )


async def diff(given: parameters.OneRun, context: Context) -> RunDiff:
    run = read_run(find_run(given.run_id))
    changes = load_revision(run.state.revision, run.folder.blobs)
    text = unified_diff(changes, run.folder.blobs)
    return RunDiff(run.folder.id, changed_paths(changes), not run.pending, text)


async def apply(given: parameters.RunsApply, context: Context) -> Applied:
    run = read_run(find_run(given.run_id))
    if run.pending and run.status not in (Exit.WAITING, "running") and not given.yes:
        ended = f"the run ended as `{run.status}`, so its changes may be wrong or unfinished"
        if not context.operator.confirm(f"{ended.capitalize()}. Apply them?"):
            raise SeatrialError("MISSING_ARGUMENT", ended, hint=context.again("--yes"))
    try:
        changed, saved = apply_run(run.folder, given.overwrite)
    except SeatrialError as error:
        hint = f"seatrial runs diff {run.folder.id}"
        if error.problem.code == "CONFLICT" and not given.overwrite:
            hint = context.again("--overwrite")
        problem = replace(error.problem, hint=error.problem.hint or hint)
        raise Failure(problem, run_id=run.folder.id) from None
    return Applied(run.folder.id, changed, run.state.verified, str(saved) if saved else None)


def _record(run: PastRun) -> RunRecord:
    started, state = run.started, run.state
    return RunRecord(
        run_id=run.folder.id,
        started=started.at,
        agent=started.agent,
        task=started.task,
        model=started.model,
        exit=run.status,
        turns=state.turns,
        cost=state.cost,
    )
