"""Decide how each path of a workspace enters the stage."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path, PurePosixPath

from seatrial.workspace.gitignore import Gitignore
from seatrial.workspace.guard import Guard
from seatrial.workspace.promotion import is_holding

# Tools rebuild these, and a stale or planted one could change what a check sees.
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"}
_REPOSITORIES = {".git", ".hg", ".svn", ".jj"}
_SECRETS = {".env", ".envrc", ".netrc", ".pypirc", ".git-credentials", ".ssh", ".aws", ".gnupg"}
_ENV_SAMPLES = (".example", ".sample", ".template", ".dist")


class Role(Enum):
    TRACKED = auto()  # copied, and its changes are promoted
    IGNORED = auto()  # there to be read; its changes are dropped
    ABSENT = auto()  # a secret or a cache: not in the stage at all


class Roles:
    """Follows the workspace's `.gitignore` files as they were at the start.

    `wanted` paths are tracked although git ignores them, with all that they hold, and `own` paths
    without it. `omitted` ones are absent, as are those that `guard` hides. Without
    `ask_git` no program is started, and a committed file that a rule ignores counts as ignored.
    """

    def __init__(
        self,
        workspace: Path,
        wanted: Iterable[str],
        omitted: Iterable[str],
        own: Iterable[str],
        guard: Guard,
        *,
        ask_git: bool = True,
    ) -> None:
        self.guard = guard
        self._workspace = workspace
        self._omitted = set(omitted)
        self._wanted = {str(PurePosixPath(path)) for path in wanted}
        self._kept: set[str] = set()
        for path in (*self._wanted, *own, *(_kept_by_git(workspace) if ask_git else ())):
            while path and path not in self._kept:
                self._kept.add(path)
                path = path.rpartition("/")[0]
        self._outer = _outer_rules(workspace)
        self._rules: dict[str, Gitignore] = {}
        self._ignored = {"": False}  # of folders

    def enter(self, folder: str) -> None:
        """Read the rules of an original folder, before asking about what it holds."""
        if rules := Gitignore(self._workspace / folder / ".gitignore"):
            self._rules[folder] = rules

    def of(self, path: str, is_folder: bool) -> Role:
        """The role of `path`, given that its parent is tracked."""
        name = path.rpartition("/")[2]
        original = f"{self._workspace}/{path}"
        if path in self._omitted or name in _REPOSITORIES:
            return Role.ABSENT
        # A link to a folder counts as one here, or a command could read through it.
        if self.guard.hides(path, True) and (
            is_folder or os.path.isdir(original) or self.guard.hides(path, False)
        ):
            return Role.ABSENT
        if is_folder and (name == "node_modules" or os.path.exists(f"{original}/pyvenv.cfg")):
            return Role.IGNORED
        if is_secret(name) or (is_folder and is_holding(name)):
            return Role.ABSENT
        if name in _CACHES or (is_folder and os.path.exists(f"{original}/CACHEDIR.TAG")):
            return Role.ABSENT
        if path in self._kept or any(path.startswith(f"{wanted}/") for wanted in self._wanted):
            return Role.TRACKED
        return Role.IGNORED if self._ignores(path, is_folder) else Role.TRACKED

    def _ignores(self, path: str, is_folder: bool) -> bool:
        """A folder that is tracked only for what it holds passes its rule on to the rest."""
        parent = path.rpartition("/")[0]
        if parent not in self._ignored:
            self._ignored[parent] = self._ignores(parent, True)
        if self._ignored[parent]:
            return True
        folder = path
        while folder:  # the nearest file that has a say decides, as in git
            folder = folder.rpartition("/")[0]
            if folder in self._rules:
                verdict = self._rules[folder].verdict(path[len(folder) :].lstrip("/"), is_folder)
                if verdict is not None:
                    return verdict
        verdicts = (rules.verdict(prefix + path, is_folder) for prefix, rules in self._outer)
        return next((verdict for verdict in verdicts if verdict is not None), False)


def is_secret(name: str) -> bool:
    return name in _SECRETS or (name.startswith(".env.") and not name.endswith(_ENV_SAMPLES))


def is_cache(path: str) -> bool:
    return path.rpartition("/")[2] in _CACHES


def git_program(workspace: Path) -> str | None:
    """The machine's git, never one that the workspace holds."""
    git = shutil.which("git")
    return git if git and not Path(git).absolute().is_relative_to(workspace) else None


def repository_of(workspace: Path) -> Path | None:
    return next((p for p in (workspace, *workspace.parents) if os.path.exists(p / ".git")), None)


def _outer_rules(workspace: Path) -> list[tuple[str, Gitignore]]:
    """Rules from above the workspace, nearest first, each with the workspace's path from there."""
    if (top := repository_of(workspace)) is None:
        return []
    files = [(p, p / ".gitignore") for p in workspace.parents if p.is_relative_to(top)]
    found = []
    for base, file in (*files, (top, top / ".git/info/exclude")):
        if rules := Gitignore(file):
            prefix = "" if base == workspace else f"{workspace.relative_to(base)}/"
            if any(rules.verdict(prefix[:n], True) for n, char in enumerate(prefix) if char == "/"):
                return []  # the repository ignores this whole workspace, so it has no say in it
            found.append((prefix, rules))
    return found


def _kept_by_git(workspace: Path) -> list[str]:
    """What git itself would keep, which includes committed files that a rule ignores."""
    git = git_program(workspace)
    if git is None or repository_of(workspace) is None:
        return []
    listing = subprocess.run(
        [git, "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"],
        cwd=workspace,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return [os.fsdecode(path) for path in listing.stdout.split(b"\0") if path]
