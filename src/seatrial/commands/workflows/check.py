"""`workflow check`: every gate of a workflow, for a bare file or an agent folder."""

from pathlib import Path

from msgspec.structs import replace

from seatrial.commands.context import Context, Failure
from seatrial.commands.workflows import parameters
from seatrial.commands.workflows.offline import machine_from
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import nearest, shorten
from seatrial.folder import format as fmt
from seatrial.folder.load import load_folder
from seatrial.folder.workflow_host import agents_near, folder_host
from seatrial.folder.workflows import workflow_file
from seatrial.models.naming import judge_name, judge_sampling
from seatrial.workflow.check import Host, Report, check
from seatrial.workflow.lint.rules import CODES
from seatrial.workflow.machine import Machine


async def check_workflow(given: parameters.WorkflowCheck, context: Context) -> Report:
    disabled = set(map(_disabled, given.disable))
    try:
        machine = machine_from(given)
    except Failure as failure:
        failure.problem = replace(failure.problem, hint=context.again())
        raise
    host = _host(given, machine)
    report = check(
        machine, host, portable=given.portable, max_states=given.max_states, disabled=disabled
    )
    if failed := report.findings if given.strict else report.errors:
        more = f" (and {len(failed) - 1} more)" * (len(failed) > 1)
        message = f"{failed[0].path}: {failed[0].message}{more}"
        problem = Problem("CHECK_FAILED", message, hint=context.again())
        raise Failure(problem, findings=report.findings, verdicts=report.verdicts)
    return report


def _disabled(written: str) -> tuple[str, str]:
    code, _, path = written.partition(":")
    if code not in CODES:
        shown = shorten(code, 60)
        message = f"`{shown}` is no code that can be disabled; the nearest is"
        raise SeatrialError("INVALID_ARGUMENT", f"{message} `{nearest(shown, CODES)}`")
    return code, path


def _host(given: parameters.WorkflowCheck, machine: Machine) -> Host:
    """The options add to what a folder supplies. For a bare file, each makes its kind known."""
    file = workflow_file(Path(given.file))
    folder = file.parent
    is_agent = file.name == fmt.WORKFLOW and (folder / fmt.MANIFEST).is_file()

    def judge(name: str) -> Problem | None:
        why = None if name in given.model else judge_name(name)
        return replace(why, severity="warning") if why and not (is_agent or given.model) else why

    host = Host(agents=agents_near(folder, machine), models=judge)
    if is_agent:
        host = folder_host(folder, load_folder(folder).manifest, machine, judge)
    named = {"guards": given.guard, "actions": given.action}
    named |= {"actors": given.actor, "tools": given.tool}
    more = {kind: {*names, *(getattr(host, kind) or ())} for kind, names in named.items() if names}
    return replace(host, sampling=judge_sampling, **more)
