"""Do what the machine asks for, and record what came of it. Nothing here decides what is next."""

import json
import time
from collections.abc import Callable, Mapping
from copy import deepcopy

import msgspec
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core import strict_json
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names
from seatrial.flow import requests
from seatrial.flow.children import Children
from seatrial.flow.definition import Flow
from seatrial.flow.models import Models
from seatrial.flow.outcome import Done, Faulted, Stopped, Unapproved, landed, unknown
from seatrial.flow.progress import Progress, Unanswered
from seatrial.flow.scripts import Scripts
from seatrial.functions import Function, call_function, is_read_only
from seatrial.runtime.job import SUBAGENT
from seatrial.runtime.rights.governance import Governance
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.sandbox import Access
from seatrial.store.syncing import sync_records
from seatrial.workflow import jobs
from seatrial.workflow.interpreter import Called, Started
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.settings import unsent
from seatrial.workflow.values import MISSING, or_null

ACTION = 0  # in the place of an invoke's serial, which is never that


class Work:
    """`governed` has the governance of each agent, by the actor's name."""

    def __init__(
        self,
        flow: Flow,
        setting: Setting,
        run: Run,
        progress: Progress,
        models: Models,
        governed: Mapping[str, Governance],
    ) -> None:
        self._flow, self._setting, self._run, self._progress = flow, setting, run, progress
        self._models, self._governed = models, governed
        self._children = Children(setting, run, progress)
        self.answered: dict[int, Unapproved] = {}  # each is for one try of the work that asked
        self.scripts = Scripts(setting, run, models.usual)

    async def prepare(self) -> None:
        """A resume may call no model any more, so it needs no key until it does."""
        state, setting = self._run.state, self._setting
        self._children.book_missed()
        if not (state.prepared or setting.options.dry_run):
            await self._models.prepare()
        sandbox, trust = await self.scripts.prepare(), setting.governance.trust
        self._run.record(ev.Prepared(sandbox=sandbox, trusted=trust == "given"))

    def calls_a_model(self, job: Started) -> bool:
        return job.invoke.work != "invoke" or job.invoke.src in self._flow.agents

    async def invoke(self, job: Started) -> None:
        """For a decision, one attempt. Raises `Unapproved`, or whatever stops the run."""
        try:
            earlier = self._progress.invoked.get(job.serial)
            if earlier and not (earlier.contained or earlier.run_id):
                raise unknown(job.invoke.src)
            done = await (self._actor(job) if job.invoke.work == "invoke" else self._ask(job))
        except Faulted as faulted:
            self.settle(job, faulted)
        else:
            self.settle(job, done)

    def settle(self, job: Started, outcome: Done | Faulted) -> None:
        """An output that does not fit its schema is the invoke's failure."""
        if job.serial not in self._progress.running:
            return
        revision, src = self._run.state.revision, job.invoke.src
        returned = ev.Returned(serial=job.serial, src=src, time=time.time(), revision=revision)
        try:
            if isinstance(outcome, Faulted):
                raise outcome
            if why := mismatch(self._flow.machine.result_schema(job.invoke), outcome.output):
                raise Faulted("invalid-output", f"the output of `{src}` does not fit: {why}")
            revision = landed(outcome, revision, self._setting.folder.blobs)
            returned = replace(returned, output=outcome.output, revision=revision)
        except Faulted as faulted:
            returned = replace(returned, error=faulted.error)
        self._run.record(returned)

    async def act(self, action: Called) -> None:
        name, run = action.name, self._run

        def begin(contained: bool) -> None:
            run.record(ev.Acting(name=name, contained=contained))

        try:
            if (earlier := self._progress.acting) and not earlier.contained:
                raise unknown(name)
            done = await self._call(self._flow.actions, name, action.params, begin, ACTION)
            revision = landed(done, run.state.revision, self._setting.folder.blobs)
        except Faulted as faulted:
            run.record(ev.Acted(name=name, error=faulted.error, revision=run.state.revision))
        else:
            run.record(ev.Acted(name=name, revision=revision))

    async def holds(self, asked: Unanswered) -> bool:
        """Raises `Stopped` for a guard that gives no answer: either guess could be wrong."""
        try:
            if function := self._flow.guards.get(asked.name):
                answer = await _python(function, asked.context, asked.event)
            else:
                given = {"context": asked.context, "event": asked.event}
                answer = (await self.scripts.call(asked.name, given, lambda _: None)).output
            if isinstance(answer, bool):
                return answer
            why = "it answered neither true nor false"
        except Faulted as faulted:
            why = faulted.error["message"]
        except Unapproved:
            why = "a rule asks about its script, and a guard cannot wait for a person"
        problem = Problem("GUARD_FAILED", f"the guard `{asked.name}` failed: {why}")
        raise Stopped(Exit.AUTHORLESS_FAILURE, problem)

    async def _actor(self, job: Started) -> Done:
        flow, invoke, src = self._flow, job.invoke, job.invoke.src
        if why := jobs.input_fault(flow.machine, job):
            raise Faulted("invalid-input", why)
        if src in flow.agents:
            return await self._agent(job)

        def begin(contained: bool) -> None:
            where = invoke.state.path
            self._run.record(
                ev.Invoked(serial=job.serial, src=src, state=where, contained=contained)
            )

        done = await self._call(flow.actors, src, job.input, begin, job.serial)
        try:
            plain = strict_json.parse(json.dumps(msgspec.to_builtins(done.output)))
        except (TypeError, ValueError, RecursionError) as error:
            raise Faulted("invalid-output", f"the output of `{src}` is not JSON: {error}") from None
        return replace(done, output=plain)

    async def _call(
        self,
        functions: Mapping[str, Function],
        name: str,
        given: Json,
        record: Callable[[bool], None],
        serial: int,
    ) -> Done:
        def begin(contained: bool) -> None:
            record(contained)
            if not contained:
                sync_records()

        if (function := functions.get(name)) is None:
            asked = self.answered.pop(serial, None)
            return await self.scripts.call(name, {} if given is MISSING else given, begin, asked)
        begin(is_read_only(function))
        return Done(await _python(function, or_null(given)))

    async def _agent(self, job: Started) -> Done:
        manifest, agent = self._flow.agents[job.invoke.src]
        task = "" if job.input is MISSING else job.input
        task = task if isinstance(task, str) else json.dumps(task, ensure_ascii=False)
        protect = (*agent.protect, *self._flow.job.protect)
        agent = replace(agent, name=f"{SUBAGENT}{agent.name}", protect=protect)
        asking = requests.Asking(agent, task if task.strip() else manifest.purpose)
        return await self._child(job, asking, manifest.model, self._governed[job.invoke.src])

    async def _ask(self, job: Started) -> Done:
        flow, progress, invoke = self._flow, self._progress, job.invoke
        assert progress.snapshot
        here, decides = progress.snapshot.configuration, invoke.work == "decision"
        try:
            settings = jobs.settings_of(flow.machine, job)
            self._models.named(settings.get("model"))  # a templated name may be faulty
            if decides:
                refusals = progress.refusals.get(job.serial, ())
                asking = requests.decision(flow, invoke, settings, here, refusals)
            else:
                asking = requests.request(flow, invoke, settings)
        except SeatrialError as error:
            if self._setting.options.dry_run:
                raise Stopped(Exit.WORKFLOW_FAILED, error.problem) from None
            raise Faulted("invalid-input", error.problem.message) from None
        if decides and not jobs.candidates(here, settings):
            raise Faulted("decision-exhausted", "there is no event to choose")
        is_request = flow.machine.request(invoke.src) is not None
        if ignored := unsent(flow.machine, invoke.work, settings, is_request=is_request):
            said = f"these settings of `{invoke.src}` are not sent to the model: {names(ignored)}"
            self._children.operator.note("warn", "SETTINGS_NOT_SENT", said)
        governance = self._setting.governance
        if not asking.job.tool_names:
            governance = replace(governance, hooks=())
        done = await self._child(job, asking, settings.get("model"), governance)
        if decides:
            return replace(done, output=requests.event_in(done.output))
        is_wrapped = asking.job.checker.schema is not None
        return replace(done, output=done.output[requests.RESULT]) if is_wrapped else done

    async def _child(
        self, job: Started, asking: requests.Asking, model: Json, governance: Governance
    ) -> Done:
        if not self._setting.options.dry_run:
            await self._models.prepare()
        access = governance.access.merged(Access(deny_read=self._flow.private))
        governance = replace(governance, access=access, newly_trusted=False)
        answer = asked.answer if (asked := self.answered.pop(job.serial, None)) else None
        return await self._children.run(job, asking, self._models.named(model), governance, answer)


async def _python(function: Function, *arguments: Json) -> Json:
    """It gets copies, so it cannot change the machine's state."""
    try:
        return await call_function(function, *deepcopy(arguments))
    except Exception as error:
        code = getattr(error, "code", None)
        message = f"{type(error).__name__}: {error}"
        raise Faulted(code if isinstance(code, str) else "function-failed", message) from None
