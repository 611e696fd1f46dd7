"""The commands that build, prove and run workflows."""

from seatrial.commands.building.parameters import WorkflowNew
from seatrial.commands.command import Command
from seatrial.commands.workflows import parameters

COMMANDS = (
    Command(
        "workflow new",
        "Build a workflow from a sentence, and prove it.",
        WorkflowNew,
        "building.new:new_workflow",
        {
            'workflow new "Draft a reply to an email, have a person approve it, then send it"': (
                "Build one that waits for a person."
            ),
            'workflow new "Pay an invoice, with approval over 500" --dir pay --dry-run --json': (
                "See the first request, and send nothing."
            ),
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "workflow check",
        "Find what is wrong with a workflow, and prove its properties.",
        parameters.WorkflowCheck,
        "workflows.check:check_workflow",
        {
            "workflow check refunds": "Check an agent folder's workflow.",
            "workflow check flow.json --actor pay --strict --json": (
                "Name an actor that the host supplies, and fail on warnings."
            ),
        },
    ),
    Command(
        "workflow simulate",
        "Take a workflow down one path, with a script for every answer.",
        parameters.WorkflowSimulate,
        "workflows.offline:simulate_one",
        {
            "workflow simulate refunds --script script.json": (
                "Follow the path that the script leads down."
            ),
            "workflow simulate flow.json --json": "See where it first waits.",
        },
    ),
    Command(
        "workflow explore",
        "Walk every path for all inputs, and prove a claim or show what breaks it.",
        parameters.WorkflowExplore,
        "workflows.offline:explore_all",
        {
            "workflow explore refunds": "Prove the properties that it declares.",
            "workflow explore flow.json --before review paying --json": (
                "Prove that nothing is paid before a review."
            ),
        },
    ),
    Command(
        "workflow draw",
        "Draw a workflow as Mermaid or a picture, with the path that breaks a claim.",
        parameters.WorkflowDraw,
        "workflows.draw:draw",
        {
            "workflow draw refunds --output refunds.svg": "Write a picture.",
            "workflow draw flow.json --finishes --json": (
                "Get Mermaid, with any path that does not finish."
            ),
        },
        writes=True,
    ),
    Command(
        "workflow run",
        "Run a workflow until it finishes or waits for a person.",
        parameters.WorkflowRun,
        "workflows.run:run",
        {
            'workflow run triage.json "It came broken"': "Give a text as the input.",
            "workflow run refunds --apply --json < claim.json": (
                "Read JSON from stdin, and apply what it writes."
            ),
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
)
