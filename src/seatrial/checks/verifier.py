"""The gating verifier: run an agent's checks on one attempt, cheapest first."""

from collections.abc import Iterable
from itertools import chain
from typing import assert_never

from msgspec.structs import replace

from seatrial.actions.rules import broken_rules, clamped
from seatrial.actions.waivers import Waivers
from seatrial.checks import answers, commands, files
from seatrial.checks.checker import SCHEMA, AnyCheck, Checker, describe
from seatrial.checks.compiler import Compiler, missing
from seatrial.checks.function import FunctionCheck
from seatrial.checks.grounding import Source
from seatrial.core import strict_json
from seatrial.core.events import UNCHANGED, Verified
from seatrial.core.fields import WHOLE
from seatrial.core.findings import by_priority, subject_of
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.folder import format as fmt
from seatrial.workspace import derived
from seatrial.workspace.site import Site

MAX_FINDINGS = 50  # of one check; a large wrong file could give one for each value
VOCABULARY = "vocabulary"
"""The source of what the declared rules and the compiler find."""


class Verifier:
    def __init__(self, checker: Checker, task: str, site: Site | None) -> None:
        self._checker, self._task, self._site = checker, task, site
        self._source = Source(task)
        self._passed: set[tuple[int, str]] = set()  # checks of files alone, by revision
        self._effects = 0
        self.compiler: Compiler | None = None
        if checker.vocabulary and site:
            self.compiler = Compiler(checker.vocabulary, checker.compiler, site, task)

    async def verify(self, answer: str | None, effects: int = 0) -> Verified:
        """With no answer, this is the baseline: the checks that need none, on the untouched stage.

        The artefacts of a vocabulary stay on the stage only if it passes. `effects` counts the
        calls that reached beyond the stage, after each of which no earlier pass holds.

        Raises `SeatrialError` if a check cannot be run. Such a check never counts as passed.
        """
        if effects != self._effects:
            self._passed, self._effects = set(), effects
        checker, revision = self._checker, self._revision
        output, findings = self._read(answer)
        # Other checks may rely on the schema, so they do not see an answer that breaks it.
        usable = answer is not None and not findings
        if not checker.vocabulary:
            checks = [c for c in checker.checks if usable or not checker.reads_answer(c)]
            findings += await self._judge(checks, output, Waivers(None, ()), first=answer is None)
        elif usable:
            output, findings = await self._judge_vocabulary(checker.vocabulary, output)
        return Verified(
            findings=by_priority(findings),
            subject=subject_of(revision, answer, checker.judges_answer),
            output=output,
            unchecked=checker.unchecked(output) if usable else (),
            baseline=answer is None,
            revision=None if self._revision == revision else self._revision,
        )

    async def finish(self, verdict: Verified) -> Verified:
        """After the latest `verify`: if that passed, add the files of any finishing step."""
        vocabulary = self._checker.vocabulary
        if verdict.baseline or not (verdict.passed and vocabulary and vocabulary.finish):
            return verdict
        assert self.compiler
        found = await self.compiler.finish(verdict.output)
        findings = by_priority((*verdict.findings, *_kept(found, vocabulary.finish.path)))
        return replace(verdict, findings=findings, revision=self._revision)

    @property
    def _revision(self) -> str:
        return self._site.stage.revision if self._site else UNCHANGED

    async def _judge(
        self, checks: Iterable[AnyCheck], output: Json, waivers: Waivers, *, first: bool = False
    ) -> list[Problem]:
        findings = []
        for check in sorted(checks, key=_is_slow):
            if (key := (id(check), self._revision)) in self._passed:
                continue
            found = await self._run(check, output, first)
            findings += (kept := _kept(waivers.over(found), describe(check)))
            # A script gets the answer, even where it is taken to judge the files.
            if not (kept or self._checker.reads_answer(check) or isinstance(check, fmt.Script)):
                self._passed.add(key)
        return findings

    async def _judge_vocabulary(
        self, vocabulary: fmt.Vocabulary, output: Json
    ) -> tuple[Json, list[Problem]]:
        """The compiler sees only what keeps the rules, and checks on files only what compiled."""
        assert self.compiler and self._site
        checker, stage, before = self._checker, self._site.stage, self._revision
        waivers = Waivers(output, vocabulary.waivable)
        output, moved = clamped(output, vocabulary.clamp)
        broken = broken_rules(output, vocabulary.unique, vocabulary.references)
        found = waivers.over(finding.problem() for finding in chain(moved, broken))
        findings, files = _kept(chain(waivers.faults, found), VOCABULARY), {}
        if _all_pass(findings):
            emitted = await self.compiler.compile(output)
            findings += _kept(waivers.over(emitted.findings), VOCABULARY)
            files = emitted.files
        if _all_pass(findings):
            findings += _kept(missing(vocabulary.compiler, vocabulary.emits, files), VOCABULARY)
        if compiled := _all_pass(findings):
            derived.record(stage, files)
        checks = [check for check in checker.checks if compiled or not checker.reads_files(check)]
        # The model cannot have broken what a check needs, since it writes no file.
        findings += await self._judge(checks, output, waivers, first=True)
        if not _all_pass(findings):
            stage.restore(before)
            return output, findings
        return output, findings + _kept(waivers.unused(), VOCABULARY)

    def _read(self, answer: str | None) -> tuple[Json, list[Problem]]:
        if answer is None or self._checker.validator is None:
            return answer or "", []
        try:
            output = strict_json.parse_answer(answer)
        except ValueError as error:
            return None, [
                Problem("NOT_JSON", f"the answer is not JSON: {error}", WHOLE, source=SCHEMA)
            ]
        found = list(answers.schema(self._checker.validator, output))[:MAX_FINDINGS]
        return output, [replace(finding, source=SCHEMA) for finding in found]

    async def _run(self, check: AnyCheck, output: Json, first: bool) -> Iterable[Problem]:
        match check:
            case fmt.Grounded():
                return answers.grounded(check, output, self._source)
            case fmt.NotEmpty():
                return answers.not_empty(output)
            case fmt.Compare():
                return answers.compare(check, output)
            case fmt.Pattern() if check.path is None:
                return answers.pattern(check, output)
            case FunctionCheck() if not check.reads_files:
                return await check.run(output, self._task, None)
        site = self._site
        assert site, "a run whose checks read files or run code has a site"
        site.reset()
        match check:
            case fmt.Pattern():
                return files.pattern(check.regex, str(check.path), site.view)
            case fmt.FileExists():
                return files.file_exists(check, site.view)
            case fmt.GroundedFile():
                return files.grounded_file(check, site.view)
            case fmt.Unchanged():
                return files.unchanged(check, site.view)
        try:
            match check:
                case fmt.Command():
                    return await commands.command(check, site, first)
                case fmt.Script():
                    return await commands.script(check, site, self._task, output, first)
                case FunctionCheck():
                    return await check.run(output, self._task, site.stage.root)
                case _:
                    assert_never(check)
        finally:
            site.reset()  # what a check leaves behind is not the model's work


def _kept(findings: Iterable[Problem], source: str) -> list[Problem]:
    """Errors are counted apart, so that no number of warnings can crowd one out."""
    errors, others = list[Problem](), list[Problem]()
    for finding in findings:
        if len(kind := errors if finding.severity == "error" else others) < MAX_FINDINGS:
            kind.append(replace(finding, source=source))
        if len(errors) == MAX_FINDINGS:
            break
    return errors + others


def _all_pass(findings: Iterable[Problem]) -> bool:
    return all(finding.severity != "error" for finding in findings)


def _is_slow(check: AnyCheck) -> bool:
    return isinstance(check, fmt.Command | fmt.Script)
