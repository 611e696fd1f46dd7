"""The workspace that a batch's runs share, and whether it has changed between two commands."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from seatrial.batch.places import own_paths
from seatrial.store.home import state_folder
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles
from seatrial.workspace.survey import MAX_FILES


def is_shared(inputs: Path) -> bool:
    """A folder of nothing but workspaces needs no other."""
    if not inputs.is_dir():
        return True
    return not all(path.is_dir() or path.name.startswith(".") for path in inputs.iterdir())


def shared_digest(workspace: Path, inputs: Path, output: Path, agent: Path) -> str:
    """Of its files' names, sizes and times. The inputs and the agent are compared apart from it."""
    if not is_shared(inputs):
        return ""
    top, digest = workspace.resolve(), hashlib.sha256()
    apart = (path.resolve() for path in (inputs, agent, state_folder(), *own_paths(output)))
    omitted = [str(path.relative_to(top)) for path in apart if top in path.parents]
    roles = Roles(top, (), omitted, (), Guard(top, None), ask_git=False)
    for path, stat in islice(_files(top, roles), MAX_FILES):
        if not os.path.basename(path).startswith(f"{output.stem}.edited-"):
            digest.update(os.fsencode(f"{path}\0{stat.st_size}\0{stat.st_mtime_ns}\0"))
    return digest.hexdigest()


def _files(top: Path, roles: Roles) -> Iterator[tuple[str, os.stat_result]]:
    """What cannot be read is left for the runs to report."""
    folders = [""]
    while folders:
        roles.enter((folder := folders.pop()).removesuffix("/"))
        with suppress(OSError):
            for item in sorted(os.scandir(top / folder), key=lambda item: item.name):
                path, is_folder = folder + item.name, item.is_dir(follow_symlinks=False)
                if roles.of(path, is_folder) is not Role.TRACKED:
                    continue
                if is_folder:
                    folders.append(f"{path}/")
                else:
                    yield path, item.stat(follow_symlinks=False)
