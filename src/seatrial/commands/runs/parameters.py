"""What the commands on past and waiting runs take."""

from typing import Annotated

from msgspec import Meta

from seatrial.commands.options import (
    ApplyOption,
    CallParameters,
    DatabaseOption,
    OverwriteOption,
    Parameters,
    RunIdArgument,
    TemporalOption,
    TrustOption,
    argument,
    option,
)
from seatrial.core.problem import SeatrialError


class RunsList(Parameters, frozen=True, kw_only=True):
    limit: Annotated[int, option("How many runs a page holds. Default: 50.", "N"), Meta(ge=1)] = 50
    all: Annotated[bool, option("Also show subagents, a batch's runs, and `new`'s.")] = False
    database: DatabaseOption = None


class OneRun(Parameters, frozen=True, kw_only=True):
    run_id: RunIdArgument
    database: DatabaseOption = None


MoveNothingOption = Annotated[bool, option("Name the files, and change none.")]


class RunsApply(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, option("Apply the changes of a run that failed.")] = False
    overwrite: OverwriteOption = False
    dry_run: MoveNothingOption = False


class RunAgain(CallParameters, frozen=True, kw_only=True):
    run_id: RunIdArgument
    apply: ApplyOption = False
    trust: TrustOption = False
    dry_run: Annotated[bool, option("Say what would be done, and call no model.")] = False


class RunsResume(RunAgain, frozen=True, kw_only=True):
    temporal: TemporalOption = None
    database: DatabaseOption = None
    approve: Annotated[bool, option("Approve the call or the plan that the run waits on.")] = False
    subject: Annotated[
        str, option("Answer only the question whose subject starts so.", "DIGEST")
    ] = ""
    reject: Annotated[bool, option("Reject it.")] = False
    event: Annotated[
        str | None,
        option("For a waiting workflow: a type, or JSON with a payload.", "EVENT", "text"),
    ] = None
    answer: Annotated[
        str | None, option("The answer to its question, or the reason to reject.", "TEXT")
    ] = None

    def approval(self) -> bool | None:
        """`None` if neither option is given. Raises `SeatrialError` if both are."""
        if self.approve and self.reject:
            raise SeatrialError("INVALID_ARGUMENT", "`--approve` and `--reject` exclude each other")
        return self.approve if self.approve or self.reject else None


class RunsFork(RunAgain, frozen=True, kw_only=True):
    task: Annotated[str | None, argument("The new task. Default: the same one.", "text")] = None
    turn: Annotated[
        Annotated[int, Meta(ge=0)] | None, option("Start from the work after this turn.", "N")
    ] = None


class RunsCancel(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, option("Not needed: a cancelled run can be resumed.")] = False
    dry_run: Annotated[bool, option("Say whether the run would stop, and leave it.")] = False


class RunsUndo(OneRun, frozen=True, kw_only=True):
    turn: Annotated[int, option("Go back only to the end of this turn.", "N"), Meta(ge=0)] = 0
    overwrite: OverwriteOption = False
    yes: Annotated[bool, option("Not needed: `runs apply` brings the changes back.")] = False
    dry_run: MoveNothingOption = False


class RunsReport(OneRun, frozen=True, kw_only=True):
    output: Annotated[str | None, option("The file. Default: run-RUN_ID.html.", "FILE")] = None
    dry_run: Annotated[bool, option("Make the report, but write nothing.")] = False


class RunsPrune(Parameters, frozen=True, kw_only=True):
    older_than: Annotated[
        str | None, option("Time since a run's last event. Without --keep: 30d.", "TIME")
    ] = None
    keep: Annotated[
        Annotated[int, Meta(ge=0)] | None, option("Keep this many of the newest runs.", "N")
    ] = None
    unfinished: Annotated[bool, option("Also delete runs whose work could still be saved.")] = False
    dry_run: Annotated[bool, option("List the runs, and delete nothing.")] = False
    yes: Annotated[bool, option("Delete without asking.")] = False
    database: DatabaseOption = None
