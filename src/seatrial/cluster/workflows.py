"""The two Temporal workflows. They pass identifiers only: all else is in the database.

Their names and the order of their commands are a stored format, since open histories are replayed.
"""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

RUN, BATCH, WAKE = "seatrial.run", "seatrial.batch", "wake"
SLICE, GIVE_UP, FEED = "seatrial.slice", "seatrial.give-up", "seatrial.feed"

SILENCE = timedelta(seconds=15)  # a worker without a heartbeat for this long loses its runs
ATTEMPTS = 6  # at one slice, so that an input which kills its worker does not kill them all
LAPS = 50  # activities in one history, which is replayed whole for each workflow task
# The run's own caps bound a slice, and a dead worker is found by its silence.
_LONGEST_SLICE = timedelta(days=30)
_LONGEST_OUTAGE = timedelta(days=1)
_STEADY = RetryPolicy(maximum_interval=timedelta(seconds=10))


def workflow_id(kind: str, id: str, queue: str) -> str:
    """With the queue, so that a batch can leave one that no worker polls."""
    return f"{kind}/{queue}/{id}"


def slices_queue(queue: str) -> str:
    """Slices have a queue of their own, so that busy workers still feed their batches."""
    return f"{queue}.slices"


class _Wakeable:
    """A workflow that is woken during an activity looks at the database once more."""

    def __init__(self) -> None:
        self._woken = False

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        self._woken = True


@workflow.defn(name=RUN)
class RunWorkflow(_Wakeable):
    """A slice gives the seconds until the next one is due, or `None` if none is."""

    @workflow.run
    async def run(self, run_id: str) -> None:
        for _ in range(LAPS):
            self._woken = False
            pause = await self._slice(run_id)
            if pause is None and not self._woken:
                return
            if pause:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._woken, timeout=pause)
        workflow.continue_as_new(run_id)

    async def _slice(self, run_id: str) -> float | None:
        try:
            pause: float | None = await workflow.execute_activity(
                SLICE,
                run_id,
                task_queue=slices_queue(workflow.info().task_queue),
                start_to_close_timeout=_LONGEST_SLICE,
                heartbeat_timeout=SILENCE,
                retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            await workflow.execute_activity(
                GIVE_UP,
                run_id,
                schedule_to_close_timeout=_LONGEST_OUTAGE,
                heartbeat_timeout=SILENCE,
                retry_policy=_STEADY,
            )
            return None
        return pause


@workflow.defn(name=BATCH)
class BatchWorkflow(_Wakeable):
    """Each feed keeps the window full for a while, and says whether there is more to do.

    The runs are not its children, so its history does not grow with their number, and it can
    continue as new while some are slow.
    """

    @workflow.run
    async def run(self, batch: str) -> None:
        for _ in range(LAPS):
            self._woken = False
            more = await workflow.execute_activity(
                FEED,
                batch,
                schedule_to_close_timeout=_LONGEST_OUTAGE,
                heartbeat_timeout=SILENCE,
                retry_policy=_STEADY,
            )
            if not (more or self._woken):
                return
            if workflow.info().is_continue_as_new_suggested():
                break
        workflow.continue_as_new(batch)
