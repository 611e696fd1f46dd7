"""`trial`: score an agent on its unseen cases, beside the plain harness."""

import asyncio
import re
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path

from seatrial.commands.building.check import sound_proof
from seatrial.commands.choices import connect, switched
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.commands.trials import parameters, setup
from seatrial.commands.trials.files import require_targets, write_files
from seatrial.core.budget import Cost
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.folder.records import require_known
from seatrial.models.connection import Connection
from seatrial.runtime.job import Options
from seatrial.runtime.spending.purse import Purse
from seatrial.trial.course import Course
from seatrial.trial.evidence import digest_of, read_evidence, record_evidence
from seatrial.trial.logbook import Logbook
from seatrial.trial.proof import Proof
from seatrial.trial.scores import Attempt, Score, Trial, level_of, scores_of


async def trial(given: parameters.Trial, context: Context) -> Trial | DryRun:
    least, most = _rate("--min-right", given.min_right), _rate("--max-wrong", given.max_wrong)
    purse, subject = setup.purse_for(given), setup.subject_at(Path(given.agent), given)
    cases, digest = _chosen(subject, given.case), digest_of(subject.path)
    require_targets(given, context)
    first = connect(given, subject.folder.manifest.model, context)
    others = [name for name in dict.fromkeys(given.compare) if name != first.model.name]
    connections = [first, *(switched(first, name, context, given.dry_run) for name in others)]
    course = Course(
        judge=subject.job,
        options=setup.options_for(given, subject, context),
        purse=purse,
        jobs=setup.jobs_for(given.jobs, connections),
        tell=partial(setup.tell, context),
    )
    proof = await sound_proof(subject.folder, subject.path, subject.command("check"))
    if given.dry_run:
        return _rehearsed(subject, cases, connections, given)
    # The logbook outlasts the writing, so that after a failure there no run is paid for again.
    with setup.logbook(subject, course, connections, list(cases)) as book:
        plain = not given.no_plain
        attempts = await _sit(course, book, subject, cases, connections, plain, context)
        scores = scores_of(attempts, setup.overrides(subject, first, given), given.note)
        found = _trial(subject, proof, cases, attempts, scores, purse.spent)
        if not (given.no_record or given.case):
            _record(subject, digest, proof, scores, context)
        write_files(given, found, cases, context)
    if most is not None:
        _warn_if_unmissable(found.scores, context)
    if missed := [miss for score in found.scores for miss in _misses(score, least, most)]:
        bad = [each for each in attempts if each.arm == "agent" and each.mark != "right"]
        problem = Problem("CHECK_FAILED", missed[0], hint=f"seatrial runs show {bad[0].run_id}")
        raise Failure(problem, scores=found.scores, attempts=tuple(bad))
    return found


async def first_trial(
    path: Path, connection: Connection, purse: Purse, again: str, context: Context
) -> tuple[Score, ...]:
    """The last step of `new`. The folder is whole without it, so a failure is only a warning.

    `again` is the command that goes on with the trial.
    """
    subject, evidence = setup.subject_at(path), read_evidence(path)
    if not (subject.unseen and evidence):
        return ()
    context.operator.note("ok", "STEP", "trying the agent on its cases")
    course = Course(
        judge=subject.job,
        options=Options(operator=setup.Unattended(context.operator)),
        purse=purse,
        jobs=setup.jobs_for(None, [connection]),
        tell=partial(setup.tell, context),
    )
    try:
        with setup.logbook(subject, course, [connection], list(subject.unseen)) as book:
            attempts = await _sit(
                course, book, subject, subject.unseen, [connection], True, context
            )
    except (Failure, SeatrialError) as error:
        if error.problem.code == "ABORTED":
            raise asyncio.CancelledError from None
        message = f"the agent has no score, as {error}; `{again}` goes on"
        context.operator.note("warn", "NOT_MEASURED", message)
        return ()
    scores = scores_of(attempts, setup.overrides(subject, connection))
    _record(subject, evidence.digest, evidence.proof, scores, context)
    return scores


async def _sit(
    course: Course,
    book: Logbook,
    subject: setup.Subject,
    cases: dict[str, fmt.Case],
    connections: Sequence[Connection],
    plain: bool,
    context: Context,
) -> list[Attempt]:
    attempts = []
    with setup.failing(subject, context):
        for connection in connections:
            async with setup.alone(connection, context):  # only one embedded model is in memory
                contestants = subject.contestants(connection, plain=plain)
                attempts += await course.take(contestants, cases, book.page(Attempt))
    return attempts


def _chosen(subject: setup.Subject, wanted: tuple[str, ...]) -> dict[str, fmt.Case]:
    everything = subject.folder.cases
    stems = [name.removesuffix(".json") for name in wanted if everything]
    try:
        for name in stems:
            require_known("case", name, sorted(everything), "")
    except ValueError as error:
        raise SeatrialError("NOT_FOUND", str(error)) from None
    if cases := {name: everything[name] for name in stems} or subject.unseen:
        return cases
    lack = "only cases that have shaped the instructions" if everything else "no cases"
    message = f"`{subject.path / fmt.CASES}` has {lack}"
    raise SeatrialError("INVALID_AGENT", message, hint=subject.command("check"))


def _rehearsed(
    subject: setup.Subject,
    cases: dict[str, fmt.Case],
    connections: Sequence[Connection],
    given: parameters.Trial,
) -> DryRun:
    arms = ["the agent", "the plain harness"][: 2 - given.no_plain]
    runs = [f"run {a} on {len(cases)} cases, on {c.model.name}" for c in connections for a in arms]
    recorded = None if given.no_record or given.case else subject.path / fmt.EVIDENCE
    writes = [f"write {file}" for file in (recorded, given.junit, given.report) if file]
    return DryRun((*runs, *writes), f"{len(runs) * len(cases)} runs would be made")


def _trial(
    subject: setup.Subject,
    proof: Proof,
    cases: dict[str, fmt.Case],
    attempts: list[Attempt],
    scores: tuple[Score, ...],
    spent: Cost,
) -> Trial:
    return Trial(
        agent=subject.folder.manifest.name,
        purpose=subject.folder.manifest.purpose,
        level=level_of(proof, scores) if cases.keys().isdisjoint(subject.seen) else proof.level,
        proof=proof,
        case_authors=tuple(sorted({case.author for case in cases.values()})),
        seen=tuple(name for name in subject.seen if name not in cases),
        scores=scores,
        attempts=tuple(attempts),
        cost=spent.rounded(),
    )


def _record(
    subject: setup.Subject, digest: str, proof: Proof, scores: Sequence[Score], context: Context
) -> None:
    """The scores are paid for, so they are shown even where they cannot be stored."""
    try:
        if digest_of(subject.path) != digest:
            raise ValueError("the folder was edited during the trial")
        record_evidence(subject.path, proof, scores)
    except (ValueError, OSError, SeatrialError) as error:
        reason = getattr(error, "strerror", None) or error
        context.operator.note("warn", "NOT_RECORDED", f"no evidence was recorded: {reason}")


def _rate(option: str, text: str | None) -> Fraction | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,3}(?:\.\d{1,9})?|\.\d{1,9}) ?(%?)", text.strip(), re.ASCII)
    if found and (rate := Fraction(found[1]) / (100 if found[2] else 1)) <= 1:
        return rate
    message = f"`{option}` must be a rate such as 90% or 0.9, not `{shorten(text, 40)}`"
    raise SeatrialError("INVALID_ARGUMENT", message)


def _warn_if_unmissable(scores: Sequence[Score], context: Context) -> None:
    for score in (each for each in scores if each.arm == "agent" and each.by_checker):
        message = (
            f"on `{score.model}`, only the agent's own checks judged {score.by_checker} of "
            f"{score.cases} cases, so `--max-wrong` cannot fail on those; give each a `truth`"
        )
        context.operator.note("warn", "ONLY_OWN_CHECKS", message)


def _misses(score: Score, least: Fraction | None, most: Fraction | None) -> list[str]:
    def missed(count: int, mark: str, side: str, rate: Fraction) -> str:
        share = f"{count} of {score.cases} cases are {mark}"
        return f"on `{score.model}`, {share}, which is {side} {float(rate * 100):g}%"

    misses = []
    if score.arm == "agent" and least is not None and score.right.count < least * score.cases:
        misses.append(missed(score.right.count, "right", "under", least))
    if score.arm == "agent" and most is not None and score.wrong.count > most * score.cases:
        misses.append(missed(score.wrong.count, "wrong but delivered", "over", most))
    return misses
