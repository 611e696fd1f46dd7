"""The command that runs an agent on many inputs."""

from seatrial.commands.batches import parameters
from seatrial.commands.command import Command

COMMANDS = (
    Command(
        "batch",
        "Run an agent on many inputs, and write a row for each.",
        parameters.Batch,
        "batches.batch:batch",
        {
            "batch support-email emails.csv --output sorted.csv": (
                "Sort every email. The same command goes on where it stopped."
            ),
            "batch support-email emails.csv --output sorted.jsonl --jobs 16 --max-usd 20 --json": (
                "Sixteen at once, under one cap."
            ),
        },
        writes=True,
        reaches_outside=True,
    ),
)
