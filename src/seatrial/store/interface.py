"""What keeps runs: files on this machine, or a cluster's database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from seatrial.core.budget import Cost
from seatrial.core.events import Event, Started
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.state import State
from seatrial.store.blobs import Blobs

BATCH_MARK = "b"
"""A local batch adds it to each new id, so that a list can pass over its runs unopened."""


class StoreLost(BaseException):
    """Nothing more can be stored, not even an ending.

    It is no `Exception`, so that it leaves the run as a crash would, and is never taken for the
    failure of a tool or a step.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


class ClaimLost(StoreLost):
    """Another writer has taken the run over."""


def begun_already(run_id: str) -> SeatrialError:
    hint = f"seatrial runs show {run_id}"
    return SeatrialError("CONFLICT", f"the run `{run_id}` has begun already", hint=hint)


class Writer(Protocol):
    def append(self, event: Event, state: State, /) -> None:
        """The event is stored on return. `state` is the run's with that event folded in."""


class Summary(Struct, frozen=True):
    """What a list shows of a run. For a run without an `exit`, that is its `activity`."""

    started: str
    agent: str
    task: str
    model: str
    exit: str
    turns: int
    cost: Cost


class StoredRun(ABC):
    """One run's journal, blobs, plan and cancel request.

    `path` is a folder on this machine, which is there at least while the run is being written.
    """

    id: str
    path: Path

    @property
    @abstractmethod
    def place(self) -> str:
        """Where the journal is, for people."""

    @property
    @abstractmethod
    def blobs(self) -> Blobs: ...

    @abstractmethod
    def write(self) -> AbstractContextManager[Writer]:
        """Become the journal's one writer. Read it afterwards, since it may grow until then."""

    @abstractmethod
    def read(self) -> tuple[Started, list[Event], list[int]]:
        """The first event, all events, and the numbers of the lines that a crash tore."""

    @abstractmethod
    def first_line(self) -> bytes:
        """Empty unless the run has begun."""

    @abstractmethod
    def transcript(self) -> Path:
        """The journal as a file, which grows with it while this process is its writer."""

    def sync(self) -> None:
        """The journal and the blobs so far outlast a power cut, as a database's do anyway."""
        return

    def summary(self) -> Summary | None:
        """If the store has one at hand. Otherwise it takes a fold of the journal."""
        return None

    @property
    @abstractmethod
    def is_being_written(self) -> bool: ...

    @property
    @abstractmethod
    def is_unreported(self) -> bool:
        """Whether it is an input's run that its batch has yet to read, and would pay for again."""

    @abstractmethod
    def save_plan(self, text: str) -> None: ...

    @abstractmethod
    def plan_file(self) -> Path:
        """A file that holds the plan as it is now."""

    @abstractmethod
    def request_cancel(self) -> None: ...

    @abstractmethod
    def drop_stale_cancel(self) -> None:
        """Forget a request that was not meant for the writer that begins now."""

    @abstractmethod
    def must_stop(self) -> bool:
        """Whether the writer is asked to stop. It is polled, so it never waits."""

    @abstractmethod
    def idle_seconds(self) -> float:
        """Since the latest event."""

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def delete(self, clear: Callable[[], None]) -> None:
        """Raises `SeatrialError` while it is being written. `clear` removes `path`."""

    @property
    def activity(self) -> str:
        """Of a run without an exit: `running`, `crashed`, or on a cluster `paused`."""
        return "running" if self.is_being_written else "crashed"

    @property
    def has_begun(self) -> bool:
        return bool(self.first_line())

    @property
    def scratch(self) -> Path:
        return self.path / "work"

    def empty(self) -> Path:
        (self.path / "empty").mkdir(exist_ok=True)
        return self.path / "empty"


class Store(Protocol):
    def create(self, run_id: str) -> StoredRun:
        """A run that begins with its first append. The id is well formed, and names no run."""

    def find(self, run_id: str) -> StoredRun | None:
        """The id is well formed."""

    def page(
        self, offset: int, limit: int | None, without: tuple[str, ...] = ()
    ) -> tuple[Sequence[StoredRun], int]:
        """Some runs, newest first, and the count of all.

        `without` are starts of agents' names. With any, files also leave out the runs of batches.
        """

    def mark_reported(self, run_id: str) -> None:
        """Its batch has written a row that it will keep. The run's next event ends the mark."""

    def idle(self, seconds: float, keep: int) -> Sequence[StoredRun]:
        """The runs without an event for so long, apart from the `keep` newest of all runs."""
