"""The commands that serve any repository."""

from seatrial.commands.command import Command
from seatrial.commands.repository.parameters import AuditCli, CiteCheck, CliScaffold

COMMANDS = (
    Command(
        "cli scaffold",
        "Write a repository's AGENTS.md, CLAUDE.md, SKILL.md and CONTRIBUTING.md.",
        CliScaffold,
        "repository.scaffold:scaffold",
        {
            "cli scaffold": "Write those that are missing, and show what the others lack.",
            "cli scaffold --new jot --json": "Start a Python command-line program in `jot`.",
        },
        writes=True,
    ),
    Command(
        "cli audit",
        "Run a command-line tool in the sandbox, and check how well agents can drive it.",
        AuditCli,
        "repository.audit:audit_tool",
        {
            "cli audit --only utf8 -- git": "Run one check.",
            "cli audit --data 'config --list' --write 'init new' --fail-on never --json -- git": (
                "Report on every check, with sample commands."
            ),
        },
    ),
    Command(
        "cite check",
        "Check that the lines which documents cite have not changed.",
        CiteCheck,
        "repository.cite:check",
        {
            "cite check": "Fail if cited lines have changed.",
            "cite check docs --fix --update --json": "Renumber what moved, and anchor the rest.",
        },
        writes=True,
    ),
)
