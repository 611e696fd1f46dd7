"""Whatever calls a model is an ordinary run, which the workflow pays for and can resume."""

from collections.abc import Callable

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.consent import Answer
from seatrial.core.exits import Exit
from seatrial.core.operator import Level, Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.flow.outcome import Done, Faulted, Stopped, Unapproved, unknown
from seatrial.flow.progress import Progress
from seatrial.flow.requests import Asking
from seatrial.models.connection import Connection
from seatrial.runtime import launch
from seatrial.runtime.job import Options, Seed
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.result import Result
from seatrial.runtime.rights.governance import Governance
from seatrial.runtime.rights.permissions import Permissions
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.steps.asking import CUT_OFF
from seatrial.runtime.subagents.children import paid_in
from seatrial.store.runs import find_run
from seatrial.workflow.interpreter import Started
from seatrial.workspace.changes import copy_revision, load_revision

_AUTHORLESS = (Exit.ABORTED, Exit.MODEL_ERROR, Exit.AUTHORLESS_FAILURE, Exit.PRECONDITION_FAILED)


class Once(Operator):
    """Passes each note on once, since every child would repeat it. A question parks the child."""

    def __init__(self, operator: Operator) -> None:
        self._operator, self._said = operator, set[str]()

    def note(self, level: Level, code: str, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._operator.note(level, code, message)


class Children:
    def __init__(self, setting: Setting, run: Run, progress: Progress) -> None:
        self._setting, self._run, self._progress = setting, run, progress
        self.operator = Once(setting.options.operator)
        self._calling: set[int] = set()  # invokes whose call is on its way, so not yet a turn

    def book_missed(self) -> None:
        """A crash may come between a child's record of a call and the workflow's."""
        for invoked in list(self._progress.invoked.values()):
            if past := _past(invoked.run_id):
                bills = [event for event in past.events if paid_in(event)]
                for event in bills[self._progress.bills[invoked.run_id] :]:
                    self._book(event, invoked.run_id, past.state.model)

    async def run(
        self,
        job: Started,
        asking: Asking,
        connection: Connection,
        governance: Governance,
        answer: Answer | None,
    ) -> Done:
        """Raises `Faulted`, `Stopped` or `Unapproved`."""
        earlier = self._progress.invoked.get(job.serial)
        past = _past(earlier.run_id) if earlier else None
        if earlier and not past and (asking.job.tool_names or asking.job.servers):
            raise unknown(job.invoke.src)  # its journal was deleted
        state, own = self._run.state, asking.job.limits.usd
        if not past and (failure := self._spent()):
            raise Stopped(failure.exit, failure.problem)
        share = cap = state.rules.limits.usd
        if cap is not None:
            share = max(cap - state.cost.usd + (past.state.cost.usd if past else 0), 1e-9)
        is_ours = share is not None and (own is None or share <= own)
        child = replace(
            asking.job, limits=replace(asking.job.limits, usd=share if is_ours else own)
        )
        refused: list[ev.Failed] = []

        def admit() -> None:
            self._calling.discard(job.serial)
            if failure := self._spent():
                refused.append(failure)
                raise SeatrialError(failure.problem.code, failure.problem.message)
            self._calling.add(job.serial)

        watch = self._watcher(job, past.folder.id if past else "", connection)
        options = replace(
            self._options(asking, governance), watch=watch, admit=admit, answer=answer
        )
        try:
            if past:
                result = await launch.resume(past.folder, child, connection, options)
            else:
                result = await launch.execute(child, asking.task, connection, options)
        finally:
            self._calling.discard(job.serial)
        if refused or (result.exit is Exit.COST_LIMIT and is_ours):
            failure = refused[0] if refused else self._cost_limit()
            raise Stopped(failure.exit, failure.problem)
        return self._outcome(result, child.uses_workspace)

    def _options(self, asking: Asking, governance: Governance) -> Options:
        setting, folder = self._setting, self._setting.folder
        revision = self._run.state.revision if asking.job.uses_workspace else ev.UNCHANGED
        return Options(
            workspace=setting.options.workspace,
            preamble=asking.preamble,
            seed=Seed(folder, load_revision(revision, folder.blobs), (), ""),
            dry_run=setting.options.dry_run,
            parent=folder.id,
            permissions=Permissions(on_ask="wait" if is_reachable(setting.options) else "deny"),
            governance=governance,
            operator=self.operator,
        )

    def _watcher(
        self, job: Started, run_id: str, connection: Connection
    ) -> Callable[[ev.Event], None]:
        model, invoke = connection.model.name, job.invoke

        def watch(event: ev.Event) -> None:
            nonlocal run_id, model
            run_id = event.run_id if isinstance(event, ev.Started) else run_id
            model = event.model if isinstance(event, ev.FailedOver) else model
            if isinstance(event, ev.Started | ev.Resumed) and job.serial in self._progress.running:
                where = invoke.state.path
                self._run.record(
                    ev.Invoked(serial=job.serial, src=invoke.src, state=where, run_id=run_id)
                )
            if isinstance(event, ev.Replied):
                self._calling.discard(job.serial)
            self._book(event, run_id, model)

        return watch

    def _book(self, event: ev.Event, run_id: str, model: str) -> None:
        if paid := paid_in(event):
            turn = isinstance(event, ev.Replied)
            self._run.record(replace(paid, model=model, run_id=run_id, turn=turn))

    def _spent(self) -> ev.Failed | None:
        state, limits = self._run.state, self._run.state.rules.limits
        if limits.turns is not None and state.turns + len(self._calling) >= limits.turns:
            problem = Problem("MAX_TURNS", f"the run reached its turn cap of {limits.turns}")
            return ev.Failed(exit=Exit.MAX_TURNS, problem=problem)
        if limits.usd and state.cost.usd >= limits.usd:
            return self._cost_limit()
        try:
            if admit := self._setting.options.admit:  # a cap that is shared with other runs
                admit()
        except SeatrialError as error:
            return ev.Failed(exit=Exit(error.problem.code.lower()), problem=error.problem)
        return None

    def _cost_limit(self) -> ev.Failed:
        state = self._run.state
        message = f"the run spent ${state.cost.usd:.4f} of its ${state.rules.limits.usd:g} cap"
        return ev.Failed(exit=Exit.COST_LIMIT, problem=Problem("COST_LIMIT", message))

    def _outcome(self, result: Result, staged: bool) -> Done:
        if result.question:
            raise Unapproved(result.question)
        if problem := result.problem:
            if result.exit in _AUTHORLESS:
                raise Stopped(result.exit, problem)
            refused = result.exit in (Exit.STALLED, Exit.FAILURE_STREAK) and result.findings
            is_invalid = refused or problem.code == CUT_OFF
            code = "invalid-output" if is_invalid else result.exit.replace("_", "-")
            raise Faulted(code, problem.message)
        if not staged:
            return Done(result.output)
        past, blobs = read_run(find_run(result.run_id)), self._setting.folder.blobs
        base, revision = (
            copy_revision(load_revision(each, past.folder.blobs), past.folder.blobs, blobs)
            for each in (past.started.revision, past.state.revision)
        )
        return Done(result.output, base, revision)


def is_reachable(options: Options) -> bool:
    """Whether there is a person to ask about a call, now or later."""
    return options.operator.interactive or options.permissions.on_ask == "wait"


def _past(run_id: str) -> PastRun | None:
    try:
        return read_run(find_run(run_id)) if run_id else None
    except SeatrialError:
        return None
