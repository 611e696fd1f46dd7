"""Keep a chat's revision true to a workspace that its user also edits."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

from seatrial.workspace.changes import Change, is_folder, read_entry


def still_standing(changes: list[Change], workspace: Path) -> list[Change]:
    """Without the paths that the user has changed since: their version is the new original."""
    kept: dict[str, Change] = {}
    for change in changes:  # a folder comes before what it holds
        parent = str(PurePosixPath(change.path).parent)
        with suppress(PermissionError):  # then the user has changed that, at least
            placed = parent in kept or is_folder(read_entry(workspace / parent)[0])
            if placed and change.comparable(read_entry(workspace / change.path)[0]) == change.after:
                kept[change.path] = change
    return list(kept.values())


def followed_by(changes: list[Change], later: list[Change]) -> list[Change]:
    """The changes that come to the same as both."""
    merged = {change.path: change for change in changes}
    for change in later:
        before = merged.get(change.path, change).before
        merged[change.path] = Change(change.path, before, change.after)
    return [change for _, change in sorted(merged.items()) if change.before != change.after]
