"""The commands that write, find and install skills."""

from seatrial.commands import skill_parameters
from seatrial.commands.table.command import Command

COMMANDS = (
    Command(
        "skill list",
        "List the skills that a run would find, by name.",
        skill_parameters.SkillList,
        "skills:list_skills",
        ("skill list", "skill list --agent support-email --json"),
    ),
    Command(
        "skill show",
        "Show one skill.",
        skill_parameters.SkillShow,
        "skills:show",
        ("skill show poster", "skill show poster --json"),
    ),
    Command(
        "skill new",
        "Start a skill in this project.",
        skill_parameters.SkillNew,
        "authoring:new",
        ("skill new release-notes", 'skill new invoices --description "Checks invoices." --json'),
        writes=True,
    ),
    Command(
        "skill lint",
        "Check skills strictly against the Agent Skills format.",
        skill_parameters.SkillLint,
        "authoring:lint",
        ("skill lint", "skill lint skills/poster .agents/skills --json"),
    ),
    Command(
        "skill search",
        "Search the registry for skills.",
        skill_parameters.SkillSearch,
        "skill_search:search",
        ('skill search "pdf forms"', 'skill search xlsx "excel chart" --json'),
        reaches_outside=True,
    ),
    Command(
        "skill add",
        "Audit skills from a repository or a folder, and install them if you agree.",
        skill_parameters.SkillAdd,
        "skill_install:add",
        ("skill add owner/repo --skill pdf", "skill add ../poster --dry-run --json"),
        writes=True,
        reaches_outside=True,
    ),
    Command(
        "skill install",
        "Give Claude Code, Codex and Cursor the skill that builds agents.",
        skill_parameters.SkillInstall,
        "skill_shipped:install_shipped",
        ("skill install", "skill install --user --dry-run --json"),
        writes=True,
    ),
    Command(
        "skill verify",
        "Check that no installed skill has changed since it was pinned.",
        skill_parameters.SkillVerify,
        "skill_verify:verify",
        ("skill verify", "skill verify --agent support-email --json"),
    ),
)
