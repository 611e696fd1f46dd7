"""`skill verify`: compare installed skills with their pins."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seatrial.commands.context import Context, Failure
from seatrial.commands.skills import parameters
from seatrial.commands.unused import refuse_unused
from seatrial.core.problem import Malformed, Problem
from seatrial.core.text import encodable, names
from seatrial.paths import real_path
from seatrial.skills.acquisition.install import for_agent
from seatrial.skills.acquisition.lock import LOCK, computed_hash, read_lock
from seatrial.skills.discovery import INSTALLED, Root, roots_of
from seatrial.skills.pins import Consent, Pins, changes
from seatrial.skills.skill import FILE
from seatrial.workspace.survey import require_workspace


class Verified(Struct, frozen=True):
    """A `shared` pin came with the project, so this user's `consent` is not on record."""

    name: str
    path: str
    status: Literal["intact", "shared", "unpinned", "removed", "changed"]
    source: str | None = None
    consent: Consent | None = None
    changed: tuple[str, ...] | None = None


class SkillsVerified(Struct, frozen=True):
    skills: tuple[Verified, ...]


async def verify(given: parameters.SkillVerify, context: Context) -> SkillsVerified:
    workspace, pins = require_workspace(Path(given.workspace)), Pins()
    roots: list[Root] = roots_of(workspace)
    if given.agent is not None:
        refuse_unused(given, context, ["workspace"], "`--agent` verifies only that folder's skills")
        roots = [(for_agent(Path(given.agent)).root, "agent")]
    skills: list[Verified] = []
    findings: list[Problem] = []
    for root in dict.fromkeys(real_path(root) for root, _ in roots):
        try:
            skills += _skills_in(root, pins)
        except Malformed as error:
            findings.append(Problem("INVALID_PINS", encodable(str(error))))
    for skill in skills:
        if skill.status == "changed":
            said = f"`{skill.name}`: {names(skill.changed or (), 50)} changed since it was pinned"
            findings.append(Problem("SKILL_CHANGED", said, skill.path))
    if findings:
        first = next((each.path for each in findings if each.path), None)
        hint = first and _look_again(Path(first), given)
        said = findings[0].message + f", and {len(findings) - 1} more" * (len(findings) > 1)
        raise Failure(Problem("CHECK_FAILED", said, hint=hint), findings=tuple(findings))
    _compare_with_lock(workspace, skills, context)
    return SkillsVerified(tuple(skills))


def _skills_in(root: Path, pins: Pins) -> Iterator[Verified]:
    present = os.listdir(root) if root.is_dir() else []
    for name in sorted({*present, *pins.shared(root)}):
        place, shown = root / name, (encodable(name), encodable(str(root / name)))
        if name not in present:
            yield Verified(*shown, "removed")
        elif (pin := pins.of(place)) is None:
            if not place.is_symlink() and os.path.isfile(place / FILE):
                yield Verified(*shown, "unpinned")
        elif changed := changes(pin.files, place):
            yield Verified(*shown, "changed", pin.source, changed=tuple(changed))
        elif own := pins.own(place):
            yield Verified(*shown, "intact", pin.source, own.consent)
        else:
            yield Verified(*shown, "shared", pin.source)


def _look_again(place: Path, given: parameters.SkillVerify) -> str:
    if given.agent is not None:
        scope = ["--agent", given.agent]
    elif place.parent == real_path(Path.home() / INSTALLED):
        scope = ["--user"]
    else:
        scope = ["--workspace", str(place.parents[2])]
    return shlex.join(("seatrial", "skill", "add", str(place), *scope, "--dry-run"))


def _compare_with_lock(workspace: Path, skills: list[Verified], context: Context) -> None:
    """Only a warning: `npx skills` sometimes records the hash of something else."""
    _, locked = read_lock(workspace / LOCK)
    for skill in skills:
        entry, place = locked.get(skill.name), workspace / INSTALLED / skill.name
        theirs = skill.status == "unpinned" and skill.path == str(place)
        if theirs and isinstance(entry, dict) and entry.get("computedHash") != computed_hash(place):
            said = f"`{skill.name}` has no pin, and does not match its hash in `{LOCK}`"
            context.operator.note("warn", "SKILL_LOCK_DIFFERS", said)
