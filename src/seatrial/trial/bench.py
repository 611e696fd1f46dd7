"""Hand finished work to an agent's real verifier, without a model."""

import json
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from seatrial.checks.verifier import Verifier
from seatrial.core.events import UNCHANGED, Verified
from seatrial.core.findings import in_a_line
from seatrial.folder.format import Case, Truth, Work
from seatrial.runtime.job import Job
from seatrial.sandbox import choose_sandbox
from seatrial.trial.scratch import plant, planted, temporary_site
from seatrial.workspace.site import Site


class Bench:
    """One case's input and files, ready for any number of pieces of work."""

    def __init__(self, job: Job, case: Case, site: Site | None) -> None:
        self._job, self._site, self._input = job, site, case.input
        self._verifier = Verifier(job.checker, case.input, site)

    async def baseline(self) -> Verified:
        """As at the start of a run: raises `SeatrialError` for a check that cannot be launched."""
        self._place({})
        return await self._verifier.verify(None)

    async def judge(self, work: Work) -> Verified:
        self._place(work.files)
        if self._job.checker.schema is None and isinstance(work.output, str | None):
            return await self._verifier.verify(work.output or "")
        return await self._verifier.verify(json.dumps(work.output))

    def differs_at(self, path: str) -> bool:
        """Whether the work that was judged last changed that path."""
        return any(c.path == path for c in self._site.stage.changes) if self._site else False

    async def finish(self, verdict: Verified) -> Verified:
        return await self._verifier.finish(verdict)

    async def untrue(self, work: Work, truth: Truth) -> str | None:
        """Why the work fails a case's hidden test, if it does."""
        assert self._site, "a case with a hidden test has a site"
        if not self._job.checker.vocabulary:
            self._place(work.files)
        elif not (verdict := await self.judge(work)).passed:  # a pass leaves the artefacts
            return in_a_line(verdict.findings[0])
        plant(self._site.stage.root, dict(truth.files))
        answer = self._site.shared / "answer.json"
        answer.write_text(json.dumps({"input": self._input, "output": work.output}))
        command = f"export SEATRIAL_ANSWER={shlex.quote(str(answer))}\n{truth.run}"
        done = await self._site.shell.run(command, truth.timeout)
        self._site.stage.settle()
        if done.timed_out:
            return f"the hidden test ran for over {truth.timeout:g} s"
        last = done.output.strip().rpartition("\n")[2].strip() or f"exit status {done.status}"
        return f"the hidden test fails: {last}" if done.status else None

    def _place(self, files: dict[str, str | None]) -> None:
        if self._site:
            self._site.stage.restore(UNCHANGED)
            plant(self._site.stage.root, files)
            self._site.stage.settle()


@asynccontextmanager
async def open_bench(job: Job, case: Case) -> AsyncIterator[Bench]:
    runs_code = job.checker.runs_code or case.truth is not None
    if not (job.uses_workspace or runs_code):
        yield Bench(job, case, None)
        return
    sandbox = await choose_sandbox() if runs_code else None
    with planted(case.files) as workspace:
        layout = job.layout(workspace, case.input, hold_unchanged=False)
        async with temporary_site(layout, sandbox) as site:
            yield Bench(job, case, site)
