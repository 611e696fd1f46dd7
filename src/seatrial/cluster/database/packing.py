"""List the part of a folder that may travel to a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable
from seatrial.folder import format as fmt
from seatrial.paths import real_path
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder
from seatrial.workspace.changes import MAX_FILE_BYTES, OTHER, Entry, read_entry
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles

# Each worker keeps a copy, and each run stages another.
MAX_PATHS = 20_000
MAX_BYTES = 256 << 20
_KEY_CHARACTERS = 16  # a shorter value is a placeholder for a local server

Hides = Callable[[Path, bool], bool]
"""Whether the client's rules hide an absolute path, which may be a folder. It may raise."""


def travelling(top: Path, agent: bool, without: Iterable[Path], hides: Hides | None) -> list[str]:
    """Each folder comes before its content. No file is read, so too much is refused quickly.

    The cases of any agent stay behind, since they hold its answers.
    """
    left = (path.resolve() for path in (*without, state_folder()))
    omitted = [str(path.relative_to(top)) for path in left if top in path.parents]
    roles = Roles(top, (), omitted, (), Guard(top, None))
    paths: list[str] = []
    size, folders = 0, [""]
    while folders:
        folder = folders.pop()
        roles.enter(folder.removesuffix("/"))
        is_agent = (agent and not folder) or (top / folder / fmt.MANIFEST).exists()
        for item in list(os.scandir(top / folder)):
            path, is_folder = folder + item.name, item.is_dir(follow_symlinks=False)
            private = is_agent and item.name in (fmt.CASES, fmt.EVIDENCE)
            if private or roles.of(path, is_folder) is not Role.TRACKED:
                continue
            if hides and hides(top / path, item.is_dir()):
                continue
            length = 0 if is_folder else item.stat(follow_symlinks=False).st_size
            if length > MAX_FILE_BYTES:
                raise unfit(top / path, f"is larger than {MAX_FILE_BYTES >> 20} MiB")
            if encodable(path) != path:
                raise unfit(top / path, "has a name that is not UTF-8")
            paths.append(path)
            folders += [f"{path}/"] * is_folder
            size += length
            if len(paths) > MAX_PATHS or size > MAX_BYTES:
                raise unfit(top, f"has more than {MAX_PATHS:,} files or {MAX_BYTES >> 20} MiB")
    return sorted(paths)


def contents(top: Path, paths: Iterable[str]) -> Iterator[tuple[str, Entry, bytes]]:
    """A link is made relative, so that it leads to the same file in any copy."""
    keys = {
        name: os.fsencode(value.strip())
        for name, value in os.environ.items()
        if name.endswith("_API_KEY") and len(value.strip()) >= _KEY_CHARACTERS
    }
    for path in paths:
        entry, data = read_entry(file := top / path)
        if entry is None or entry is OTHER:
            continue
        if entry.kind == "link":
            if not (target := real_path(file)).is_relative_to(top):
                raise unfit(file, "is a link that leaves its folder")
            data = os.fsencode(os.path.relpath(target, file.parent))
            entry = Entry("link", sha256(data))
        if name := next((name for name, key in keys.items() if key in data), None):
            raise unfit(file, f"holds the value of {name}")
        yield path, entry, data


def unfit(
    path: Path, why: str, details: str = "What `.gitignore` names stays behind."
) -> SeatrialError:
    shown = encodable(str(path))
    message = f"`{shown}` {why}, so it cannot be sent to the cluster"
    return SeatrialError("INVALID_ARGUMENT", message, path=shown, details=details)
