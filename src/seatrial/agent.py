"""The Python API."""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from seatrial.checks.checker import AnyCheck, Checker
from seatrial.checks.function import FunctionCheck
from seatrial.core.budget import Limits
from seatrial.core.events import Event
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.folder.format import Command
from seatrial.folder.load import load_folder
from seatrial.folder.records import require_known
from seatrial.functions import Function
from seatrial.models.connection import Connection
from seatrial.models.model import Model, chosen_by_environment, default_name
from seatrial.runtime.driver import execute
from seatrial.runtime.job import EDITING_TOOLS, Job, Options, folder_job
from seatrial.runtime.result import Result
from seatrial.tools.builtin import NAMES
from seatrial.tools.function import FunctionTool

Folder = str | os.PathLike[str]


class Agent:
    """Instructions, tools and checks. One agent can do many runs, also at once.

    A tool is a typed function, or the name of a built-in one. A check is a function, or a shell
    command to run in the sandbox. `output` is a JSON Schema for the answer. Bad arguments raise
    `SeatrialError`; however a run ends, it gives a `Result`.
    """

    def __init__(
        self,
        instructions: str,
        *,
        model: Model | str | None = None,
        tools: Sequence[Function | str] = (),
        checks: Sequence[Function | str] = (),
        output: dict[str, Json] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._model = Model(model) if isinstance(model, str) else model
        self._own_model: str | None = None
        try:
            if isinstance(tools, str) or isinstance(checks, str):
                raise ValueError("`tools` and `checks` are lists")
            builtins = tuple(tool for tool in tools if isinstance(tool, str))
            for name in builtins:
                require_known("tool", name, NAMES, "")
            edits_files = not EDITING_TOOLS.isdisjoint(builtins)
            self._job = Job(
                name="library",
                instructions=instructions,
                checker=Checker(map(_as_check, checks), output, edits_files=edits_files),
                builtins=builtins,
                functions=tuple(FunctionTool(tool) for tool in tools if not isinstance(tool, str)),
                limits=limits or Limits(),
            )
            if len(set(self._job.tool_names)) < len(self._job.tool_names):
                raise ValueError("two tools have the same name")
        except (ValueError, TypeError) as error:
            raise SeatrialError("INVALID_ARGUMENT", str(error)) from None

    @classmethod
    def load(
        cls, path: Folder, *, model: Model | str | None = None, limits: Limits | None = None
    ) -> Self:
        """The agent in an agent folder. Loading runs nothing."""
        folder = load_folder(Path(path))
        agent = cls(folder.instructions, model=model)
        job = folder_job(folder, Path(path))
        agent._job = replace(job, limits=limits or job.limits)
        agent._own_model = folder.manifest.model
        return agent

    async def run(self, task: str, *, workspace: Folder = ".", apply: bool = False) -> Result:
        """Do one task. `apply` lets changes that no check judged into the workspace."""
        return await self._run(task, workspace, apply, None)

    def run_sync(self, task: str, *, workspace: Folder = ".", apply: bool = False) -> Result:
        """`run`, for code that has no event loop running."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            message = "`run_sync` was called inside an event loop, where `await agent.run` works"
            raise SeatrialError("INVALID_ARGUMENT", message)
        return asyncio.run(self.run(task, workspace=workspace, apply=apply))

    async def events(
        self, task: str, *, workspace: Folder = ".", apply: bool = False
    ) -> AsyncGenerator[Event | Result, None]:
        """Do one task, yielding each event and then the result. Closing it aborts the run."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        running = asyncio.create_task(self._run(task, workspace, apply, queue.put_nowait))
        running.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while (event := await queue.get()) is not None:
                yield event
            yield running.result()
        finally:
            if running.cancel():
                with contextlib.suppress(asyncio.CancelledError):
                    await running

    async def _run(
        self, task: str, workspace: Folder, apply: bool, watch: Callable[[Event], None] | None
    ) -> Result:
        options = Options(workspace=Path(workspace), apply=apply, watch=watch)
        folders = [options.workspace, Path()]
        model = self._model or Model(default_name(self._own_model, folders))
        agreed = bool(self._model or chosen_by_environment())
        async with Connection(model, folders, Operator(), agreed) as connection:
            return await execute(self._job, task, connection, options)


def _as_check(check: Function | str) -> AnyCheck:
    if not isinstance(check, str):
        return FunctionCheck(check)
    if not check.strip():
        raise ValueError("a check's command is empty")
    return Command(check)
