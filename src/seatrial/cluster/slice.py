"""One slice of one run: take the input, drive its run for a while, and note what came of it."""

import asyncio
import dataclasses
import random
import threading
import time
from datetime import datetime
from pathlib import Path

from seatrial.batch.errors import ERRORS_IN_A_ROW, OUTAGE_WAITS_S, Breaker, is_outage, raised
from seatrial.batch.rows import row_of, was_cancelled
from seatrial.cluster.assembly import assemble
from seatrial.cluster.batches import Batches
from seatrial.cluster.database import DatabaseStore, Trees
from seatrial.cluster.grants import Grants
from seatrial.cluster.log import Log
from seatrial.cluster.submission import Order, Setup, decoded
from seatrial.cluster.turns import Turn
from seatrial.core import events as ev
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.models.admission import ADMISSION
from seatrial.runtime.job import Options
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result, result_of
from seatrial.runtime.slices import SliceOver, sliced
from seatrial.runtime.spending.purse import cost_shortage
from seatrial.store.runs import begun_run, using

_HEARD = (ev.Answered, ev.Received, ev.Returned)
_LOOK_S = 0.25  # a workflow may take hundreds of steps a second, and need not ask before each


@dataclasses.dataclass(frozen=True, kw_only=True)
class Station:
    """What a worker's slices share. `seconds` is the length of one, and `empty` an empty folder."""

    batches: Batches
    store: DatabaseStore
    trees: Trees
    grants: Grants
    queue: str
    log: Log
    seconds: float
    empty: Path
    stopping: threading.Event = dataclasses.field(default_factory=threading.Event)


def run_slice(
    station: Station, run_id: str, attempt: datetime, dismissed: threading.Event
) -> float | None:
    """The seconds until the run's next slice, if one is to come. Raises `StoreLost`.

    It blocks, on an event loop of its own. `dismissed` is set once Temporal has given it up.
    """
    if turn := station.batches.turns.take(run_id, station.queue, attempt):
        ADMISSION.set(station.grants.require_model)
        with using(station.store.for_batch(turn.batch)):
            return _Slice(station, turn, dismissed).run()
    return station.batches.turns.pause(run_id, station.queue)


class _Slice:
    def __init__(self, station: Station, turn: Turn, dismissed: threading.Event) -> None:
        self._station, self._turn, self._dismissed = station, turn, dismissed
        self._turns, self._log = station.batches.turns, station.log.about(turn.run)
        self._deadline = time.monotonic() + station.seconds
        self._next_look = 0.0
        self._has_called = self._is_stopped = self._is_capped = False

    def run(self) -> float | None:
        turns, turn = self._turns, self._turn
        try:
            result = self._result()
        except SliceOver:
            if not self._is_stopped:
                self._log.note("ok", "RUN_HANDED_ON", "its slice is over")
                return 0
            result = None
        except Exception as error:
            return self._failed(error)
        if result is None or (self._is_capped and result.exit is not Exit.COMPLETED):
            self._log.note("ok", "RUN_HELD", "its batch is stopped, or has spent its cap")
            turns.put_back(turn)
            return None
        row, breaker = row_of("", result), Breaker()
        if is_outage(row, result.problem):
            waited = turns.postpone(turn, len(OUTAGE_WAITS_S))
            if waited is not None:
                self._log.note("warn", "PROVIDER_DOWN", "it will be tried again")
                return OUTAGE_WAITS_S[waited] * random.uniform(0.5, 1)
        breaker.take(row, result.problem)
        is_error, due = row.verdict == "error", result.waiting.due if result.waiting else None
        weight = ERRORS_IN_A_ROW if breaker.is_tripped else 1
        turns.settle(turn, due=due, error=breaker.common_fault, weight=weight, worked=not is_error)
        # Only the code is logged, since a message may quote a task or an answer.
        cause = f" cause={result.problem.code}" if is_error and result.problem else ""
        facts = f"exit={result.exit.value} turns={result.turns} usd={result.cost.usd:.6f}{cause}"
        self._log.note("warn" if is_error else "ok", "RUN_ENDED", facts)
        return turns.pause(turn.run, self._station.queue) if due else None

    def _result(self) -> Result | None:
        """`None` if the batch holds the run back."""
        station, turn = self._station, self._turn
        past = _past(turn.run)
        order = decoded(turn.order, Order) if turn.order else Order()
        if past and past.state.ended and _has_nothing_to_do(past, turn):
            return result_of(past.folder, past.state)
        if past and any(isinstance(event, _HEARD) for event in past.events[turn.base :]):
            order = Order()  # an earlier attempt has passed it on
        if self._is_over():
            raise SliceOver
        setup, task = decoded(turn.setup, Setup), decoded(turn.task, str)
        limits = decoded(turn.limits, Limits) if turn.limits else setup.limits
        assembly = assemble(station.trees.materialise(turn.agent), setup, limits)
        workspace = station.trees.materialise(turn.workspace) if turn.workspace else station.empty
        options = Options(
            workspace=workspace,
            run_id=turn.run,
            batch=turn.batch,
            operator=self._log,
            watch=self._watch,
            admit=self._admit,
        )
        options = assembly.permitted(station.grants, task, options)
        if past and past.state.question and order.answer and order.answer.approved:
            station.grants.require_approvable(past.state.question)
        self._log.note("ok", "RUN_RESUMED" if past else "RUN_STARTED", f"batch={turn.batch}")
        with sliced(self._is_over):
            return asyncio.run(assembly.drive(task, past, order, options))

    def _failed(self, error: Exception) -> float | None:
        """No other attempt would fare better, so the input settles. A timer still runs."""
        turn, past = self._turn, _past(self._turn.run)
        row, problem = raised("", error, turn.run if past else None)
        is_own = turn.order is not None or row.verdict == "invalid"
        rested = past and past.state.ended and past.state.rested
        due = rested.wait.due if turn.order and rested and rested.wait else None
        self._turns.settle(turn, problem=problem, due=due, error=None if is_own else problem)
        said = f"cause={problem.code}" + f" {problem.message}" * (not is_own)
        self._log.note("warn", "RUN_FAILED", said)
        return self._turns.pause(turn.run, self._station.queue) if due else None

    def _watch(self, event: ev.Event) -> None:
        self._has_called |= isinstance(event, ev.Replied | ev.Charged)

    def _is_over(self) -> bool:
        """Time ends only a slice that has called a model, so the caps bound their number."""
        now = time.monotonic()
        if self._station.stopping.is_set() or self._dismissed.is_set():
            return True
        if now >= self._next_look:
            self._next_look = now + _LOOK_S
            terms = self._turns.terms(self._turn)
            # A person's own word goes before a stop of the whole batch.
            self._is_stopped = terms.holds and terms.stopped and self._turn.order is None
            if self._is_stopped or not terms.holds:
                return True
        return self._has_called and now >= self._deadline

    def _admit(self) -> None:
        """Asked before each call, a subagent's too, so only those in flight overshoot the cap."""
        terms = self._turns.terms(self._turn)
        if terms.cap is None:
            return
        spent = terms.spent_before + self._station.store.spent(self._turn.batch)
        if error := cost_shortage(terms.cap, spent):
            self._is_capped = True
            raise error


def _past(run_id: str) -> PastRun | None:
    return read_run(run) if (run := begun_run(run_id)) else None


def _has_nothing_to_do(past: PastRun, turn: Turn) -> bool:
    """For a run that has an ending. One since it was taken up is what this turn was for."""
    assert past.state.ended
    if past.state.ended.exit is Exit.COST_LIMIT:
        return False  # only another try tells the batch's cap from its own, and costs nothing
    if len(past.events) > turn.base:
        return True
    if turn.order is not None:
        return False
    wait = past.state.rested and past.state.rested.wait
    waits = past.state.ended.exit is Exit.WAITING and not (wait and wait.due)
    return past.is_final or waits or was_cancelled(past.state.ended)
