"""A batch's client: upload what the output lacks, and write each row as its run settles."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import replace

from seatrial.batch.book import Book
from seatrial.batch.errors import ERRORS_IN_A_ROW, raised
from seatrial.batch.ledger import Entry
from seatrial.batch.rows import Row, error_row
from seatrial.cluster import workflows
from seatrial.cluster.batches import Batches, Settled, Standing, Work
from seatrial.cluster.database import DatabaseStore, Trees
from seatrial.cluster.departure import Departure
from seatrial.cluster.submission import decoded
from seatrial.cluster.temporal import Temporal
from seatrial.core.budget import Cost
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import result_of
from seatrial.runtime.spending.purse import cost_shortage
from seatrial.store.runs import begun_run, new_run_id

STOPPED = Problem("ABORTED", "the batch was stopped")
POLL_S = 0.1

_CHUNK_INPUTS, _CHUNK_CHARACTERS, _CHUNK_S = 500, 4 << 20, 1.0
_LOOKOUT_S = 10.0


class Cluster(Struct, frozen=True):
    temporal: Temporal
    batches: Batches
    store: DatabaseStore
    trees: Trees


class Lookout:
    """Starts a workflow again if it was ended from outside, and tells of a want of workers."""

    def __init__(self, temporal: Temporal, queue: str, operator: Operator) -> None:
        self._temporal, self._queue, self._operator = temporal, queue, operator
        self._next, self._said, self._idle_looks = 0.0, "", 0

    async def look(self, kind: str, id: str, *, is_idle: bool = False) -> None:
        """`is_idle` says that inputs are queued, and none has been taken."""
        self._idle_looks *= is_idle
        if time.monotonic() < self._next:
            return
        code, said = "NO_WORKER", ""
        try:
            await self._temporal.revive(kind, id, self._queue)
            if not await self._temporal.has_workers(self._queue):
                said = (
                    f"no worker polls the queue `{self._queue}`, so the work waits for one; "
                    "`seatrial worker --help` says how to start it"
                )
            elif (looks := self._idle_looks + is_idle) > 1:
                said = (
                    f"workers poll the queue `{self._queue}`, but none takes the work; "
                    "see that they use the same database as this command"
                )
            else:
                self._idle_looks = looks
        except SeatrialError as error:
            code, said = error.problem.code, f"{error}; the work goes on once it is back"
        if said and said != self._said:
            self._operator.note("warn", code, said)
        self._next, self._said = time.monotonic() + _LOOKOUT_S, said


class Following:
    """One round of a batch. The store in use must be the cluster's."""

    def __init__(self, cluster: Cluster, book: Book, round: str, queue: str) -> None:
        self._cluster, self._book, self._round, self._queue = cluster, book, round, queue
        self._any_worked = False
        self.is_uploaded = False

    async def upload(self, agent: str, workspace: str | None, departure: Departure) -> None:
        """`workspace` is for the inputs that have none. The first runs begin meanwhile."""
        cluster, batch = self._cluster, self._book.id
        for chunk in self._chunks(agent, workspace, departure):
            cluster.batches.add(batch, self._round, chunk)
            await cluster.temporal.wake(workflows.BATCH, batch, self._queue)
            self._deliver()
        self.is_uploaded = True

    async def follow(self, operator: Operator) -> Problem | None:
        """Until nothing runs any more. Gives what stopped the batch, if anything did."""
        book, lookout = self._book, Lookout(self._cluster.temporal, self._queue, operator)
        while True:
            standing = self._standing()
            stop, delivered = self._stop(standing), self._deliver()
            if book.tally.rows == book.tally.inputs:
                standing = self._standing()
                is_common = standing.errors >= ERRORS_IN_A_ROW or not self._any_worked
                return standing.cause if is_common else None
            if not (delivered or standing.running) and (stop or not standing.has_queued):
                return stop
            await lookout.look(
                workflows.BATCH, book.id, is_idle=not (standing.running or delivered)
            )
            await asyncio.sleep(0 if delivered == _CHUNK_INPUTS else POLL_S)

    def _standing(self) -> Standing:
        book, standing = self._book, self._cluster.batches.standing(self._book.id)
        if standing is None or standing.round != self._round:
            message = "another command has taken the batch over, or it was deleted"
            raise SeatrialError("CONFLICT", message)
        usd = standing.spent_before + self._cluster.store.spent(book.id)
        if usd != book.spent.usd:
            book.spent = Cost(usd, book.spent.estimated)
            book.on_change()
        return standing

    def _stop(self, standing: Standing) -> Problem | None:
        if standing.stopped:
            return STOPPED
        if standing.errors >= ERRORS_IN_A_ROW:
            return standing.cause
        error = cost_shortage(standing.cap, self._book.spent.usd)
        return error.problem if error else None

    def _chunks(self, agent: str, shared: str | None, departure: Departure) -> Iterator[list[Work]]:
        book, chunk, size, since = self._book, [], 0, time.monotonic()
        trees = self._cluster.trees
        for place, entry in enumerate(book.pending()):
            input = entry.input
            try:
                own = input.workspace and departure.input(trees, Path(input.workspace))
            except (SeatrialError, OSError) as error:
                book.finish(entry, raised(input.id, error, entry.run_id)[0])
                continue
            book.begin(entry, run_id := entry.run_id or new_run_id())
            label = Entry(entry.key, replace(input, task="", workspace=None), run_id)
            chunk.append(Work(run_id, place, encode(label), input.task, agent, own or shared))
            size += len(input.task)
            is_full = len(chunk) == _CHUNK_INPUTS or size > _CHUNK_CHARACTERS
            if is_full or time.monotonic() > since + _CHUNK_S:
                yield chunk
                chunk, size, since = [], 0, time.monotonic()
        if chunk:
            yield chunk

    def _deliver(self) -> int:
        book, batches, done = self._book, self._cluster.batches, []
        for settled in batches.undelivered(book.id, self._round, _CHUNK_INPUTS):
            entry = decoded(settled.label, Entry)
            if row := self._row(entry, settled):
                self._any_worked |= row.verdict not in ("error", "invalid")
                book.spent = Cost(book.spent.usd, book.spent.estimated or row.cost.estimated)
                book.finish(entry, row)
                done.append(settled.run)
        if done:
            batches.delivered(done)
        return len(done)

    def _row(self, entry: Entry, settled: Settled) -> Row | None:
        """`None` if a timer or a person has just set the run going again."""
        run, id = begun_run(settled.run), entry.input.id
        if problem := settled.problem:
            return raised(
                id, SeatrialError(problem.code, problem.message), run.id if run else None
            )[0]
        if run is None:
            return error_row(id, Problem("NOT_FOUND", f"the run `{settled.run}` was pruned"))
        try:
            state = read_run(run).state
            return self._book.row_for(entry, result_of(run, state)) if state.ended else None
        except (SeatrialError, OSError) as error:
            return raised(id, error, run.id)[0]
