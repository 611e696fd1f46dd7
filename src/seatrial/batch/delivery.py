"""A completed run's changed files, written beside the output and never into the inputs."""

import hashlib
import re
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from seatrial.batch.rows import Row
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable
from seatrial.runtime.past.reading import PastRun
from seatrial.store.syncing import sync, sync_tree
from seatrial.workspace.changes import is_folder, load_revision, remove, write_entry

_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")  # lower case, as some disks ignore case
_MARK = "~"  # in no plain name


def folder_name(id: str) -> str:
    """The id if it is a safe name. Any other is cut down, and ends in a digest of itself."""
    if _PLAIN_NAME.fullmatch(id):
        return id
    kept = re.sub(r"[^A-Za-z0-9._-]+", "_", id).strip("._-")[:60]
    return f"{kept or 'id'}{_MARK}{hashlib.sha256(id.encode()).hexdigest()[:10]}"


def delivered(row: Row, past: PastRun, root: Path, name: str) -> Row:
    """The row with its files, which are then in `root / name`. They are listed from `root` on."""
    blobs = past.folder.blobs
    changes = load_revision(past.state.revision, blobs)
    made = [(c.path, c.after) for c in changes if c.after and not is_folder(c.after)]
    target = root / name
    if made:
        root.mkdir(mode=0o700, exist_ok=True)  # a file may have been private only through a folder
    remove(target)  # what a crash left
    for path, entry in made:
        inner = PurePosixPath(path)
        linked = any((target / parent).is_symlink() for parent in inner.parents)
        if inner.is_absolute() or ".." in inner.parts or linked:
            message = f"the run `{past.folder.id}` names a file outside its workspace"
            raise SeatrialError("UNREADABLE_RUN", message)
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        write_entry(target / path, entry, blobs.get(entry.digest))
    if made:  # before the ledger can have a row that names them
        sync_tree(target)
        sync([root.parent])
    return replace(
        row,
        files=tuple(encodable(f"{root.name}/{name}/{path}") for path, _ in made),
        deleted=tuple(
            encodable(c.path) for c in changes if not c.after and not is_folder(c.before)
        ),
    )


def withdraw(file: str, root: Path) -> None:
    """Remove all that was delivered together with `file`."""
    if (name := PurePosixPath(file).parts[1]) != "..":
        remove(root / name)
