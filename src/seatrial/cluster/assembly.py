"""Put a run together on a worker: from the trees and the worker's grants, never from the recipe.

A journal's recipe holds the paths of another machine, which a submitter could also have chosen.
"""

import dataclasses
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from seatrial.cluster.grants import Grants, require_own_agents
from seatrial.cluster.submission import Order, Setup
from seatrial.core.budget import Limits
from seatrial.core.problem import SeatrialError
from seatrial.flow.definition import Flow, flow_at
from seatrial.flow.launch import Launch
from seatrial.folder.load import has_workflow, load_folder
from seatrial.folder.workflow_input import input_from
from seatrial.folder.workflows import load_machine
from seatrial.models.connection import Connection
from seatrial.runtime import launch
from seatrial.runtime.job import Job, Options, folder_job
from seatrial.runtime.past.reading import PastRun
from seatrial.runtime.result import Result
from seatrial.workflow.findings import InvalidWorkflow


@dataclasses.dataclass(frozen=True)
class Assembly:
    job: Job
    flow: Flow | None
    setup: Setup

    def permitted(self, grants: Grants, task: str, options: Options) -> Options:
        """Raises `SeatrialError` for whatever the worker's operator has not allowed."""
        asked, jobs = self.setup.permissions, list(self._jobs())
        if not self.flow:  # a workflow may never call it, so there each call is judged instead
            grants.require_model(self.setup.model.model())
        permissions = grants.permissions(asked, jobs)
        options = replace(options, permissions=permissions, settings=self.job.reads_settings)
        for job in jobs:
            grants.require_governance(job, task, options, asked=asked.trust)
        return options

    async def drive(
        self, task: str, past: PastRun | None, order: Order, options: Options
    ) -> Result:
        """Keys are looked for in the worker's environment and its own folder alone."""
        answer = order.answer and replace(order.answer, grant=None)  # that is an allow rule
        model, options = self.setup.model.model(), replace(options, answer=answer)
        # Only a model that the operator has named gets this far, which agrees to its download.
        async with Connection(model, [Path()], options.operator, agreed=True) as connection:
            if self.flow is None and past:
                return await launch.resume(past.folder, self.job, connection, options)
            if self.flow is None:
                return await launch.execute(self.job, task, connection, options)
            flow = Launch(self.flow, connection, self.setup.overriding)
            if past:
                return await flow.resume(past.folder, order.reply, order.subject, options)
            return await flow.execute(input_from(self.flow.machine, task), options)

    def _jobs(self) -> Iterator[Job]:
        yield self.job
        yield from (job for _, job in self.flow.agents.values()) if self.flow else ()


def assemble(folder: Path, setup: Setup, limits: Limits) -> Assembly:
    job, flow = _loaded(folder, setup.overriding)
    job = replace(job, limits=limits)
    return Assembly(job, flow and dataclasses.replace(flow, job=job), setup)


@lru_cache(maxsize=32)
def _loaded(folder: Path, overriding: bool) -> tuple[Job, Flow | None]:
    """A tree never changes, so its path stands for its content."""
    if not has_workflow(folder):
        return folder_job(load_folder(folder), folder), None
    try:
        machine = load_machine(folder)
        require_own_agents(machine, folder)
        flow, _ = flow_at(machine, folder)
        flow.require_sound(overriding=overriding)
    except InvalidWorkflow as error:
        raise SeatrialError("INVALID_AGENT", str(error)) from None
    return flow.job, flow
