"""The store on this machine: a folder for each run, under the state folder."""

import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from seatrial.core.events import Event, Started
from seatrial.store.blobs import FileBlobs
from seatrial.store.home import state_folder
from seatrial.store.interface import BATCH_MARK, StoredRun, begun_already
from seatrial.store.journal import Journal, is_being_written, read_journal
from seatrial.store.syncing import sync

_MARKED = re.compile(rf".*-[0-9a-f]{{10}}{BATCH_MARK}")
_REPORTED = "reported"  # holds the size that the journal had then


class RunFolder(StoredRun):
    def __init__(self, path: Path) -> None:
        self.id, self.path, self.journal = path.name, path, path / "journal.jsonl"
        self._synced: set[tuple[str, int]] | None = None  # blobs; a mended one has a new inode

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RunFolder) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def place(self) -> str:
        return str(self.journal)

    @property
    def blobs(self) -> FileBlobs:
        return FileBlobs(self.path / "blobs")

    def write(self) -> Journal:
        return Journal(self.journal)

    def read(self) -> tuple[Started, list[Event], list[int]]:
        return read_journal(self.journal)

    def first_line(self) -> bytes:
        try:
            with self.journal.open("rb") as stream:
                return line if (line := stream.readline()).endswith(b"\n") else b""
        except FileNotFoundError:
            return b""

    def transcript(self) -> Path:
        return self.journal

    def sync(self) -> None:
        """The blobs go first, so that no event which lasts names one that does not."""
        folder, blobs = self.path / "blobs", set[tuple[str, int]]()
        with suppress(FileNotFoundError):
            blobs = {(blob.name, blob.inode()) for blob in os.scandir(folder)}
        due = [self.path, *self.path.parents[:2]] if self._synced is None else []
        if new := blobs.difference(self._synced or ()):
            due += (*(folder / name for name, _ in new), folder, self.path)
        sync(due)
        sync([self.journal])
        self._synced = blobs

    @property
    def is_being_written(self) -> bool:
        return is_being_written(self.journal)

    @property
    def is_unreported(self) -> bool:
        first = _beginning(self)
        if not (first and first.batch) or first.parent:
            return False
        with suppress(FileNotFoundError):
            return (self.path / _REPORTED).read_bytes() != b"%d" % self.journal.stat().st_size
        return True

    def save_plan(self, text: str) -> None:
        self.plan_file().write_text(text, encoding="utf-8")

    def plan_file(self) -> Path:
        return self.path / "plan.md"

    def request_cancel(self) -> None:
        (self.path / "cancel").touch()

    def drop_stale_cancel(self) -> None:
        (self.path / "cancel").unlink(missing_ok=True)

    def must_stop(self) -> bool:
        return (self.path / "cancel").exists()

    def idle_seconds(self) -> float:
        return max(0.0, time.time() - self.journal.stat().st_mtime)

    def size(self) -> int:
        files = (os.path.join(top, name) for top, _, names in os.walk(self.path) for name in names)
        return sum(os.lstat(file).st_size for file in files)

    def delete(self, clear: Callable[[], None]) -> None:
        """The journal goes first, so that what an interruption leaves is not taken for a run."""
        with self.write():
            self.journal.unlink()
            clear()

    @property
    def holds_overwritten(self) -> bool:
        return any(self.path.glob("overwritten-*"))

    def overwritten(self) -> Path:
        """A new place for the user's own versions of files. An earlier one is never reused."""
        places = (self.path / f"overwritten-{number}" for number in count(1))
        return next(place for place in places if not place.exists())


class FileStore:
    def create(self, run_id: str) -> RunFolder:
        run = RunFolder(state_folder() / "runs" / run_id)
        try:
            run.path.mkdir()
        except FileNotFoundError:
            run.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            run.path.mkdir()
        except FileExistsError:
            with run.write():  # not while another process is about to begin it
                if run.has_begun:
                    raise begun_already(run_id) from None
                shutil.rmtree(run.path)
                run.path.mkdir()
        return run

    def find(self, run_id: str) -> RunFolder | None:
        run = RunFolder(state_folder() / "runs" / run_id)
        return run if run.journal.is_file() else None

    def page(
        self, offset: int, limit: int | None, without: tuple[str, ...] = ()
    ) -> tuple[list[RunFolder], int]:
        parent = state_folder() / "runs"
        names = sorted(os.listdir(parent), reverse=True) if parent.is_dir() else []
        if without:
            names = [name for name in names if not _MARKED.fullmatch(name)]
        runs = [run for name in names if os.path.isfile((run := RunFolder(parent / name)).journal)]
        if without:
            runs = [run for run in runs if not _is_inner(run, without)]
        return runs[offset:][:limit], len(runs)

    def mark_reported(self, run_id: str) -> None:
        run = RunFolder(state_folder() / "runs" / run_id)
        with suppress(OSError):  # then it is only kept for longer
            (run.path / _REPORTED).write_bytes(b"%d" % run.journal.stat().st_size)

    def idle(self, seconds: float, keep: int) -> list[RunFolder]:
        return [run for run in self.page(keep, None)[0] if run.idle_seconds() >= seconds]


class _Recipe(msgspec.Struct):
    batch: str | None = None


class _Beginning(msgspec.Struct):
    agent: str
    parent: str | None = None
    recipe: _Recipe | None = None

    @property
    def batch(self) -> str | None:
        return self.recipe.batch if self.recipe else None


def _beginning(run: RunFolder) -> _Beginning | None:
    try:
        return msgspec.json.decode(run.first_line(), type=_Beginning)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None  # whoever reads all of it says what is wrong


def _is_inner(run: RunFolder, names: tuple[str, ...]) -> bool:
    """A batch's runs count as such here, where they would bury those that a person began."""
    first = _beginning(run)
    return bool(first and (first.agent.startswith(names) or first.batch))
