"""Show changes as a unified diff that `git apply` takes."""

import difflib
import re

from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import Change, Entry, is_folder

_MAX_DIFF_BYTES = 1 << 20  # difflib is quadratic at worst, and nobody reads more
_SPECIAL = re.compile(r'[\x00-\x1f\x7f"\\]')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def unified_diff(changes: list[Change], blobs: Blobs) -> str:
    """To be read: a byte that is not UTF-8 is shown as the replacement character."""
    return exact_diff(changes, blobs).encode(errors="surrogateescape").decode(errors="replace")


def exact_diff(changes: list[Change], blobs: Blobs) -> str:
    """To be applied, once it is encoded with `surrogateescape`."""
    return "".join(_file_diff(change, blobs) for change in changes)


def _file_diff(change: Change, blobs: Blobs) -> str:
    before, after = (None if is_folder(entry) else entry for entry in (change.before, change.after))
    if before is None and after is None:
        return ""
    if before and after and before.kind != after.kind:  # git has no other way to say it
        steps = [Change(change.path, before, None), Change(change.path, None, after)]
        return exact_diff(steps, blobs)
    if before and after and before.digest == after.digest and not _modes(before, after):
        return ""  # git cannot say who may read a file
    a, b = (_quoted(f"{side}/{change.path}") for side in "ab")
    old_name, new_name = a if before else "/dev/null", b if after else "/dev/null"
    header = f"diff --git {a} {b}\n{_modes(before, after)}"
    if before and after and before.digest == after.digest:
        return header
    old, new = (_lines(entry, blobs) for entry in (before, after))
    if old is None or new is None:
        return f"{header}Binary files {old_name} and {new_name} differ\n"
    # Without the tab, `patch` takes a name to end at its first space.
    return header + _hunks(
        old, new, *(name + "\t" * (" " in name) for name in (old_name, new_name))
    )


def _quoted(name: str) -> str:
    """As git writes a name that could otherwise pass for a part of the diff."""
    escaped = _SPECIAL.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def text_diff(old: str, new: str, name: str) -> str | None:
    """`None` for texts that are too long to compare."""
    if len(old) + len(new) > _MAX_DIFF_BYTES:
        return None
    return _hunks(_LINE.findall(old), _LINE.findall(new), name, name)


def _hunks(old: list[str], new: list[str], old_name: str, new_name: str) -> str:
    lines = difflib.unified_diff(old, new, old_name, new_name)
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def _modes(before: Entry | None, after: Entry | None) -> str:
    old, new = (
        entry and ("120000" if entry.kind == "link" else "100755" if entry.executable else "100644")
        for entry in (before, after)
    )
    if old == new:
        return ""
    if old and new:
        return f"old mode {old}\nnew mode {new}\n"
    return f"deleted file mode {old}\n" if old else f"new file mode {new}\n"


def _lines(entry: Entry | None, blobs: Blobs) -> list[str] | None:
    data = blobs.get(entry.digest) if entry else b""
    if b"\0" in data or len(data) > _MAX_DIFF_BYTES:
        return None
    return _LINE.findall(data.decode(errors="surrogateescape"))
