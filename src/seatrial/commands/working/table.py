"""The commands that put an agent to work."""

from seatrial.commands.command import EXAMPLE_RUN, Command
from seatrial.commands.working import parameters

COMMANDS = (
    Command(
        "run",
        "Run an agent once, and enforce its checks.",
        parameters.Run,
        "working.work:run",
        {
            'run support-email "I was charged twice for order A-1042"': "Run it on one email.",
            "run support-email --json < email.txt": "Read the task from stdin.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "do",
        "Do a task on this folder's files with the general agent.",
        parameters.Do,
        "working.work:do",
        {
            'do "make the failing test pass" --check "python -m pytest -q"': (
                "Apply the changes only if the tests pass."
            ),
            'do "add a docstring to main.py" --apply --json': "Apply the changes without a check.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "chat",
        "Talk with an agent that works on this folder's files.",
        parameters.Chat,
        "working.chat:chat",
        {
            "chat --mode acceptEdits": "Chat, and let it edit without asking.",
            f"chat --resume {EXAMPLE_RUN}": "Go on with an earlier chat.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
        needs="terminal",
    ),
)
