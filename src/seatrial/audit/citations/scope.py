"""What one check covers: the repository, its documents, and the sources that they cite."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from seatrial.audit.citations.lock import LOCK, Origin
from seatrial.audit.citations.trees import SECOND_HAND, files_in
from seatrial.core.problem import Malformed, SeatrialError
from seatrial.core.text import names
from seatrial.paths import real_path
from seatrial.skills.acquisition import lock as skills_lock
from seatrial.skills.discovery import INSTALLED
from seatrial.skills.pins import Pins

DEFAULT_SOURCE = "default"
_MARKDOWN = (".md", ".markdown", ".mdx")
_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)


def find_root(start: Path) -> Path:
    """The nearest folder with a lock or a repository, so that a subfolder gives the same result."""
    marked = (p for p in (start, *start.parents) if (p / LOCK).exists() or (p / ".git").exists())
    return next(marked, start)


def documents_in(root: Path, given: Sequence[Path]) -> list[str]:
    """Vendored documents and installed skills cite other projects, so they count only if named."""
    markdown = [file for file in files_in(root) if file.lower().endswith(_MARKDOWN)]
    installed, found = _installed_skills(root), set()
    for path in given or [root]:
        if not os.path.exists(real := real_path(path)):
            raise SeatrialError("NOT_FOUND", f"`{path}` does not exist")
        if not real.is_relative_to(root):
            said = f"`{path}` is outside `{root}`; `--workspace` names another repository"
            raise SeatrialError("INVALID_ARGUMENT", said)
        top = PurePosixPath(real.relative_to(root))
        foreign = [folder for folder in installed if not top.is_relative_to(folder)]
        within = [
            str(file)
            for file in map(PurePosixPath, markdown)
            if file.is_relative_to(top)
            and SECOND_HAND.isdisjoint(file.relative_to(top).parts)
            and not any(map(file.is_relative_to, foreign))
        ]
        if not (within := [str(top)] if real.is_file() else within):
            raise SeatrialError("NOT_FOUND", f"there is no Markdown in `{path}`")
        found.update(within)
    return sorted(found)


def origins(
    root: Path, recorded: dict[str, Origin], given: Sequence[str], version: str | None
) -> dict[str, Origin]:
    """The lock's sources, as `--source` and `--version` change them."""
    sources, chosen = dict(recorded), []
    for text in given:
        if (name := text) not in recorded:
            named = _NAMED.fullmatch(text)
            name, folder = named.groups() if named else (_only(recorded, "NAME=DIR"), text)
            if name in chosen:
                said = "several sources need a name each, as in `--source NAME=DIR`"
                raise SeatrialError("INVALID_ARGUMENT", said)
            path = os.path.relpath(os.path.expanduser(folder) or ".", root)
            sources[name] = Origin(path, recorded[name].version if name in recorded else None)
        chosen.append(name)
    sources = sources or {DEFAULT_SOURCE: Origin(".")}
    if version is not None:
        for name in chosen or [_only(sources, "NAME")]:
            sources[name] = Origin(sources[name].path, version or None)
    return sources


def _only(sources: dict[str, Origin], form: str) -> str:
    if len(sources) > 1:
        said = f"say with `--source {form}` which of {names(sources)} is meant"
        raise SeatrialError("INVALID_ARGUMENT", said)
    return next(iter(sources), DEFAULT_SOURCE)


def _installed_skills(root: Path) -> list[PurePosixPath]:
    found = set[str]()
    with suppress(Malformed, SeatrialError):  # their documents are then checked like any other
        found.update(Pins().shared(root / INSTALLED))
        found.update(skills_lock.read_lock(root / skills_lock.LOCK)[1])
    return [PurePosixPath(INSTALLED, name) for name in found]
