"""What the file tools share: finding a path, reading a file, and the one gate for writes."""

import os
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from seatrial.core.events import Seen
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, names, nearest
from seatrial.folder.file_formats import format_of, syntax_fault
from seatrial.store.blobs import sha256
from seatrial.tools.text import Text
from seatrial.tools.tool import Arguments, Denied, Tool, ToolError
from seatrial.workspace.changes import MAX_FILE_BYTES
from seatrial.workspace.objections import PROTECTED
from seatrial.workspace.view import Place, View


class Content(Struct, frozen=True):
    """What a file is to hold. `known` says that the model has seen all of it."""

    data: bytes
    mode: int | None = None
    known: bool = True


class Files:
    """One run's access to the stage. It remembers what the model has seen of each file."""

    def __init__(self, view: View, seen: Seen) -> None:
        self.view = view
        self._seen = dict(seen)
        self._news: Seen = {}

    def newly_seen(self) -> Seen:
        """What has been seen since this was last asked, for the journal."""
        news, self._news = self._news, {}
        return news

    def has_seen(self, path: str) -> bool:
        return path in self._seen

    def locate(self, path: str) -> Place:
        try:
            return self.view.locate(path)
        except SeatrialError as error:
            raise Denied(f"{error}. Give a path relative to the workspace.") from None

    def existing(self, path: str) -> Place:
        place = self.locate(path)
        if not place.real.exists():
            known = (file.shown for file in self.view.files(self.locate(".")))
            closest = nearest(place.shown, known)
            advice = f" The nearest file is {names([closest])}." if closest else ""
            raise ToolError(f"`{place.shown}` does not exist.{advice}")
        return place

    def read(self, path: str, *, seen_before: bool = False) -> tuple[Place, Text]:
        place, data = self.read_bytes(path, seen_before=seen_before)
        return place, text_of(place, data)

    def read_bytes(self, path: str, *, seen_before: bool = False) -> tuple[Place, bytes]:
        """With `seen_before`, the model must already know the file as it is now."""
        place, data = self._load(path)
        if seen_before and self._seen.get(place.shown) != sha256(data):
            why = (
                "has changed since you read it" if place.shown in self._seen else "is not read yet"
            )
            raise ToolError(f"`{place.shown}` {why}. Call Read on it first.")
        self._see(place, data)
        return place, data

    def peek(self, path: str) -> Text:
        """Read a file that the model may not get to see."""
        return text_of(*self._load(path))

    def content(self, path: str) -> Content:
        """A file as it is, to be changed or moved without being shown."""
        place, data = self._load(path)
        return Content(data, place.real.stat().st_mode, self._seen.get(place.shown) == sha256(data))

    def _load(self, path: str) -> tuple[Place, bytes]:
        place = self.existing(path)
        if not place.real.is_file():
            raise ToolError(f"`{place.shown}` is not a file. Use List for a folder.")
        if place.real.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"`{place.shown}` is too large. Use a command such as `head`.")
        return place, place.real.read_bytes()

    def _see(self, place: Place, data: bytes) -> None:
        self._seen[place.shown] = sha256(data)
        if place.staged and encodable(place.shown) == place.shown:
            self._news[place.shown] = self._seen[place.shown]

    def permit(self, place: Place, content: bytes | None) -> None:
        """Raises `Denied` unless `content`, or with `None` a folder, may be put at `place`."""
        why = self.view.stage.refusal(place.shown, content) if place.staged else "it is read-only"
        if why == PROTECTED:
            self.view.stage.refused.add(place.shown)
        if why:
            raise Denied(f"`{place.shown}` cannot be changed: {why}.")

    def permit_some_change(self, place: Place) -> None:
        """Refuses a file that is protected whole. `commit` judges the new content."""
        if not place.staged or self.view.stage.is_read_only(place.shown):
            self.permit(place, b"")

    def write(self, place: Place, data: bytes) -> str:
        """Returns a remark for the model if the file now has a syntax error."""
        mode = place.real.stat().st_mode if place.real.is_file() else None
        faults = self.commit({place: Content(data, mode)})
        return "".join(f" It now has a syntax error: {why}." for _, why in faults)

    def commit(self, contents: Mapping[Place, Content | None]) -> list[tuple[Place, str]]:
        """The gate: make every change or none. `None` deletes. Returns the syntax errors."""
        written = {place: content for place, content in contents.items() if content}
        gone = {place.real for place in contents if place not in written}
        files = {place.real for place in written}
        for place, content in contents.items():
            self.permit(place, content.data if content else b"")
        for place in written:
            if place.real.is_dir():
                raise ToolError(f"`{place.shown}` is a folder. Give the path of a file.")
            if any(p in files or (p.is_file() and p not in gone) for p in place.real.parents):
                raise ToolError(f"`{place.shown}` lies under a path that is a file.")
        with ExitStack() as undo:
            for file in gone:
                _put(file, None, undo)
            for place, content in written.items():
                _put(place.real, content, undo)
            undo.pop_all()
        faults = []
        for place, content in written.items():
            if content.known:
                self._see(place, content.data)
            if content.data.strip() and (why := syntax_fault(format_of(place.shown), content.data)):
                faults.append((place, why))
        return faults


def _put(file: Path, content: Content | None, undo: ExitStack) -> None:
    for folder in reversed(file.parents if content else ()):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(folder.rmdir)
    before = Content(file.read_bytes(), file.stat().st_mode) if file.is_file() else None
    if before or content:
        _replace(file, content)
        undo.callback(_replace, file, before)


def _replace(file: Path, content: Content | None) -> None:
    """In one step, so that no reader sees half a file."""
    if content is None:
        file.unlink()
        return
    partial = file.with_name(f".{secrets.token_hex(8)}")
    try:
        partial.write_bytes(content.data)
        if content.mode is not None:
            partial.chmod(content.mode)
        os.replace(partial, file)
    finally:
        partial.unlink(missing_ok=True)


def text_of(place: Place, data: bytes) -> Text:
    if (content := Text(data)).is_binary:
        raise ToolError(f"`{place.shown}` is a binary file of {len(data):,} bytes.")
    return content


class FileTool(Tool[Arguments]):
    contained = True

    def __init__(self, files: Files) -> None:
        self.files = files

    def permit(self, arguments: Arguments) -> None:
        self.files.locate(self.path(arguments) or ".")


class ReadingTool(FileTool[Arguments]):
    def read_only(self, arguments: Arguments) -> bool:
        return True
