"""The ways in which a workflow comes to be driven: new, resumed, or only rehearsed."""

import json
import tempfile
import time
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.messages import Json
from seatrial.core.position import Outset
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.core.text import encodable
from seatrial.core.version import VERSION
from seatrial.flow import waiting
from seatrial.flow.definition import Flow
from seatrial.flow.driver import Driver, OnEmit
from seatrial.flow.history import progress_of
from seatrial.flow.models import Models
from seatrial.flow.progress import Progress, Unanswered
from seatrial.flow.requests import Shaped
from seatrial.flow.work import Work
from seatrial.mcp_client.pool import Pool
from seatrial.models.connection import Connection
from seatrial.runtime.job import Job, Options, can_edit, rules_for
from seatrial.runtime.launch import WouldResume, checked
from seatrial.runtime.os_problem import reported
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.past.recipe import recipe_for
from seatrial.runtime.result import Result, result_of
from seatrial.runtime.rights.governance import Governance, require_still_trusted
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.watchdog import Watchdog
from seatrial.store.clock import timestamp
from seatrial.store.files import RunFolder
from seatrial.store.interface import StoredRun, StoreLost
from seatrial.store.runs import create_run
from seatrial.store.syncing import resting_on
from seatrial.workflow.values import json_copy
from seatrial.workspace.changes import remove
from seatrial.workspace.survey import require_workspace

_BAD_INPUT = ("invalid-machine-input", "invalid-initial-context")


@dataclass(frozen=True)
class Launch:
    """With `overriding`, `connection` answers every call, whichever model the workflow names."""

    flow: Flow
    connection: Connection
    overriding: bool
    on_emit: OnEmit | None = None

    async def execute(self, input: Json, options: Options) -> Result:
        """`input` may be `UNSET`. Bad arguments raise `SeatrialError`; an ending is a value.

        A dry run leaves nothing behind, and raises `WouldSend` or `NothingToSend`.
        """
        self.flow.require_sound(overriding=self.overriding)
        outset = self._outset(input)
        if (problem := Progress(self.flow.machine, outset).problem) and problem.code in _BAD_INPUT:
            raise SeatrialError("INVALID_ARGUMENT", problem.message)
        if not options.dry_run:
            with reported():
                return await self._start(create_run(options.run_id), outset, options)
        with tempfile.TemporaryDirectory(prefix="seatrial-") as name:
            folder = RunFolder(Path(name).resolve())
            problem = (await self._start(folder, outset, replace(options, watch=None))).problem
        assert problem, "a dry run cannot complete"
        raise SeatrialError(problem.code, problem.message, hint=problem.hint)

    async def resume(
        self, folder: StoredRun, reply: waiting.Reply | None, subject: str, options: Options
    ) -> Result:
        """A `reply` that is not taken raises `SeatrialError`, once overdue timers have fired."""
        with reported(), folder.write() as journal:
            past = read_run(folder)
            started, progress = past.started, progress_of(past, self.flow.machine)
            meant = None
            if reply is not None:
                _require_open(progress, reply, subject, folder.id)
                meant = waiting.addressee(progress, reply) if subject else None
            if past.is_final:
                return result_of(folder, past.state)
            if past.was_undone:
                raise SeatrialError("CONFLICT", "the run's changes were undone, so it cannot go on")
            options, governed = self._governed(started.task, options)
            assert options.governance
            trusted = any(isinstance(each, ev.Prepared) and each.trusted for each in past.events)
            if trusted:
                require_still_trusted(options.governance)
            if options.dry_run:
                raise WouldResume
            folder.drop_stale_cancel()
            models = Models(self.flow, self.connection, self.overriding, options.operator)
            resumed = ev.Resumed(
                at=timestamp(),
                version=VERSION,
                model=models.title,
                rules=self._rules(options),
                recipe=self._recipe(options),
            )
            run = Run(journal, past.state, Redactor(self.connection.secrets))
            setting = self._setting(started, folder, run, options)
            left = await self._drive(
                setting, run, resumed, progress, models, governed, reply, meant
            )
        result = result_of(folder, run.state)
        if left is not None and result.waiting:
            _require_meant(meant in (None, waiting.addressee(progress, left)), folder.id)
        if left is not None and (
            result.waiting or read_run(folder).is_final or run.state.concluded
        ):
            raise _refused(progress, left, folder.id, "CONFLICT")
        if left is not None:
            said = "the run stopped before the event was looked at, so send that again"
            options.operator.note("warn", "EVENT_NOT_DELIVERED", said)
        return result

    async def _start(self, folder: StoredRun, outset: Outset, options: Options) -> Result:
        flow, redactor = self.flow, Redactor(self.connection.secrets)
        task = "" if outset.input is UNSET else outset.input
        task = task if isinstance(task, str) else json.dumps(task, ensure_ascii=False)
        try:
            options, governed = self._governed(task, options)
            models = Models(flow, self.connection, self.overriding, options.operator)
            started = ev.Started(
                format=ev.JOURNAL_FORMAT,
                run_id=folder.id,
                at=timestamp(),
                version=VERSION,
                agent=flow.job.name,
                task=task,
                model=models.title,
                system="",
                rules=self._rules(options),
                tools=flow.job.tool_names,
                checks=self._job.checker.names,
                workspace=str(options.workspace) if flow.uses_workspace else None,
                recipe=self._recipe(options),
                workflow=replace(outset, time=time.time()),
            )
            stored = redactor.event(started)  # so that a resume steps on the same values
            assert isinstance(stored, ev.Started) and stored.workflow
            with folder.write() as journal:
                run = Run(journal, State(), redactor)
                setting = self._setting(stored, folder, run, options)
                progress = Progress(flow.machine, stored.workflow)
                await self._drive(setting, run, stored, progress, models, governed, None)
            return result_of(folder, run.state)
        except StoreLost:
            raise
        except BaseException:
            if not folder.has_begun:
                remove(folder.path)
            raise

    async def _drive(
        self,
        setting: Setting,
        run: Run,
        opening: ev.Started | ev.Resumed,
        progress: Progress,
        models: Models,
        governed: dict[str, Governance],
        reply: waiting.Reply | None,
        meant: object = None,
    ) -> waiting.Reply | None:
        """Gives the reply back if it was not taken."""
        work = Work(self.flow, setting, run, progress, models, governed)
        driver = Driver(setting, run, progress, work, reply, meant, self.on_emit)
        run.watchers += filter(None, [driver.follow, setting.options.watch])
        async with aclosing(models), aclosing(setting.pool):
            with (
                closing(Watchdog(run, setting.folder.must_stop)) as dog,
                closing(work.scripts),
                resting_on(setting.folder.sync),
            ):
                run.record(opening)
                await driver.drive(dog)
        return driver.reply

    def _outset(self, input: Json) -> Outset:
        flow = self.flow
        return Outset(
            document=flow.machine.document,
            dialect=flow.machine.dialect,
            time=0.0,
            base=encodable(str(flow.base)),
            file=encodable(str(flow.file)) if flow.file else None,
            input=input if input is UNSET else json_copy(input, "input"),
            functions=flow.functions,
        )

    def _governed(self, task: str, options: Options) -> tuple[Options, dict[str, Governance]]:
        """Every grant is asked for now, so that no agent is refused halfway through."""
        flow = self.flow
        if flow.uses_workspace:
            options = replace(options, workspace=require_workspace(options.workspace))
        governed = {}
        for name, (_, job) in flow.agents.items():
            own = checked(job, task, replace(options, settings=job.reads_settings)).governance
            assert own
            governed[name] = own
        options = checked(flow.job, task, replace(options, settings=flow.job.reads_settings))
        assert options.governance
        if any(each.policy.mode == "plan" for each in (options.governance, *governed.values())):
            message = "a workflow has no plan to approve, so it does not run in the mode `plan`"
            raise SeatrialError("INVALID_ARGUMENT", message)
        return options, governed

    @property
    def _job(self) -> Job:
        """What the workflow's own stage needs: the scripts, and the checks on the whole."""
        job, checker = self.flow.job, self.flow.job.checker
        jobs = (job, *(agent for _, agent in self.flow.agents.values()))
        shaped = Shaped(
            checker.schema or self.flow.machine.schema("output"),
            checker.checks,
            checker.blind_spots,
            edits_files=any(can_edit(each.builtins, each.scripts) for each in jobs),
        )
        if checker.schema:  # the folder's own, whose formats count
            shaped.validator = checker.validator
        return replace(job, checker=shaped, builtins=(), advise=())

    def _rules(self, options: Options) -> ev.Rules:
        assert options.governance
        rules = rules_for(self._job, options, options.governance)
        return replace(rules, baseline=False, stop_hook=False)

    def _recipe(self, options: Options) -> Json:
        return recipe_for(self.flow.job, self.connection, options) | {"overriding": self.overriding}

    def _setting(
        self, started: ev.Started, folder: StoredRun, run: Run, options: Options
    ) -> Setting:
        assert options.governance
        keys, pool = run.redactor.keys, Pool(options.operator)
        return Setting(started, self._job, options, options.governance, folder, keys, pool)


def _require_open(progress: Progress, reply: waiting.Reply, subject: str, run_id: str) -> None:
    """Refuse what can be refused before anything is written."""
    if not waiting.is_idle(progress):
        raise _refused(progress, reply, run_id, "CONFLICT")
    wait = waiting.wait_of(progress, run_id)
    _require_meant(wait.subject.startswith(subject), run_id)
    if (timer := progress.next_timer) and timer[0] <= time.time():
        return
    with suppress(Unanswered):
        if isinstance(reply, str) != wait.text or not (
            isinstance(reply, str) or progress.accepts(reply)
        ):
            raise _refused(progress, reply, run_id, "INVALID_ARGUMENT")


def _require_meant(is_meant: bool, run_id: str) -> None:
    if not is_meant:
        hint = f"seatrial runs show {run_id}"
        raise SeatrialError("CONFLICT", "the run now waits on another question", hint=hint)


def _refused(progress: Progress, reply: waiting.Reply, run_id: str, code: str) -> SeatrialError:
    message = waiting.refusal(progress, reply, run_id)
    return SeatrialError(code, message, hint=f"seatrial runs resume {run_id}")
