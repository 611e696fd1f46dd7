"""What `batch` takes."""

from typing import Annotated

from seatrial.commands.options import (
    AgentArgument,
    DatabaseOption,
    RunParameters,
    TemporalOption,
    argument,
    option,
)
from seatrial.commands.trials.parameters import DEFAULT_JOBS
from seatrial.core.budget import DEFAULT_USD

DEFAULT_WINDOW = 64  # runs at once: enough to keep four workers of the default size busy
MAX_WINDOW = 10_000


class Batch(RunParameters, frozen=True, kw_only=True):
    agent: AgentArgument
    inputs: Annotated[str, argument("A JSONL or CSV file, or a folder.")]
    output: Annotated[str, option("The .jsonl or .csv file that gets the rows.", "FILE")]
    input_column: Annotated[
        tuple[str, ...],
        option("A column that the agent reads. Default: task. May be repeated.", "NAME"),
    ] = ()
    id_column: Annotated[str | None, option("The column of ids. Default: id.", "NAME")] = None
    jobs: Annotated[
        int | None,
        option(
            f"Runs at once. Default: {DEFAULT_JOBS}; 1 on a model on this machine; "
            f"{DEFAULT_WINDOW} on a cluster.",
            "N",
        ),
    ] = None
    max_usd: Annotated[
        float | None,
        option(f"Cap on the whole batch's cost, across reruns. Default: {DEFAULT_USD:g}.", "USD"),
    ] = None
    max_time: Annotated[str | None, option("Cap on each run's time, such as 90s.", "TIME")] = None
    retry_failed: Annotated[
        bool, option("Give new runs to inputs that were refused or met an error.")
    ] = False
    temporal: TemporalOption = None
    database: DatabaseOption = None
    queue: Annotated[str | None, option("The workers' task queue. Default: seatrial.", "NAME")] = (
        None
    )
    stop: Annotated[bool, option("Stop the batch on its cluster, and write the last rows.")] = False
    dry_run: Annotated[bool, option("Say what would be run, and call no model.")] = False
