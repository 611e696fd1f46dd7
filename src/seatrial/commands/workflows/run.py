"""`workflow run`, and what `run` and `runs resume` do for a workflow."""

import dataclasses
import json
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.commands.calling import FirstRequest, driven, first_request, resumed
from seatrial.commands.choices import checks, connect, limits, permissions, reconnect
from seatrial.commands.context import TOOL, Context, DryRun
from seatrial.commands.runs.parameters import RunsResume
from seatrial.commands.workflows import parameters
from seatrial.commands.workflows.offline import failed_gate, machine_from
from seatrial.commands.working.parameters import Run
from seatrial.core.consent import Answer
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.flow import waiting
from seatrial.flow.definition import flow_at
from seatrial.flow.driver import NothingToSend
from seatrial.flow.history import flow_in
from seatrial.flow.launch import Launch
from seatrial.folder.workflow_input import input_from, json_in
from seatrial.models.model import chosen_by_environment
from seatrial.runtime.job import Job, Options
from seatrial.runtime.past.reading import PastRun
from seatrial.runtime.result import Result
from seatrial.runtime.spending.caps import with_environment
from seatrial.runtime.steps.asking import WouldSend
from seatrial.workflow.findings import InvalidWorkflow
from seatrial.workflow.interpreter import Event
from seatrial.workflow.machine import Machine


async def run(given: parameters.WorkflowRun, context: Context) -> Result | FirstRequest | DryRun:
    source = parameters.WorkflowFile(file=given.file, dialect=given.dialect)
    return await start(source, given.input, given, context)


async def start(
    source: parameters.WorkflowFile,
    text: str | None,
    given: parameters.WorkflowRun | Run,
    context: Context,
) -> Result | FirstRequest | DryRun:
    flow, own_model = flow_at(machine_from(source), Path(source.file))
    flow = dataclasses.replace(flow, job=_adjusted(flow.job, given))
    options = Options(
        workspace=Path(given.workspace),
        apply=given.apply,
        dry_run=given.dry_run,
        permissions=permissions(given),
    )
    connection = connect(given, own_model, context)
    overriding = bool(given.model or chosen_by_environment())
    launch = Launch(flow, connection, overriding, partial(_tell, context))
    value = input_from(flow.machine, context.stdin() if text in (None, "-") else text)
    try:
        return await driven(partial(launch.execute, value), connection, options, context)
    except InvalidWorkflow as error:
        raise failed_gate(source, error) from None
    except WouldSend as would:
        return first_request(would)
    except NothingToSend as nothing:
        return DryRun((str(nothing),), "the first step calls no model; nothing was done")


async def resume(
    past: PastRun, job: Job, options: Options, given: RunsResume, context: Context
) -> Result | DryRun:
    flow, recipe = flow_in(past, job), past.recipe
    answer, reply = replies(past, flow.machine, given, context)
    options = replace(options, answer=answer)
    connection = reconnect(given, recipe, context)
    overriding = recipe.overriding or given.model is not None
    launch = Launch(flow, connection, overriding, partial(_tell, context))
    if past.is_final and reply is None:
        context.operator.note("warn", "ALREADY_ENDED", f"the run has ended as `{past.status}`")
    go_on = partial(launch.resume, past.folder, reply, given.subject)
    return await resumed(go_on, past, connection, options, context)


def replies(
    past: PastRun, machine: Machine, given: RunsResume, context: Context
) -> tuple[Answer | None, waiting.Reply | None]:
    """What the options say to a question about a call, and to the workflow itself."""
    approve, words, answer = given.approval(), given.answer, None
    if past.state.question:
        answer, words = past.answer(approve, words, given.subject), None
    elif approve is not None or (given.event is not None and words is not None):
        message = "a workflow takes either `--event`, or `--answer` where it asks for words"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=f"{TOOL} runs resume {given.run_id}")
    if given.event is None:
        return answer, words
    return answer, event_in(machine, (context.stdin() or "") if given.event == "-" else given.event)


def event_in(machine: Machine, text: str) -> Event:
    """From a type, or from JSON."""
    text = text.strip()
    return waiting.event_of(
        machine, json_in(text, "event") if text.startswith(("{", "[")) else text
    )


def _adjusted(job: Job, given: parameters.WorkflowRun | Run) -> Job:
    job = replace(job, limits=limits(given, with_environment(job.limits)))
    own = job.checker
    checker = Checker((*own.checks, *checks(given.check)), own.schema, own.blind_spots)
    job = replace(job, checker=checker, protect=(*job.protect, *given.protect))
    if isinstance(given, parameters.WorkflowRun):
        return job
    return replace(job, unprotect=(*job.unprotect, *given.unprotect))


def _tell(context: Context, event: Event) -> None:
    shown = shorten(json.dumps(event, ensure_ascii=False), 300)
    context.operator.note("ok", "EMITTED", f"emitted {shown}")
