"""The end of a workflow, whose work the ordinary loop's decisions judge and deliver."""

from msgspec.structs import replace

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.problem import Problem
from seatrial.flow.progress import Progress
from seatrial.flow.scripts import Scripts
from seatrial.runtime.past.moving import deliver
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.steps.performer import Proposal
from seatrial.runtime.watchdog import Watchdog
from seatrial.workflow.jobs import end_fault
from seatrial.workspace.changes import changes_between
from seatrial.workspace.diff import unified_diff


async def conclude(
    setting: Setting, run: Run, progress: Progress, scripts: Scripts, watchdog: Watchdog
) -> ev.Ended:
    operator, output, blobs = setting.options.operator, progress.output, setting.folder.blobs
    assert progress.snapshot
    if problem := end_fault(progress.machine, progress.snapshot, progress.handled):
        return broken(problem)
    if run.state.answer is None:
        run.record(ev.Concluded(output=output))
    while not isinstance(step := steps.decide(state := run.state), ev.Ended):
        if isinstance(step, steps.Verify):
            async with watchdog.guard(timed=True):
                verdict = await scripts.verify(output)
            run.record(replace(verdict, output=output))
            if not verdict.passed:
                message = f"the checks failed: {verdict.findings[0].message}"
                return broken(Problem("CHECK_FAILED", message))
        elif isinstance(step, steps.Review):
            changes = changes_between(state.promoted, state.revision, blobs)
            with run.paused():
                question = "No check has judged these changes. Apply them?"
                approved = operator.interactive and operator.confirm(
                    question, Proposal(unified_diff(changes, blobs))
                )
            run.record(ev.Reviewed(approved=approved))
        else:
            assert isinstance(step, steps.Promote)
            deliver(run, setting.folder, setting.options.workspace)
    return step


def broken(problem: Problem) -> ev.Ended:
    code = problem.code.upper().replace("-", "_")
    return ev.Ended(exit=Exit.WORKFLOW_FAILED, problem=replace(problem, code=code))
