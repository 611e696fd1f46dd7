"""Absolute paths as strings: pathlib is too slow for the hundreds that each launch compares."""

import os

# The kernel gives up on a path after as many.
MAX_LINKS = 40


def within(path: str, *folders: str) -> bool:
    """Whether `path` is one of `folders` or lies below one. All must be normalised."""
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def rebase(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def trace(path: str) -> tuple[str, dict[str, str]]:
    """The real path, and the symlinks on the way to it, each by its real place with its text."""
    real = "/"
    links: dict[str, str] = {}
    remaining = path.split("/")
    followed = 0
    while remaining:
        if (name := remaining.pop(0)) in ("", "."):
            continue
        step = os.path.dirname(real) if name == ".." else f"{real.rstrip('/')}/{name}"
        if followed == MAX_LINKS or not os.path.islink(step):
            real = step
            continue
        followed += 1
        links[step] = target = os.readlink(step)
        remaining[:0] = target.split("/")
        if os.path.isabs(target):
            real = "/"
    return real, links
