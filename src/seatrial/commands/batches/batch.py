"""`batch`: run an agent on many inputs, and write a row for each."""

import asyncio

from msgspec.structs import replace

from seatrial.batch.pool import Pool
from seatrial.batch.runner import Runner
from seatrial.commands.batches import setup
from seatrial.commands.batches.outcome import (
    INTERRUPTED,
    Batched,
    concluded,
    rehearsed,
    show_progress,
)
from seatrial.commands.batches.parameters import Batch
from seatrial.commands.choices import connect
from seatrial.commands.cluster_access import addresses, temporal_address
from seatrial.commands.context import Context, DryRun
from seatrial.commands.trials.setup import failing, jobs_for
from seatrial.commands.working.work import warn_if_stale
from seatrial.models.model import chosen_by_environment
from seatrial.runtime.spending.purse import Purse


async def batch(given: Batch, context: Context) -> Batched | DryRun:
    if temporal_address(given) or given.database or given.queue or given.stop:
        addresses(given)
        from seatrial.commands.batches import on_cluster

        return await on_cluster.batch(given, context)
    subject, cap = setup.subject_for(given), setup.cap_for(given)
    warn_if_stale(subject.path, context)
    connection = connect(given, subject.folder.manifest.model, context)
    jobs, options = jobs_for(given.jobs, [connection]), setup.options_for(given, subject, context)
    overriding = bool(given.model or chosen_by_environment())
    runner = Runner(subject.job, subject.flow, connection, overriding)
    with setup.book_for(given, subject, connection.model.name, context) as book:
        book.reopen(book.resumed_by_hand())
        async with connection:
            if book.tally.rows < book.tally.inputs:
                with failing(subject, context):
                    await runner.prepare(options, context.operator)
            if given.dry_run:
                book.recount()
                return rehearsed(book, connection.model.name, cap)
            show_progress(book, context)
            pool = Pool(book, runner, replace(options, batch=book.id), Purse(cap))
            try:
                stop = await pool.work(jobs)
            except asyncio.CancelledError:
                stop = INTERRUPTED
        return concluded(book, stop, context)
