"""The lines of stderr, as JSON Schema."""

from typing import Literal

from msgspec import Struct, defstruct

from seatrial.audit.cli.report import Outcome
from seatrial.commands.batches.outcome import Batched
from seatrial.commands.repository.cite import CitationFinding
from seatrial.commands.schemas.derived import Timestamp
from seatrial.commands.schemas.records import DIALECT, Schema, printed
from seatrial.core.budget import Cost, Usage
from seatrial.core.consent import Question
from seatrial.core.exits import Exit
from seatrial.core.ledger import Account
from seatrial.core.messages import Json
from seatrial.core.position import Wait
from seatrial.core.problem import Problem
from seatrial.core.replay import Difference
from seatrial.skills.lint import Finding
from seatrial.trial.scores import Attempt, Score
from seatrial.workflow.check import Unproved
from seatrial.workflow.exploration.explore import Verdict
from seatrial.workflow.exploration.witness import Step


class Extras(Struct, frozen=True, kw_only=True):
    """What a `Failure` may put beside `message`."""

    findings: tuple[Problem | Unproved | CitationFinding | Finding | Outcome, ...] | None
    other_checks: tuple[Outcome, ...] | None
    changed: tuple[str, ...] | None
    # Of a run.
    run_id: str | None
    exit: Exit | None
    turns: int | None
    usage: Usage | None
    cost: Cost | None
    accounts: tuple[Account, ...] | None
    output: Json
    pending: tuple[str, ...] | None
    stage: str | None
    question: Question | None
    difference: Difference | None
    # Of a workflow.
    state: Json
    emitted: tuple[dict[str, Json], ...] | None
    waiting: Wait | None
    cause: str | None
    trail: list[dict[str, Json]] | None
    witness: list[Step] | None
    complete: bool | None
    verdicts: list[Verdict] | None
    # Of a build or a trial.
    draft: str | None
    scores: tuple[Score, ...] | None
    attempts: tuple[Attempt, ...] | None
    # Of a batch.
    batch: Batched | None


class Error(Extras, frozen=True, kw_only=True):
    """The last line of stderr, for any exit but 0. `hint` is a command that runs as it stands."""

    code: str
    exit_code: int
    message: str
    hint: str
    command: str
    timestamp: Timestamp
    path: str | None
    details: str | None


class Diagnostic(Struct, frozen=True, kw_only=True):
    """Any other line of stderr."""

    severity: Literal["info", "ok", "warn"]
    code: str
    message: str
    command: str
    timestamp: Timestamp


def error_schema() -> Schema:
    return {"$schema": DIALECT, **printed(defstruct("ErrorLine", [("error", Error)]))}


def diagnostic_schema() -> Schema:
    line = defstruct("DiagnosticLine", [("diagnostic", Diagnostic)])
    return {"$schema": DIALECT, **printed(line)}
