"""Prove a checker: it must pass each reference, and reject the corruptions of each."""

from collections import Counter
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from seatrial.core.findings import in_a_line
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem
from seatrial.folder import format as fmt
from seatrial.folder.load import load_subagent
from seatrial.runtime.job import Job, folder_job
from seatrial.trial.bench import Bench, open_bench
from seatrial.trial.corruptions import (
    CUT_SHORT,
    EMPTY,
    INPUT_CHANGED,
    INVENTED,
    KNOWN_WRONG,
    OF_CONTENT,
    corruptions,
)
from seatrial.trial.holes import hole

Level = Literal["well-formed", "checker proven"]

_LEAK_CHARACTERS = 40  # a shorter input could stand in the instructions by chance


class Survivor(Struct, frozen=True):
    """A kind of wrong work that the checker passed, and in how many cases."""

    corruption: str
    target: str
    cases: int


class Proof(Struct, frozen=True, kw_only=True):
    """`unchecked` names the fields and files whose rightness no check can tell."""

    level: Level
    cases: int
    case_authors: tuple[str, ...]
    references_passed: int
    corruptions: int
    rejected: int
    survivors: tuple[Survivor, ...]
    unchecked: tuple[str, ...]
    findings: tuple[Problem, ...]

    @property
    def errors(self) -> list[Problem]:
        return [finding for finding in self.findings if finding.severity == "error"]


class _Tally(Struct):
    operator: Operator
    passed: int = 0
    tried: Counter[tuple[str, str]] = field(default_factory=Counter)
    survived: Counter[tuple[str, str]] = field(default_factory=Counter)
    holes: dict[tuple[str, str], Problem] = {}  # the first of each survivor that had to fail
    rejecting: set[str | None] = set()
    caught: set[str] = set()  # the kinds of corruption that more than a check of form rejected
    unchecked: list[str] = []
    findings: list[Problem] = []


async def prove(folder: fmt.Folder, path: Path | None, operator: Operator | None = None) -> Proof:
    """Every gate that needs no model. Raises `SeatrialError` if a check cannot be run."""
    job = folder_job(folder, path)
    tally = _Tally(operator or Operator())
    for name, case in folder.cases.items():
        where = f"{fmt.CASES}/{name}.json"
        if job.checker.names:
            await _try_case(job, where, case, folder.manifest.blind_spots, tally)
        elif case.truth:  # a trial marks by it, with or without a checker
            async with open_bench(job, case) as bench:
                tally.findings += await _unfit(where, case, bench)
    findings = [*tally.findings, *leaks(folder), *tally.holes.values()]
    if tally.passed:
        findings += [_idle(name) for name in job.checker.names if name not in tally.rejecting]
    findings += [problem for each in folder.manifest.subagents for problem in await _of(each, path)]
    if not (findings or _sees_content(job, tally)):
        findings.append(Problem("NOT_PROVEN", _why_unproven(job, folder), severity="warning"))
    return Proof(
        level="well-formed" if findings else "checker proven",
        cases=len(folder.cases),
        case_authors=tuple(sorted({case.author for case in folder.cases.values()})),
        references_passed=tally.passed,
        corruptions=tally.tried.total(),
        rejected=tally.tried.total() - tally.survived.total(),
        survivors=tuple(Survivor(*key, count) for key, count in sorted(tally.survived.items())),
        unchecked=tuple(dict.fromkeys((*tally.unchecked, *folder.manifest.blind_spots))),
        findings=tuple(findings),
    )


def _idle(check: str) -> Problem:
    remedy = "Give a case a `wrong` entry that it rejects, or remove it."
    message = f"the check `{check}` rejected nothing"
    return Problem("REJECTS_NOTHING", message, fmt.MANIFEST, details=remedy)


def _sees_content(job: Job, tally: _Tally) -> bool:
    """A list of labels rejects an invented label, and a parser half a file. Neither is enough."""
    if job.checker.vocabulary:
        return KNOWN_WRONG in tally.caught
    holds = (key for key in tally.tried if key not in tally.survived)
    is_whole = any(kind in (INVENTED, CUT_SHORT) for kind, _ in holds)
    return is_whole and not tally.caught.isdisjoint(OF_CONTENT)


async def _of(subagent: fmt.Subagent, path: Path | None) -> list[Problem]:
    """A subagent's answers are trusted as checked, so its checker must be sound too."""
    assert path, "only a folder on disk has subagents"
    proof = await prove(load_subagent(path, subagent, with_cases=True), path / subagent.path)
    return [replace(e, message=f"in `{subagent.path}`, {e.message}") for e in proof.errors]


async def _try_case(
    job: Job, where: str, case: fmt.Case, blind_spots: tuple[str, ...], tally: _Tally
) -> None:
    async with open_bench(job, case) as bench:
        verdict = await bench.judge(case.reference)
        if not tally.passed:  # the finishing step may be slow, so one case stands for all
            verdict = await bench.finish(verdict)
        if not verdict.passed:
            why = verdict.findings[0]
            message = f"the reference of `{where}` is rejected: {why.message}"
            tally.findings.append(Problem("REJECTS_REFERENCE", message, where, details=why.details))
            return
        tally.findings += await _unfit(where, case, bench)
        tally.passed += 1
        tally.unchecked += verdict.unchecked
        for corruption in corruptions(case, job.checker):
            key = corruption.kind, corruption.target
            # In a vocabulary, another value may well describe other right work, and judging one
            # is slow. One invented value for each field shows what the checker cannot see.
            free = job.checker.vocabulary is not None and key[0] not in (EMPTY, KNOWN_WRONG)
            if free and (key[0] != INVENTED or key in tally.tried):
                continue
            verdict = await bench.judge(corruption.work)
            if key[0] == INPUT_CHANGED and verdict.passed and not bench.differs_at(key[1]):
                continue  # the file is protected, so the stage took the change back
            tally.tried[key] += 1
            said = "it passes" if verdict.passed else in_a_line(verdict.findings[0])
            known = key[0] == KNOWN_WRONG
            what = f"wrong[{case.wrong.index(corruption.work)}]" if known else corruption.target
            told = f"`{where}`, {corruption.kind} (`{what}`): {said}"
            tally.operator.note("info", "SURVIVED" if verdict.passed else "REJECTED", told)
            sources = {each.source for each in verdict.findings if each.severity == "error"}
            tally.rejecting |= sources
            if sources - job.checker.names_of_form:
                tally.caught.add(key[0])
            if verdict.passed:
                tally.survived[key] += 1
                waived = corruption.target in blind_spots and key[0] not in (EMPTY, KNOWN_WRONG)
                if corruption.must_fail and not (waived or free):
                    tally.holes.setdefault(key, hole(corruption, case, where))


async def _unfit(where: str, case: fmt.Case, bench: Bench) -> list[Problem]:
    if (truth := case.truth) is None:
        return []
    if fault := await bench.untrue(case.reference, truth):
        why = f"the reference is not true, since {fault}"
    elif not await bench.untrue(fmt.Work(), truth):
        why = "the hidden test passes with no work done"
    else:
        return []
    return [Problem("UNFIT_TRUTH", f"in `{where}`, {why}", where)]


def leaks(folder: fmt.Folder) -> list[Problem]:
    """A case that the instructions quote is no longer unseen."""
    instructions = " ".join(folder.instructions.split())
    inputs = {name: " ".join(case.input.split()) for name, case in folder.cases.items()}
    return [
        Problem("CASE_LEAKED", f"the instructions quote the case `{name}`", fmt.INSTRUCTIONS)
        for name, text in inputs.items()
        if len(text) >= _LEAK_CHARACTERS
        and text in instructions
        and text not in " ".join(folder.manifest.purpose.split())
    ]


def _why_unproven(job: Job, folder: fmt.Folder) -> str:
    if not job.checker.names:
        return "the agent has no checks, so a person must judge its work"
    if not folder.cases:
        return f"there are no cases in `{fmt.CASES}/` to prove the checker on"
    if job.checker.vocabulary:
        return "no case has a `wrong` answer that fits the schema and is rejected"
    return "the checker sees only the form of the work, so a wrong label or wrong content passes"
