"""`skill list` and `skill show`: the skills that a run would find."""

import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from seatrial.commands.context import TOOL, Context
from seatrial.commands.skills import parameters
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import nearest, shorten
from seatrial.folder.load import load_folder
from seatrial.skills.discovery import Found, discover, roots_of
from seatrial.skills.skill import Scope, Skill
from seatrial.workspace.survey import require_workspace


class SkillRecord(Struct, frozen=True):
    name: str
    description: str
    scope: Scope
    path: str


class SkillRecords(list[SkillRecord]):
    """A screen can tell what this lists, even when it is empty."""


class SkillDetails(SkillRecord, frozen=True):
    """`fields` is all of the frontmatter."""

    for_model: bool
    for_user: bool
    fields: dict[str, Json]
    body: str


async def list_skills(given: parameters.SkillList, context: Context) -> list[SkillRecord]:
    found = _found(given)
    for warning in found.warnings:
        context.operator.note("warn", warning.code, warning.message)
    skills = (found.skills[name] for name in sorted(found.skills))
    return SkillRecords(map(_record, skills))


async def show(given: parameters.SkillShow, context: Context) -> SkillDetails:
    found = _found(given)
    skill = found.skills.get(given.name)
    folders = (given.name, skill.folder.name) if skill else (given.name,)
    for warning in found.warnings:
        if Path(warning.path or "").parent.name in folders or f"`{given.name}`" in warning.message:
            context.operator.note("warn", warning.code, warning.message)
    if skill is None:
        name = shorten(given.name, 80)
        advice = f"; the nearest is `{near}`" if (near := nearest(name, found.skills)) else ""
        hint = [TOOL, "skill", "list"]
        hint += ("--workspace", given.workspace) if given.workspace != "." else ()
        hint += ("--agent", given.agent) if given.agent else ()
        message = f"there is no skill `{name}`{advice}"
        raise SeatrialError("NOT_FOUND", message, hint=shlex.join(hint))
    return SkillDetails(
        **asdict(_record(skill)),
        for_model=skill.for_model,
        for_user=skill.for_user,
        fields=skill.fields,
        body=skill.body,
    )


def _found(given: parameters.SkillScope) -> Found:
    """As in a run, an agent that does not list `Skill` has only its own."""
    workspace = require_workspace(Path(given.workspace))
    if given.agent is None:
        return discover(roots_of(workspace))
    agent = Path(given.agent)
    is_open = "Skill" in load_folder(agent).manifest.tools
    return discover(roots_of(workspace if is_open else None, agent.resolve()))


def _record(skill: Skill) -> SkillRecord:
    return SkillRecord(skill.name, skill.description, skill.scope, str(skill.folder))
