"""`runs`: past and waiting runs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import asdict, replace

from seatrial.commands.context import Context, DryRun, Failure, Page, Setting
from seatrial.commands.runs import parameters
from seatrial.commands.storage import in_any_store, require_local
from seatrial.commands.unused import refuse_unused
from seatrial.core import events as ev
from seatrial.core.budget import Cost, Limits, Usage
from seatrial.core.exits import Exit
from seatrial.core.ledger import Account
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.replay import first_difference
from seatrial.core.text import counted, shorten
from seatrial.runtime.job import BUILDER, SUBAGENT
from seatrial.runtime.past.aftercare import apply_run, cancel_run, undo_run
from seatrial.runtime.past.moving import was_cut_short
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result, accounts_of, result_of
from seatrial.store.interface import StoredRun
from seatrial.store.runs import find_run, store_in_use
from seatrial.workspace.changes import changed_paths, load_revision
from seatrial.workspace.diff import exact_diff


class RunRecord(Struct, frozen=True):
    """`exit` is `running`, `paused` or `crashed` for a run that has none."""

    run_id: str
    started: str
    agent: str
    task: str
    model: str
    exit: str
    turns: int
    cost: Cost


class RunDetails(RunRecord, frozen=True):
    """`commit` is the workspace's at the start. `parent` began this run, or was forked into it.

    `tool_calls` says how often the model called each of its tools.
    """

    seconds: float
    usage: Usage
    accounts: tuple[Account, ...]
    limits: Limits
    version: str
    prompt_hash: str | None
    commit: str | None
    parent: str | None
    workspace: str | None
    sandbox: str | None
    checks: tuple[str, ...]
    tool_calls: dict[str, int]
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


class Undone(Struct, frozen=True):
    run_id: str
    changed: tuple[str, ...]
    overwritten: str | None


class Cancelled(Struct, frozen=True):
    """`cancelled` is false for a run that had ended already."""

    run_id: str
    cancelled: bool
    exit: str


class Replay(Struct, frozen=True):
    run_id: str
    events: int
    turns: int
    exit: str


class _Places(Struct):
    workspace: str
    folder: str | None = None


class _Beginning(Struct):
    recipe: _Places | None = None


def belongs(run: StoredRun, roots: tuple[Path, ...], *, to_change: bool) -> bool:
    """A trial's runs work in folders of their own, so to be read, their agent's place counts."""
    if not ((first := _beginning(run)) and (recipe := first.recipe)):
        return False
    places = (recipe.workspace, None if to_change else recipe.folder)
    return any(Path(place).is_relative_to(root) for place in places if place for root in roots)


def own_runs(
    setting: Setting, without: tuple[str, ...] = (), *, to_change: bool = False
) -> list[StoredRun]:
    runs, _ = store_in_use().page(0, None, without)
    return [run for run in runs if belongs(run, setting.roots or (), to_change=to_change)]


@in_any_store
async def list_runs(given: parameters.RunsList, context: Context) -> list[RunRecord]:
    offset, inner = (context.page - 1) * given.limit, () if given.all else (BUILDER, SUBAGENT)
    if context.setting.own_runs:
        own = own_runs(context.setting, inner)
        folders: Sequence[StoredRun] = own[offset : offset + given.limit]
        total = len(own)
    else:
        folders, total = store_in_use().page(offset, given.limit, inner)
    records: list[RunRecord] = []
    for folder in folders:
        try:
            kept = folder.summary()
            record = RunRecord(folder.id, **asdict(kept)) if kept else _record(read_run(folder))
        except FileNotFoundError:
            continue  # it was pruned just now
        except SeatrialError as error:
            context.operator.note("warn", error.problem.code, str(error))
            continue
        records.append(replace(record, task=shorten(record.task, 80)))
    return Page(records, total)


@in_any_store
async def show(given: parameters.OneRun, context: Context) -> RunDetails:
    run = read_run(find_run(given.run_id))
    state, prepared = run.state, run.state.prepared
    if was_cut_short(run.folder) and not run.folder.is_being_written:
        said = "the workspace may have only some of the changes; "
        said += "`runs apply` gives it all of them, and `runs undo` none"
        context.operator.note("warn", "MOVE_CUT_SHORT", said)
    replies = (event.message for event in run.events if isinstance(event, ev.Replied))
    called = (call.name for reply in replies for call in reply.calls)
    return RunDetails(
        **asdict(_record(run)),
        seconds=state.elapsed,
        usage=state.usage,
        accounts=accounts_of(state),
        limits=state.rules.limits,
        version=run.started.version,
        prompt_hash=prepared.prompt_hash if prepared else None,
        commit=prepared.commit if prepared else None,
        parent=run.started.parent,
        workspace=run.started.workspace,
        sandbox=prepared.sandbox if prepared else None,
        checks=run.started.checks,
        tool_calls=dict.fromkeys(run.started.tools, 0) | Counter(called),
        journal=run.folder.place,
        result=result_of(run.folder, state) if state.ended else None,
    )


@in_any_store
async def diff(given: parameters.OneRun, context: Context) -> RunDiff:
    run = read_run(find_run(given.run_id))
    changes = load_revision(run.state.revision, run.folder.blobs)
    text = exact_diff(changes, run.folder.blobs)
    applied = not (run.pending or was_cut_short(run.folder))
    return RunDiff(run.folder.id, changed_paths(changes), applied, text)


async def apply(given: parameters.RunsApply, context: Context) -> Applied | DryRun:
    require_local(given, "apply")
    run = read_run(find_run(given.run_id))
    if run.started.workflow and not (run.state.concluded or run.is_final):
        message = "the workflow has not finished, and its changes are delivered only together"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=f"seatrial runs diff {given.run_id}")
    finished = run.status in (Exit.COMPLETED, Exit.WAITING, "running") and not run.state.parked
    if run.pending and not (finished or given.yes or given.dry_run):
        ended = f"the run ended as `{run.status}`, so its changes may be wrong or unfinished"
        if not context.operator.confirm(f"{ended.capitalize()}. Apply them?"):
            raise SeatrialError("MISSING_ARGUMENT", ended, hint=context.again("--yes"))
    try:
        changed, saved = apply_run(run.folder, given.overwrite, given.dry_run)
    except SeatrialError as error:
        raise _not_moved(error, given, context) from None
    if given.dry_run:
        return _would_move(changed, saved, "applied")
    return Applied(run.folder.id, changed, run.state.verified, str(saved) if saved else None)


async def undo(given: parameters.RunsUndo, context: Context) -> Undone | DryRun:
    require_local(given, "undo")
    folder = find_run(given.run_id)
    if given.turn and read_run(folder).started.workflow:
        refuse_unused(given, context, ["turn"], "a workflow's changes are undone only as a whole")
    try:
        changed, saved = undo_run(folder, given.turn, given.overwrite, given.dry_run)
    except SeatrialError as error:
        raise _not_moved(error, given, context) from None
    if given.dry_run:
        return _would_move(changed, saved, "undone")
    return Undone(folder.id, changed, str(saved) if saved else None)


@in_any_store
async def cancel(given: parameters.RunsCancel, context: Context) -> Cancelled | DryRun:
    folder = find_run(given.run_id)
    if given.dry_run:
        past = read_run(folder)
        if (status := past.status) == Exit.WAITING or not past.state.ended:
            return DryRun((f"cancel {folder.id}",), "the run would end as `aborted`")
        return DryRun((), f"the run has ended as `{status}`, so nothing would be done")
    return Cancelled(folder.id, await cancel_run(folder), read_run(folder).status)


@in_any_store
async def replay(given: parameters.OneRun, context: Context) -> Replay:
    from seatrial.flow import history

    run = read_run(find_run(given.run_id))
    is_workflow = run.started.workflow is not None
    if found := history.first_difference(run) if is_workflow else first_difference(run.events):
        message = f"at event {found.event}, {found.expected} is due, but there is {found.found}"
        problem = Problem("REPLAY_DIFFERS", message, hint=f"seatrial runs show {run.folder.id}")
        raise Failure(problem, run_id=run.folder.id, difference=found)
    return Replay(run.folder.id, len(run.events), run.state.turns, run.status)


def _would_move(changed: tuple[str, ...], saved: Path | None, how: str) -> DryRun:
    actions = [f"keep your versions in {saved}"] * bool(saved) + [f"change {p}" for p in changed]
    return DryRun(tuple(actions), f"{counted(len(changed), 'change')} would be {how}")


def _not_moved(
    error: SeatrialError, given: parameters.RunsApply | parameters.RunsUndo, context: Context
) -> Failure:
    hint = f"seatrial runs diff {given.run_id}"
    if error.problem.code == "CONFLICT" and not given.overwrite:
        hint = context.again("--overwrite")
    return Failure(replace(error.problem, hint=error.problem.hint or hint), run_id=given.run_id)


def _beginning(folder: StoredRun) -> _Beginning | None:
    """From the journal's first line alone."""
    try:
        return json.decode(folder.first_line(), type=_Beginning)
    except (OSError, DecodeError, UnicodeDecodeError, RecursionError):
        return None  # whoever reads all of it says what is wrong


def _record(run: PastRun) -> RunRecord:
    started, state = run.started, run.state
    return RunRecord(
        run_id=run.folder.id,
        started=started.at,
        agent=started.agent,
        task=started.task,
        model=state.model,
        exit=run.status,
        turns=state.turns,
        cost=state.cost.rounded(),
    )
