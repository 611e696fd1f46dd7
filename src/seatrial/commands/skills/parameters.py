"""What the commands on skills take."""

from typing import Annotated

from msgspec import Meta

from seatrial.commands.options import (
    OverwriteOption,
    Parameters,
    RegistryOption,
    WorkspaceOption,
    argument,
    option,
)


class SkillScope(Parameters, frozen=True, kw_only=True):
    workspace: WorkspaceOption = "."
    agent: Annotated[
        str | None, option("An agent's folder. Default: the general agent.", "AGENT")
    ] = None


class SkillList(SkillScope, frozen=True, kw_only=True):
    limit: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        option("How many skills a page holds. Default: all.", "N"),
    ] = None


class SkillShow(SkillScope, frozen=True, kw_only=True):
    name: Annotated[str, argument("The skill, as `skill list` shows it.", "name")]


class SkillNew(Parameters, frozen=True, kw_only=True):
    name: Annotated[str, argument("Lower-case letters, digits and hyphens.", "name")]
    description: Annotated[str | None, option("What it does, and when to use it.", "TEXT")] = None
    workspace: WorkspaceOption = "."
    dry_run: Annotated[bool, option("Name the files, and write nothing.")] = False


class SkillLint(Parameters, frozen=True, kw_only=True):
    path: Annotated[
        tuple[str, ...], argument("A skill, its file or a folder of them. Default: the project's.")
    ] = ()


class SkillSearch(Parameters, frozen=True, kw_only=True):
    query: Annotated[
        tuple[str, ...], argument("Up to 8 queries. Quote one of several words.", "name")
    ]
    owner: Annotated[str | None, option("Only this owner's skills.", "OWNER")] = None
    registry: RegistryOption = None


class SkillVerify(Parameters, frozen=True, kw_only=True):
    agent: Annotated[str | None, option("This agent folder's skills.", "DIR")] = None
    workspace: WorkspaceOption = "."


class SkillAdd(SkillVerify, frozen=True, kw_only=True):
    source: Annotated[str, argument("owner/repo, a git or tree URL, or a folder.")]
    skill: Annotated[tuple[str, ...], option("Only this skill. May be repeated.", "NAME")] = ()
    user: Annotated[bool, option("Install for all of your projects.")] = False
    scripts: Annotated[bool, option("Allow a skill that has scripts.")] = False
    accept: Annotated[
        tuple[str, ...], option("Accept `publisher` or a kind of flag. May be repeated.", "KIND")
    ] = ()
    content: Annotated[
        str | None, option("Install only the files that a dry run showed.", "DIGEST")
    ] = None
    max_skills: Annotated[int, option("How many at once. Default: 6.", "N"), Meta(ge=1)] = 6
    overwrite: OverwriteOption = False
    registry: RegistryOption = None
    git_base: Annotated[
        str | None, option("Where owner/repo is. Default: GitHub.", "URL", "path")
    ] = None
    dry_run: Annotated[bool, option("Fetch, audit and print the plan. Install nothing.")] = False
    yes: Annotated[bool, option("Install without asking, if every concern is accepted.")] = False


class SkillInstall(Parameters, frozen=True, kw_only=True):
    user: Annotated[bool, option("Install for all of your projects.")] = False
    workspace: WorkspaceOption = "."
    overwrite: OverwriteOption = False
    dry_run: Annotated[bool, option("Name what would change, and write nothing.")] = False
