"""Why a change to the stage cannot be kept, whatever the permission rules say."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from seatrial.core.text import KEY_MARK, encodable
from seatrial.store.blobs import sha256
from seatrial.workspace.changes import OTHER, Change, Entry, is_folder, read_entry
from seatrial.workspace.mirror import Mirror

PROTECTED = "it is protected. The checks are right, so change the code that they test"
NOT_KEPT = "it is ignored or secret, so it would never reach the workspace"
MASKED = f"it holds a key, which you see as {KEY_MARK} and must not overwrite. Edit other lines"
OPENED = "it would let more people read it, which only the user may do"
_MOVED = "it was moved to an ignored path, where it would be lost"
_EMPTY = sha256(b"")


def unfit(change: Change, root: Path, exposed: Collection[str]) -> str | None:
    """Why promotion could not deliver what is now at the path, if it could not."""
    path, after = change.path, change.after
    if after == OTHER or encodable(path) != path:
        return "it is too large, a special file, or its name is not UTF-8"
    if after and after.kind == "link" and not _stays_inside(root / path, root):
        return "it is a link that leads outside the workspace"
    if not is_folder(after) and any(other.startswith(f"{path}/") for other in exposed):
        return "it holds a read-only folder"
    if _is_stand_in(change, root, exposed):
        return "it is too large to be moved, and stays where it was"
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


def moved_away(
    gone: Mapping[str, Entry],
    changes: list[Change],
    refused: Collection[str],
    dropped: list[str],
    mirror: Mirror,
) -> dict[str, str]:
    """The `gone` files whose only copy is now at a path that is not promoted, with the reasons."""
    if not (gone and (refused or dropped)):
        return {}
    kept = {c.after.digest for c in changes if c.after and c.path not in refused}
    sizes = {e.digest: mirror.size(e) for e in gone.values() if e.digest and e.digest not in kept}
    sought = set(sizes.values()) - {0}  # all empty files are alike
    tops = [mirror.root / path for path in dropped if sought and (mirror.root / path).exists()]
    files = (f for top in tops for f in (top, *(() if top.is_symlink() else top.rglob("*"))))
    entries = (read_entry(file)[0] for file in files if file.lstat().st_size in sought)
    reasons = {entry.digest: _MOVED for entry in entries if entry and entry.kind == "file"}
    reasons |= {
        c.after.digest: move_undone(c.path) for c in changes if c.after and c.path in refused
    }
    lost = {path: entry.digest for path, entry in gone.items() if sizes.get(entry.digest)}
    return {path: reasons[digest] for path, digest in lost.items() if digest in reasons}


def move_undone(target: str) -> str:
    return f"its move to `{target}` was undone"


def _is_stand_in(change: Change, root: Path, exposed: Collection[str]) -> bool:
    """A read-only file is mounted over an empty one, which is what moves with its folder."""
    if change.before or not change.after or change.after.digest != _EMPTY:
        return False
    name = os.path.basename(change.path)
    return any(os.path.basename(p) == name and not os.path.lexists(root / p) for p in exposed)


def _stays_inside(link: Path, root: Path) -> bool:
    """All along its way: one that comes back into the stage by name would miss the workspace."""
    target = link.readlink()
    steps = (os.path.realpath(link.parent / step) for step in (target, *target.parents))
    return not target.is_absolute() and all(Path(step).is_relative_to(root) for step in steps)
