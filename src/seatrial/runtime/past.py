"""Runs that have ended: read one back, and apply the changes that it left waiting."""

from pathlib import Path

from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State, fold_all
from seatrial.store.journal import Journal, is_being_written, read_journal
from seatrial.store.runs import RunFolder
from seatrial.workspace.changes import (
    Change,
    changed_paths,
    changes_between,
    read_entry,
    remove,
)
from seatrial.workspace.promotion import conflicts, promote


class PastRun(Struct, frozen=True):
    folder: RunFolder
    started: ev.Started
    state: State

    @property
    def status(self) -> str:
        """The exit, or for a run without one `running` or `crashed`."""
        if self.state.ended:
            return self.state.ended.exit.value
        return "running" if is_being_written(self.folder.journal) else "crashed"

    @property
    def pending(self) -> list[Change]:
        return changes_between(self.state.promoted, self.state.revision, self.folder.blobs)


def read_run(folder: RunFolder) -> PastRun:
    started, events = read_journal(folder.journal)
    return PastRun(folder, started, fold_all(events))


def apply_run(folder: RunFolder, overwrite: bool) -> tuple[tuple[str, ...], Path | None]:
    """Promote what is pending. Returns the paths, and where overwritten files were saved."""
    with Journal(folder.journal) as journal:
        run = read_run(folder)
        state, changes, saved = run.state, run.pending, None
        if not changes:
            return (), None
        workspace = Path(str(run.started.workspace))
        if not workspace.is_dir():
            raise SeatrialError("NOT_FOUND", f"the workspace `{workspace}` is gone")
        if overwrite and (paths := conflicts(changes, workspace)):
            saved = folder.path / "overwritten"
            changes = [_rebased(c, workspace, saved) if c.path in paths else c for c in changes]
        promote(changes, workspace, folder.blobs)
        journal.append(ev.Reviewed(approved=True))
        journal.append(ev.Promoted(revision=state.revision, paths=changed_paths(changes)))
        if state.ended and state.ended.exit is Exit.WAITING and state.answer is not None:
            journal.append(ev.Ended(exit=Exit.COMPLETED))
    if state.prepared and state.prepared.stage and Path(state.prepared.stage).exists():
        remove(Path(state.prepared.stage).parent)
    return changed_paths(changes), saved


def _rebased(change: Change, workspace: Path, saved: Path) -> Change:
    """The same change, from the file as it is now. Anything but a file stays a conflict."""
    current, data = read_entry(workspace / change.path)
    if current and current.kind != "file":
        return change
    if current:
        (saved / change.path).parent.mkdir(parents=True, exist_ok=True)
        (saved / change.path).write_bytes(data)
    return Change(change.path, current, change.after)
