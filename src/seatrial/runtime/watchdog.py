"""Stop a step from outside: when the run's time is up, or when `runs cancel` asks."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from seatrial.core.events import Failed
from seatrial.core.exits import Exit
from seatrial.core.operator import PAUSE
from seatrial.core.problem import Problem
from seatrial.runtime.run import Run

POLL_S = 0.2  # the store is polled, because a signal would hit the whole of a library's host

CANCELLED = Failed(exit=Exit.ABORTED, problem=Problem("ABORTED", "the run was cancelled"))


class Halted(Exception):
    def __init__(self, failure: Failed) -> None:
        self.failure = failure


class Watchdog:
    """The run is cancelled once `must_stop` says so."""

    def __init__(self, run: Run, must_stop: Callable[[], bool]) -> None:
        self._run, self._must_stop = run, must_stop
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._timer = self._loop.call_later(POLL_S, self._poll)
        self._step: asyncio.Timeout | None = None
        self._limit: float | None = None  # the run's, if it binds that step
        self._cancelled = False
        self._pause_parent, self._token = PAUSE.get(), PAUSE.set(self._paused)

    def close(self) -> None:
        self._timer.cancel()
        PAUSE.reset(self._token)

    @asynccontextmanager
    async def guard(self, *, timed: bool) -> AsyncIterator[None]:
        """Raises `Halted`, before the block or in the midst of it."""
        limit = self._limit = self._run.state.rules.limits.seconds if timed else None
        left = None if limit is None else limit - self._run.elapsed
        if not (self._cancelled or (left is not None and left <= 0)):
            step = self._step = asyncio.timeout(None if self._run.is_paused else left)
            try:
                async with step:
                    await asyncio.sleep(0)  # a cancellation lands here, before the step's effects
                    yield
                return
            except TimeoutError:
                if not step.expired():
                    raise
            finally:
                self._step = None
        if self._cancelled:
            raise Halted(CANCELLED)
        problem = Problem("TIME_LIMIT", f"the run reached its time limit of {limit:g} s")
        raise Halted(Failed(exit=Exit.TIME_LIMIT, problem=problem))

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """The runs that wait for this one pause too, as far as they are on the caller's thread."""
        if threading.get_ident() != self._thread:
            yield
            return
        try:
            with self._pause_parent(), self._run.paused():
                self._move_deadline()
                yield
        finally:
            self._move_deadline()

    def _move_deadline(self) -> None:
        step, run = self._step, self._run
        if step and self._limit is not None and not (self._cancelled or step.expired()):
            deadline = self._loop.time() + self._limit - run.elapsed
            step.reschedule(None if run.is_paused else deadline)

    def _poll(self) -> None:
        self._cancelled = self._must_stop()
        if not self._cancelled:
            self._timer = self._loop.call_later(POLL_S, self._poll)
        elif self._step and not self._step.expired():
            self._step.reschedule(self._loop.time())
