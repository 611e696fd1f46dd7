"""The commands that do a job."""

from seatrial.commands import parameters
from seatrial.commands.table.command import EXAMPLE_RUN, Command

COMMANDS = (
    Command(
        "run",
        "Run an agent once, and enforce its checks.",
        parameters.Run,
        "work:run",
        (
            'run support-email "I was charged twice for order A-1042"',
            "run support-email --json < email.txt",
        ),
    ),
    Command(
        "do",
        "Do a task on this folder's files with the general agent.",
        parameters.Do,
        "work:do",
        (
            'do "make the failing test pass" --check "python -m pytest -q"',
            'do "add a docstring to main.py" --apply --json',
        ),
    ),
    Command(
        "chat",
        "Talk with an agent that works on this folder's files.",
        parameters.Chat,
        "chat:chat",
        ("chat --mode acceptEdits", f"chat --resume {EXAMPLE_RUN}"),
    ),
)
