"""What the commands on workflows take."""

from typing import Annotated

from msgspec import Meta

from seatrial.commands.options import (
    ApplyOption,
    Parameters,
    RunParameters,
    argument,
    option,
)
from seatrial.workflow import MAX_STATES, Dialect

FileArgument = Annotated[str, argument("The workflow's JSON, or the agent folder that has it.")]
DialectOption = Annotated[
    Dialect | None, option("Default: the file's, or current.", "current|july")
]


class WorkflowFile(Parameters, frozen=True, kw_only=True):
    file: FileArgument
    dialect: DialectOption = None


class WorkflowCheck(WorkflowFile, frozen=True, kw_only=True):
    portable: Annotated[bool, option("Report what upstream's loader would not read.")] = False
    strict: Annotated[bool, option("Fail on a warning too.")] = False
    disable: Annotated[
        tuple[str, ...], option("Leave out a code, everywhere or at one path.", "CODE[:PATH]")
    ] = ()
    guard: Annotated[tuple[str, ...], option("A guard that the host supplies.", "NAME")] = ()
    action: Annotated[tuple[str, ...], option("An action that the host supplies.", "NAME")] = ()
    actor: Annotated[tuple[str, ...], option("An actor that the host supplies.", "NAME")] = ()
    tool: Annotated[tuple[str, ...], option("A tool that the host supplies.", "NAME")] = ()
    model: Annotated[tuple[str, ...], option("A model that the host serves.", "NAME")] = ()
    max_states: Annotated[
        int, option(f"Where a proof gives up. Default: {MAX_STATES}.", "N"), Meta(ge=1)
    ] = MAX_STATES


class WorkflowSimulate(WorkflowFile, frozen=True, kw_only=True):
    script: Annotated[str | None, option("JSON with the input and every answer.", "FILE")] = None


class WorkflowClaims(WorkflowFile, frozen=True, kw_only=True):
    before: Annotated[
        tuple[tuple[str, str], ...],
        option("B is never entered before A, a state or an event. May be repeated.", "A B"),
    ] = ()
    reach: Annotated[tuple[str, ...], option("Some path enters it.", "STATE")] = ()
    never: Annotated[tuple[str, ...], option("No path enters it.", "STATE")] = ()
    finishes: Annotated[bool, option("No path fails, gets stuck or goes round by itself.")] = False
    max_states: Annotated[
        int, option(f"Where the search gives up. Default: {MAX_STATES}.", "N"), Meta(ge=1)
    ] = MAX_STATES


class WorkflowExplore(WorkflowClaims, frozen=True, kw_only=True):
    pass


class WorkflowDraw(WorkflowClaims, frozen=True, kw_only=True):
    output: Annotated[str | None, option("Write a .svg picture, or a .mmd file.", "FILE")] = None
    overwrite: Annotated[bool, option("Replace a file that this command did not draw.")] = False
    dry_run: Annotated[bool, option("Draw, but write nothing.")] = False


class WorkflowRun(RunParameters, frozen=True, kw_only=True):
    file: FileArgument
    input: Annotated[
        str | None, argument("JSON, or a lone text. Without it, or with -, stdin is read.", "text")
    ] = None
    dialect: DialectOption = None
    check: Annotated[
        tuple[str, ...], option("A command that must exit 0 at the end. May be repeated.", "CMD")
    ] = ()
    protect: Annotated[
        tuple[str, ...], option("Files that no step may change. May be repeated.", "GLOB")
    ] = ()
    apply: ApplyOption = False
