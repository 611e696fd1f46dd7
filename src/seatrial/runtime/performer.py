"""Perform one step, and say in events what happened. Nothing here decides what comes next."""

from collections.abc import AsyncIterator
from typing import Any, assert_never

from msgspec import Struct
from msgspec.structs import replace

from seatrial.checks.verifier import Verifier
from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.messages import Request, ToolCall, ToolResult
from seatrial.core.state import State
from seatrial.core.text import names
from seatrial.models.connection import Connection
from seatrial.runtime.briefing import briefing
from seatrial.runtime.dispatch import Dispatcher
from seatrial.runtime.feedback import MAX_LISTED, guidance_text
from seatrial.runtime.job import Job, Options
from seatrial.sandbox import choose_sandbox
from seatrial.store.runs import RunFolder
from seatrial.tools.builtin import builtin_tools
from seatrial.tools.files import Files
from seatrial.tools.tool import Tool
from seatrial.workspace.changes import changed_paths, changes_between
from seatrial.workspace.diff import unified_diff
from seatrial.workspace.promotion import promote
from seatrial.workspace.site import Site


class Proposal(Struct, frozen=True):
    """Changes that a person is asked about."""

    diff: str


class Performer:
    def __init__(
        self,
        started: ev.Started,
        job: Job,
        options: Options,
        connection: Connection,
        folder: RunFolder,
    ) -> None:
        self._started, self._job, self._options = started, job, options
        self._connection, self._folder = connection, folder
        self._site: Site | None = None
        self._files: Files | None = None
        self._dispatcher = Dispatcher(())
        self._verifier = Verifier(job.checker, started.task, None)

    async def perform(self, step: steps.Step, state: State) -> AsyncIterator[ev.Event]:
        match step:
            case steps.Prepare():
                yield await self._prepare()
            case steps.CallModel():
                yield await self._call_model(state)
            case steps.RunCall(call):
                yield ev.CallStarted(call_id=call.id)
                yield await self._run_call(call, state)
            case steps.SkipCall(call, reason):
                result = ToolResult(call.id, f"Not run to its end: {reason}.", failed=True)
                yield ev.CallFinished(result=result, revision=state.revision)
            case steps.Verify(answer):
                yield await self._verifier.verify(answer)
            case steps.Guide(guidance):
                text = guidance_text(guidance, state, self._job, self._files)
                yield ev.Guided(guidance=guidance, text=text)
            case steps.Review():
                yield self._review(state)
            case steps.Promote():
                changes = changes_between(state.promoted, state.revision, self._folder.blobs)
                promote(changes, self._options.workspace, self._folder.blobs)
                yield ev.Promoted(revision=state.revision, paths=changed_paths(changes))
            case _:
                assert_never(step)

    def close(self, state: State) -> None:
        """The stage stays only while it holds changes that the workspace lacks."""
        if self._site and self._site.stage.refused and not state.accepted:
            refused = names(sorted(self._site.stage.refused))
            message = f"the model was kept from changing {refused}; `--unprotect` would allow that"
            self._options.operator.note("warn", "PROTECTED", message)
        if self._site:
            self._site.close(keep=state.revision != state.promoted)

    async def _prepare(self) -> ev.Prepared:
        job, task = self._job, self._started.task
        self._connection.require_key()
        sandbox = await choose_sandbox() if job.runs_code else None
        tools: list[Tool[Any]] = []
        if job.uses_workspace or sandbox:
            # A script that judges only an answer still needs a folder to run in.
            workspace = self._options.workspace if job.uses_workspace else self._folder.empty()
            layout = job.layout(workspace, task)
            self._site = Site(layout, self._folder.scratch, self._folder.blobs, sandbox)
            await self._site.fill()
            for pattern in layout.judge.unmatched(job.protect, self._site.stage.paths):
                message = f"the protected pattern `{pattern}` matches no file of the workspace"
                self._options.operator.note("warn", "PROTECTS_NOTHING", message)
            self._files = Files(self._site.view)
            tools += builtin_tools(job.builtins, self._files, self._site)
        tools += sorted(job.functions, key=lambda tool: tool.name)
        self._dispatcher = Dispatcher(tools, self._site)
        self._verifier = Verifier(job.checker, task, self._site)
        stage = str(self._site.stage.root) if self._site else None
        briefs = "Read" in job.builtins and not self._started.rules.baseline
        shown = briefing(self._files, task) if self._files and briefs else ""
        return ev.Prepared(briefing=shown, stage=stage, sandbox=sandbox.name if sandbox else None)

    async def _call_model(self, state: State) -> ev.Replied:
        in_a_rut = state.repeats.times > 1
        request = Request(
            self._started.system,
            state.history,
            self._dispatcher.specs,
            self._job.checker.schema,
            state.turns if in_a_rut else self._job.variation,
            must_call=self._useful_tools(state) if state.owes_a_change else (),
        )
        return replace(await self._connection.complete(request), continuation=state.continuation)

    def _useful_tools(self, state: State) -> tuple[str, ...]:
        """A model that thinks it has finished, with a file still missing, only has to write it."""
        unwritten = state.verdict and state.verdict.findings[0].code == "FILE_MISSING"
        return ("Write",) if unwritten and "Write" in self._job.builtins else self._job.tool_names

    async def _run_call(self, call: ToolCall, state: State) -> ev.CallFinished:
        outcome = await self._dispatcher.dispatch(call, self._connection.window)
        text, revision = outcome.text, state.revision
        if self._site and outcome.wrote:
            undone = list(self._site.stage.settle().items())[:MAX_LISTED]
            text += "".join(
                f"\n[The change to {path!r} is not kept: {why}.]" for path, why in undone
            )
            revision = self._site.stage.revision
        result = ToolResult(call.id, text, outcome.failed)
        return ev.CallFinished(result=result, revision=revision, rejected=outcome.rejected)

    def _review(self, state: State) -> ev.Reviewed:
        operator, blobs = self._options.operator, self._folder.blobs
        if not operator.interactive:
            return ev.Reviewed(approved=False)
        diff = unified_diff(changes_between(state.promoted, state.revision, blobs), blobs)
        question = "No check has judged these changes. Apply them?"
        return ev.Reviewed(approved=operator.confirm(question, Proposal(diff)))
