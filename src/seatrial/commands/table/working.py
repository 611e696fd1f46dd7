"""The commands that put an agent to work."""

from seatrial.commands import batch_parameters, parameters, trial_parameters
from seatrial.commands.table.command import EXAMPLE_RUN, Command

COMMANDS = (
    Command(
        "trial",
        "Score an agent on its unseen cases, beside the plain harness.",
        trial_parameters.Trial,
        "trial:trial",
        {
            "trial support-email --report trial.html": "Score it, and write a page of the results.",
            "trial support-email --min-right 90% --max-wrong 0% --junit trial.xml --json": (
                "Fail a CI job if it scores too low."
            ),
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "improve",
        "Revise an agent's instructions from its failures, and keep what helps.",
        trial_parameters.Improve,
        "improve:improve",
        {
            "improve support-email": "Learn from the cases that it gets wrong.",
            "improve support-email --rounds 3 --json": "Try three revisions.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "run",
        "Run an agent once, and enforce its checks.",
        parameters.Run,
        "work:run",
        {
            'run support-email "I was charged twice for order A-1042"': "Run it on one email.",
            "run support-email --json < email.txt": "Read the task from stdin.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "batch",
        "Run an agent on many inputs, and write a row for each.",
        batch_parameters.Batch,
        "batch:batch",
        {
            "batch support-email emails.csv --output sorted.csv": (
                "Sort every email. The same command goes on where it stopped."
            ),
            "batch support-email emails.csv --output sorted.jsonl --jobs 16 --max-usd 20 --json": (
                "Sixteen at once, under one cap."
            ),
        },
        writes=True,
        reaches_outside=True,
    ),
    Command(
        "do",
        "Do a task on this folder's files with the general agent.",
        parameters.Do,
        "work:do",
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
        "chat:chat",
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
