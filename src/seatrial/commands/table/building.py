"""The commands that build and prove an agent."""

from seatrial.commands import parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "new",
        "Build an agent and its checker from a sentence.",
        parameters.New,
        "new:new",
        (
            'new "Sort a support email into billing, bug or other"',
            'new "Convert data.csv into data.json" --dir convert --model local --json',
            'new "Extract the shop and the total from a receipt" --examples receipts.csv',
            "new --from support-email",
        ),
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "check",
        "Prove an agent's checker on its cases, without a model.",
        parameters.Check,
        "check:check",
        ("check support-email", "check support-email --record --json"),
        writes=True,
    ),
)
