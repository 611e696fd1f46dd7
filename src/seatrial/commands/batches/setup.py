"""From the options of `batch` to its agent, its inputs and its book, wherever it then runs."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from seatrial.batch.book import Book, open_book
from seatrial.batch.folders import folder_inputs
from seatrial.batch.inputs import Columns, Unchosen, file_inputs
from seatrial.batch.ledger import Header
from seatrial.batch.places import output_at, own_paths
from seatrial.batch.rows import Input
from seatrial.batch.shared import shared_digest
from seatrial.commands.batches.parameters import Batch
from seatrial.commands.choices import limits, permissions
from seatrial.commands.cluster_access import temporal_address
from seatrial.commands.context import Context, Failure
from seatrial.commands.trials.setup import Subject, Unattended, subject_at
from seatrial.commands.unused import refuse_unused
from seatrial.core.budget import Limits
from seatrial.core.problem import SeatrialError
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder
from seatrial.runtime.job import Options
from seatrial.runtime.spending.caps import with_environment


def subject_for(given: Batch) -> Subject:
    """Every cap is each run's, except that on cost. A run's own on that is its folder's."""
    subject = subject_at(Path(given.agent))
    own = subject.job.limits
    own = replace(limits(given, with_environment(own)), usd=own.usd)
    return Subject(subject.path, subject.folder, replace(subject.job, limits=own), subject.flow, ())


def cap_for(given: Batch) -> float | None:
    return limits(replace(given, max_axis=()), with_environment(Limits())).usd


def options_for(given: Batch, subject: Subject, context: Context) -> Options:
    """Inputs may be anyone's work, so `--trust` never reaches the hooks in a folder of them."""
    granted = permissions(given)
    if Path(given.inputs).is_dir() and given.trust:
        granted = replace(granted, trust=False, hosts=(*granted.hosts, *subject.job.hosts))
    if (subject.flow or subject.job).uses_workspace:
        granted = replace(granted, deny=(*granted.deny, *_hiding(given)))
    return Options(
        workspace=Path(given.workspace),
        permissions=granted,
        operator=Unattended(context.operator),
        dry_run=given.dry_run,
    )


@contextmanager
def book_for(given: Batch, subject: Subject, model: str, context: Context) -> Iterator[Book]:
    output, source = output_at(Path(given.output)), Path(given.inputs)
    if output.resolve().is_relative_to(source.resolve()):
        raise SeatrialError("INVALID_ARGUMENT", "`--output` must lie outside the inputs")
    schema = subject.job.checker.schema or (subject.flow and subject.flow.machine.schema("output"))
    workspace = ""
    if (subject.flow or subject.job).uses_workspace:
        workspace = shared_digest(Path(given.workspace), source, output, subject.path)
    header = Header(
        agent=subject.job.name,
        digest=folder_digest(load_folder(subject.path), subject.path),
        model=model,
        workspace=workspace,
        is_workflow=subject.flow is not None,
        on_cluster=bool(temporal_address(given)),
        fields=tuple((schema or {}).get("properties", ())),
    )
    inputs, operator = _until_cancelled(_inputs(given, source, subject, context)), context.operator
    with open_book(
        output,
        header,
        inputs,
        operator,
        retry=given.retry_failed,
        may_move=given.temporal is not None,
        dry_run=given.dry_run,
    ) as book:
        yield book


def _inputs(given: Batch, source: Path, subject: Subject, context: Context) -> Iterator[Input]:
    if not source.is_dir():
        schema = subject.flow.machine.schema("input") if subject.flow else None
        columns = Columns(id=given.id_column, inputs=given.input_column, schema=schema)
        try:
            yield from file_inputs(source, columns, context.operator)
        except Unchosen as error:
            hint = context.rehearsal("--input-column", error.guess)
            raise Failure(replace(error.problem, hint=hint)) from None
    else:
        why = f"`{source}` is a folder and has no columns"
        refuse_unused(given, context, ["id_column", "input_column"], why)
        purpose = "" if subject.flow else subject.folder.manifest.purpose
        task = purpose if (subject.flow or subject.job).uses_workspace else None
        yield from folder_inputs(source, task, follow_links=context.setting.roots is None)


def _until_cancelled(inputs: Iterator[Input]) -> Iterator[Input]:
    """Reading awaits nothing, so Ctrl-C would otherwise wait for the last of a million rows."""
    task = asyncio.current_task()
    for each in inputs:
        if task and task.cancelling():
            raise asyncio.CancelledError
        yield each


def _hiding(given: Batch) -> list[str]:
    """Rules that keep the batch's results out of the workspace, as its later runs see it."""
    paths = own_paths(output_at(Path(given.output)))
    if not paths[0].is_relative_to(Path(given.workspace).resolve()):
        return []
    edited = f"{_literal(paths[0].with_suffix(''))}.edited-*"
    return [f"Read(/{pattern})" for pattern in (*map(_literal, paths), edited)]


def _literal(path: Path) -> str:
    return re.sub(r"[*?\[\]\\]", r"\\\g<0>", str(path))
