"""The Python API for workflows."""

import asyncio
import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from msgspec import UNSET
from msgspec.structs import replace

from seatrial.agent import FilePath, Log, require_model_and_limits, require_no_loop
from seatrial.core.budget import Limits
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names
from seatrial.flow import waiting
from seatrial.flow.definition import Flow, flow_at
from seatrial.flow.driver import OnEmit
from seatrial.flow.history import machine_in, outset_of
from seatrial.flow.launch import Launch
from seatrial.folder.records import to_record
from seatrial.folder.workflows import load_machine, machine_of
from seatrial.functions import Function
from seatrial.models.connection import Connection
from seatrial.models.model import Model, chosen_by_environment, default_name
from seatrial.runtime.job import Options
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import Result
from seatrial.runtime.spending.caps import with_environment
from seatrial.store.runs import find_run
from seatrial.tools.function import FunctionTool
from seatrial.workflow.simulate import Script, Simulation, simulate
from seatrial.workflow.values import json_copy

Functions = Mapping[str, Function]


class Workflow:
    """A state machine, with the functions that it names. Each may be sync or async.

    A guard takes `(context, event)` and returns a bool, an action takes its `params`, and an actor
    its `input`. A tool is a typed function. `model` overrides those that the workflow names.
    `on_emit` hears emitted events. Bad arguments raise `SeatrialError`; an ending is a `Result`.
    """

    def __init__(
        self,
        document: dict[str, Json],
        *,
        guards: Functions | None = None,
        actions: Functions | None = None,
        actors: Functions | None = None,
        tools: Functions | None = None,
        model: Model | str | None = None,
        limits: Limits | None = None,
        on_emit: Callable[[dict[str, Json]], object] | None = None,
    ) -> None:
        flow, own_model = flow_at(machine_of(json_copy(document, "workflow")), None)
        self._adopt(
            _hosted(flow, guards, actions, actors, tools), own_model, model, limits, on_emit
        )

    def _adopt(
        self,
        flow: Flow,
        own_model: str | None,
        model: Model | str | None,
        limits: Limits | None,
        on_emit: OnEmit | None,
    ) -> None:
        require_model_and_limits(model, limits)
        self._flow, self._own_model = flow, own_model
        self._model = Model(model) if isinstance(model, str) else model
        self._limits, self._on_emit = limits, on_emit

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        guards: Functions | None = None,
        actions: Functions | None = None,
        actors: Functions | None = None,
        tools: Functions | None = None,
        model: Model | str | None = None,
        limits: Limits | None = None,
        on_emit: Callable[[dict[str, Json]], object] | None = None,
    ) -> Self:
        """The workflow in a file or an agent folder. Loading runs nothing."""
        flow, own_model = flow_at(load_machine(Path(path)), Path(path))
        made = cls.__new__(cls)
        made._adopt(
            _hosted(flow, guards, actions, actors, tools), own_model, model, limits, on_emit
        )
        return made

    def check(self) -> list[Problem]:
        """Every finding, errors first. A workflow that has an error does not run."""
        return self._flow.report(overriding=bool(self._model or chosen_by_environment())).findings

    def simulate(self, script: dict[str, Json] | None = None) -> Simulation:
        """One path, with `script` in the place of every model, function and person."""
        try:
            return simulate(self._flow.machine, to_record(script or {}, Script))
        except ValueError as error:
            raise SeatrialError("INVALID_ARGUMENT", f"the script cannot be used: {error}") from None

    async def run(
        self, input: Json = UNSET, *, workspace: FilePath = ".", apply: bool = False
    ) -> Result:
        """Until it ends or waits. `apply` lets changes that no check judged into the workspace."""
        options = Options(workspace=Path(workspace), apply=apply, operator=Log())
        job, folders = self._flow.job, [options.workspace, Path()]
        job = replace(job, limits=self._limits or with_environment(job.limits))
        model = self._model or Model(default_name(self._own_model, folders))
        named = bool(self._model or chosen_by_environment())
        async with Connection(model, folders, options.operator, named) as connection:
            flow = dataclasses.replace(self._flow, job=job)
            return await Launch(flow, connection, named, self._on_emit).execute(input, options)

    def run_sync(
        self, input: Json = UNSET, *, workspace: FilePath = ".", apply: bool = False
    ) -> Result:
        """`run`, for code that has no event loop running."""
        require_no_loop("workflow", "run")
        return asyncio.run(self.run(input, workspace=workspace, apply=apply))

    async def resume(
        self, run_id: str, *, event: str | dict[str, Json] | None = None, answer: str | None = None
    ) -> Result:
        """Go on with a run that waits, crashed or was stopped. It keeps the document that it had.

        `event` is a type, or an object that has one. `answer` is for `agent.userInput`.
        """
        past = read_run(find_run(run_id))
        outset, recipe, own = outset_of(past), past.recipe, self._flow
        if missing := sorted(set(outset.functions) - set(own.functions)):
            raise SeatrialError("INVALID_ARGUMENT", f"the run needs the functions {names(missing)}")
        if not (answer is None or (isinstance(answer, str) and event is None)):
            raise SeatrialError("INVALID_ARGUMENT", "give either an `event`, or text as `answer`")
        flow = dataclasses.replace(
            own,
            machine=machine_in(past),
            job=replace(recipe.job(), limits=self._limits or recipe.limits),
            base=Path(outset.base),
            file=Path(outset.file) if outset.file else None,
        )
        reply = answer if event is None else waiting.event_of(flow.machine, event)
        options = replace(recipe.options(), operator=Log())
        model, named = self._model or recipe.model.model(), bool(self._model)
        folders = [*map(Path, recipe.key_folders), Path()]
        async with Connection(
            model, folders, options.operator, named or recipe.agreed
        ) as connection:
            launch = Launch(flow, connection, named or recipe.overriding, self._on_emit)
            return await launch.resume(past.folder, reply, "", options)

    def resume_sync(
        self, run_id: str, *, event: str | dict[str, Json] | None = None, answer: str | None = None
    ) -> Result:
        """`resume`, for code that has no event loop running."""
        require_no_loop("workflow", "resume")
        return asyncio.run(self.resume(run_id, event=event, answer=answer))


def _hosted(
    flow: Flow,
    guards: Functions | None,
    actions: Functions | None,
    actors: Functions | None,
    tools: Functions | None,
) -> Flow:
    return dataclasses.replace(
        flow,
        guards=_named("guards", guards),
        actions=_named("actions", actions),
        actors=_named("actors", actors),
        tools={name: FunctionTool(each, name) for name, each in _named("tools", tools).items()},
    )


def _named(what: str, given: Functions | None) -> dict[str, Function]:
    pairs = given.items() if isinstance(given, Mapping) else [(None, None)] * (given is not None)
    if not all(isinstance(name, str) and callable(function) for name, function in pairs):
        raise SeatrialError("INVALID_ARGUMENT", f"`{what}` maps names to functions")
    return dict(given or {})
