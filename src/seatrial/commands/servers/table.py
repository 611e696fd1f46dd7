"""The commands that serve other programs."""

from seatrial.commands.command import Command
from seatrial.commands.servers.parameters import Acp, Mcp, Worker

COMMANDS = (
    Command(
        "mcp",
        "Serve these commands, or one agent, as MCP tools on stdin and stdout.",
        Mcp,
        "servers.serve:mcp",
        {
            "mcp --max-usd 1": "Serve the commonest commands, at a dollar a call at most.",
            "mcp --compact": "Serve every command through four tools.",
            "mcp --agent support-email": "Serve one agent as one tool.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
        needs="client",
    ),
    Command(
        "acp",
        "Be an editor's agent, over the Agent Client Protocol on stdin and stdout.",
        Acp,
        "servers.serve:acp",
        {
            "acp --mode acceptEdits": "Serve the general agent, which edits without asking.",
            "acp support-email": "Serve a built agent.",
        },
        writes=True,
        idempotent=False,
        reaches_outside=True,
        needs="client",
    ),
    Command(
        "worker",
        "Drive the runs of a cluster's batches, until SIGTERM.",
        Worker,
        "servers.worker:worker",
        {
            "worker --allow-model 'openai/*' --dry-run": "Say what this worker would grant.",
            "worker --allow-model qwen3@http://127.0.0.1:8080/v1 --dry-run --json": (
                "The same for one model on a server of your own."
            ),
        },
        writes=True,
        reaches_outside=True,
    ),
)
