"""The commands that build and prove an agent."""

from seatrial.commands.building import parameters
from seatrial.commands.command import Command

COMMANDS = (
    Command(
        "new",
        "Build an agent and its checker from a sentence.",
        parameters.New,
        "building.new:new",
        {
            'new "Sort a support email into billing, bug or other"': (
                "Build an agent, and try it on its cases."
            ),
            'new "Convert data.csv into data.json" --dir convert --dry-run --json': (
                "See the first request, and send nothing."
            ),
            'new "Extract the shop and the total from a receipt" --examples receipts.csv': (
                "Build one from cases of your own."
            ),
            "new --from delivery-note --json": "Copy a shipped example, without a model.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "check",
        "Prove an agent's checker on its cases, without a model.",
        parameters.Check,
        "building.check:check",
        {
            "check support-email": "See whether the checker rejects wrong work.",
            "check delivery-note --record --json": "Also keep the result in evidence.json.",
        },
        writes=True,
    ),
)
