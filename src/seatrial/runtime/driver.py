"""The one loop: decide, perform, append, fold."""

import asyncio
from contextlib import nullcontext

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.state import State
from seatrial.runtime.os_problem import os_problem
from seatrial.runtime.run import Run
from seatrial.runtime.slices import IsOver, SliceOver, own_slice
from seatrial.runtime.steps.performer import Performer
from seatrial.runtime.tracing.trace import Trace
from seatrial.runtime.watchdog import Halted, Watchdog

INTERRUPTED = ev.Failed(exit=Exit.ABORTED, problem=Problem("ABORTED", "the run was interrupted"))


async def drive(run: Run, performer: Performer, watchdog: Watchdog, trace: Trace) -> None:
    """Perform steps until the run ends. Each event is stored before it is acted on.

    A cancelled run still answers its pending calls and records its exit, then lets the
    cancellation go on. A slice ends before a call to the model, when no tool's call is pending.
    """
    with own_slice() as is_over:
        await _drive(run, performer, watchdog, trace, is_over)


async def _drive(
    run: Run, performer: Performer, watchdog: Watchdog, trace: Trace, is_over: IsOver
) -> None:
    interruption: BaseException | None = None
    while not isinstance(step := steps.decide(run.state), ev.Ended):
        if isinstance(step, steps.CallModel) and is_over():
            raise SliceOver
        # Finished work is delivered even if time is up, and a person may take theirs.
        timed = not isinstance(step, steps.Promote | steps.Review | steps.Consult | steps.SkipCall)
        asks = isinstance(step, steps.Review | steps.Consult)
        with trace.step(step, run.state), run.paused() if asks else nullcontext():
            try:
                async with nullcontext() if run.state.failure else watchdog.guard(timed=timed):
                    async for event in performer.perform(step, run.state):
                        run.record(event)
            except Halted as halted:
                run.record(halted.failure)
            except (SeatrialError, OSError) as error:
                run.record(_failure(error, step, run.state))
            except (asyncio.CancelledError, KeyboardInterrupt) as error:
                interruption = error
                run.record(INTERRUPTED)
    run.record(step)
    if interruption:
        raise interruption


def _failure(error: SeatrialError | OSError, step: steps.Step, state: State) -> ev.Failed:
    problem = error.problem if isinstance(error, SeatrialError) else os_problem(error)
    if isinstance(step, steps.Promote) and problem.code == "CONFLICT":
        exit = Exit.WAITING
    elif problem.code in ("COST_LIMIT", "TIME_LIMIT", "HOOK_STOPPED"):
        exit = Exit(problem.code.lower())
    elif state.turns and state.ready:
        exit = Exit.AUTHORLESS_FAILURE
    else:
        exit = Exit.PRECONDITION_FAILED
    return ev.Failed(exit=exit, problem=problem)
