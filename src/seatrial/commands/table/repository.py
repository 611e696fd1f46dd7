"""The commands that serve any repository."""

from seatrial.commands.cite_parameters import CiteCheck
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "cite check",
        "Check that the lines which documents cite have not changed.",
        CiteCheck,
        "cite:check",
        ("cite check", "cite check docs --fix --update --json"),
    ),
)
