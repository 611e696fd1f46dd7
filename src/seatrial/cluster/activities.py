"""The work behind the workflows. Whatever blocks runs on a thread, so heartbeats never wait."""

import asyncio
import contextvars
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from seatrial.batch.errors import ERRORS_IN_A_ROW
from seatrial.cluster import workflows
from seatrial.cluster.slice import Station, run_slice
from seatrial.cluster.temporal import Temporal
from seatrial.core.problem import Problem, SeatrialError
from seatrial.runtime.spending.purse import cost_shortage
from seatrial.store.interface import ClaimLost, StoreLost

T = TypeVar("T")

_BEAT_S = 2.0
_FEED_S = 60.0
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.05, 0.5
_LINGERING_S = 60.0  # a run that takes longer is looked after, in case its workflow was ended
_STARTS_AT_ONCE = 32


class Activities:
    def __init__(self, station: Station, temporal: Temporal) -> None:
        self._station, self._temporal, self._queue = station, temporal, station.queue
        self._batches = station.batches
        self.slices = self.under_way = 0

    @activity.defn(name=workflows.SLICE)
    async def slice(self, run_id: str) -> float | None:
        dismissed = threading.Event()
        self.under_way += 1
        async with self._supervised(run_id):
            attempt = activity.info().started_time
            work = _on_thread(partial(run_slice, self._station, run_id, attempt, dismissed))
            try:
                pause = await asyncio.shield(work)
            except asyncio.CancelledError:
                # To cancel the run itself would record an ending, which another worker would obey.
                dismissed.set()
                work.add_done_callback(lambda done: done.exception())
                if not self._station.stopping.is_set():
                    self._station.log.about(run_id).note("warn", "RUN_LOST", _TAKEN_OVER)
                    await asyncio.wait([work])  # its place is free only then
                raise
            finally:
                self.under_way -= 1
        self.slices += 1
        return pause

    @activity.defn(name=workflows.GIVE_UP)
    async def give_up(self, run_id: str) -> None:
        def settle() -> None:
            turns = self._batches.turns
            if turn := turns.take(run_id, self._queue, activity.info().started_time):
                turns.settle(turn, problem=_GIVEN_UP, error=_GIVEN_UP)
                self._station.log.about(run_id).note("warn", "RUN_GIVEN_UP", _GIVEN_UP.message)

        async with self._supervised(run_id):
            await _on_thread(settle)

    @activity.defn(name=workflows.FEED)
    async def feed(self, batch: str) -> bool:
        async with self._supervised():
            reviving = asyncio.create_task(self._revive(batch))
            try:
                return await self._keep_full(batch)
            finally:
                reviving.cancel()

    async def _keep_full(self, batch: str) -> bool:
        wake = partial(self._temporal.wake, workflows.RUN, queue=self._queue)
        end, pause = time.monotonic() + _FEED_S, _SHORTEST_POLL_S
        while time.monotonic() < end and not self._station.stopping.is_set():
            if (marked := await _on_thread(partial(self._filled, batch))) is None:
                return False
            for first in range(0, len(marked), _STARTS_AT_ONCE):
                some = marked[first : first + _STARTS_AT_ONCE]
                await asyncio.gather(*(wake(run_id) for run_id, _ in some))
                await _on_thread(partial(self._batches.woken, some))
            pause = _SHORTEST_POLL_S if marked else min(pause * 1.5, _LONGEST_POLL_S)
            await asyncio.sleep(pause)
        return True

    async def _revive(self, batch: str) -> None:
        """The feeding itself reports an outage, and the next feed tries this again."""
        with suppress(SeatrialError, _Lost):
            for run_id in await _on_thread(partial(self._batches.lingering, batch, _LINGERING_S)):
                await self._temporal.revive(workflows.RUN, run_id, self._queue)

    def _filled(self, batch: str) -> list[tuple[str, int]] | None:
        """The runs to wake. `None` once nothing runs, and nothing more may start."""
        if (standing := self._batches.standing(batch)) is None:
            said = f"batch={batch} is not in this worker's database, so its client may use another"
            self._station.log.note("warn", "BATCH_UNKNOWN", said)
        if standing is None or standing.queue != self._queue:
            return None
        may_start = standing.has_queued and not standing.stopped
        if may_start := may_start and standing.errors < ERRORS_IN_A_ROW:
            spent = standing.spent_before + self._station.store.spent(batch)
            may_start = not cost_shortage(standing.cap, spent)
        if may_start:
            self._batches.fill(batch)
        return self._batches.unwoken(batch) if may_start or standing.running else None

    @asynccontextmanager
    async def _supervised(self, run_id: str | None = None) -> AsyncIterator[None]:
        """With heartbeats. A failure's text goes to the log, and only its kind into the history."""

        async def beat() -> None:
            while True:
                await asyncio.sleep(_BEAT_S)
                activity.heartbeat()

        log = self._station.log.about(run_id) if run_id else self._station.log
        beating, kind = asyncio.create_task(beat()), None
        try:
            yield
        except _Lost as lost:
            kind = "RUN_LOST" if lost.is_claim else "DATABASE_LOST"
            log.note("warn", kind, str(lost))
        except SeatrialError as error:
            log.note("warn", kind := error.problem.code, str(error))
        except Exception as error:
            log.note("warn", kind := "INTERNAL_ERROR", f"{type(error).__name__}: {error}")
        finally:
            beating.cancel()
        if kind:
            raise ApplicationError(kind, type=kind) from None


_TAKEN_OVER = "Temporal has given the run to another worker, or has ended its workflow"
_GIVEN_UP = Problem(
    "TIMEOUT",
    f"{workflows.ATTEMPTS} workers in a row died, froze or lost the database during the run",
)


class _Lost(Exception):
    def __init__(self, lost: StoreLost) -> None:
        super().__init__(lost.problem.message)
        self.is_claim = isinstance(lost, ClaimLost)


def _on_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """On a daemon, since a pool's thread would keep a worker alive past its grace."""
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()

    def perform() -> None:
        try:
            done.set_result(work())
        except StoreLost as lost:
            done.set_exception(_Lost(lost))
        except BaseException as error:
            done.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=(perform,), daemon=True).start()
    return asyncio.wrap_future(done)
