"""The commands that write, find and install skills."""

from seatrial.commands.command import Command
from seatrial.commands.skills import parameters

COMMANDS = (
    Command(
        "skill list",
        "List the skills that a run would find, by name.",
        parameters.SkillList,
        "skills.listing:list_skills",
        {
            "skill list": "List the general agent's skills.",
            "skill list --agent support-email --json": "List one agent's.",
        },
    ),
    Command(
        "skill show",
        "Show one skill.",
        parameters.SkillShow,
        "skills.listing:show",
        {
            "skill show poster": "Read a skill.",
            "skill show poster --json": "Get its fields and its body.",
        },
    ),
    Command(
        "skill new",
        "Start a skill in this project.",
        parameters.SkillNew,
        "skills.authoring:new",
        {
            "skill new release-notes": "Start from a template.",
            'skill new invoices --description "Checks invoices." --json': (
                "Give its description at once."
            ),
        },
        writes=True,
    ),
    Command(
        "skill lint",
        "Check skills strictly against the Agent Skills format.",
        parameters.SkillLint,
        "skills.authoring:lint",
        {
            "skill lint": "Check this project's skills.",
            "skill lint skills/poster .agents/skills --json": (
                "Check one skill, and a folder of them."
            ),
        },
    ),
    Command(
        "skill search",
        "Search the registry for skills.",
        parameters.SkillSearch,
        "skills.search:search",
        {
            'skill search "pdf forms"': "Search for a phrase.",
            'skill search xlsx "excel chart" --json': "Merge the results of two queries.",
        },
        reaches_outside=True,
    ),
    Command(
        "skill add",
        "Audit skills from a repository or a folder, and install them if you agree.",
        parameters.SkillAdd,
        "skills.add:add",
        {
            "skill add owner/repo --skill pdf --yes": (
                "Install one skill, unless the audit has a concern."
            ),
            "skill add vendor/slides --dry-run --json": "Audit a folder, and install nothing.",
        },
        writes=True,
        reaches_outside=True,
    ),
    Command(
        "skill install",
        "Give Claude Code, Codex and Cursor the skill that builds agents.",
        parameters.SkillInstall,
        "skills.install:install_shipped",
        {
            "skill install": "Install it in this project.",
            "skill install --user --dry-run --json": (
                "See what installing it for all projects would write."
            ),
        },
        writes=True,
    ),
    Command(
        "skill verify",
        "Check that no installed skill has changed since it was pinned.",
        parameters.SkillVerify,
        "skills.verify:verify",
        {
            "skill verify": "Verify this project's skills.",
            "skill verify --agent support-email --json": "Verify one agent's.",
        },
    ),
)
