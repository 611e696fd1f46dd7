"""The commands that manage what agents remember."""

from seatrial.commands import parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "memory list",
        "List what an agent remembers in this workspace, newest first.",
        parameters.MemoryList,
        "memory:list_entries",
        {
            "memory list": "List the general agent's entries.",
            "memory list --agent support-email --scope private --json": (
                "List one agent's private entries."
            ),
        },
    ),
    Command(
        "memory show",
        "Show one entry.",
        parameters.MemoryShow,
        "memory:show",
        {
            "memory show test-database": "Read an entry.",
            "memory show team/release-day --json": "Read one that the team shares.",
        },
    ),
    Command(
        "memory forget",
        "Delete one entry.",
        parameters.MemoryForget,
        "memory:forget",
        {
            "memory forget test-database --dry-run": "See which file would be deleted.",
            "memory forget team/release-day --yes --json": "Delete it without being asked.",
        },
        writes=True,
        destructive=True,
    ),
)
