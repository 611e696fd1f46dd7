"""Permission rules as they bear on the stage, whatever tool or command did the work."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from seatrial.core.permissions import Policy, Rule
from seatrial.core.permissions.paths import covers, fixed_path, is_sensitive
from seatrial.workspace.changes import Change, Entry
from seatrial.workspace.objections import move_undone

_PLANNING = "plan mode allows no changes"
_ASK_FIRST = "Use Edit or Write, which ask for it"


class Guard:
    """Paths are relative to the workspace. Without a policy, nothing is held back.

    `policy` may be replaced, as when a plan is approved. What is hidden stays as the first one had
    it, since the stage was filled by that.
    """

    def __init__(self, workspace: Path, policy: Policy | None) -> None:
        self.policy = policy
        self._workspace = workspace
        self._hiding = [rule for rule in self._rules("Read", "deny") if rule.specifier]
        self._links: dict[str, set[str]] = {}  # by what they lead to

    def follow(self, top: Path, link: str) -> None:
        """What a link leads to falls under the rules for the link's name too."""
        self._links.setdefault(_target(top, link), set()).add(link)

    def hides(self, path: str, is_folder: bool) -> Rule | None:
        """The rule that keeps `path` from being read. It may be absolute."""
        return self._first(self._hiding, [path], is_folder) if self._hiding else None

    def asks_to_read(self, path: str, is_folder: bool) -> Rule | None:
        rules = [rule for rule in self._rules("Read", "ask") if rule.specifier]
        return self._first(rules, [path], is_folder)

    def denial(self, path: str, is_folder: bool) -> str | None:
        """Why no approval could let `path` change, if a rule says so."""
        rules = [*self._hiding, *self._rules("Edit", "deny")]
        rule = self._first(rules, self._names(path), is_folder)
        return f"it is denied by {rule.cited}" if rule else None

    def ban(self, path: str, is_folder: bool) -> str | None:
        """As `denial`, and in plan mode for every path."""
        is_planning = self.policy is not None and self.policy.mode == "plan"
        return self.denial(path, is_folder) or (_PLANNING if is_planning else None)

    def review(
        self, changes: list[Change], root: Path, found: dict[str, Entry], approved: Collection[str]
    ) -> dict[str, str]:
        """Those of one call's changes that cannot stay, with the reasons. `root` holds `found`."""
        undone = {}
        for change in changes:
            reasons = (self._objection(*name, approved) for name in _touched(change, root, found))
            if why := next(filter(None, reasons), None):
                undone[change.path] = why
        lost = {c.after.digest: c.path for c in changes if c.after and c.path in undone}
        for change in changes:
            gone = change.before.digest if change.before and not change.after else ""
            if gone and gone in lost:
                undone.setdefault(change.path, move_undone(lost[gone]))
        return undone

    def hidden(self, exposed: Iterable[str]) -> list[Path]:
        """What commands could still read although a rule denies it, since it is never copied."""
        if not (self.policy and self._hiding):
            return []
        named = (fixed_path(rule, self.policy) for rule in self._hiding)
        found = [Path(path) for path in named if path and os.path.exists(path)]
        found = [path for path in found if not path.resolve().is_relative_to(self._workspace)]
        folders = [f"{self._workspace}/{path}" for path in sorted(exposed)]
        while folders:
            try:
                items = list(os.scandir(folder := folders.pop()))
            except (NotADirectoryError, FileNotFoundError):
                continue
            except PermissionError:  # what it holds could still be opened by name
                found += [Path(folder)] * os.access(folder, os.X_OK)
                continue
            for item in items:
                if item.is_symlink():
                    continue  # hiding it would hide what it leads to, which has rules of its own
                if self.hides(item.path, item.is_dir()):
                    found.append(Path(item.path))
                elif item.is_dir():
                    folders.append(item.path)
        return found

    def _objection(self, path: str, is_folder: bool, approved: Collection[str]) -> str | None:
        if (why := self.ban(path, is_folder)) or self.policy is None:
            return why
        if any(_covers(named, path, is_folder) for named in approved):
            return None
        names = self._names(path)
        if rule := self._first(self._rules("Edit", "ask"), names, is_folder):
            return f"it needs approval under {rule.cited}. {_ASK_FIRST}"
        if any(is_sensitive(f"/{name}", "") for name in names):
            return f"it is a sensitive path, which needs approval. {_ASK_FIRST}"
        return None

    def _rules(self, tool: str, effect: str) -> list[Rule]:
        rules = self.policy.rules if self.policy else ()
        return [rule for rule in rules if (rule.tool, rule.effect) == (tool, effect)]

    def _names(self, path: str) -> list[str]:
        if not self._links:
            return [path]
        tops = map(str, (path, *PurePosixPath(path).parents[:-1]))
        return [path, *(link + path[len(t) :] for t in tops for link in self._links.get(t, ()))]

    def _first(self, rules: list[Rule], paths: list[str], is_folder: bool) -> Rule | None:
        for rule in rules:
            for path in paths:
                full = os.path.join(self._workspace, path)
                if self.policy and covers(rule, self.policy, full, is_folder):
                    return rule
        return None


def _touched(change: Change, root: Path, found: dict[str, Entry]) -> Iterator[tuple[str, bool]]:
    """The paths that a change alters, and which are folders. A link brings all that it leads to."""
    yield change.path, "folder" in (entry and entry.kind for entry in (change.before, change.after))
    if change.after and change.after.kind == "link" and os.path.isdir(root / change.path):
        yield change.path, True
        prefix = f"{_target(root, change.path)}/".removeprefix("./")
        for path in (path for path in found if path.startswith(prefix)):
            yield f"{change.path}/{path.removeprefix(prefix)}", found[path].kind == "folder"


def _target(top: Path, link: str) -> str:
    return os.path.relpath(os.path.realpath(top / link), top)


def _covers(named: str, path: str, is_folder: bool) -> bool:
    """A path stands for what it holds, and for the folders that lead to it."""
    inside = f"{path}/".startswith(f"{named}/")
    return inside or (is_folder and named.startswith(f"{path}/"))
