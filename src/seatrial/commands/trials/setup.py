"""What `trial`, `improve` and `new` share: an agent with its cases, ready to be tried."""

import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from seatrial.builder.asker import Stopped, is_local
from seatrial.commands.calling import run_failure
from seatrial.commands.choices import limits, permissions
from seatrial.commands.context import TOOL, Context, Failure
from seatrial.commands.trials import parameters
from seatrial.commands.workflows.offline import machine_from
from seatrial.commands.workflows.parameters import WorkflowFile
from seatrial.core.budget import Cost, Limits
from seatrial.core.operator import Level, Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.flow.definition import Flow, flow_at
from seatrial.folder import format as fmt
from seatrial.folder.load import has_workflow, load_folder
from seatrial.models.connection import Connection
from seatrial.runtime.job import Job, Options, folder_job
from seatrial.runtime.spending.caps import with_environment
from seatrial.runtime.spending.purse import Purse
from seatrial.trial.arms import Contestant, Loop, Machine, plain_job
from seatrial.trial.course import Course, Interrupted
from seatrial.trial.evidence import digest_of, seen_cases
from seatrial.trial.logbook import Logbook
from seatrial.trial.scores import Attempt
from seatrial.workflow.findings import InvalidWorkflow

MAX_JOBS = 64
_WARNINGS_OF_A_KIND = 10  # thousands of runs may each word one differently


class Unattended(Operator):
    """Passes on what there is to say, and asks nothing: a score is of the agent left alone."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._said: dict[str, set[str]] = {}

    def note(self, level: Level, code: str, message: str) -> None:
        said = self._said.setdefault(code, set())
        if level == "warn" and message not in said and len(said) < _WARNINGS_OF_A_KIND:
            said.add(message)
            self._operator.note(level, code, message)


@dataclass(frozen=True)
class Subject:
    """The agent on trial. `seen` names the cases that have shaped its instructions."""

    path: Path
    folder: fmt.Folder
    job: Job
    flow: Flow | None
    seen: tuple[str, ...]

    @property
    def unseen(self) -> dict[str, fmt.Case]:
        return {name: case for name, case in self.folder.cases.items() if name not in self.seen}

    def command(self, *words: str) -> str:
        return shlex.join((TOOL, *words, str(self.path)))

    def contestants(self, connection: Connection, *, plain: bool) -> list[Contestant]:
        """The score names one model, so it also answers where a workflow names another."""
        agent: Contestant = Loop("agent", self.job, connection)
        if self.flow:
            agent = Machine("agent", self.job, connection, self.flow)
        bare = plain_job(self.job, self.folder.manifest.purpose, self.flow)
        return [agent, Loop("plain", bare, connection)] if plain else [agent]


def subject_at(path: Path, given: parameters.OnCases | None = None) -> Subject:
    """Caps on turns and axes are each run's. Those on cost and time are the purse's."""
    folder = load_folder(path, with_cases=True)
    job, flow = folder_job(folder, path), None
    if has_workflow(path):
        flow, _ = flow_at(machine_from(WorkflowFile(file=str(path))), path)
        job = flow.job
    own = with_environment(job.limits)
    own = replace(
        limits(given, own) if given else own, usd=job.limits.usd, seconds=job.limits.seconds
    )
    return Subject(path, folder, replace(job, limits=own), flow, seen_cases(path, folder))


def purse_for(given: parameters.OnCases) -> Purse:
    caps = limits(replace(given, max_axis=()), with_environment(Limits()))
    return Purse(caps.usd, caps.seconds)


def options_for(given: parameters.OnCases, subject: Subject, context: Context) -> Options:
    """A case's files may be a model's work, so `--trust` never reaches the hooks among them."""
    hosts = (*given.allow_host, *(subject.job.hosts if given.trust else ()))
    granted = permissions(replace(given, trust=False, allow_host=hosts))
    return Options(permissions=granted, operator=Unattended(context.operator))


def overrides(
    subject: Subject, connection: Connection, given: parameters.OnCases | None = None
) -> tuple[str, ...]:
    """As options, even where one came from the environment."""
    own, used = subject.folder.manifest.limits, subject.job.limits
    axes = [f"{axis}={cap:g}" for axis, cap in used.axes.items() if cap != own.axes.get(axis)]
    stated: dict[str, Sequence[object]] = {
        "--max-turns": [used.turns] * (used.turns != own.turns),
        "--max-axis": axes,
        "--reasoning": [connection.model.reasoning],
    }
    if given:
        stated |= {"--mode": [given.mode], "--allow": given.allow, "--ask": given.ask}
        stated |= {"--deny": given.deny, "--allow-host": given.allow_host}
    pairs = ((option, value) for option, values in stated.items() for value in values if value)
    return tuple(shlex.join((option, str(value))) for option, value in pairs)


def jobs_for(given: int | None, connections: list[Connection]) -> int:
    if given is not None and not 0 < given <= MAX_JOBS:
        raise SeatrialError("INVALID_ARGUMENT", f"`--jobs` must be from 1 to {MAX_JOBS}")
    return given or (1 if any(map(is_local, connections)) else parameters.DEFAULT_JOBS)


@contextmanager
def logbook(
    subject: Subject, course: Course, connections: Sequence[Connection], plan: object
) -> Iterator[Logbook]:
    """Go on from the same `plan`, if it was cut short. What it spent counts against the purse."""
    models = [(each.author, each.model.reasoning) for each in connections]
    rights = repr(course.options.permissions)
    book = Logbook((digest_of(subject.path), subject.job.limits, models, rights, plan))
    if book.is_begun():
        message = "going on from the runs of the same command, which was cut short"
        course.options.operator.note("warn", "TRIAL_RESUMED", message)
    course.purse.spent += sum(book.payments.read(), Cost())
    course.purse.on_payment = book.payments.add
    yield book
    book.close()


@asynccontextmanager
async def alone(connection: Connection, context: Context) -> AsyncIterator[None]:
    """Open it without its fallback, whose answers would count in the first model's score."""
    async with connection:
        if spare := connection.fallback:
            message = f"a score is of one model, so `{spare.model.name}` will not take over"
            context.operator.note("warn", "NO_FALLBACK", message)
        connection.fallback = None
        try:
            yield
        finally:
            connection.fallback = spare


def tell(context: Context, attempt: Attempt) -> None:
    why = f": {attempt.why}" if attempt.why else ""
    said = f"{attempt.arm} on {attempt.model}, case {attempt.case}: {attempt.mark}{why}"
    context.operator.note("ok", "ATTEMPT", said)


@contextmanager
def failing(subject: Subject, context: Context) -> Iterator[None]:
    """Turn whatever stops the runs into the command's failure."""
    try:
        yield
    except (Interrupted, Stopped) as stopped:
        raise run_failure(stopped.result, context, resumable=False) from None
    except InvalidWorkflow as error:
        problem = Problem("CHECK_FAILED", str(error), hint=subject.command("workflow", "check"))
        raise Failure(problem, findings=list(error.findings)) from None
