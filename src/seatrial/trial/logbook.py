"""The attempts of a trial that has not finished, so that the same command goes on from there."""

import hashlib
import os
from contextlib import suppress

import msgspec

from seatrial.store.home import state_folder
from seatrial.trial.scores import Attempt


class Logbook:
    """`subject` is all that decides an attempt's outcome. A change of it starts a new book."""

    def __init__(self, subject: object) -> None:
        name = hashlib.sha256(msgspec.json.encode(subject, order="sorted")).hexdigest()
        self._file = state_folder() / "trials" / f"{name}.jsonl"

    def read(self) -> list[Attempt]:
        attempts = []
        with suppress(FileNotFoundError):
            for line in self._file.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # blank, or torn by a crash
                    attempts.append(msgspec.json.decode(line, type=Attempt))
        return attempts

    def add(self, attempt: Attempt) -> None:
        os.makedirs(self._file.parent, mode=0o700, exist_ok=True)
        with self._file.open("ab") as stream:
            stream.write(b"\n" + msgspec.json.encode(attempt))

    def close(self) -> None:
        """The trial is over, and the next one starts afresh."""
        self._file.unlink(missing_ok=True)
