"""What an unfinished trial did and spent, so that the same command goes on from there."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from seatrial.core.budget import Cost
from seatrial.store.home import state_folder

_Entry = TypeVar("_Entry")


class Page(Generic[_Entry]):
    """Entries of one kind, each of which is on disk as soon as it is added."""

    def __init__(self, file: Path, kind: type[_Entry]) -> None:
        self._file, self._kind = file, kind

    def read(self) -> list[_Entry]:
        entries = []
        with suppress(FileNotFoundError):
            for line in self._file.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # blank, or torn by a crash
                    entries.append(msgspec.json.decode(line, type=self._kind))
        return entries

    def add(self, entry: _Entry) -> None:
        os.makedirs(self._file.parent, mode=0o700, exist_ok=True)
        with self._file.open("ab") as stream:
            stream.write(b"\n" + msgspec.json.encode(entry))


class Logbook:
    """`subject` is all that decides an attempt's outcome. A change of it starts a new book.

    Payments are kept apart from attempts, since a run that was cut short has cost but no mark.
    """

    def __init__(self, subject: object) -> None:
        self._folder, self._name = state_folder() / "trials", _digest(subject)
        self.payments = self.page(Cost)

    def page(self, kind: type[_Entry], *topic: object) -> Page[_Entry]:
        return Page(self._folder / f"{self._name}.{_digest((kind.__name__, topic))}.jsonl", kind)

    def is_begun(self) -> bool:
        return bool(self._files())

    def close(self) -> None:
        """The trial is over, and the next one starts afresh."""
        for file in self._files():
            file.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return list(self._folder.glob(f"{self._name}.*.jsonl"))


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
