"""List a workspace before any of it is copied, so that one that is too large is refused quickly."""

import asyncio
import os
import stat
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable
from seatrial.paths import user_path
from seatrial.workspace.changes import MAX_FILE_BYTES, mode_of
from seatrial.workspace.ignore import Role, Roles

# Past these, the workspace is more likely a wrong folder than a project.
MAX_FILES = 200_000
MAX_BYTES = 2 << 30


class Survey(Struct):
    """`copied` lists each folder before its content. `frozen` are its ignored files."""

    copied: list[str] = []
    frozen: set[str] = set()
    exposed: set[str] = set()


def require_workspace(given: Path) -> Path:
    """The real path of a folder that is fit to be staged."""
    workspace = user_path(given)
    if not stat.S_ISDIR(mode_of(workspace)):
        raise SeatrialError("NOT_FOUND", f"the workspace `{given}` is not a folder")
    if encodable(str(workspace)) != str(workspace):
        raise SeatrialError("INVALID_ARGUMENT", "the workspace's path is not UTF-8")
    if Path.home().resolve().is_relative_to(workspace):
        raise SeatrialError(
            "INVALID_ARGUMENT",
            f"the workspace `{workspace}` holds your home folder, which the model must not read",
        )
    return workspace


async def survey(workspace: Path, roles: Roles) -> Survey:
    found, size, folders = Survey(), 0, [""]
    while folders:
        await asyncio.sleep(0)
        folder = folders.pop()
        roles.enter(folder.removesuffix("/"))
        # Git reads files while they are copied, and must have their attributes by then.
        for item in sorted(
            os.scandir(workspace / folder), key=lambda i: i.name != ".gitattributes"
        ):
            path, is_folder = folder + item.name, item.is_dir(follow_symlinks=False)
            role = roles.of(path, is_folder)
            if role is Role.ABSENT or not (item.is_symlink() or os.access(item.path, os.R_OK)):
                continue
            length = 0 if is_folder else item.stat(follow_symlinks=False).st_size
            if length > MAX_FILE_BYTES or (is_folder and role is Role.IGNORED):
                found.exposed.add(path)
                continue
            found.copied.append(path)
            size += length
            if is_folder:
                folders.append(f"{path}/")
            elif role is Role.IGNORED:
                found.frozen.add(path)
        if len(found.copied) > MAX_FILES or size > MAX_BYTES:
            raise SeatrialError(
                "INVALID_ARGUMENT",
                f"the workspace `{workspace}` has more than {MAX_FILES:,} files or "
                f"{MAX_BYTES >> 30} GiB outside the folders that `.gitignore` names",
            )
    return found
