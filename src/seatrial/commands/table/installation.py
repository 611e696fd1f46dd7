"""The commands that describe or serve this installation."""

from seatrial.commands import parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "doctor",
        "Show the sandbox, keys and model that a run would use.",
        parameters.Doctor,
        "doctor:doctor",
        ("doctor", "doctor --model anthropic/claude-haiku-4-5 --call --json"),
        reaches_outside=True,
    ),
)
