"""A workflow with all that its host supplies, and the gate that it passes before it runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.core.problem import Problem, SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.load import has_workflow, load_folder
from seatrial.folder.workflow_host import inputs_of
from seatrial.folder.workflows import workflow_file
from seatrial.functions import Function
from seatrial.models.model import Model
from seatrial.models.naming import judge_sampling
from seatrial.runtime.job import Job, folder_job
from seatrial.tools.function import FunctionTool
from seatrial.workflow.check import Host, Report, check
from seatrial.workflow.findings import InvalidWorkflow
from seatrial.workflow.machine import Machine

_PRIVATE = (fmt.MANIFEST, fmt.WORKFLOW, fmt.CHECKS, fmt.CASES, fmt.TOOLS, fmt.EVIDENCE)


@dataclass(frozen=True, kw_only=True)
class Flow:
    """`job` has the folder's tools, checks and limits. Agents' paths are relative to `base`.

    A function takes the place of a script or an agent of the same name.
    """

    machine: Machine
    job: Job
    base: Path
    file: Path | None = None
    guards: Mapping[str, Function] = field(default_factory=dict)
    actions: Mapping[str, Function] = field(default_factory=dict)
    actors: Mapping[str, Function] = field(default_factory=dict)
    tools: Mapping[str, FunctionTool] = field(default_factory=dict)

    @property
    def functions(self) -> tuple[str, ...]:
        return tuple(sorted({*self.guards, *self.actions, *self.actors, *self.tools}))

    @cached_property
    def agents(self) -> dict[str, tuple[fmt.Manifest, Job]]:
        """By the actor's name, those that are folders. Raises `SeatrialError` for a faulty one."""
        found = {}
        for name, actor in self.machine.document.get("actors", {}).items():
            if name in self.actors or "agent" not in actor:
                continue
            if os.path.isfile((path := self.base / actor["agent"]) / fmt.MANIFEST):
                if has_workflow(path):
                    message = f"the actor `{name}` is a workflow itself, and workflows do not nest"
                    raise SeatrialError("INVALID_AGENT", message, path=str(path))
                folder = load_folder(path)
                found[name] = folder.manifest, folder_job(folder, path)
        return found

    @property
    def uses_workspace(self) -> bool:
        return any(job.uses_workspace for job in (self.job, *(j for _, j in self.agents.values())))

    @property
    def private(self) -> tuple[str, ...]:
        """The files that govern the run, which no model of it may see or change."""
        own = [self.job.folder / name for name in _PRIVATE] if self.job.folder else []
        return tuple(str(path) for path in (*own, self.file) if path and path.exists())

    def report(self, *, overriding: bool) -> Report:
        """With `overriding`, the models that the workflow names are not used, so not judged."""
        return check(self.machine, self._host(overriding))

    def require_sound(self, *, overriding: bool) -> None:
        """Raises `InvalidWorkflow`."""
        if errors := _errors(self.machine, self._host(overriding)):
            raise InvalidWorkflow(errors)

    def _host(self, overriding: bool) -> Host:
        scripts = frozenset(tool.name for tool in self.job.scripts)
        actors = self.machine.document.get("actors", {})
        bound = (*self.agents, *(name for name in self.actors if name in actors))
        return Host(
            guards=scripts | set(self.guards),
            actions=scripts | set(self.actions),
            actors=scripts | set(self.actors),
            tools=scripts | {*self.tools, *self.job.builtins},
            agents=frozenset(actors[name].get("agent") for name in bound),
            inputs=inputs_of(t for t in self.job.scripts if t.name not in self.functions),
            models=None if overriding else _misnamed,
            sampling=None if overriding else judge_sampling,
        )


def flow_at(machine: Machine, path: Path | None) -> tuple[Flow, str | None]:
    """With the folder's own model. `path` is the workflow's file or folder, if it has one."""
    file = path and workflow_file(path).absolute()
    base = file.parent.resolve() if file else Path.cwd()
    if file and file.name == fmt.WORKFLOW and (base / fmt.MANIFEST).exists():
        folder = load_folder(base)
        job, model = replace(folder_job(folder, base), servers=()), folder.manifest.model
    else:
        name = machine.document.get("id", "workflow")
        job, model = Job(name=name, instructions="", checker=Checker(())), None
    return Flow(machine=machine, job=job, base=base, file=file and file.resolve()), model


@lru_cache(maxsize=32)
def _errors(machine: Machine, host: Host) -> tuple[Problem, ...]:
    """A proof may take seconds, and every run of a batch needs the same one."""
    return tuple(check(machine, host).errors)


def _misnamed(name: str) -> Problem | None:
    try:
        Model(name)
    except SeatrialError as error:
        return error.problem
    return None
