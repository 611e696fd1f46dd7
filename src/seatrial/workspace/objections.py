"""Why a change to the stage cannot be kept, whatever the permission rules say."""

import os
from collections.abc import Collection
from pathlib import Path

from seatrial.core.text import KEY_MARK, encodable
from seatrial.workspace.changes import OTHER, Change, is_folder, read_entry
from seatrial.workspace.mirror import Mirror

PROTECTED = "it is protected. The checks are right, so change the code that they test"
NOT_KEPT = "it is ignored or secret, so it would never reach the workspace"
MASKED = f"it holds a key, which you see as {KEY_MARK} and must not overwrite. Edit other lines"
OPENED = "it would let more people read it, which only the user may do"
MOVED = "it was moved to an ignored path, where it would be lost"


def unfit(change: Change, root: Path, exposed: Collection[str]) -> str | None:
    """Why promotion could not deliver what is now at the path, if it could not."""
    path, after = change.path, change.after
    if after == OTHER or encodable(path) != path:
        return "it is too large, a special file, or its name is not UTF-8"
    if after and after.kind == "link" and not _stays_inside(root / path, root):
        return "it is a link that leads outside the workspace"
    if not is_folder(after) and any(other.startswith(f"{path}/") for other in exposed):
        return "it holds a read-only folder"
    return None


def opened(change: Change) -> int:
    """The bits for reading that a file or folder lacked, and now has."""
    before, after = change.before, change.after
    return before.closed & ~after.closed if before and after and before.kind == after.kind else 0


def masks_a_key(original: bytes | None, content: bytes | None, keys: list[bytes]) -> bool:
    mark = KEY_MARK.encode()
    if not (original and content) or content.count(mark) <= original.count(mark):
        return False
    return any(content.count(key) < original.count(key) for key in keys)


def moved_to(dropped: list[str], changes: list[Change], mirror: Mirror) -> list[str]:
    """Removed files whose only copy is now under a `dropped` path, which is never promoted."""
    kept = {change.after.digest for change in changes if change.after}
    gone = {
        c.path: c.before.digest
        for c in changes
        if c.before and c.before.digest and not c.after and c.before.digest not in kept
    }
    sizes = {mirror.originals.size(digest) for digest in gone.values()} - {0}
    tops = [mirror.root / path for path in dropped if sizes and (mirror.root / path).exists()]
    files = (f for top in tops for f in (top, *(() if top.is_symlink() else top.rglob("*"))))
    entries = (read_entry(file)[0] for file in files if file.lstat().st_size in sizes)
    copies = {entry.digest for entry in entries if entry and entry.kind == "file"}
    return [path for path, digest in gone.items() if digest in copies]


def _stays_inside(link: Path, root: Path) -> bool:
    """All along its way: one that comes back into the stage by name would miss the workspace."""
    target = link.readlink()
    steps = (os.path.realpath(link.parent / step) for step in (target, *target.parents))
    return not target.is_absolute() and all(Path(step).is_relative_to(root) for step in steps)
