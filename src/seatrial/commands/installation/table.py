"""The commands that describe or serve this installation."""

from seatrial.commands.command import Command
from seatrial.commands.installation import parameters

COMMANDS = (
    Command(
        "doctor",
        "Show the sandbox, keys and model that a run would use.",
        parameters.Doctor,
        "installation.doctor:doctor",
        {
            "doctor": "See what is set up, and what is missing.",
            "doctor --model ollama/qwen3 --call --json": (
                "Look a model up, and make one tiny call to it."
            ),
        },
        reaches_outside=True,
    ),
    Command(
        "describe",
        "List the commands and their traits, and say how output is set for you.",
        parameters.Describe,
        "installation.describe:describe",
        {
            "describe": "See the commands, and the format and colour that you get.",
            "describe --json": "The same, for a program.",
        },
        bare=True,
        instant=True,
    ),
    Command(
        "schema",
        "Print what commands take and give, as JSON Schema or as tools for a model.",
        parameters.Schema,
        "installation.schema:schema",
        {
            "schema runs list": "One command's parameters, output, exit codes and examples.",
            "schema --json": "Every command, and the errors.",
            "schema workflow --format anthropic": "A group's commands, as tools for Claude.",
        },
        bare=True,
    ),
)
