"""The commands that read or go on with a run."""

from seatrial.commands.command import EXAMPLE_RUN, Command
from seatrial.commands.runs import parameters

COMMANDS = (
    Command(
        "runs list",
        "List runs, newest first.",
        parameters.RunsList,
        "runs.past:list_runs",
        {
            "runs list": "List the newest runs.",
            "runs list --limit 5 --json": "List five, for a program.",
        },
    ),
    Command(
        "runs show",
        "Show how a run went.",
        parameters.OneRun,
        "runs.past:show",
        {
            f"runs show {EXAMPLE_RUN}": "See its ending, cost and checks.",
            f"runs show {EXAMPLE_RUN} --json": "The same, for a program.",
        },
    ),
    Command(
        "runs diff",
        "Show the changes that a run made.",
        parameters.OneRun,
        "runs.past:diff",
        {
            f"runs diff {EXAMPLE_RUN}": "Read the changes before you apply them.",
            f"runs diff {EXAMPLE_RUN} --json": "Get the paths and the diff.",
        },
    ),
    Command(
        "runs apply",
        "Move a run's waiting changes into its workspace.",
        parameters.RunsApply,
        "runs.past:apply",
        {
            f"runs apply {EXAMPLE_RUN}": "Accept changes that no check has judged.",
            f"runs apply {EXAMPLE_RUN} --overwrite --json": (
                "Also replace files that you changed meanwhile."
            ),
        },
        writes=True,
    ),
    Command(
        "runs resume",
        "Go on with a run that crashed or was stopped.",
        parameters.RunsResume,
        "runs.again:resume",
        {
            f"runs resume {EXAMPLE_RUN}": "Go on from where it stopped.",
            f"runs resume {EXAMPLE_RUN} --max-usd 10 --json": "Go on under a higher cap.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "runs cancel",
        "Stop a run, from any terminal.",
        parameters.RunsCancel,
        "runs.past:cancel",
        {
            f"runs cancel {EXAMPLE_RUN}": "Stop it. It can be resumed.",
            f"runs cancel {EXAMPLE_RUN} --json": "The same, for a program.",
        },
        writes=True,
    ),
    Command(
        "runs undo",
        "Take a run's changes out of its workspace.",
        parameters.RunsUndo,
        "runs.past:undo",
        {
            f"runs undo {EXAMPLE_RUN}": "Take out all of its changes.",
            f"runs undo {EXAMPLE_RUN} --turn 3 --json": "Keep the work of its first three turns.",
        },
        writes=True,
    ),
    Command(
        "runs fork",
        "Start a new run from an earlier one's work, without its conversation.",
        parameters.RunsFork,
        "runs.again:fork",
        {
            f'runs fork {EXAMPLE_RUN} "now add a docstring" --apply': (
                "Build on its work, with a new task."
            ),
            f"runs fork {EXAMPLE_RUN} --turn 3 --apply --json": (
                "Try the same task again from its third turn."
            ),
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "runs replay",
        "Check that a journal holds what the loop would decide. Calls nothing.",
        parameters.OneRun,
        "runs.past:replay",
        {
            f"runs replay {EXAMPLE_RUN}": "Check the journal.",
            f"runs replay {EXAMPLE_RUN} --json": "The same, for a program.",
        },
    ),
    Command(
        "runs report",
        "Write a run as one HTML file that opens offline.",
        parameters.RunsReport,
        "runs.report:report",
        {
            f"runs report {EXAMPLE_RUN}": "Write the page into this folder.",
            f"runs report {EXAMPLE_RUN} --output run.html --json": "Choose the file's name.",
        },
        writes=True,
    ),
    Command(
        "runs prune",
        "Delete old runs.",
        parameters.RunsPrune,
        "runs.prune:prune",
        {
            "runs prune --older-than 7d --dry-run": "See which runs are over a week old.",
            "runs prune --keep 100 --yes --json": "Keep only the newest hundred.",
        },
        writes=True,
        destructive=True,
    ),
)
