"""Work through a batch's pending inputs in this process, a bounded number at once."""

import asyncio
import random
import sqlite3
from collections.abc import Iterator

from msgspec.structs import replace

from seatrial.batch.book import Book
from seatrial.batch.errors import OUTAGE_WAITS_S, Breaker, is_outage, raised
from seatrial.batch.ledger import Entry
from seatrial.batch.rows import Row
from seatrial.batch.runner import Runner
from seatrial.core.budget import Cost
from seatrial.core.events import Event, Started
from seatrial.core.exits import Exit
from seatrial.core.problem import Problem
from seatrial.models.throttle import Throttles
from seatrial.runtime.job import Options
from seatrial.runtime.spending.purse import Purse
from seatrial.store.interface import BATCH_MARK
from seatrial.store.runs import new_run_id
from seatrial.store.syncing import resting_on

_Ending = tuple[Row | None, Problem | None]


class Pool:
    def __init__(self, book: Book, runner: Runner, options: Options, purse: Purse) -> None:
        self._book, self._runner, self._options, self._purse = book, runner, options, purse
        self._breaker = Breaker()

    async def work(self, jobs: int) -> Problem | None:
        """What stopped the batch, if anything did."""
        book, purse = self._book, self._purse
        book.recount()
        purse.spent, purse.on_payment = book.spent, self._paid
        try:
            with Throttles(self._options.operator).shared(), resting_on(book.sync):
                await self._dispatch(book.pending(), jobs)
        finally:
            book.recount()
        if fault := self._breaker.common_fault:
            return fault
        shortage = purse.shortage() if book.tally.rows < book.tally.inputs else None
        return shortage.problem if shortage else None

    async def _dispatch(self, entries: Iterator[Entry], jobs: int) -> None:
        running: set[asyncio.Task[None]] = set()
        ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
        try:
            while True:
                while len(running) < jobs and (entry := self._next(entries)):
                    running.add(task := asyncio.create_task(self._take(entry)))
                    task.add_done_callback(ended.put_nowait)
                if not running:
                    return
                running.remove(task := await ended.get())
                task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _next(self, entries: Iterator[Entry]) -> Entry | None:
        """With the purse empty, a run that was begun may still get to its end for nothing."""
        if self._breaker.is_tripped:
            return None
        return next((each for each in entries if each.run_id or not self._purse.shortage()), None)

    def _paid(self, cost: Cost) -> None:
        self._book.spent += cost
        self._book.on_change()

    async def _take(self, entry: Entry) -> None:
        row, problem = await self._attempt(entry)
        if row and is_outage(row, problem) and self._breaker.was_well:
            row, problem = await self._outwait(replace(entry, run_id=row.run_id))
        if row:
            self._breaker.take(row, problem)
            self._book.finish(entry, row)

    async def _outwait(self, entry: Entry) -> _Ending:
        """The run keeps its place meanwhile, so that an outage meets no further inputs."""
        said = "the provider has stopped answering, so runs wait for it, for up to three minutes"
        self._options.operator.note("warn", "PROVIDER_DOWN", said)
        for number, seconds in enumerate(OUTAGE_WAITS_S):
            successes = self._breaker.successes
            await asyncio.sleep(seconds * random.uniform(0.5, 1))
            row, problem = await self._attempt(entry)
            # During the first wait, runs from before the outage still come to their end.
            is_alone = number and self._breaker.successes > successes
            if is_alone or not (row and is_outage(row, problem)):
                break
        return row, problem

    async def _attempt(self, entry: Entry) -> _Ending:
        """There is no row if the batch's cap held the run up."""
        run_id, is_held = entry.run_id, False

        def admit() -> None:
            nonlocal is_held
            if shortage := self._purse.shortage():
                is_held = True
                raise shortage

        def watch(event: Event) -> None:
            nonlocal run_id
            if isinstance(event, Started):
                self._book.begin(entry, run_id := event.run_id)

        options = replace(self._options, watch=watch, run_id=new_run_id() + BATCH_MARK)
        options = replace(self._purse.paying(options), admit=admit)
        try:
            result = await self._runner.run(entry.input, entry.run_id, options)
            if is_held and result.exit is not Exit.COMPLETED:
                return None, None
            return self._book.row_for(entry, result), result.problem
        except sqlite3.Error:
            raise  # without its ledger, the batch cannot go on
        except Exception as error:
            return raised(entry.input.id, error, run_id)
