"""The Python API."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from types import UnionType
from typing import Any, Self, get_args

import msgspec
from msgspec.structs import replace

from seatrial.checks.checker import AnyCheck, Checker
from seatrial.checks.function import FunctionCheck
from seatrial.core.budget import Limits
from seatrial.core.events import Event
from seatrial.core.messages import Json
from seatrial.core.operator import Level, Operator
from seatrial.core.permissions.rules import canonical
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.coherence import check_vocabulary
from seatrial.folder.load import load_folder, require_free_loop
from seatrial.folder.records import require_known, to_record
from seatrial.functions import Function, name_of_function
from seatrial.models.connection import Connection
from seatrial.models.model import Model, chosen_by_environment, default_name
from seatrial.runtime import launch
from seatrial.runtime.job import Job, Options, folder_job, split_tools
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.prompting.images import read_images
from seatrial.runtime.result import Result
from seatrial.runtime.rights.permissions import Permissions
from seatrial.runtime.spending.caps import with_environment
from seatrial.store.runs import find_run
from seatrial.tools.function import FunctionTool

FilePath = str | os.PathLike[str]

_A_SCHEMA = "a JSON Schema as a dict, such as `msgspec.json.schema(T)` or `T.model_json_schema()`"


@dataclass(frozen=True)
class Vocabulary:
    """Makes the agent's answer a vocabulary, which `compiler` turns into the files of `emits`.

    `compiler` takes the answer, and returns text or bytes by path, or a list of `Finding`s. The
    other fields are as in the table `vocabulary` of `agent.toml`.
    """

    compiler: Function
    emits: Sequence[str]
    _: KW_ONLY
    unique: Sequence[str] = ()
    references: Sequence[dict[str, Json]] = ()
    waivable: Sequence[str] = ()
    clamp: Mapping[str, tuple[float, float]] = field(default_factory=dict)


class Agent:
    """Instructions, tools and checks. One agent can do many runs, also at once.

    A tool is a typed function, the name of a built-in one, `mcp__server` or `mcp__server__tool`. A
    check is a function, or a shell command to run in the sandbox. `output` is a JSON Schema for the
    answer. Bad arguments raise `SeatrialError`; however a run ends, it gives a `Result`.
    """

    def __init__(
        self,
        instructions: str,
        *,
        model: Model | str | None = None,
        tools: Sequence[Function | str] = (),
        checks: Sequence[Function | str] = (),
        advise: Sequence[str] = (),
        output: dict[str, Json] | None = None,
        vocabulary: Vocabulary | None = None,
        limits: Limits | None = None,
        permissions: Permissions | None = None,
    ) -> None:
        require_a(instructions, "instructions", str, "text")
        require_a(permissions, "permissions", Permissions | None, "a `Permissions`")
        require_a(output, "output", dict | None, _A_SCHEMA)
        require_model_and_limits(model, limits)
        tools = _listed(tools, "tools", Callable | str, "functions and names")
        checks = _listed(checks, "checks", Callable | str, "functions and commands")
        advise = _listed(advise, "advise", str, "commands")
        self._permissions = permissions
        self._model = Model(model) if isinstance(model, str) else model
        self._own_model: str | None = None
        try:
            if not all(map(str.strip, advise)):
                raise ValueError("a command in `advise` is empty")
            builtins, servers = split_tools([tool for tool in tools if isinstance(tool, str)])
            for name in builtins:
                require_known("tool", name, get_args(fmt.ToolName), "")
            edits_files = not fmt.EDITING_TOOLS.isdisjoint(builtins)
            checker = Checker(map(_as_check, checks), output, edits_files=edits_files)
            if vocabulary is not None:
                check_vocabulary(declared := _declared(vocabulary), output, builtins)
                checker = Checker(
                    checker.checks, output, vocabulary=declared, compiler=vocabulary.compiler
                )
            self._job = Job(
                name="library",
                instructions=instructions,
                checker=checker,
                builtins=builtins,
                servers=servers,
                advise=advise,
                functions=tuple(FunctionTool(tool) for tool in tools if not isinstance(tool, str)),
                limits=limits or with_environment(Limits()),
            )
            if len(set(self._job.tool_names)) < len(self._job.tool_names):
                raise ValueError("two tools have the same name")
        except (ValueError, TypeError) as error:
            raise SeatrialError("INVALID_ARGUMENT", str(error)) from None

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        model: Model | str | None = None,
        limits: Limits | None = None,
        permissions: Permissions | None = None,
    ) -> Self:
        """The agent in an agent folder. Loading runs nothing."""
        require_a(path, "path", str | os.PathLike, "a path")
        folder = load_folder(Path(path))
        require_free_loop(Path(path))
        agent = cls(folder.instructions, model=model, limits=limits, permissions=permissions)
        job = folder_job(folder, Path(path))
        limits = limits or with_environment(job.limits)
        agent._job = replace(job, limits=replace(limits, axes=job.limits.axes | limits.axes))
        agent._own_model = folder.manifest.model
        return agent

    async def run(
        self,
        task: str,
        *,
        workspace: FilePath = ".",
        apply: bool = False,
        images: Sequence[FilePath] = (),
    ) -> Result:
        """Do one task. `apply` lets changes that no check judged into the workspace."""
        return await self._run(task, _options(workspace, apply, images))

    def run_sync(
        self,
        task: str,
        *,
        workspace: FilePath = ".",
        apply: bool = False,
        images: Sequence[FilePath] = (),
    ) -> Result:
        """`run`, for code that has no event loop running."""
        require_no_loop("agent", "run")
        return asyncio.run(self.run(task, workspace=workspace, apply=apply, images=images))

    async def events(
        self,
        task: str,
        *,
        workspace: FilePath = ".",
        apply: bool = False,
        images: Sequence[FilePath] = (),
    ) -> AsyncGenerator[Event | Result, None]:
        """Do one task, yielding each event and then the result. Closing it aborts the run."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        options = replace(_options(workspace, apply, images), watch=queue.put_nowait)
        running = asyncio.create_task(self._run(task, options))
        running.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while (event := await queue.get()) is not None:
                yield event
            yield running.result()
        finally:
            if running.cancel():
                with contextlib.suppress(asyncio.CancelledError):
                    await running

    async def resume(
        self, run_id: str, *, approve: bool | None = None, answer: str | None = None
    ) -> Result:
        """Go on with a run of this agent that crashed or was stopped.

        The agent must have the same tools and checks. Its model and limits may be others.
        `approve` and `answer` are for the question that a parked run waits on.
        """
        require_a(run_id, "run_id", str, "text")
        require_a(approve, "approve", bool | None, "`True` or `False`")
        require_a(answer, "answer", str | None, "text")
        past = read_run(find_run(run_id))
        if past.started.workflow:
            raise SeatrialError(
                "INVALID_ARGUMENT", "the run is a workflow's, so `Workflow` resumes it"
            )
        recipe, operator = past.recipe, Log()
        folders = [*map(Path, recipe.key_folders), Path()]
        model, agreed = self._model or recipe.model.model(), bool(self._model) or recipe.agreed
        options = replace(recipe.options(), operator=operator, answer=past.answer(approve, answer))
        options = replace(options, permissions=self._permissions or recipe.permissions)
        job = replace(self._job, protect=recipe.protect, unprotect=recipe.unprotect)
        job = replace(job, advise=recipe.advise)
        async with Connection(model, folders, operator, agreed) as connection:
            return await launch.resume(past.folder, job, connection, options)

    def resume_sync(
        self, run_id: str, *, approve: bool | None = None, answer: str | None = None
    ) -> Result:
        """`resume`, for code that has no event loop running."""
        require_no_loop("agent", "resume")
        return asyncio.run(self.resume(run_id, approve=approve, answer=answer))

    async def _run(self, task: str, options: Options) -> Result:
        require_a(task, "task", str, "text")
        permissions = self._permissions or Permissions()
        _warn_of_idle_rules(permissions, self._job, options.operator)
        options = replace(options, permissions=permissions, settings=self._job.reads_settings)
        folders = [options.workspace, Path()]
        model = self._model or Model(default_name(self._own_model, folders))
        agreed = bool(self._model or chosen_by_environment())
        async with Connection(model, folders, options.operator, agreed) as connection:
            return await launch.execute(self._job, task, connection, options)


class Log(Operator):
    """What a terminal would show goes to the logger `seatrial`."""

    def note(self, level: Level, code: str, message: str) -> None:
        severity = logging.WARNING if level == "warn" else logging.INFO
        logging.getLogger("seatrial").log(severity, "%s: %s", code, message)


def _options(workspace: FilePath, apply: bool, images: Sequence[FilePath]) -> Options:
    require_a(workspace, "workspace", str | os.PathLike, "a path")
    require_a(apply, "apply", bool, "`True` or `False`")
    shown = read_images([*map(Path, _listed(images, "images", str | os.PathLike, "paths"))])
    return Options(workspace=Path(workspace), apply=apply, images=shown, operator=Log())


def _warn_of_idle_rules(permissions: Permissions, job: Job, operator: Operator) -> None:
    """A misspelt name would restrict nothing. It is no error, since agents may share rules."""
    known = {*job.tool_names, *map(canonical, get_args(fmt.ToolName))}
    for rule in (*permissions.deny, *permissions.ask):
        tool = canonical(rule.partition("(")[0].strip())
        if not (tool in known or "*" in tool or tool.startswith("mcp__")):
            operator.note("warn", "UNUSED_RULE", f"the rule `{rule}` names no tool of the agent")


def _listed(given: object, name: str, kind: Any, items: str) -> tuple[Any, ...]:
    """Read once, since it may be a generator."""
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        listed = tuple(given)
        if all(isinstance(each, kind) for each in listed):
            return listed
    raise SeatrialError("INVALID_ARGUMENT", f"`{name}` must be a list of {items}")


def require_a(value: object, name: str, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        raise SeatrialError("INVALID_ARGUMENT", f"`{name}` must be {wanted}")


def require_model_and_limits(model: object, limits: object) -> None:
    require_a(model, "model", Model | str | None, "a `Model` or a model's name")
    require_a(limits, "limits", Limits | None, "a `Limits`, such as `Limits(turns=10)`")


def require_no_loop(owner: str, method: str) -> None:
    with contextlib.suppress(RuntimeError):
        asyncio.get_running_loop()
        message = (
            f"`{method}_sync` was called in an event loop, where `await {owner}.{method}` works"
        )
        raise SeatrialError("INVALID_ARGUMENT", message)


def _declared(vocabulary: Vocabulary) -> fmt.Vocabulary:
    if not (isinstance(vocabulary, Vocabulary) and callable(vocabulary.compiler)):
        raise ValueError("`vocabulary` is a `Vocabulary`, whose `compiler` is a function")
    table = vars(vocabulary) | {"compiler": name_of_function(vocabulary.compiler)}
    return to_record(msgspec.json.decode(msgspec.json.encode(table)), fmt.Vocabulary)


def _as_check(check: Function | str) -> AnyCheck:
    if not isinstance(check, str):
        return FunctionCheck(check)
    if not check.strip():
        raise ValueError("a check's command is empty")
    return fmt.Command(check)
