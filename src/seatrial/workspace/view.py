"""Paths as the model sees them: the workspace's own, backed by the stage."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from seatrial.core.permissions import Target
from seatrial.core.problem import SeatrialError
from seatrial.paths import user_path
from seatrial.workspace.stage import Stage

_MAX_LINKS = 40  # the kernel's own limit


class Place(Struct, frozen=True):
    """`shown` is relative to the workspace when inside it. `real` is where the bytes are."""

    shown: str
    real: Path
    staged: bool


class View:
    """Gives file tools no more than a sandboxed command gets.

    `readable` folders lie outside the workspace. A `hidden` path may lie anywhere.
    """

    def __init__(self, stage: Stage, readable: Sequence[Path], hidden: Sequence[Path]) -> None:
        self.stage = stage
        self._readable = [user_path(path) for path in readable]
        self._hidden = [user_path(path) for path in hidden]

    def open(self, folder: Path) -> None:
        self._readable.append(folder)

    def locate(self, given: str) -> Place:
        """Resolve `given`, links included. Raises `PERMISSION_DENIED` for a path out of bounds."""
        *links, path = self._trace(given)
        for step in (*links, path):
            if rule := self.stage.guard.hides(str(step), os.path.isdir(self._place(step).real)):
                raise SeatrialError("PERMISSION_DENIED", f"`{given}` is denied by {rule.cited}")
        if not any(path.is_relative_to(root) for root in (self.stage.workspace, *self._readable)):
            raise SeatrialError("PERMISSION_DENIED", f"`{given}` is outside the workspace")
        if self._hides(path):
            raise SeatrialError("PERMISSION_DENIED", f"`{given}` is not open to the model")
        return self._place(path)

    def target(self, given: str) -> Target:
        """`given` for the ladder to judge, whether or not `locate` would refuse it."""
        return Target(os.path.normpath(self.stage.workspace / given), str(self._trace(given)[-1]))

    def files(self, top: Place) -> Iterator[Place]:
        """The files under `top`, in order. Links, caches and read-only folders are not entered.

        A file that a rule asks about is left out, unless that rule was asked about for `top`.
        """
        if top.real.is_file():
            yield top
            return
        guard = self.stage.guard
        asked = (None, guard.asks_to_read(top.shown, is_folder=True))
        for parent, folders, files in os.walk(top.real):
            shown = Path(top.shown, os.path.relpath(parent, top.real))
            folders[:] = sorted(
                name
                for name in folders
                if not top.staged or self.stage.keeps(str(shown / name), folder=True)
            )
            for place in self._open_files(self.stage.workspace / shown, sorted(files)):
                if guard.hides(place.shown, False):
                    continue
                if guard.asks_to_read(place.shown, False) in asked:
                    yield place

    def _open_files(self, path: Path, names: list[str]) -> Iterator[Place]:
        """The regular files among `names`. One that no list names fares as its folder does."""
        folder, is_hidden = self._place(path), self._hides(path)
        prefix = "" if folder.shown == "." else os.path.join(folder.shown, "")
        listed = {root.name for root in (*self._hidden, *self._readable)}
        for name in names:
            place = Place(prefix + name, folder.real / name, folder.staged)
            if place.shown in self.stage.exposed:
                place = self._place(path / name)
            if not (self._hides(path / name) if name in listed else is_hidden):
                with suppress(FileNotFoundError, NotADirectoryError):
                    if stat.S_ISREG(os.lstat(place.real).st_mode):
                        yield place

    def _trace(self, given: str) -> list[Path]:
        """The links on the way to `given`, and last the path that it comes to."""
        if "\0" in given:
            raise SeatrialError("INVALID_ARGUMENT", "a path cannot hold a NUL character")
        current, parts = Path("/"), deque((self.stage.workspace / given).parts)
        links: list[Path] = []
        while parts:
            part = parts.popleft()
            current = current.parent if part == ".." else current / part
            real = self._place(current).real
            if os.path.islink(real):
                links.append(current)
                if len(links) > _MAX_LINKS:
                    raise SeatrialError("INVALID_ARGUMENT", f"`{given}` is a loop of links")
                current = current.parent
                parts.extendleft(reversed(real.readlink().parts))
        return [*links, current]

    def _hides(self, path: Path) -> bool:
        """The innermost of the paths above it decides, and a hidden one wins a tie."""

        def depth(roots: Sequence[Path]) -> int:
            return max((len(root.parts) for root in roots if path.is_relative_to(root)), default=0)

        hidden = depth(self._hidden)
        return hidden > 0 and hidden >= depth([self.stage.workspace, *self._readable])

    def _place(self, path: Path) -> Place:
        if not path.is_relative_to(self.stage.workspace):
            return Place(str(path), path, staged=False)
        relative = path.relative_to(self.stage.workspace)
        if self.stage.exposed.isdisjoint(map(str, (relative, *relative.parents))):
            return Place(str(relative), self.stage.root / relative, staged=True)
        return Place(str(relative), path, staged=False)
