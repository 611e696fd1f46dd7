"""The commands that manage what agents remember."""

from seatrial.commands.command import Command
from seatrial.commands.memory import parameters

COMMANDS = (
    Command(
        "memory list",
        "List what an agent remembers in this workspace, newest first.",
        parameters.MemoryList,
        "memory.entries:list_entries",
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
        "memory.entries:show",
        {
            "memory show test-database": "Read an entry.",
            "memory show team/release-day --json": "Read one that the team shares.",
        },
    ),
    Command(
        "memory forget",
        "Delete one entry.",
        parameters.MemoryForget,
        "memory.entries:forget",
        {
            "memory forget test-database --dry-run": "See which file would be deleted.",
            "memory forget team/release-day --yes --json": "Delete it without being asked.",
        },
        writes=True,
        destructive=True,
    ),
)
