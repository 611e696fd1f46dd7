"""What `new`, `workflow new` and `check` take."""

from typing import Annotated, Literal

from msgspec import field

from seatrial.commands.options import (
    AgentArgument,
    CallParameters,
    FirstRequestOption,
    Parameters,
    WorkspaceOption,
    argument,
    option,
)


class Building(CallParameters, frozen=True, kw_only=True):
    workspace: WorkspaceOption = "."
    dry_run: FirstRequestOption = False
    dir: Annotated[
        str | None, option("The folder to make. Default: named after the job.", "DIR")
    ] = None


class New(Building, frozen=True, kw_only=True):
    sentence: Annotated[str | None, argument("The job, in one sentence.", "text")] = None
    examples: Annotated[
        str | None, option("Your own cases: a CSV, JSONL or JSON file, or a folder.", "PATH")
    ] = None
    input_column: Annotated[
        tuple[str, ...], option("A column that the agent reads. May be repeated.", "NAME")
    ] = ()
    answer_column: Annotated[
        tuple[str, ...], option("A column that it must give. May be repeated.", "NAME")
    ] = ()
    column_kind: Annotated[
        tuple[str, ...],
        option("An answer's kind, such as quote, number or text. May be repeated.", "NAME=KIND"),
    ] = ()
    from_: Annotated[
        str | None, option("Copy a shipped example, with no sentence and no model.", "EXAMPLE")
    ] = field(default=None, name="from")
    scripts: Annotated[
        Literal["auto", "always", "never"],
        option(
            "Whether the model writes check scripts and tools. auto: any but the embedded one.",
            "auto|always|never",
        ),
    ] = "auto"
    no_trial: Annotated[bool, option("Do not try the agent on its cases.")] = False


class WorkflowNew(Building, frozen=True, kw_only=True):
    sentence: Annotated[str, argument("The job, in one sentence.", "text")]


class Check(Parameters, frozen=True, kw_only=True):
    agent: AgentArgument
    record: Annotated[bool, option("Write the result to the folder's evidence.json.")] = False
    dry_run: Annotated[bool, option("Prove the checker, and write nothing.")] = False
