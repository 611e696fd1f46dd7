"""Move a revision into the workspace: all of it or none, and never over a newer edit."""

import os
import re
import secrets
import stat
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath

from seatrial.core.problem import SeatrialError
from seatrial.core.text import names
from seatrial.store.blobs import Blobs
from seatrial.store.syncing import sync
from seatrial.workspace.changes import (
    Change,
    Entry,
    closed_in,
    is_folder,
    read_entry,
    remove,
    with_closed,
    write_entry,
)

_HOLDING = ".seatrial-"

_Undo = Callable[[Callable[[], None]], object]
"""Takes a step that reverses the one about to be made."""


def conflicts(changes: list[Change], workspace: Path) -> list[str]:
    """The paths at which the workspace is neither as the run found it nor as the run left it."""
    changes = _sparing_folders(changes, workspace)
    changed = {change.path for change in changes}
    return [change.path for change in changes if _conflicts(change, workspace, changed)]


def keep_originals(changes: list[Change], workspace: Path, blobs: Blobs) -> None:
    """Store again any original that a power cut has taken, while the workspace still has it."""
    for change in changes:
        digest = change.before.digest if change.before else ""
        if digest and digest not in blobs and _found(workspace, change) == change.before:
            blobs.put(read_entry(workspace / change.path)[1])


def is_holding(name: str) -> bool:
    """Whether a promotion made this folder, which may have the only copy of a file."""
    return re.fullmatch(rf"{re.escape(_HOLDING)}[0-9a-f]*-[0-9a-f]{{8}}", name) is not None


def holdings(workspace: Path, owner: str) -> list[Path]:
    """The folders that this owner's promotions have left behind, by being killed."""
    return list(workspace.glob(f"{_HOLDING}{owner}-*"))


def taken_back(changes: list[Change], workspace: Path, owner: str) -> list[Change]:
    """What reverses as much of the changes as a promotion that was killed had made."""
    # A path is empty between the going of a file and the coming of a folder, or the reverse.
    may_be_aside = bool(holdings(workspace, owner))
    names_in = cache(lambda folder: set(os.listdir(workspace / folder)))

    def found(change: Change) -> Entry | None:
        """Where names ignore case, `a` must not pass for the `A` that it was to become."""
        entry, path = _found(workspace, change), PurePosixPath(change.path)
        parts = (*reversed(path.parents[:-1]), path)
        return entry if entry and all(p.name in names_in(p.parent) for p in parts) else None

    return [
        Change(change.path, now, change.before)
        for change in changes
        if (now := found(change)) == change.after or (may_be_aside and now is None)
    ]


def promote(changes: list[Change], workspace: Path, blobs: Blobs, owner: str = "") -> None:
    """Any failure, Ctrl-C included, puts everything back. On return the changes are on the disk."""
    refuse_conflicts(changes, workspace)
    changes = _sparing_folders(changes, workspace)
    todo = [change for change in changes if _found(workspace, change) != change.after]
    # Where names ignore case, `a` renamed to `A` seems to be there already, until `a` is removed.
    leaving = {_folded(change.path) for change in todo if change.after is None}
    stale = set(todo)
    arriving = [c for c in changes if c.after and (c in stale or _folded(c.path) in leaving)]
    holding = workspace / f"{_HOLDING}{owner}-{secrets.token_hex(4)}"
    holding.mkdir(mode=0o700)  # a file may have been private only through its folder
    undo: list[Callable[[], None]] = []
    try:
        # Everything that needs disk space happens before the first file of the user's moves.
        for index, change in enumerate(arriving):
            if change.after and not is_folder(change.after):
                _prepare(holding / f"new{index}", change, workspace / change.path, blobs)
        sync(file for file in holding.iterdir() if not file.is_symlink())
        refuse_conflicts(changes, workspace)
        _set_aside(todo, workspace, holding, undo.append)
        _move_in(arriving, workspace, holding, undo.append)
        parents = {os.path.dirname(change.path) for change in changes}
        sync(workspace / path for path in parents if is_folder(_current(workspace, path)))
    except BaseException:
        try:
            for step in reversed(undo):
                step()
        except OSError as error:
            message = f"the changes could not be taken back; your files are in `{holding}`"
            raise SeatrialError("IO_ERROR", message, details=str(error)) from None
        remove(holding)
        raise
    remove(holding)


def _sparing_folders(changes: list[Change], workspace: Path) -> list[Change]:
    """A removed folder stays if it holds what the run never saw, such as an ignored file."""
    changed = {change.path for change in changes}
    for change in reversed(changes):
        removed = is_folder(change.before) and change.after is None
        if removed and _holds_more(workspace, change.path, changed):
            changed.remove(change.path)
    return [change for change in changes if change.path in changed]


def _holds_more(workspace: Path, path: str, changed: set[str]) -> bool:
    held = os.listdir(workspace / path) if is_folder(_current(workspace, path)) else ()
    return any(f"{path}/{name}" not in changed and name != "__pycache__" for name in held)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()


def _set_aside(todo: list[Change], workspace: Path, holding: Path, undo: _Undo) -> None:
    for index, change in reversed(list(enumerate(todo))):  # what a folder holds, then the folder
        target, kept = workspace / change.path, holding / f"old{index}"
        if _current(workspace, change.path) is None or _keeps_its_folder(change):
            continue
        undo(partial(_move_back, kept, target))
        replaced = change.after and not (is_folder(change.before) or is_folder(change.after))
        if not (replaced and _link(target, kept)):
            target.rename(kept)


def _move_in(arriving: list[Change], workspace: Path, holding: Path, undo: _Undo) -> None:
    for index, change in enumerate(arriving):
        target = workspace / change.path
        if _found(workspace, change) == change.after:
            continue
        assert change.after
        if not os.path.lexists(target):
            undo(partial(remove, target))
        if is_folder(change.after) and is_folder(_current(workspace, change.path)):
            mode = stat.S_IMODE(target.stat().st_mode)
            undo(partial(target.chmod, mode))
            target.chmod(_mode_after(change, mode))
        elif is_folder(change.after):
            write_entry(target, change.after, b"")
        else:
            (holding / f"new{index}").replace(target)


def _keeps_its_folder(change: Change) -> bool:
    """Then only its mode changes, and what it holds stays where it is."""
    return is_folder(change.before) and is_folder(change.after)


def _link(target: Path, kept: Path) -> bool:
    """Keep a file under a second name, so that its own name is never missing."""
    try:
        os.link(target, kept, follow_symlinks=False)
    except OSError:
        return False
    return True


def _move_back(kept: Path, target: Path) -> None:
    if os.path.lexists(kept):
        kept.replace(target)


def _mode_after(change: Change, mode: int) -> int:
    assert change.after
    return with_closed(mode, change.after.closed | closed_in(mode) & ~change.closed)


def _prepare(file: Path, change: Change, target: Path, blobs: Blobs) -> None:
    entry = change.after
    assert entry
    write_entry(file, entry, blobs.get(entry.digest))
    if entry.kind != "file":
        return
    if target.is_file() and not target.is_symlink():
        old = target.stat()
        mode = _mode_after(change, old.st_mode)
        if bool(mode & stat.S_IXUSR) != entry.executable:
            mode = mode | (mode & 0o444) >> 2 if entry.executable else mode & ~0o111
        with suppress(OSError):  # only root may give a file away, and only a member to a group
            os.chown(file, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        file.chmod(mode)


def refuse_conflicts(changes: list[Change], workspace: Path) -> None:
    if paths := conflicts(changes, workspace):
        raise SeatrialError(
            "CONFLICT", f"{names(paths)} changed in the workspace meanwhile", path=paths[0]
        )


def _conflicts(change: Change, workspace: Path, changed: set[str]) -> bool:
    path = PurePosixPath(change.path)
    if path.is_absolute() or ".." in path.parts:
        return True
    current = _found(workspace, change)
    if current == change.after:
        return False
    if _keeps_its_folder(change):
        return current != change.before
    parent = str(path.parent)
    if current != change.before or (
        parent not in changed and not is_folder(_current(workspace, parent))
    ):
        return True
    return _holds_more(workspace, change.path, changed)


def _found(workspace: Path, change: Change) -> Entry | None:
    return change.comparable(_current(workspace, change.path))


def _current(workspace: Path, path: str) -> Entry | None:
    """What the workspace holds at `path`. Whatever lies behind a link is not in the workspace."""
    place = str(workspace)  # as text, since `Path` would take most of a large promotion's time
    for name in path.split("/"):
        if os.path.islink(place):
            return None
        place += f"/{name}"
    return read_entry(place)[0]
