"""`batch --temporal`: the workers drive the runs, and this process writes the rows."""

import asyncio
from functools import partial
from pathlib import Path

from seatrial.batch.places import held_ledger, ledger_of, output_at, own_paths
from seatrial.batch.shared import is_shared
from seatrial.cluster.client import Following
from seatrial.cluster.departure import Departure
from seatrial.cluster.grants import require_own_agents
from seatrial.cluster.restrictions import with_restrictions
from seatrial.cluster.submission import Setup
from seatrial.commands.batches import setup
from seatrial.commands.batches.outcome import Batched, concluded, rehearsed, show_progress
from seatrial.commands.batches.parameters import DEFAULT_WINDOW, MAX_WINDOW, Batch
from seatrial.commands.choices import connect
from seatrial.commands.cluster_access import reached
from seatrial.commands.context import Context, DryRun
from seatrial.commands.options import DEFAULT_QUEUE
from seatrial.commands.trials.setup import Subject, Unattended, failing
from seatrial.commands.working.work import warn_if_stale
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder.workflow_host import agents_near
from seatrial.models.model import chosen_by_environment
from seatrial.runtime.past.recipe import without_key
from seatrial.runtime.rights.permissions import Permissions
from seatrial.workspace.survey import require_workspace


async def batch(given: Batch, context: Context) -> Batched | DryRun:
    if given.stop:
        await _stop(given, context)
    subject, cap = setup.subject_for(given), setup.cap_for(given)
    warn_if_stale(subject.path, context)
    if given.jobs is not None and not 0 < given.jobs <= MAX_WINDOW:
        raise SeatrialError("INVALID_ARGUMENT", f"`--jobs` must be from 1 to {MAX_WINDOW:,}")
    model = connect(given, subject.folder.manifest.model, context, on_workers=True).model
    shared = Setup(
        model=without_key(model),
        overriding=bool(given.model or chosen_by_environment()),
        limits=subject.job.limits,
        permissions=_permissions(given, subject, context),
    )
    workspace = _shared_workspace(given, subject)
    own = own_paths(output_at(Path(given.output)))
    departure = Departure(shared.permissions, own, Unattended(context.operator))
    if _reads_settings(subject):
        place = given.workspace if is_shared(Path(given.inputs)) else given.inputs
        departure.warn(Path(place), travels=workspace is not None)
    if subject.flow:
        require_own_agents(subject.flow.machine, subject.path)
        with failing(subject, context):
            subject.flow.require_sound(overriding=shared.overriding)
    if given.dry_run:
        with setup.book_for(given, subject, model.name, context) as book:
            if given.stop:
                return DryRun((f"stop the batch {book.id}",), "no further call would begin")
            return rehearsed(book, model.name, cap)
    queue, jobs = given.queue or DEFAULT_QUEUE, given.jobs or DEFAULT_WINDOW
    async with reached(given, queue) as cluster:
        with setup.book_for(given, subject, model.name, context) as book:
            book.reopen(book.resumed_by_hand())
            terms = shared, queue, jobs, cap, book.spent.usd, given.stop
            opened = partial(cluster.batches.open, book.id, *terms)
            if book.tally.rows == book.tally.inputs:
                opened()  # which ends the queueing of inputs that are gone
                return concluded(book, None, context)
            invoked = agents_near(subject.path, subject.flow.machine) if subject.flow else ()
            agent = departure.agent(cluster.trees, subject.path, Path(given.workspace), invoked)
            tree = departure.workspace(cluster.trees, workspace) if workspace else None
            round = opened()
            said = f"the batch {book.id} is on the queue `{queue}`; Ctrl-C leaves it running"
            context.operator.note("ok", "ATTACHED", said)
            show_progress(book, context)
            following = Following(cluster, book, round, queue)
            try:
                await following.upload(agent, tree, departure)
                stop = await following.follow(context.operator)
            except asyncio.CancelledError:
                stop = _detached(given, following.is_uploaded, context)
            return concluded(book, stop, context)


async def _stop(given: Batch, context: Context) -> None:
    """Before all else, so that a faulty agent or lost inputs cannot keep a batch spending."""
    output, header = output_at(Path(given.output)), None
    if ledger_of(output).exists():
        with held_ledger(output, copy=given.dry_run) as (_, header):
            pass
    if not (header and header.on_cluster):
        message = f"no batch on a cluster has written `{given.output}`, so none can stop"
        raise SeatrialError("NOT_FOUND", message)
    if not given.dry_run:
        async with reached(given, given.queue or DEFAULT_QUEUE, create=False) as cluster:
            if not cluster.batches.stop(header.id):
                raise SeatrialError("NOT_FOUND", f"the batch {header.id} is not in this database")
        context.operator.note("ok", "BATCH_STOPPED", f"the batch {header.id} starts no more calls")


def _permissions(given: Batch, subject: Subject, context: Context) -> Permissions:
    inputs = Path(given.inputs).resolve()
    workspaces = [each.resolve() for each in inputs.glob("*") if each.is_dir()]
    if is_shared(place := inputs):
        workspaces.append(place := Path(given.workspace).resolve())
    asked = setup.options_for(given, subject, context).permissions
    return with_restrictions(asked, place, workspaces, settings=_reads_settings(subject))


def _reads_settings(subject: Subject) -> bool:
    return subject.job.reads_settings or bool(subject.flow and subject.flow.uses_workspace)


def _shared_workspace(given: Batch, subject: Subject) -> Path | None:
    """`.` is not uploaded unless a run needs it."""
    inputs = Path(given.inputs)
    if not ((subject.flow or subject.job).uses_workspace and is_shared(inputs)):
        return None
    return require_workspace(Path(given.workspace))


def _detached(given: Batch, is_uploaded: bool, context: Context) -> Problem:
    if given.stop:
        return Problem("ABORTED", "the batch is stopped, and its calls in flight are ending")
    which = "the batch" if is_uploaded else "the inputs that were uploaded"
    message = f"this command was interrupted, but the workers go on with {which}"
    return Problem("ABORTED", message, details=f"To stop them: `{context.again('--stop')}`.")
