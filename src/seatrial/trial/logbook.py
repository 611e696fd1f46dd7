"""What a trial that has not finished did and spent, so that the same command goes on from there."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from seatrial.core.budget import Cost
from seatrial.store.home import state_folder
from seatrial.trial.scores import Attempt

_Entry = TypeVar("_Entry")


class Logbook:
    """`subject` is all that decides an attempt's outcome. A change of it starts a new book.

    Payments are kept apart from attempts, since a run that was cut short has cost but no mark.
    """

    def __init__(self, subject: object) -> None:
        name = hashlib.sha256(msgspec.json.encode(subject, order="sorted")).hexdigest()
        self._attempts = state_folder() / "trials" / f"{name}.jsonl"
        self._payments = self._attempts.with_suffix(".paid.jsonl")

    def read(self) -> list[Attempt]:
        return _read(self._attempts, Attempt)

    def spent(self) -> Cost:
        return sum(_read(self._payments, Cost), Cost())

    def add(self, attempt: Attempt) -> None:
        _append(self._attempts, attempt)

    def pay(self, cost: Cost) -> None:
        _append(self._payments, cost)

    def close(self) -> None:
        """The trial is over, and the next one starts afresh."""
        for file in (self._attempts, self._payments):
            file.unlink(missing_ok=True)


def _read(file: Path, kind: type[_Entry]) -> list[_Entry]:
    entries = []
    with suppress(FileNotFoundError):
        for line in file.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # blank, or torn by a crash
                entries.append(msgspec.json.decode(line, type=kind))
    return entries


def _append(file: Path, entry: object) -> None:
    os.makedirs(file.parent, mode=0o700, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(b"\n" + msgspec.json.encode(entry))
