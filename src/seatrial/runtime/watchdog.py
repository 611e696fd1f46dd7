"""Stop a step from outside: when the run's time is up, or when `runs cancel` asks."""

import asyncio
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
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(POLL_S, self._poll)
        self._step: asyncio.Timeout | None = None
        self._cancelled = False
        self._outer = PAUSE.set(self._paused)

    def close(self) -> None:
        self._timer.cancel()
        PAUSE.reset(self._outer)

    @asynccontextmanager
    async def guard(self, *, timed: bool) -> AsyncIterator[None]:
        """Raises `Halted`, before the block or in the midst of it."""
        limit = self._run.state.rules.limits.seconds if timed else None
        left = None if limit is None else limit - self._run.elapsed
        if not (self._cancelled or (left is not None and left <= 0)):
            step = self._step = asyncio.timeout(left)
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
        """The block must not await: the step's deadline moves only afterwards."""
        since = self._loop.time()
        with self._run.paused():
            yield
        if (step := self._step) and (deadline := step.when()) and not step.expired():
            step.reschedule(deadline + self._loop.time() - since)

    def _poll(self) -> None:
        self._cancelled = self._must_stop()
        if not self._cancelled:
            self._timer = self._loop.call_later(POLL_S, self._poll)
        elif self._step and not self._step.expired():
            self._step.reschedule(self._loop.time())
