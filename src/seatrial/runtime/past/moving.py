"""Change the user's workspace, so that a move which is cut short can be finished or taken back.

A mark in the run's folder names the revision that the workspace is on its way to. It stands from
before the first file moves until the journal has the `Promoted`.
"""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.findings import digest
from seatrial.core.problem import SeatrialError
from seatrial.runtime.run import Run
from seatrial.store.interface import StoredRun
from seatrial.store.syncing import sync
from seatrial.workspace.changes import (
    Change,
    changed_paths,
    changes_between,
    load_revision,
    remove,
)
from seatrial.workspace.promotion import (
    conflicts,
    holdings,
    keep_originals,
    promote,
    refuse_conflicts,
    taken_back,
)
from seatrial.workspace.rebasing import followed_by

_MARK = "moving-to-"


def was_cut_short(folder: StoredRun) -> bool:
    return bool(_marks(folder))


def way_to(revision: str, held: str, folder: StoredRun, workspace: Path) -> list[Change]:
    """The changes for a workspace that has `held`, and a part of any move that was cut short."""
    blobs = folder.blobs
    changes = changes_between(held, revision, blobs)
    for mark in _marks(folder):
        begun = changes_between(held, mark.name.removeprefix(_MARK), blobs)
        changes = followed_by(taken_back(begun, workspace, digest(folder.id)), changes)
    return changes


def move(
    run: Run, folder: StoredRun, workspace: Path, changes: list[Change], done: ev.Promoted
) -> None:
    """Make the changes, and record `done`. Whatever an undo would need is on the disk first."""
    blobs, owner = folder.blobs, digest(folder.id)
    refuse_conflicts(changes, workspace)
    keep_originals(changes, workspace, blobs)
    folder.sync()
    is_first = not was_cut_short(folder)
    (folder.path / f"{_MARK}{done.revision}").touch()
    try:
        sync([folder.path])
        promote(changes, workspace, blobs, owner)
    except (OSError, SeatrialError):
        if is_first and not holdings(workspace, owner):  # so all was put back
            _forget_moves(folder)
        raise
    paths = changed_paths(load_revision(done.revision, blobs))
    run.record(replace(done, paths=paths))
    if run.is_stored:
        with suppress(OSError):  # the files have moved, and a mark that stays does no harm
            folder.sync()
            _clear_up(folder, workspace)


def deliver(run: Run, folder: StoredRun, workspace: Path) -> None:
    """Move the workspace to the run's newest revision."""
    state = run.state
    changes = way_to(state.revision, state.promoted, folder, workspace)
    move(run, folder, workspace, changes, ev.Promoted(revision=state.revision, paths=()))


def take_back(held: str, folder: StoredRun, workspace: Path) -> None:
    """Reverse any move that was cut short, except where the user has been at work since."""
    if not was_cut_short(folder):
        return
    changes = way_to(held, held, folder, workspace)
    while paths := set(conflicts(changes, workspace)):
        changes = [change for change in changes if change.path not in paths]
    promote(changes, workspace, folder.blobs, digest(folder.id))
    _clear_up(folder, workspace)


def _clear_up(folder: StoredRun, workspace: Path) -> None:
    for holding in holdings(workspace, digest(folder.id)):
        remove(holding)
    _forget_moves(folder)


def _forget_moves(folder: StoredRun) -> None:
    """From now on, the workspace is taken to be as the journal says."""
    for mark in _marks(folder):
        mark.unlink()


def _marks(folder: StoredRun) -> list[Path]:
    return sorted(folder.path.glob(f"{_MARK}*"))
