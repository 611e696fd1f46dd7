"""A workflow's loop: do what the folded journal says is due, until the run ends or must wait.

Exploration relies on its order. An event from outside is taken only when nothing is in flight.
A timer may fire at any time, and always before such an event.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.operator import PAUSE
from seatrial.core.position import Wait
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names
from seatrial.flow import dialogue, waiting
from seatrial.flow.conclusion import broken, conclude
from seatrial.flow.outcome import Done, Stopped, Unapproved
from seatrial.flow.progress import Progress, Unanswered
from seatrial.flow.work import ACTION, Work
from seatrial.runtime.driver import INTERRUPTED
from seatrial.runtime.os_problem import os_problem
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.slices import IsOver, SliceOver, own_slice
from seatrial.runtime.steps.consulting import Consulting, person
from seatrial.runtime.watchdog import Halted, Watchdog
from seatrial.workflow import machine as m
from seatrial.workflow.interpreter import Event

SHORT_WAIT_S = 10  # a timer that is due sooner is slept through; a later one parks the run
MAX_STEPS = 10_000  # in one process: a loop that calls no model meets no other cap

OnEmit = Callable[[Event], object]


class NothingToSend(Exception):
    """Ends a dry run whose first step is no call to a model."""


class Driver:
    """`reply` is what the run was resumed with. It is still there afterwards if it was refused.

    With `meant`, the reply's addressee, it is refused if timers lead to another.
    """

    def __init__(
        self,
        setting: Setting,
        run: Run,
        progress: Progress,
        work: Work,
        reply: waiting.Reply | None,
        meant: object,
        on_emit: OnEmit | None,
    ) -> None:
        self._setting, self._run, self._progress, self._work = setting, run, progress, work
        self._operator, self._on_emit, self.reply = setting.options.operator, on_emit, reply
        self._told = len(progress.emitted) if run.state.prepared else 0
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._stop: BaseException | None = None
        self._wait: Wait | None = None
        self._slept = 0.0
        self._unapproved: dict[int, Unapproved] = {}
        self._given, self._meant = setting.options.answer, meant

    def follow(self, event: ev.Event) -> None:
        """Work is cancelled as soon as its state is left."""
        self._progress.take(event)
        running = self._progress.running
        for serial, task in self._tasks.items():
            if not (serial in running or task is asyncio.current_task() or task.cancelling()):
                task.cancel()

    async def drive(self, watchdog: Watchdog) -> None:
        """A cancelled run still records its exit, then lets the cancellation go on."""
        run, interruption = self._run, None
        try:
            try:
                async with watchdog.guard(timed=True):
                    await self._work.prepare()
                    with own_slice() as is_over:
                        ended = await self._advance(is_over)
            finally:
                await self._cancel_all()
            ended = ended or await conclude(
                self._setting, run, self._progress, self._work.scripts, watchdog
            )
        except (Halted, Stopped) as stop:
            ended = self._failed(stop.failure)
        except (SeatrialError, OSError) as error:
            ended = self._failed(self._failure(error))
        except (asyncio.CancelledError, KeyboardInterrupt) as error:
            ended, interruption = self._failed(INTERRUPTED), error
        progress, wait = self._progress, self._wait if ended.exit is Exit.WAITING else None
        run.record(ev.Rested(state=progress.state, emitted=tuple(progress.emitted), wait=wait))
        run.record(ended)
        if interruption:
            raise interruption

    async def _advance(self, is_over: IsOver) -> ev.Ended | None:
        """Gives `None` once the machine is in a final state."""
        progress, work, first = self._progress, self._work, self._progress.steps
        while True:
            await asyncio.sleep(0)  # a cancellation lands here, before the next effect
            self._reap()
            self._announce()
            timer = progress.next_timer
            if progress.problem:
                return broken(progress.problem)
            if asked := progress.question:
                await self._answer(asked)
            elif self._setting.options.dry_run:
                await self._rehearse()
            elif self._stop and not self._tasks:
                raise self._stop
            elif progress.actions and not (self._stop or ACTION in self._unapproved):
                try:
                    await work.act(progress.actions[0])
                except Unapproved as unapproved:
                    self._unapproved[ACTION] = unapproved
            elif (
                progress.snapshot
                and progress.snapshot.is_done
                and not (self._stop or progress.actions)
            ):
                return None
            elif lost := self._lost():
                await work.invoke(progress.running[lost[0]])
            elif timer and timer[0] <= (now := time.time()) and not progress.actions:
                serial, due = timer[1].serial, timer[1].timer
                self._run.record(
                    ev.Fired(serial=serial, state=due.state.path, delay=due.delay, time=now)
                )
            elif self._start():
                left = timer[0] - time.time() if timer and not progress.actions else None
                await asyncio.wait(
                    self._tasks.values(), timeout=left, return_when="FIRST_COMPLETED"
                )
            elif ended := await (self._consult() if self._unapproved else self._idle()):
                return ended
            if progress.steps - first >= MAX_STEPS:
                message = f"the workflow took {MAX_STEPS:,} steps without waiting or finishing"
                self._stop = self._stop or Stopped(Exit.TIME_LIMIT, Problem("STEP_LIMIT", message))
            # What a person said is in no journal until the step that it is for has taken it.
            unspent = self.reply is not None or self._given or self._work.answered
            # To wait for one branch would hold up the others, while their timers run.
            is_quiet = all(task.done() for task in self._tasks.values())
            if is_quiet and not (self._stop or unspent) and is_over():
                self._stop = SliceOver()

    async def _answer(self, asked: Unanswered) -> None:
        """If there is no answer, work in flight may still finish, so its outcome is known."""
        try:
            self._run.record(ev.Guarded(name=asked.name, holds=await self._work.holds(asked)))
        except Stopped:
            if self._tasks:
                await asyncio.wait(self._tasks.values())
            raise

    def _lost(self) -> list[int]:
        """Work with outside effects that an earlier process began. It fails before any timer."""
        begun = () if self._stop else self._progress.invoked.values()
        unsafe = (each.serial for each in begun if not (each.contained or each.run_id))
        return [serial for serial in unsafe if serial not in self._tasks]

    def _start(self) -> bool:
        """Whether anything is in flight. After a stop nothing starts, but what runs may finish."""
        progress, held = self._progress, {*self._tasks, *self._unapproved}
        for serial, job in () if self._stop or progress.actions else progress.running.items():
            if serial not in held and job.invoke.src != m.USER_INPUT:
                self._tasks[serial] = asyncio.create_task(self._work.invoke(job))
        return bool(self._tasks)

    def _reap(self) -> None:
        for serial, task in list(self._tasks.items()):
            if task.done():
                del self._tasks[serial]
                if isinstance(error := None if task.cancelled() else task.exception(), Unapproved):
                    self._unapproved[serial] = error
                else:
                    self._stop = self._stop or error
        for serial in self._unapproved.keys() - {ACTION, *self._progress.running}:
            del self._unapproved[serial]

    async def _cancel_all(self) -> None:
        for task in self._tasks.values():
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self._tasks.clear()

    def _announce(self) -> None:
        emitted = self._progress.emitted
        news, self._told = emitted[self._told :], len(emitted)
        if self._on_emit is None:
            return
        for event in news:
            try:
                self._on_emit(deepcopy(event))
            except Exception as error:
                said = f"`on_emit` raised {type(error).__name__}: {error}"
                self._operator.note("warn", "LISTENER_FAILED", said)

    async def _rehearse(self) -> None:
        """Raises at the first request, or for want of one. No action or actor is run."""
        running = list(self._progress.running.values())
        for job in filter(self._work.calls_a_model, running):
            await self._work.invoke(job)
            return
        place, sources = waiting.place_of(self._progress), names([j.invoke.src for j in running])
        raise NothingToSend(f"run {sources} in {place}" if sources else f"enter {place}")

    async def _consult(self) -> ev.Ended | None:
        """Ask about one call, once nothing else is in flight."""
        given, hooks = self._given, self._work.scripts.hooks
        subjects = {serial: each.question.subject for serial, each in self._unapproved.items()}
        serial = min(subjects, key=lambda n: (not given or subjects[n] != given.subject, n))
        asked, self._given = self._unapproved.pop(serial), None
        self._run.record(ev.Asked(question=asked.question))
        with PAUSE.get()() if self._operator.interactive else nullcontext():
            consulting = Consulting(self._setting, hooks, given)
            event = await consulting.consult(asked.question)
        self._run.record(event)
        if isinstance(event, ev.Answered):
            asked.answer, self._work.answered[serial] = event.answer, asked
            return None
        ended = steps.decide(self._run.state)
        assert isinstance(ended, ev.Ended)
        return ended

    async def _idle(self) -> ev.Ended | None:
        progress, run_id = self._progress, self._setting.folder.id
        wait, timer = waiting.wait_of(progress, run_id), progress.next_timer
        answerable = wait.text or bool(wait.events)
        if not (answerable or timer):
            message = f"the workflow rests in {waiting.place_of(progress)}, and nothing can move it"
            return broken(Problem("dead-end", message))
        if self.reply is not None:
            is_meant = self._meant in (None, waiting.addressee(progress, self.reply))
            if is_meant and await self._deliver(self.reply):
                self.reply = None
                return None
        elif answerable and self._operator.interactive:
            with PAUSE.get()():
                reply = dialogue.ask(progress, wait, self._operator)
            if timer and timer[0] <= time.time():
                said = f"a timer ran out at {wait.due}, before there was an answer"
                self._operator.note("warn", "TOO_LATE", said)
                return None
            if reply is not None:
                if not await self._deliver(reply):
                    said = waiting.refusal(progress, reply, run_id)
                    self._operator.note("warn", "EVENT_REFUSED", said)
                return None
        # A timer that starts itself again must not keep a person's turn from ever coming.
        elif timer and (left := timer[0] - time.time()) <= SHORT_WAIT_S - self._slept * answerable:
            self._slept += max(left, 0.01) * answerable
            await asyncio.sleep(left)
            return None
        self._wait = wait
        return ev.Ended(exit=Exit.WAITING, problem=waiting.parked(progress, wait, run_id))

    async def _deliver(self, reply: waiting.Reply) -> bool:
        job, answers = waiting.asked_input(self._progress), list[tuple[str, bool]]()
        if isinstance(reply, str) or job:
            if job and isinstance(reply, str):
                self._work.settle(job, Done(reply))
            return job is not None and isinstance(reply, str)
        while True:
            try:
                if not self._progress.accepts(reply, answers):
                    return False
                break
            except Unanswered as asked:
                answers.append((asked.name, await self._work.holds(asked)))
        self._run.record(
            ev.Received(message=reply, time=time.time(), by=person(), guards=tuple(answers))
        )
        return True

    def _failure(self, error: SeatrialError | OSError) -> ev.Failed:
        problem = error.problem if isinstance(error, SeatrialError) else os_problem(error)
        state = self._run.state
        exit = Exit.AUTHORLESS_FAILURE if state.ready and state.turns else Exit.PRECONDITION_FAILED
        if problem.code == "CONFLICT" and state.ready and state.concluded:
            exit = Exit.WAITING
        return ev.Failed(
            exit=Exit.HOOK_STOPPED if problem.code == "HOOK_STOPPED" else exit, problem=problem
        )

    def _failed(self, failure: ev.Failed) -> ev.Ended:
        self._run.record(failure)
        if failure.exit is Exit.WORKFLOW_FAILED:
            return broken(failure.problem)
        return ev.Ended(exit=failure.exit, problem=failure.problem)
