"""A worker's life: poll until it is told to stop, then hand its runs on."""

import asyncio
import logging
import threading
from contextlib import suppress
from datetime import timedelta

from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from seatrial.cluster import workflows
from seatrial.cluster.activities import Activities
from seatrial.cluster.log import Log
from seatrial.cluster.slice import Station
from seatrial.cluster.temporal import Temporal
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.core.version import VERSION
from seatrial.models.throttle import Throttles

_SWEEP_S = 3600
_LONGEST_GRACE_S = 365 * 86400  # as good as for ever, and within what a `timedelta` holds


async def serve(station: Station, temporal: Temporal, concurrency: int, grace: float) -> int:
    """Until it is cancelled. Gives the number of slices that it has done."""
    activities, log, queue = Activities(station, temporal), station.log, station.queue
    library = logging.getLogger("temporalio")
    library.addHandler(_Relay(log))
    library.propagate = False
    beat, patience = workflows.SILENCE / 5, timedelta(seconds=min(grace, _LONGEST_GRACE_S))
    workers = (
        Worker(
            temporal.client,
            task_queue=queue,
            workflows=[workflows.RunWorkflow, workflows.BatchWorkflow],
            activities=[activities.feed, activities.give_up],
            workflow_runner=UnsandboxedWorkflowRunner(),
            # Without a cache no workflow sticks to this worker, so none waits for it if it dies.
            max_cached_workflows=0,
            max_concurrent_activities=1000,  # one for each batch that is under way
            build_id=VERSION,
            max_heartbeat_throttle_interval=beat,
            graceful_shutdown_timeout=patience,
        ),
        Worker(
            temporal.client,
            task_queue=workflows.slices_queue(queue),
            activities=[activities.slice],
            max_concurrent_activities=concurrency,
            build_id=VERSION,
            max_heartbeat_throttle_interval=beat,
            graceful_shutdown_timeout=patience,
        ),
    )
    with Throttles(log).shared():
        polling = [asyncio.create_task(worker.run()) for worker in workers]
    facts = f"worker={temporal.client.identity} queue={queue} concurrency={concurrency}"
    log.note("ok", "WORKER_STARTED", facts)
    with suppress(asyncio.CancelledError):
        while not any(task.done() for task in polling):
            threading.Thread(target=_sweep, args=(station,), daemon=True).start()
            await asyncio.wait(polling, timeout=_SWEEP_S, return_when="FIRST_COMPLETED")
    station.stopping.set()
    said = f"runs={activities.under_way} are handed on once their calls end, within {grace:g} s"
    log.note("ok", "WORKER_STOPPING", said)
    await asyncio.gather(*(worker.shutdown() for worker in workers))
    for outcome in await asyncio.gather(*polling, return_exceptions=True):
        if isinstance(outcome, Exception):
            message = f"Temporal at `{temporal.address}` no longer serves the worker"
            details = printable(shorten(str(outcome.__cause__ or outcome), 400))
            raise SeatrialError("NETWORK_ERROR", message, details=details)
    return activities.slices


def _sweep(station: Station) -> None:
    station.trees.sweep()
    station.store.sweep()


class _Relay(logging.Handler):
    """The library's errors, as lines of the worker's log."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.ERROR)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.note("warn", "TEMPORAL", shorten(record.getMessage(), 400))
