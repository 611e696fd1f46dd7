"""Drive the run of one input, from its start or from its journal."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from seatrial.batch.rows import Input, was_cancelled
from seatrial.core.exits import Exit
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.flow.definition import Flow
from seatrial.flow.history import flow_in
from seatrial.flow.launch import Launch
from seatrial.folder.workflow_input import input_from
from seatrial.models.connection import Connection
from seatrial.runtime import launch
from seatrial.runtime.job import Job, Options
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result, result_of
from seatrial.store.runs import find_run


@dataclasses.dataclass(frozen=True)
class Runner:
    """`flow` is the agent's workflow, if it has one. `overriding` is as in `Launch`."""

    job: Job
    flow: Flow | None
    connection: Connection
    overriding: bool

    async def prepare(self, options: Options, operator: Operator) -> None:
        """Raise now what every run would, and let `operator` decide on trust once for all."""
        jobs = [self.job]
        if self.flow:
            self.flow.require_sound(overriding=self.overriding)
            jobs += (job for _, job in self.flow.agents.values())
        for job in jobs:
            launch.checked(
                job, "", replace(options, settings=job.reads_settings, operator=operator)
            )
        if not options.dry_run and (self.overriding or not self.flow):
            await self.connection.prepare()

    async def run(self, input: Input, run_id: str | None, options: Options) -> Result:
        """A run begins again if its journal or its finished work is lost, or its stage is stale."""
        past = None
        try:
            past = read_run(find_run(run_id)) if run_id else None
        except SeatrialError as error:
            if error.problem.code not in ("NOT_FOUND", "UNREADABLE_RUN"):
                raise
        if past and was_cancelled(past.state.ended):
            return result_of(past.folder, past.state)
        if past and (past.started.workflow or not past.is_final or past.is_whole):
            result = await self._resume(past, input, options)
            code = result.problem and result.problem.code
            is_stale = (result.exit, code) == (Exit.PRECONDITION_FAILED, "CONFLICT")
            if past.started.workflow or not is_stale:  # a workflow's steps have had their effects
                return result
        return await self._start(input, options)

    async def _start(self, input: Input, options: Options) -> Result:
        """Raises `SeatrialError` if no run can begin."""
        options = self._placed(input, options)
        if self.flow:
            flow = dataclasses.replace(self.flow, job=self.job)
            value = input_from(flow.machine, input.task)
            return await Launch(flow, self.connection, self.overriding).execute(value, options)
        return await launch.execute(self.job, input.task, self.connection, options)

    async def _resume(self, past: PastRun, input: Input, options: Options) -> Result:
        """As the agent that began it, whatever became of its folder, under the limits of now."""
        options = self._placed(input, options)
        job = replace(past.recipe.job(), limits=self.job.limits)
        if past.started.workflow:
            again = Launch(flow_in(past, job), self.connection, self.overriding)
            return await again.resume(past.folder, None, "", options)
        return await launch.resume(past.folder, job, self.connection, options)

    def _placed(self, input: Input, options: Options) -> Options:
        workspace = Path(input.workspace) if input.workspace else options.workspace
        return replace(options, workspace=workspace, settings=self.job.reads_settings)
