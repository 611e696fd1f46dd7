"""The stage: a copy of the workspace that the model works on.

Tools and commands change the copy freely. `settle` then reads it, undoes what is not allowed, and
records the rest as a revision. `reset` makes the copy exactly the workspace plus that revision, so
a check judges what promotion would deliver and nothing else.
"""

from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from seatrial.core.events import UNCHANGED
from seatrial.core.problem import SeatrialError
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import (
    Change,
    Entry,
    is_folder,
    load_revision,
    read_entry,
    remove,
    save_revision,
    set_closed,
)
from seatrial.workspace.ignore import Role, Roles, is_cache
from seatrial.workspace.judge import Judge
from seatrial.workspace.mirror import Mirror
from seatrial.workspace.objections import (
    MASKED,
    NOT_KEPT,
    OPENED,
    PROTECTED,
    masks_a_key,
    moved_away,
    opened,
    unfit,
)
from seatrial.workspace.scan import differences
from seatrial.workspace.survey import survey


class Stage:
    """With `mounts`, the sandbox binds exposed paths over placeholders; else they are links."""

    def __init__(
        self, workspace: Path, root: Path, blobs: Blobs, roles: Roles, judge: Judge, mounts: bool
    ) -> None:
        self.workspace, self.root, self.judge = workspace, root, judge
        self.guard = roles.guard
        self.exposed: set[str] = set()  # read from the original, never copied
        self.keys: list[bytes] = []  # the model sees a mark in their place
        self.changes: list[Change] = []
        self.revision = UNCHANGED
        self._blobs, self._roles, self._mounts = blobs, roles, mounts
        self._mirror = Mirror(workspace, root, blobs)
        self._base = self._mirror.base
        self._frozen: set[str] = set()  # copied, but ignored
        self._scratched: list[Change] = []  # to frozen files, so in no revision
        self._reported: set[str] = set()
        self.refused: set[str] = set()  # protected paths that the model tried to change

    async def fill(self, copied: Callable[[str], None] = lambda path: None) -> None:
        """`copied` hears of each file that is tracked, once it is there."""
        self.root.mkdir(exist_ok=True)
        found = await survey(self.workspace, self._roles)
        self.exposed, self._frozen = found.exposed, found.frozen

        def arrived(path: str, entry: Entry) -> None:
            if entry.kind == "link":
                self.judge.follow(path)
                self.guard.follow(self.workspace, path)
            elif entry.kind == "file" and path not in self._frozen:
                copied(path)

        await self._mirror.fill(found.copied, arrived)
        self._expose()

    @property
    def paths(self) -> list[str]:
        """What the workspace held at the start."""
        return [*self._base, *self.exposed]

    def original(self, path: str) -> bytes | None:
        """What the file at `path` held at the start, if there was one."""
        return self._mirror.original(path)

    def close(self) -> None:
        self._mirror.originals.close()

    def refusal(self, path: str, content: bytes | None) -> str | None:
        """Why a tool may not put `content` at `path` (with `None`, a folder), if it may not."""
        if why := self.guard.denial(path, content is None):
            return why
        if not self.keeps(path, content is None):
            return NOT_KEPT
        original = self.original(path)
        if content is not None and self.judge.forbids(path, original, content):
            return PROTECTED
        return MASKED if masks_a_key(original, content, self.keys) else None

    def keeps(self, path: str, folder: bool) -> bool:
        """Whether `path` is one whose changes are promoted."""
        folders = map(str, reversed(PurePosixPath(path).parents[:-1]))
        return all(self._is_tracked(f, True) for f in folders) and self._is_tracked(path, folder)

    def is_read_only(self, path: str) -> bool:
        """Whether no change at all may be made to the file at `path`."""
        return self.refusal(path, self.original(path) or b"") is not None

    def settle(self, approved: Collection[str] = ()) -> dict[str, str]:
        """Record the stage as the newest revision. Returns the paths not kept, with the reasons.

        `approved` are the paths that a call named, if a person approved it.
        """
        found, litter = self._scan()
        reclosed = self._close_again(found)
        if undone := self._enforce(found, approved):
            found, litter = self._scan()
        undone = reclosed | undone
        earlier = {change.path: change.after for change in self.changes}
        while True:
            changes = differences(found, self._base)
            dropped = [*litter, *(change.path for change in changes if change.path in self._frozen)]
            tracked = [change for change in changes if change.path not in self._frozen]
            refused = {c.path: why for c in tracked if (why := self._objection(c))}
            held = {change.path: change.before for change in tracked} | earlier
            gone = {path: entry for path, entry in held.items() if entry and path not in found}
            refused |= self._moves(gone, tracked, refused, dropped)
            if not refused:
                break
            for path in refused:  # to what the last call left; if that is refused too, the original
                self._mirror.put(path, earlier.pop(path, self._base.get(path)))
            undone |= refused
            found, litter = self._scan()
        for path in (path for path in litter if path not in self._reported and not is_cache(path)):
            if why := self.guard.ban(path, (self.root / path).is_dir()):
                remove(self.root / path)
                dropped.remove(path)
                undone[path] = why
        news = (path for path in dropped if path not in self._reported and not is_cache(path))
        undone |= dict.fromkeys(news, NOT_KEPT)
        self._reported.update(dropped)
        self.changes = tracked
        self._scratched = [change for change in changes if change.path in self._frozen]
        for change in self.changes:
            if change.before and change.before.digest and change.before.digest not in self._blobs:
                self._blobs.put(self._mirror.content(change.before))
            if change.after and change.after.digest and change.after.digest not in self._blobs:
                self._blobs.put(read_entry(self.root / change.path)[1])
        self.revision = save_revision(self.changes, self._blobs)
        self._expose()
        return undone

    def restore(self, revision: str) -> None:
        """Make an earlier revision the newest again."""
        self.changes, self.revision = load_revision(revision, self._blobs), revision
        self.reset()

    def rewind(self, promoted: str, revision: str) -> None:
        """Take the paths that these revisions change to be as their run first found them.

        A resumed run copies the workspace anew. It may have promoted some of its changes since,
        and a later edit of the user's to one of its files must still be a conflict.
        """
        delivered, changes = (load_revision(each, self._blobs) for each in (promoted, revision))
        newest = {change.path: change.after for change in changes}
        for change in delivered:
            since = Change(change.path, change.after, newest.get(change.path, change.before))
            held = since.comparable(self._base.get(change.path))
            if held not in (since.before, since.after) and not is_folder(change.before):
                message = f"`{change.path}` was edited after the run had delivered it"
                raise SeatrialError("CONFLICT", message, path=change.path)
        changes += delivered
        for path, before in sorted({c.path: c.before for c in changes}.items(), reverse=True):
            if not self.exposed.isdisjoint((path, *map(str, PurePosixPath(path).parents))):
                message = f"`{path}` was changed by the run, but is now in an ignored folder"
                raise SeatrialError("CONFLICT", message, path=path)
            if rule := self.guard.hides(path, is_folder(before)):
                message = f"`{path}` was changed by the run, but is now hidden by {rule.cited}"
                raise SeatrialError("CONFLICT", message, path=path)
            self._frozen.discard(path)
            if self._base.get(path) != before:
                self._mirror.rebase(path, before)
        if changes:
            self.reset()

    def reset(self) -> None:
        """Drop everything that is not the workspace or the newest revision."""
        found, litter = self._scan()
        for path in litter:
            remove(self.root / path)
        self._scratched = []
        for change in differences(found, self._settled()):
            self._mirror.put(change.path, change.before)
        self._expose()

    def _settled(self) -> dict[str, Entry]:
        """What the stage held when it was last settled or reset."""
        entries = self._base | {c.path: c.after for c in (*self.changes, *self._scratched)}
        return {path: entry for path, entry in entries.items() if entry}

    def _close_again(self, found: dict[str, Entry]) -> dict[str, str]:
        """A file that a command writes anew has the default mode, which must not open a secret.

        Corrects `found`, and returns the files of which nothing but the mode had changed.
        """
        undone = {}
        for change in differences(found, self._base):
            if bits := opened(change):
                entry = found[change.path]
                entry = found[change.path] = replace(entry, closed=entry.closed | bits)
                set_closed(self.root / change.path, entry.closed)
                if entry == change.before and entry.kind == "file":
                    undone[change.path] = OPENED
        return undone

    def _enforce(self, found: dict[str, Entry], approved: Collection[str]) -> dict[str, str]:
        """Undo what the policy forbids of the latest call. Earlier calls have been judged."""
        if self.guard.policy is None:
            return {}
        for change in self.changes:
            if change.after and change.after.kind == "link":
                self.guard.follow(self.root, change.path)
        latest = differences(found, self._settled())
        undone = self.guard.review(latest, self.root, found, approved)
        for change in (change for change in latest if change.path in undone):
            is_frozen = change.path in self._frozen  # only its original is stored
            self._mirror.put(
                change.path, self._base.get(change.path) if is_frozen else change.before
            )
        return undone

    def _moves(
        self,
        gone: dict[str, Entry],
        changes: list[Change],
        refused: Collection[str],
        dropped: list[str],
    ) -> dict[str, str]:
        """The run may remove a file of its own, though an earlier build has made a copy of it."""
        mirror = self._mirror
        users = {p: e for p, e in gone.items() if p in self._base or e.digest in mirror.originals}
        own = {path: entry for path, entry in gone.items() if path not in users}
        new = [path for path in dropped if path not in self._reported]
        moved = moved_away(users, changes, refused, dropped, mirror)
        return moved | moved_away(own, changes, refused, new, mirror)

    def _is_tracked(self, path: str, folder: bool) -> bool:
        if path in self.exposed or path in self._frozen:
            return False
        return path in self._base or self._roles.of(path, folder) is Role.TRACKED

    def _objection(self, change: Change) -> str | None:
        path, after = change.path, change.after
        if why := unfit(change, self.root, self.exposed):
            return why
        content = read_entry(self.root / path)[1] if after and not is_folder(after) else None
        original = self.original(path)
        if original is None and content is None:
            return None
        if not self.judge.forbids(path, original, content):
            return MASKED if masks_a_key(original, content, self.keys) else None
        self.refused.add(path)
        return PROTECTED

    def _scan(self) -> tuple[dict[str, Entry], list[str]]:
        return self._mirror.scanner.scan(
            self.exposed, lambda path, folder: path in self._base or self._is_tracked(path, folder)
        )

    def _expose(self) -> None:
        self._mirror.expose(self.exposed, self._mounts)
