"""How a command reaches a cluster, and what a worker takes."""

from typing import Annotated

from msgspec import Meta

from seatrial.commands.options import DatabaseOption, DenyOption, Parameters, option

TemporalOption = Annotated[
    str | None, option("The cluster's Temporal server. Default: SEATRIAL_TEMPORAL.", "ADDRESS")
]
DEFAULT_QUEUE = "seatrial"
DEFAULT_WINDOW = 64  # runs at once: enough to keep four workers of the default size busy
MAX_WINDOW = 10_000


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
