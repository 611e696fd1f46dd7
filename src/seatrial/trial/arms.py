"""What a trial compares: the agent, and the plain harness with the same model and tools."""

import dataclasses
import time
from abc import ABC, abstractmethod
from pathlib import Path

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.flow.definition import Flow
from seatrial.flow.launch import Launch
from seatrial.folder import format as fmt
from seatrial.folder.workflow_input import input_from
from seatrial.models.connection import Connection
from seatrial.runtime import launch
from seatrial.runtime.job import Job, Options
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import Result
from seatrial.store.runs import find_run
from seatrial.trial.scores import Arm
from seatrial.trial.scratch import planted
from seatrial.workspace.changes import read_entry


@dataclasses.dataclass(frozen=True)
class Done:
    result: Result
    work: fmt.Work
    seconds: float


@dataclasses.dataclass(frozen=True)
class Contestant(ABC):
    arm: Arm
    job: Job
    connection: Connection

    async def attempt(self, case: fmt.Case, limits: Limits, options: Options) -> Done:
        """In a workspace of its own, which holds the case's files and is gone afterwards."""
        with planted(case.files) as workspace:
            options = replace(options, workspace=workspace, apply=True)
            began = time.monotonic()
            result = await self._run(replace(self.job, limits=limits), case.input, options)
            seconds = time.monotonic() - began
            files = _delivered(workspace, result.changed)
        return Done(result, fmt.Work(output=result.output, files=files), seconds)

    @abstractmethod
    async def _run(self, job: Job, task: str, options: Options) -> Result: ...


class Loop(Contestant):
    async def _run(self, job: Job, task: str, options: Options) -> Result:
        options = replace(options, settings=job.reads_settings)
        result = await launch.execute(job, task, self.connection, options)
        if result.exit is Exit.WAITING and result.question and result.question.kind == "plan":
            # Whoever starts a trial approves of its plans: they touch nothing but the case.
            folder = find_run(result.run_id)
            approval = read_run(folder).answer(True, None)
            options = replace(options, answer=approval and replace(approval, by="the trial"))
            return await launch.resume(folder, job, self.connection, options)
        return result


@dataclasses.dataclass(frozen=True)
class Machine(Contestant):
    flow: Flow

    async def _run(self, job: Job, task: str, options: Options) -> Result:
        flow = dataclasses.replace(self.flow, job=job)
        value = input_from(flow.machine, task)
        return await Launch(flow, self.connection, overriding=True).execute(value, options)


def plain_job(job: Job, purpose: str, flow: Flow | None) -> Job:
    """The sentence, the tools and no check. The answer's schema stays, or none could be marked."""
    schema = job.checker.schema or (flow and flow.machine.schema("output")) or None
    return replace(
        job,
        name=f"{job.name}/plain",
        instructions=purpose,
        checker=Checker((), schema),
        builtins=tuple(name for name in job.builtins if name != "Skill"),
        advise=(),
        approve_plan=False,
    )


def _delivered(workspace: Path, changed: tuple[str, ...]) -> dict[str, str | None]:
    """A link counts as no file, so that marking never follows one."""
    entries = {path: read_entry(workspace / path) for path in changed}
    return {
        path: data.decode(errors="surrogateescape") if entry and entry.kind == "file" else None
        for path, (entry, data) in entries.items()
        if not (entry and entry.kind == "folder")
    }
