"""Make the stage fit for a program that runs outside the sandbox."""

import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from seatrial.paths import real_path
from seatrial.workspace.changes import remove

# A folder with more entries holds data, not tools, and linking them would delay every hook.
_MAX_LINKS = 10_000
# A nested repository has settings of its own, so git is told not to look into one.
_GIT_CONFIG = b"[core]\nrepositoryformatversion = 0\n[diff]\nignoreSubmodules = all\n"


def prepare(stage: Path, workspace: Path, exposed: Collection[str]) -> None:
    """Raises `OSError` if the stage cannot be made safe."""
    for path in tuple(exposed):
        _expose(stage / path, workspace / path)
    _disarm_git(stage / ".git")


def _expose(here: Path, original: Path) -> None:
    """A placeholder stays a folder, for the sandbox to mount on, and is filled with links."""
    if real_path(here.parent) != here.parent:
        raise OSError(f"`{here.parent}` was replaced by a link")
    if here.is_symlink() or not here.exists() or (here.is_dir() and not os.path.isdir(original)):
        here.parent.mkdir(parents=True, exist_ok=True)
        _link(here, original)
    elif here.is_dir():
        with os.scandir(original) as entries:
            names = {entry.name for entry in islice(entries, _MAX_LINKS + 1)}
        # git warns about a `.gitignore` that is a link.
        names = names - {".gitignore"} if len(names) <= _MAX_LINKS else set()
        for planted in set(os.listdir(here)) - names:
            remove(here / planted)
        for name in names:
            _link(here / name, original / name)


def _link(here: Path, original: Path) -> None:
    if not here.is_symlink() or here.readlink() != original:
        remove(here)
        here.symlink_to(original)


def _disarm_git(folder: Path) -> None:
    """The model can write the stage's repository, and git runs programs that its settings name."""
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        return
    for name in ("hooks", "commondir"):
        remove(folder / name)
    config = folder / "config"
    if config.is_symlink() or not config.is_file() or config.read_bytes() != _GIT_CONFIG:
        remove(config)
        config.write_bytes(_GIT_CONFIG)
