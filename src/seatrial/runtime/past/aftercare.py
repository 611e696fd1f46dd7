"""What an operator can do to a run from outside: apply, undo, cancel, fork or delete it."""

import asyncio
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.decide import SkipCall, decide
from seatrial.core.exits import Exit
from seatrial.core.messages import ToolResult
from seatrial.core.problem import SeatrialError
from seatrial.core.text import clipped, names
from seatrial.prompts import prompt
from seatrial.runtime.job import Seed
from seatrial.runtime.past.moving import move, was_cut_short, way_to
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.run import Run
from seatrial.runtime.watchdog import CANCELLED, POLL_S
from seatrial.store.files import RunFolder
from seatrial.store.interface import StoredRun
from seatrial.store.syncing import sync_tree
from seatrial.workspace.changes import (
    Change,
    changed_paths,
    changes_between,
    load_revision,
    mode_of,
    read_entry,
    remove,
)
from seatrial.workspace.promotion import conflicts, refuse_conflicts
from seatrial.workspace.site import remove_scratch

CANCEL_WAIT_S = 30  # a run stops within a second, unless a person is being asked
INHERITED_BYTES = 20_000

Moved = tuple[tuple[str, ...], Path | None]
"""The paths that changed in the workspace, and where files that were overwritten are kept."""


def apply_run(folder: StoredRun, overwrite: bool, dry_run: bool = False) -> Moved:
    """Promote what is pending."""
    with _taken(folder) as (past, run):
        if past.state.rules.promotion == "never":
            message = (
                "the run is a subagent's, so its changes reach the workspace through its parent"
            )
            if past.recipe.batch:
                message = "the run is a batch's, which delivers changed files beside its output"
            raise SeatrialError("INVALID_ARGUMENT", message)
        moved = _move(past, run, past.state.revision, "apply", overwrite, dry_run)
        if dry_run:
            return moved
        if moved[0] and past.status == Exit.WAITING and past.state.answer is not None:
            run.record(ev.Ended(exit=Exit.COMPLETED))
        if moved[0]:
            remove_scratch(folder.scratch)
    return moved


def undo_run(folder: StoredRun, turn: int, overwrite: bool, dry_run: bool = False) -> Moved:
    """Put the workspace back to how the stage was after `turn`, or with 0 to before the run."""
    with _taken(folder) as (past, run):
        revision = past.state_after(turn).revision if turn else ev.UNCHANGED
        if (held := past.state.promoted) == ev.UNCHANGED and not was_cut_short(folder):
            return (), None
        if not overwrite and (paths := _edited_between(past, held, revision)):
            message = f"you edited {names(paths)} between that turn and a later one"
            raise SeatrialError("CONFLICT", message)
        return _move(past, run, revision, "undo", overwrite, dry_run)


async def cancel_run(folder: StoredRun) -> bool:
    """End a run that is running, has crashed or is waiting. Returns whether it was one."""
    if folder.is_being_written:
        folder.request_cancel()
        for _ in range(int(CANCEL_WAIT_S / POLL_S)):
            await asyncio.sleep(POLL_S)
            if not folder.is_being_written:
                break
        if (ended := read_run(folder).state.ended) and ended.exit is not Exit.WAITING:
            return ended.exit is Exit.ABORTED
    with _taken(folder) as (past, run):
        if past.state.ended and past.state.ended.exit is not Exit.WAITING:
            return False
        run.record(CANCELLED)
        while isinstance(step := decide(run.state), SkipCall):
            result = ToolResult(step.call.id, step.text, failed=True)
            run.record(ev.CallFinished(result=result, revision=run.state.revision))
        assert isinstance(step, ev.Ended)
        run.record(step)
    return True


def seed_from(past: PastRun, turn: int | None, new_task: str | None) -> Seed:
    """A run's work, at its end or after `turn`, for another run to start from."""
    if was_cut_short(past.folder):
        message = "the workspace may have only some of the run's changes; apply or undo them first"
        raise SeatrialError("CONFLICT", message, hint=f"seatrial runs show {past.folder.id}")
    state, blobs = past.state if turn is None else past.state_after(turn), past.folder.blobs
    changes = changes_between(past.state.promoted, state.revision, blobs)
    if changes and (paths := conflicts(changes, _workspace(past))):
        message = f"{names(paths)} changed in the workspace after the run"
        raise SeatrialError("CONFLICT", message, hint=f"seatrial runs diff {past.folder.id}")
    replies = [event.message for event in past.events if isinstance(event, ev.Replied)]
    answers = [m.text for m in replies[: state.turns] if m.text.strip() and not m.calls]
    tasks = (*past.started.earlier_tasks, *[past.started.task] * (new_task is not None))
    parts = [prompt("fork/attempt")]
    parts += (prompt("fork/task", task=clipped(t, INHERITED_BYTES // len(tasks))) for t in tasks)
    if made := changed_paths(load_revision(state.revision, blobs)):
        parts.append(prompt("fork/files", paths=names(made)))
    elif answers:
        answer = clipped(state.answer or answers[-1], INHERITED_BYTES)
        parts.append(prompt("fork/answer", answer=answer))
    return Seed(past.folder, changes, tasks, "\n".join(parts) if len(parts) > 1 else "")


def delete_run(folder: StoredRun) -> None:
    def clear() -> None:
        remove_scratch(folder.scratch)
        remove(folder.path)

    folder.delete(clear)


@contextmanager
def _taken(folder: StoredRun) -> Iterator[tuple[PastRun, Run]]:
    with folder.write() as journal:
        past = read_run(folder)
        yield past, Run(journal, past.state, Redactor(()))


def _move(
    past: PastRun,
    run: Run,
    revision: str,
    by: Literal["apply", "undo"],
    overwrite: bool,
    dry_run: bool,
) -> Moved:
    """A dry run gives or raises the same, with nothing written."""
    folder, held, kept = past.folder, past.state.promoted, None
    if held == revision and not was_cut_short(folder):
        return (), None
    workspace = _workspace(past)
    changes = way_to(revision, held, folder, workspace)
    if overwrite and (paths := conflicts(changes, workspace)):
        kept = _overwritten(past)
        copies = None if dry_run else kept
        changes = [_rebased(c, workspace, copies) if c.path in paths else c for c in changes]
    if dry_run:
        refuse_conflicts(changes, workspace)
    else:
        if kept and kept.exists():
            sync_tree(kept)
        move(run, folder, workspace, changes, ev.Promoted(revision=revision, paths=(), by=by))
    return changed_paths(changes_between(held, revision, folder.blobs) or changes), kept


def _edited_between(past: PastRun, held: str, revision: str) -> list[str]:
    """In a chat, a file that the user edits has their version as its original from then on."""
    now, then = (load_revision(each, past.folder.blobs) for each in (held, revision))
    originals = {change.path: change.before for change in now}
    return [c.path for c in then if originals.get(c.path, c.before) != c.before]


def _overwritten(past: PastRun) -> Path:
    assert isinstance(past.folder, RunFolder), "only a run on this machine has a user's workspace"
    return past.folder.overwritten()


def _workspace(past: PastRun) -> Path:
    workspace = Path(str(past.started.workspace))
    if not stat.S_ISDIR(mode_of(workspace)):
        raise SeatrialError("NOT_FOUND", f"the workspace `{workspace}` is gone")
    return workspace


def _rebased(change: Change, workspace: Path, kept: Path | None) -> Change:
    """The same change, from the file as it is now. Anything but a file stays a conflict."""
    current, data = read_entry(workspace / change.path)
    if current and current.kind != "file":
        return change
    if current and kept:
        (kept / change.path).parent.mkdir(parents=True, exist_ok=True)
        (kept / change.path).write_bytes(data)
    after = change.after
    if current and after and after.kind == "file":  # the user may have made it private meanwhile
        after = replace(after, closed=after.closed | current.closed)
    return Change(change.path, current, after)
