"""What the servers take. Their options bind every request of a client's."""

from typing import Annotated, ClassVar

from seatrial.commands.options import (
    AllowHostOption,
    AllowOption,
    ApplyOption,
    AskOption,
    CallParameters,
    DenyOption,
    ModeOption,
    WorkspaceOption,
    argument,
    option,
)


class Server(CallParameters, frozen=True, kw_only=True):
    trust: ClassVar[bool] = False  # no option: it would hold for whatever a client opens or writes
    mode: ModeOption = None
    allow: AllowOption = ()
    ask: AskOption = ()
    deny: DenyOption = ()
    allow_host: AllowHostOption = ()


class Acp(Server, frozen=True, kw_only=True):
    agent: Annotated[str | None, argument("The agent's folder. Default: the general one.")] = None


class Mcp(Server, frozen=True, kw_only=True):
    agent: Annotated[str | None, option("Serve this agent or workflow as one tool.", "DIR")] = None
    compact: Annotated[bool, option("List four tools, which reach every command.")] = False
    workspace: WorkspaceOption = "."
    apply: ApplyOption = False
    allow_event: Annotated[
        tuple[str, ...],
        option("Let a caller send this event for a person; * is any. May be repeated.", "TYPE"),
    ] = ()
