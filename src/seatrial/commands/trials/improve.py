"""`improve`: revise an agent's instructions from its failures, and keep what helps."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.improvement import Cases, Improver, Parts, Revision, divide
from seatrial.commands.building.check import sound_proof
from seatrial.commands.choices import connect
from seatrial.commands.context import Context, DryRun
from seatrial.commands.trials import parameters, setup
from seatrial.core.budget import Cost, Limits
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.atomic import replace_file
from seatrial.store.runs import create_draft
from seatrial.trial.course import Course
from seatrial.trial.evidence import digest_of, record_evidence
from seatrial.trial.scores import Attempt, Score, scores_of

MAX_ROUNDS = 10  # with more, the choice among revisions fits the few cases that it is made on


class Improved(Struct, frozen=True, kw_only=True):
    """`before` and `after` are on the cases of `parts.report`, and absent if nothing was kept."""

    agent: str
    changed: bool
    parts: Parts
    revisions: tuple[Revision, ...]
    before: Score | None = None
    after: Score | None = None
    cost: Cost


async def improve(given: parameters.Improve, context: Context) -> Improved | DryRun:
    if not 0 < given.rounds <= MAX_ROUNDS:
        raise SeatrialError("INVALID_ARGUMENT", f"`--rounds` must be from 1 to {MAX_ROUNDS}")
    purse, subject = setup.purse_for(given), setup.subject_at(Path(given.agent), given)
    parts, folder, digest = _parts(subject), subject.folder, digest_of(subject.path)
    connection = connect(given, folder.manifest.model, context)
    course = Course(
        judge=subject.job,
        options=setup.options_for(given, subject, context),
        purse=purse,
        jobs=setup.jobs_for(given.jobs, [connection]),
        tell=partial(setup.tell, context),
    )
    proof = await sound_proof(folder, subject.path, subject.command("check"))
    if given.dry_run:
        return _rehearsed(subject, parts, given.rounds)

    async def take(instructions: str, cases: Cases) -> list[Attempt]:
        revised = dataclasses.replace(subject, job=replace(subject.job, instructions=instructions))
        contestants = revised.contestants(connection, plain=False)
        return await course.take(contestants, cases, book.page(Attempt, instructions))

    asker = Asker(connection, Limits(usd=None), purse, course.options)
    with (
        setup.failing(subject, context),
        setup.logbook(subject, course, [connection], parts) as book,
    ):
        improver = Improver(folder, parts, take, asker, book)
        async with setup.alone(connection, context):
            best, revisions = await improver.revise(given.rounds)
            before = after = None
            if best != folder.instructions:
                held = improver.cases(parts.report)
                overrides = setup.overrides(subject, connection, given)
                (before,) = scores_of(await take(folder.instructions, held), overrides)
                (after,) = scores_of(await take(best, held), overrides, given.note)
        if after:  # while the logbook is open, so that after a failure no run is paid for again
            used = improver.cases((*parts.learn, *parts.choose)).values()
            with _rewritten(subject, digest, best):
                record_evidence(subject.path, proof, [after], used)
    return Improved(
        agent=folder.manifest.name,
        changed=after is not None,
        parts=parts,
        revisions=tuple(revisions),
        before=before,
        after=after,
        cost=purse.spent.rounded(),
    )


def _parts(subject: setup.Subject) -> Parts:
    if subject.flow:
        message = f"`{subject.path}` is a workflow, which has no instructions to revise"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=subject.command("trial"))
    if parts := divide(subject.folder.cases, subject.seen):
        return parts
    message = f"`{subject.path / fmt.CASES}` needs three different cases, one of them unseen"
    raise SeatrialError("INVALID_AGENT", message, hint=subject.command("check"))


def _rehearsed(subject: setup.Subject, parts: Parts, rounds: int) -> DryRun:
    actions = (
        f"learn from the cases {', '.join(parts.learn)}",
        f"choose on the cases {', '.join(parts.choose)}",
        f"report on the cases {', '.join(parts.report)}",
        f"add what helps to {subject.path / fmt.INSTRUCTIONS}",
    )
    return DryRun(actions, f"up to {rounds} revisions would be tried")


@contextmanager
def _rewritten(subject: setup.Subject, digest: str, instructions: str) -> Iterator[None]:
    """Undone if the block fails, or the cases that shaped them would pass for unseen."""
    file = subject.path / fmt.INSTRUCTIONS
    if digest_of(subject.path) != digest:
        (draft := create_draft() / fmt.INSTRUCTIONS).write_text(instructions + "\n", "utf-8")
        message = f"`{subject.path}` was edited meanwhile, so the revision is in `{draft}`"
        raise SeatrialError("CONFLICT", message, hint=subject.command("check"), path=str(draft))
    earlier = file.read_bytes()
    replace_file(file.resolve(), f"{instructions}\n".encode())
    try:
        yield
    except Exception:
        replace_file(file.resolve(), earlier)
        raise
