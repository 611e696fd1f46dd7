"""What `trial` and `improve` take."""

from typing import Annotated

from seatrial.commands.options import (
    AgentArgument,
    InWorkspace,
    option,
)

DEFAULT_JOBS = 4  # within the lowest rate limits of hosted providers
DEFAULT_ROUNDS = 2


class OnCases(InWorkspace, frozen=True, kw_only=True):
    agent: AgentArgument
    jobs: Annotated[
        int | None,
        option(f"Runs at once. Default: {DEFAULT_JOBS}, or 1 on a model on this machine.", "N"),
    ] = None
    note: Annotated[str | None, option("A remark to record with the scores.", "TEXT")] = None
    workspace: Annotated[
        str, option("A folder with keys in `.env`. Each case has its own workspace.", "DIR")
    ] = "."
    trust: Annotated[bool, option("Grant the hosts that the agent requests, for now.")] = False
    dry_run: Annotated[bool, option("Say what would be run, and call no model.")] = False


class Trial(OnCases, frozen=True, kw_only=True):
    compare: Annotated[tuple[str, ...], option("Another model. May be repeated.", "MODEL")] = ()
    case: Annotated[tuple[str, ...], option("Only this case. May be repeated.", "NAME")] = ()
    no_plain: Annotated[bool, option("Leave out the plain harness.")] = False
    min_right: Annotated[str | None, option("Exit 6 if fewer are right: 90% or 0.9.", "RATE")] = (
        None
    )
    max_wrong: Annotated[str | None, option("Exit 6 if more are wrong but delivered.", "RATE")] = (
        None
    )
    junit: Annotated[str | None, option("Write the attempts as JUnit XML.", "FILE")] = None
    report: Annotated[str | None, option("Write a page that opens offline.", "FILE")] = None
    no_record: Annotated[bool, option("Leave evidence.json as it is.")] = False


class Improve(OnCases, frozen=True, kw_only=True):
    rounds: Annotated[int, option(f"Revisions to try. Default: {DEFAULT_ROUNDS}.", "N")] = (
        DEFAULT_ROUNDS
    )
