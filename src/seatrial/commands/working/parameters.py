"""What `run`, `do` and `chat` take."""

from typing import Annotated

from seatrial.commands.options import (
    AgentArgument,
    ApplyOption,
    InWorkspace,
    RunParameters,
    argument,
    option,
)


class WorkParameters(RunParameters, frozen=True, kw_only=True):
    check: Annotated[
        tuple[str, ...], option("A command that must exit 0. May be repeated.", "CMD")
    ] = ()
    advise: Annotated[
        tuple[str, ...],
        option("A linter to tell the model what an edit broke. May be repeated.", "CMD"),
    ] = ()
    protect: Annotated[
        tuple[str, ...], option("Files that the model may not change. May be repeated.", "GLOB")
    ] = ()
    unprotect: Annotated[
        tuple[str, ...], option("Lift the default protection of these files.", "GLOB")
    ] = ()
    image: Annotated[
        tuple[str, ...], option("A picture to show with the task. May be repeated.", "FILE")
    ] = ()
    apply: ApplyOption = False
    in_place: Annotated[bool, option("Apply each change at once, before any check.")] = False


class Run(WorkParameters, frozen=True, kw_only=True):
    agent: AgentArgument
    task: Annotated[
        str | None, argument("The input. Without it, or with -, stdin is read.", "text")
    ] = None


class Do(WorkParameters, frozen=True, kw_only=True):
    task: Annotated[str, argument("What to do. With -, stdin is read.", "text")]


class Chat(InWorkspace, frozen=True, kw_only=True):
    agent: Annotated[str | None, argument("The agent's folder. Default: the general one.")] = None
    resume: Annotated[str | None, option("Go on with an earlier chat.", "RUN")] = None
