"""Derived files: what a compiler, a finishing step or a subagent made, and the model cannot."""

import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from seatrial.core.problem import SeatrialError
from seatrial.workspace.changes import MAX_FILE_BYTES, read_entry, remove, set_closed
from seatrial.workspace.stage import Stage

Stamps = dict[Path, tuple[int, int, int]]


def is_glob(pattern: str) -> bool:
    return any(char in pattern for char in "*?[")


def fixed_part(pattern: str) -> str:
    """The file, or the folder that holds all that the glob matches. Empty for the workspace."""
    return "/".join(takewhile(lambda part: not is_glob(part), PurePosixPath(pattern).parts))


def clear(stage: Stage, patterns: Sequence[str]) -> Stamps:
    """So that an earlier file cannot pass for a new one.

    A glob may match the user's own files, so those stay, and their stamps are for `collect`.
    """
    for pattern in patterns:
        if not is_glob(pattern):
            remove(_inside(stage, pattern))
    return _stamps(stage, patterns)


def collect(stage: Stage, patterns: Sequence[str], earlier: Stamps) -> dict[str, bytes]:
    """The files that match, and were written since `clear`."""
    found = {}
    for file, stamp in _stamps(stage, patterns).items():
        if stamp != earlier.get(file):
            path = str(file.relative_to(stage.root))
            entry, found[path] = read_entry(file)
            if entry and entry.kind != "file":
                raise _refused(path, f"it is larger than {MAX_FILE_BYTES:,} bytes")
    return found


def write(stage: Stage, files: Mapping[str, bytes]) -> None:
    """A file that holds these bytes already is left alone."""
    for path, content in files.items():
        file = _inside(stage, path)
        entry, present = read_entry(file)
        if not (entry and entry.kind == "file" and present == content):
            remove(file)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            if entry and entry.kind == "file":
                set_closed(file, entry.closed)


def record(stage: Stage, files: Mapping[str, bytes]) -> None:
    """Add them to the newest revision. Raises `SeatrialError` if a rule forbids one."""
    stage.reset()
    for path, content in files.items():
        if content != stage.original(path):
            require_place(stage, path, content)
    write(stage, files)
    for path, why in stage.settle().items():
        raise _refused(path, why)


def require_place(stage: Stage, path: str, content: bytes = b"") -> None:
    _inside(stage, path)
    if why := stage.refusal(path, content):
        raise _refused(path, why)


def _stamps(stage: Stage, patterns: Sequence[str]) -> Stamps:
    """Of the plain files that match. Links are not followed."""
    found: Stamps = {}
    for file in sorted({file for pattern in patterns for file in stage.root.glob(pattern)}):
        if file.is_file() and _is_direct(stage, file) and not file.is_symlink():
            about = file.stat()
            found[file] = about.st_ino, about.st_size, about.st_ctime_ns
    return found


def _inside(stage: Stage, path: str) -> Path:
    """These writes are the harness's own, so no sandbox would stop one that a link leads astray."""
    file = stage.root / path
    if not _is_direct(stage, file):
        raise _refused(path, "a link lies on the way to it")
    if file.is_dir() and not file.is_symlink():
        raise _refused(path, "it is a folder")
    if any((stage.root / parent).is_file() for parent in PurePosixPath(path).parents):
        raise _refused(path, "a file lies on the way to it")
    return file


def _is_direct(stage: Stage, file: Path) -> bool:
    expected = stage.root.resolve() / file.parent.relative_to(stage.root)
    return os.path.realpath(file.parent) == str(expected)


def _refused(path: str, why: str) -> SeatrialError:
    return SeatrialError("PERMISSION_DENIED", f"`{path}` cannot be written: {why}", path=path)
