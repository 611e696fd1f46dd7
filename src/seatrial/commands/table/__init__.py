"""Every command, in the order of the help."""

from seatrial.commands.table import (
    building,
    installation,
    memory,
    repository,
    runs,
    servers,
    skills,
    workflows,
    working,
)
from seatrial.commands.table.command import Command

__all__ = ["COMMANDS", "GROUPS", "Command"]

GROUPS = {
    "runs": "Past and waiting runs.",
    "memory": "What agents remember across runs.",
    "skill": "Instructions that a model loads when it needs them.",
    "workflow": "State machines in JSON, which are proved before they run.",
    "cli": "Tools for any command-line program.",
    "cite": "Citations of code in Markdown.",
}

COMMANDS = (
    *building.COMMANDS,
    *working.COMMANDS,
    *runs.COMMANDS,
    *memory.COMMANDS,
    *workflows.COMMANDS,
    *skills.COMMANDS,
    *repository.COMMANDS,
    *installation.COMMANDS,
    *servers.COMMANDS,
)
