"""What the servers and a worker take. Their options bind every request that they are sent."""

from typing import Annotated

from msgspec import Meta

from seatrial.commands.options import (
    DEFAULT_QUEUE,
    ApplyOption,
    DatabaseOption,
    DenyOption,
    Parameters,
    Permitted,
    TemporalOption,
    WorkspaceOption,
    argument,
    option,
)


class Acp(Permitted, frozen=True, kw_only=True):
    agent: Annotated[str | None, argument("The agent's folder. Default: the general one.")] = None


class Mcp(Permitted, frozen=True, kw_only=True):
    agent: Annotated[str | None, option("Serve this agent or workflow as one tool.", "DIR")] = None
    compact: Annotated[bool, option("List four tools, which reach every command.")] = False
    workspace: WorkspaceOption = "."
    apply: ApplyOption = False
    allow_event: Annotated[
        tuple[str, ...],
        option("Let a caller send this event for a person; * is any. May be repeated.", "TYPE"),
    ] = ()


class Worker(Parameters, frozen=True, kw_only=True):
    allow_model: Annotated[
        tuple[str, ...],
        option("A model that batches may use: openai/* or NAME@URL. May be repeated.", "MODEL"),
    ] = ()
    temporal: TemporalOption = None
    database: DatabaseOption = None
    queue: Annotated[str, option("The task queue to poll. Default: seatrial.", "NAME")] = (
        DEFAULT_QUEUE
    )
    concurrency: Annotated[
        int, option("How many runs it drives at once. Default: 16.", "N"), Meta(ge=1, le=1000)
    ] = 16
    allow_host: Annotated[
        tuple[str, ...], option("A host that batches may ask for. May be repeated.", "HOST")
    ] = ()
    allow: Annotated[
        tuple[str, ...], option("An allow rule that they may use. May be repeated.", "RULE", "text")
    ] = ()
    deny: DenyOption = ()
    allow_mode: Annotated[
        tuple[str, ...], option("acceptEdits or bypassPermissions. May be repeated.", "MODE")
    ] = ()
    allow_server: Annotated[
        tuple[str, ...], option("An MCP server that agents may use. May be repeated.", "NAME")
    ] = ()
    dangerously_trust: Annotated[
        bool, option("Honour a batch's --trust: its hooks and servers run outside the sandbox.")
    ] = False
    slice: Annotated[str, option("How long it holds one run at a time. Default: 5m.", "TIME")] = (
        "5m"
    )
    grace: Annotated[
        str, option("How long calls in flight may take after SIGTERM. Default: 2m.", "TIME")
    ] = "2m"
    dry_run: Annotated[bool, option("Say what it would grant, and connect to nothing.")] = False
