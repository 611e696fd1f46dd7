"""`runs prune`: delete old runs, and the cached answers that no run has used for long."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from seatrial.commands.choices import duration
from seatrial.commands.context import Context, DryRun
from seatrial.commands.runs import parameters
from seatrial.commands.runs.past import own_runs
from seatrial.commands.storage import in_any_store, prune_cluster
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.core.text import counted
from seatrial.runtime.past.aftercare import delete_run
from seatrial.runtime.past.moving import was_cut_short
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.store.answers import unused_answers
from seatrial.store.files import FileStore, RunFolder
from seatrial.store.interface import StoredRun
from seatrial.store.runs import find_run, store_in_use

DEFAULT_AGE = "30d"


class Pruned(Struct, frozen=True):
    """`spared` are old enough, but running or holding something that is nowhere else.

    `answers` counts the subagents' cached answers that were deleted.
    """

    deleted: tuple[str, ...]
    bytes: int
    spared: tuple[str, ...]
    answers: int


@in_any_store
async def prune(given: parameters.RunsPrune, context: Context) -> Pruned | DryRun:
    unstated = DEFAULT_AGE if given.keep is None else "0"
    age = duration("--older-than", unstated if given.older_than is None else given.older_than)
    if context.setting.own_runs:
        runs = own_runs(context.setting, to_change=True)[given.keep or 0 :]
        old: Sequence[StoredRun] = [run for run in runs if run.idle_seconds() >= age]
    else:
        old = store_in_use().idle(age, given.keep or 0)
    doomed = [run for run in old if _may_go(run, given.unfinished)]
    sizes = {run.id: run.size() for run in doomed}
    # `--keep` counts runs, and says nothing of answers that were paid for.
    unused = duration("--older-than", given.older_than or DEFAULT_AGE)
    answers = unused_answers(unused)
    is_cluster = not isinstance(store_in_use(), FileStore)
    if context.setting.own_runs or is_cluster:  # every project here shares the answers
        answers = {}
    cached = counted(len(answers), "cached answer")
    summary = counted(len(doomed), "run") + " of the cluster" * is_cluster
    summary += f" and {cached}" * bool(answers) + " would be deleted"
    if given.dry_run:
        listed = [run.id for run in doomed] + [cached] * bool(answers)
        listed += ["the inputs and uploaded files that no run needs"] * is_cluster
        return DryRun(tuple(f"delete {each}" for each in listed), summary)
    # A script that lacks `--yes` fails on its first day, and not when a run has first grown old.
    must_ask = not given.yes and (doomed or answers or not context.operator.interactive)
    if must_ask and not context.operator.confirm(f"{summary}. Go on?"):
        raise SeatrialError("MISSING_ARGUMENT", f"{summary} for good", hint=context.again("--yes"))
    for run in doomed:
        try:
            delete_run(run)
        except (SeatrialError, FileNotFoundError):  # it was resumed, or deleted, just now
            del sizes[run.id]
    for file in answers:
        file.unlink(missing_ok=True)
    spared = tuple(run.id for run in old if run.id not in sizes)
    freed = sum((*sizes.values(), *answers.values(), prune_cluster(unused) if is_cluster else 0))
    return Pruned(tuple(sizes), freed, spared, len(answers))


def _may_go(run: StoredRun, unfinished: bool) -> bool:
    if not unfinished and run.is_unreported:
        return False
    if (summary := run.summary()) and summary.exit == Exit.COMPLETED:
        return True
    if run.is_being_written:
        return False
    if unfinished:
        return True
    if was_cut_short(run):
        return False
    try:
        past = read_run(run)
        waits = not past.is_final and (not past.state.ended or past.pending or _is_awaited(past))
    except SeatrialError:
        return False  # perhaps a newer version wrote it
    return not (waits or (isinstance(run, RunFolder) and run.holds_overwritten))


def _is_awaited(past: PastRun) -> bool:
    """Whether it waits for a person, or is a workflow that may go on or its step."""
    if past.status == Exit.WAITING:
        return True
    if past.started.parent:
        with suppress(SeatrialError):
            past = read_run(find_run(past.started.parent))
    return past.state.is_workflow and not (past.is_final or past.status == Exit.ABORTED)
