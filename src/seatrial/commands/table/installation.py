"""The commands that describe or serve this installation."""

from seatrial.commands import parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "doctor",
        "Show the sandbox, keys and model that a run would use.",
        parameters.Doctor,
        "doctor:doctor",
        {
            "doctor": "See what is set up, and what is missing.",
            "doctor --model ollama/qwen3 --call --json": (
                "Look a model up, and make one tiny call to it."
            ),
        },
        reaches_outside=True,
    ),
)
