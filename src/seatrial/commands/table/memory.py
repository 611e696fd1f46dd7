"""The commands that manage what agents remember."""

from seatrial.commands import parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "memory list",
        "List what an agent remembers in this workspace, newest first.",
        parameters.MemoryList,
        "memory:list_entries",
        ("memory list", "memory list --agent support-email --scope private --json"),
    ),
    Command(
        "memory show",
        "Show one entry.",
        parameters.MemoryShow,
        "memory:show",
        ("memory show test-database", "memory show team/release-day --json"),
    ),
    Command(
        "memory forget",
        "Delete one entry.",
        parameters.MemoryForget,
        "memory:forget",
        ("memory forget test-database", "memory forget team/release-day --yes --json"),
        writes=True,
        destructive=True,
    ),
)
