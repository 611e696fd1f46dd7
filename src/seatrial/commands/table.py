"""Every command, in the order of the help. Each area has its rows in its own `table.py`."""

from seatrial.commands.batches import table as batches
from seatrial.commands.building import table as building
from seatrial.commands.command import Command
from seatrial.commands.installation import table as installation
from seatrial.commands.memory import table as memory
from seatrial.commands.repository import table as repository
from seatrial.commands.runs import table as runs
from seatrial.commands.servers import table as servers
from seatrial.commands.skills import table as skills
from seatrial.commands.trials import table as trials
from seatrial.commands.workflows import table as workflows
from seatrial.commands.working import table as working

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
    *trials.COMMANDS,
    *working.COMMANDS,
    *batches.COMMANDS,
    *runs.COMMANDS,
    *memory.COMMANDS,
    *workflows.COMMANDS,
    *skills.COMMANDS,
    *repository.COMMANDS,
    *installation.COMMANDS,
    *servers.COMMANDS,
)
