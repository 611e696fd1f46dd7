"""The commands that read or go on with a run."""

from seatrial.commands import parameters, report_parameters
from seatrial.commands.table.command import EXAMPLE_RUN, Command

COMMANDS = (
    Command(
        "runs list",
        "List runs, newest first.",
        parameters.RunsList,
        "runs:list_runs",
        ("runs list", "runs list --limit 5 --json"),
    ),
    Command(
        "runs show",
        "Show how a run went.",
        parameters.OneRun,
        "runs:show",
        (f"runs show {EXAMPLE_RUN}", f"runs show {EXAMPLE_RUN} --json"),
    ),
    Command(
        "runs diff",
        "Show the changes that a run made.",
        parameters.OneRun,
        "runs:diff",
        (f"runs diff {EXAMPLE_RUN}", f"runs diff {EXAMPLE_RUN} --json"),
    ),
    Command(
        "runs apply",
        "Move a run's waiting changes into its workspace.",
        parameters.RunsApply,
        "runs:apply",
        (f"runs apply {EXAMPLE_RUN}", f"runs apply {EXAMPLE_RUN} --overwrite --json"),
        writes=True,
    ),
    Command(
        "runs resume",
        "Go on with a run that crashed or was stopped.",
        parameters.RunsResume,
        "again:resume",
        (f"runs resume {EXAMPLE_RUN}", f"runs resume {EXAMPLE_RUN} --max-usd 10 --json"),
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "runs cancel",
        "Stop a run, from any terminal.",
        parameters.RunsCancel,
        "runs:cancel",
        (f"runs cancel {EXAMPLE_RUN}", f"runs cancel {EXAMPLE_RUN} --json"),
        writes=True,
    ),
    Command(
        "runs undo",
        "Take a run's changes out of its workspace.",
        parameters.RunsUndo,
        "runs:undo",
        (f"runs undo {EXAMPLE_RUN}", f"runs undo {EXAMPLE_RUN} --turn 3 --json"),
        writes=True,
    ),
    Command(
        "runs fork",
        "Start a new run from an earlier one's work, without its conversation.",
        parameters.RunsFork,
        "again:fork",
        (
            f'runs fork {EXAMPLE_RUN} "now add a docstring"',
            f"runs fork {EXAMPLE_RUN} --turn 3 --json",
        ),
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "runs replay",
        "Check that a journal holds what the loop would decide. Calls nothing.",
        parameters.OneRun,
        "runs:replay",
        (f"runs replay {EXAMPLE_RUN}", f"runs replay {EXAMPLE_RUN} --json"),
    ),
    Command(
        "runs report",
        "Write a run as one HTML file that opens offline.",
        report_parameters.RunsReport,
        "report:report",
        (f"runs report {EXAMPLE_RUN}", f"runs report {EXAMPLE_RUN} --output run.html --json"),
        writes=True,
    ),
    Command(
        "runs prune",
        "Delete old runs.",
        parameters.RunsPrune,
        "prune:prune",
        ("runs prune --older-than 7d --dry-run", "runs prune --keep 100 --yes --json"),
        writes=True,
        destructive=True,
    ),
)
