"""The commands that score an agent and improve it."""

from seatrial.commands.command import Command
from seatrial.commands.trials import parameters

COMMANDS = (
    Command(
        "trial",
        "Score an agent on its unseen cases, beside the plain harness.",
        parameters.Trial,
        "trials.trial:trial",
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
        parameters.Improve,
        "trials.improve:improve",
        {
            "improve support-email": "Learn from the cases that it gets wrong.",
            "improve support-email --rounds 3 --json": "Try three revisions.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
)
