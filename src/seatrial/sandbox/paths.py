"""Absolute paths as strings: pathlib is too slow for the hundreds that each launch compares."""

import os
from fnmatch import fnmatchcase

# The kernel gives up on a path after as many.
MAX_LINKS = 40


def within(path: str, *folders: str) -> bool:
    """Whether `path` is one of `folders` or lies below one. All must be normalised."""
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def rebase(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def matching(folder: str, pattern: str) -> list[str]:
    """The paths in `folder` that fit a relative `pattern`, in which `*` spans part of a name."""
    before, star, after = pattern.partition("*")
    if not star:
        return [path] if os.path.lexists(path := f"{folder}/{pattern}") else []
    above, _, start = f"{folder}/{before}".rpartition("/")
    end, _, below = after.partition("/")
    try:
        names = [name for name in os.listdir(above) if name.startswith(start)]
    except OSError:
        return []
    found = [f"{above}/{name}" for name in names if fnmatchcase(name, f"{start}*{end}")]
    return [path for each in found for path in matching(each, below)] if below else found


class Tracer:
    """Follows symlinks. It looks at each place once, so make one for each launch."""

    def __init__(self) -> None:
        self._targets: dict[str, str | None] = {}

    def trace(self, path: str) -> tuple[str, dict[str, str]]:
        """The real path, and the symlinks on the way, each by its real place with its text."""
        real = ""
        links: dict[str, str] = {}
        remaining = path.split("/")
        followed = 0
        while remaining:
            if (name := remaining.pop(0)) in ("", "."):
                continue
            step = real.rpartition("/")[0] if name == ".." else f"{real}/{name}"
            if followed == MAX_LINKS or (target := self._target(step)) is None:
                real = step
                continue
            followed += 1
            links[step] = target
            remaining[:0] = target.split("/")
            if target.startswith("/"):
                real = ""
        return real or "/", links

    def _target(self, place: str) -> str | None:
        if place not in self._targets:
            try:
                self._targets[place] = os.readlink(place)
            except (OSError, ValueError):
                self._targets[place] = None
        return self._targets[place]
