"""Results that are too long for the conversation. They go to disk, where the model can page."""

from collections.abc import Iterable
from pathlib import Path

from seatrial.core.context import bytes_in
from seatrial.core.text import clipped
from seatrial.store.blobs import Blobs
from seatrial.tools.read import MAX_LINE_CHARACTERS

HANDLE = 8  # hex digits: few enough for a small model to copy


class SavedResults:
    """With a `folder`, each is also a file there, for `Read`. Otherwise `ReadResult` shows it."""

    def __init__(self, blobs: Blobs, folder: Path | None, earlier: Iterable[str] = ()) -> None:
        self._blobs, self._folder = blobs, folder
        self.handles = {digest[:HANDLE]: digest for digest in earlier if digest in blobs}
        for digest in self.handles.values() if folder else ():
            self._write(digest, self.text(digest))

    def text(self, digest: str) -> str:
        return self._blobs.get(digest).decode()

    def put_aside(self, text: str, limit: int) -> tuple[str, str]:
        """What stands for `text`, in at most `limit` bytes, and the digest that it is saved by."""
        digest = self._blobs.put(text.encode())
        self.handles[digest[:HANDLE]] = digest
        if self._folder:
            note = f"\n[Shortened. Read shows all of it: {self._write(digest, text)}]"
        else:
            size, handle = f"{len(text):,} characters", digest[:HANDLE]
            note = f'\n[Shortened from {size}. For the rest, call ReadResult with id "{handle}".]'
        return clipped(clipped(text, max(0, limit - bytes_in(note))) + note, limit), digest

    def _write(self, digest: str, text: str) -> Path:
        """Long lines are broken, since `Read` would cut them."""
        assert self._folder
        width = MAX_LINE_CHARACTERS
        lines = (
            line[at : at + width]
            for line in text.split("\n")
            for at in range(0, len(line) or 1, width)
        )
        file = self._folder / f"result-{digest[:HANDLE]}.txt"
        file.write_bytes("\n".join(lines).encode())
        return file
