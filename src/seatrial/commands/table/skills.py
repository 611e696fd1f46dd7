"""The commands that write, find and install skills."""

from seatrial.commands import skill_parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "skill list",
        "List the skills that a run would find, by name.",
        skill_parameters.SkillList,
        "skills:list_skills",
        {
            "skill list": "List the general agent's skills.",
            "skill list --agent support-email --json": "List one agent's.",
        },
    ),
    Command(
        "skill show",
        "Show one skill.",
        skill_parameters.SkillShow,
        "skills:show",
        {
            "skill show poster": "Read a skill.",
            "skill show poster --json": "Get its fields and its body.",
        },
    ),
    Command(
        "skill new",
        "Start a skill in this project.",
        skill_parameters.SkillNew,
        "skill_authoring:new",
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
        skill_parameters.SkillLint,
        "skill_authoring:lint",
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
        skill_parameters.SkillSearch,
        "skill_search:search",
        {
            'skill search "pdf forms"': "Search for a phrase.",
            'skill search xlsx "excel chart" --json': "Merge the results of two queries.",
        },
        reaches_outside=True,
    ),
    Command(
        "skill add",
        "Audit skills from a repository or a folder, and install them if you agree.",
        skill_parameters.SkillAdd,
        "skill_install:add",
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
        skill_parameters.SkillInstall,
        "skill_shipped:install_shipped",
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
        skill_parameters.SkillVerify,
        "skill_verify:verify",
        {
            "skill verify": "Verify this project's skills.",
            "skill verify --agent support-email --json": "Verify one agent's.",
        },
    ),
)
