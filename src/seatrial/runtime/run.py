"""A state, and the journal that it comes from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.fold import fold
from seatrial.core.state import State
from seatrial.runtime.rights.redaction import Redactor
from seatrial.store.interface import Writer


class Run:
    """`watchers` are told of each event once it is stored. `is_stored` is of the latest."""

    def __init__(self, journal: Writer, state: State, redactor: Redactor) -> None:
        self.state, self.redactor = state, redactor
        self.watchers: list[Callable[[ev.Event], None]] = []
        self._journal, self.is_stored = journal, True
        self._origin = time.monotonic() - state.elapsed
        self._pauses, self._paused_at = 0, 0.0

    @property
    def elapsed(self) -> float:
        """Seconds for which the run has been driven, in this process and in earlier ones."""
        return (self._paused_at if self._pauses else time.monotonic()) - self._origin

    @property
    def is_paused(self) -> bool:
        return self._pauses > 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The clock stands while any such block is open."""
        if not self._pauses:
            self._paused_at = time.monotonic()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._origin += time.monotonic() - self._paused_at

    def record(self, event: ev.Event) -> None:
        """Raises if the event cannot be stored, unless the run is at its end anyway."""
        event = self.redactor.event(replace(event, elapsed=round(self.elapsed, 3)))
        self.state = fold(self.state, event)
        try:
            self._journal.append(event, self.state)
            self.is_stored = True
        except OSError:
            self.is_stored = False
            if not (self.state.failure or isinstance(event, ev.Promoted | ev.Rested | ev.Ended)):
                raise
        for watcher in self.watchers:
            watcher(event)
