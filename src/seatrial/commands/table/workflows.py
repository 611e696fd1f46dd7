"""The commands that build, prove and run workflows."""

from seatrial.commands import parameters, workflow_parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "workflow new",
        "Build a workflow from a sentence, and prove it.",
        parameters.WorkflowNew,
        "new:new_workflow",
        (
            'workflow new "Draft a reply to an email, have a person approve it, then send it"',
            'workflow new "Pay an invoice, with approval if it is over 500" --dir pay --json',
        ),
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
    Command(
        "workflow check",
        "Find what is wrong with a workflow, and prove its properties.",
        workflow_parameters.WorkflowCheck,
        "workflow_check:check_workflow",
        ("workflow check refunds", "workflow check flow.json --actor pay --strict --json"),
    ),
    Command(
        "workflow simulate",
        "Take a workflow down one path, with a script for every answer.",
        workflow_parameters.WorkflowSimulate,
        "workflows:simulate_one",
        ("workflow simulate refunds --script script.json", "workflow simulate flow.json --json"),
    ),
    Command(
        "workflow explore",
        "Walk every path for all inputs, and prove a claim or show what breaks it.",
        workflow_parameters.WorkflowExplore,
        "workflows:explore_all",
        ("workflow explore refunds", "workflow explore flow.json --before review paying --json"),
    ),
    Command(
        "workflow draw",
        "Draw a workflow as Mermaid or a picture, with the path that breaks a claim.",
        workflow_parameters.WorkflowDraw,
        "workflow_draw:draw",
        ("workflow draw refunds --output refunds.svg", "workflow draw flow.json --finishes --json"),
        writes=True,
    ),
    Command(
        "workflow run",
        "Run a workflow until it finishes or waits for a person.",
        workflow_parameters.WorkflowRun,
        "workflow_run:run",
        (
            'workflow run flow.json "It came broken"',
            "workflow run refunds --json < claim.json",
        ),
        writes=True,
        idempotent=False,
        reaches_outside=True,
    ),
)
