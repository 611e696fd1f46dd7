"""Where entries are kept. Each folder is its own index, so there is none to fall out of step."""

import os
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from seatrial.core.operator import Operator
from seatrial.core.problem import Malformed, SeatrialError
from seatrial.folder.text import read_text
from seatrial.memory.entry import NAME_RULE, SCOPES, Entry, Scope, is_name, parse
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder
from seatrial.workspace.view import View

TEAM_FOLDER = ".seatrial/memory"
_NOT_ENTRIES = ("README.md", "MEMORY.md")  # people and other tools keep these beside entries


class Store:
    """One agent's private entries for a workspace, and that workspace's team entries.

    With a run's `view`, team entries are as its stage has them, and its `Read` rules apply.
    """

    def __init__(
        self, workspace: Path, agent: str, operator: Operator, view: View | None = None
    ) -> None:
        self._workspace, self._operator, self._view = workspace, operator, view
        self._private = (
            state_folder() / "memory" / _label(workspace.name, workspace) / _label(agent, agent)
        )
        self._warned: set[Path] = set()

    def path(self, scope: Scope, name: str) -> Path:
        """As a person knows it."""
        if not is_name(name):
            raise ValueError(NAME_RULE)
        return self._folder(scope) / f"{name}.md"

    def has(self, scope: Scope, name: str) -> bool:
        """Whether there is a file, be it a broken one."""
        return self._is_open(scope) and os.path.lexists(self._real(self.path(scope, name)))

    def entries(self) -> list[Entry]:
        """Newest first. A file that cannot be used is left out, and is warned of once."""
        found = (self.find(scope, name) for scope in SCOPES for name in self._names(scope))
        return sorted(filter(None, found), key=lambda entry: entry.saved, reverse=True)

    def find(self, scope: Scope, name: str) -> Entry | None:
        path = self.path(scope, name)
        if not self.has(scope, name) or (scope == "team" and self._is_withheld(path)):
            return None
        try:
            return _read(self._real(path), name, scope)
        except Malformed as error:
            self._warn(path, f"the memory in `{path}:{error.line}` is left out: {error}")
            return None

    def write_private(self, name: str, text: str) -> None:
        """In one step, so that neither a crash nor a second run leaves half a file."""
        self._private.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor, partial = tempfile.mkstemp(dir=self._private, prefix=".")
        try:
            with open(descriptor, "wb") as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(descriptor)
            os.replace(partial, self.path("private", name))
        finally:
            Path(partial).unlink(missing_ok=True)

    def _folder(self, scope: Scope) -> Path:
        return self._private if scope == "private" else self._workspace / TEAM_FOLDER

    def _real(self, path: Path) -> Path:
        """An ignored folder or file is not copied to the stage, and is read where it is."""
        if self._view is None or not path.is_relative_to(self._folder("team")):
            return path
        stage, relative = self._view.stage, path.relative_to(self._workspace)
        is_staged = stage.exposed.isdisjoint(map(str, (relative, *relative.parents)))
        return stage.root / relative if is_staged else path

    def _is_open(self, scope: Scope) -> bool:
        """A clone could bring a link to any folder of the machine, so none is followed."""
        folder = self._folder(scope)
        places = (folder, self._real(folder)) if scope == "team" else ()
        if any(os.path.islink(each) for place in places for each in (place, place.parent)):
            if os.path.exists(folder):
                self._warn(folder, f"the memories in `{folder}` are left out: it is behind a link")
            return False
        return True

    def _is_withheld(self, path: Path) -> bool:
        """Recall asks nobody, so a rule that would ask withholds the entry too."""
        if self._view is None or os.path.islink(self._real(path)):
            return False  # a link is refused, with a warning, when it is read
        try:
            self._view.locate(str(path))
        except SeatrialError:
            return True
        return self._view.stage.guard.asks_to_read(str(path), False) is not None

    def _names(self, scope: Scope) -> list[str]:
        folder = self._folder(scope)
        try:
            files = sorted(os.listdir(self._real(folder))) if self._is_open(scope) else []
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._warn(folder, f"the memories in `{folder}` are left out: {error.strerror}")
            return []
        stems = [
            f[:-3] for f in files if f.endswith(".md") and f[0] != "." and f not in _NOT_ENTRIES
        ]
        for path in (folder / f"{stem}.md" for stem in stems if not is_name(stem)):
            self._warn(path, f"the memory in `{path}:1` is left out: {NAME_RULE}")
        return list(filter(is_name, stems))

    def _warn(self, path: Path, message: str) -> None:
        if path not in self._warned:
            self._warned.add(path)
            self._operator.note("warn", "INVALID_MEMORY", message)


def _read(file: Path, name: str, scope: Scope) -> Entry:
    try:
        if (scope == "team" and file.is_symlink()) or not file.is_file():
            raise Malformed("it is a link, or no ordinary file")
        text, modified = read_text(file), datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except OSError as error:
        raise Malformed(error.strerror or "it cannot be read") from None
    except ValueError as error:
        line = re.match(r"line (\d+)", str(error))
        raise Malformed(str(error), int(line[1]) if line else 1) from None
    entry, now = parse(text, name, scope, modified), datetime.now(UTC)
    # A date in the future would keep an entry first in the index, and fresh for ever.
    return entry if entry.saved <= now else replace(entry, saved=min(modified, now))


def _label(hint: str, identity: str | Path) -> str:
    """A folder's name that a person can recognise, and that no two identities share."""
    words = "-".join(re.findall(r"[a-z0-9]+", hint.lower()))[:40]
    return f"{words}-{sha256(os.fsencode(identity))[:12]}".lstrip("-")
