"""Tell whether delivered work is right, by the best means that its case offers."""

from msgspec import Struct

from seatrial.checks.checker import Checker
from seatrial.core.fields import WHOLE
from seatrial.core.findings import LINE_CHARACTERS, in_a_line
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job
from seatrial.trial.bench import open_bench
from seatrial.trial.comparison import Comparison, compare, is_comparable
from seatrial.trial.scores import Basis


class Marked(Struct, frozen=True):
    """The work is right unless there is a `fault`."""

    basis: Basis
    fault: str | None = None
    uncompared: tuple[str, ...] = ()


def needs_truth(case: fmt.Case, manifest: fmt.Manifest) -> bool:
    """Whether the reference is a vocabulary, or only prose and code, which cannot be compared."""
    checker = Checker(manifest.checks, manifest.output, manifest.blind_spots)
    loose = manifest.vocabulary or not is_comparable(case.reference, checker)
    return bool(loose) and case.truth is None


async def mark(work: fmt.Work, case: fmt.Case, job: Job) -> Marked:
    """`job` is the agent's, whichever arm did the work, so that both are marked alike."""
    if case.truth:
        async with open_bench(job, case) as bench:
            fault = await bench.untrue(work, case.truth)
        return Marked("truth", fault and shorten(fault, LINE_CHARACTERS))
    # Many vocabularies describe right work, so none is held against the reference.
    free = job.checker.vocabulary is not None
    found = Comparison(uncompared=[WHOLE]) if free else compare(work, case, job.checker)
    uncompared = tuple(found.uncompared)
    if found.differences:
        fault = shorten("; ".join(found.differences), LINE_CHARACTERS)
        return Marked("reference", fault, uncompared)
    if found.compared and not uncompared and not case.reference.files:
        return Marked("reference")
    # The checks see what the reference cannot: prose, code, and files that had to stay.
    async with open_bench(job, case) as bench:
        verdict = await bench.judge(work)
    failed = None if verdict.passed else in_a_line(verdict.findings[0])
    return Marked("reference" if found.compared else "checker", failed, uncompared)
