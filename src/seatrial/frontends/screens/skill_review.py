"""What a person reads about skills that are found, about to be installed, or verified."""

from collections.abc import Iterator
from itertools import groupby

from seatrial.commands.skills.add import SkillPlan, SkillsAdded
from seatrial.commands.skills.install import SkillInstalled
from seatrial.commands.skills.search import SkillsFound
from seatrial.commands.skills.verify import SkillsVerified
from seatrial.core.text import names, printable
from seatrial.frontends.screens.layout import Line
from seatrial.skills.acquisition.review import Reviewed

_COLORS = {"OK": None, "REVIEW": "yellow", "REFUSE": "red"}
_FLAGS_SHOWN = 5  # of each kind, so that many of one cannot push another off the screen


def lines(
    data: SkillsFound | SkillPlan | SkillsAdded | SkillsVerified | SkillInstalled,
) -> list[Line]:
    match data:
        case SkillsFound():
            return [
                (
                    f"{hit.publisher:<6}  {hit.installs:>9,} installs  {hit.source}@{hit.name}",
                    _COLORS[hit.publisher],
                )
                for hit in data.skills
            ]
        case SkillPlan():
            reviews = (line for skill in data.skills for line in _review(skill))
            return [*reviews, *((action, None) for action in data.actions)]
        case SkillsAdded():
            return [(skill.path, None) for skill in data.skills]
        case SkillInstalled():
            return [(f"{name:<6}  {printable(path)}", None) for name, path in data.clients.items()]
        case SkillsVerified():
            return [(f"{each.status:<8}  {printable(each.path)}", None) for each in data.skills]


def outcome(data: SkillsFound | SkillsAdded | SkillsVerified | SkillInstalled) -> str:
    match data:
        case SkillsFound():
            return "`skill add` takes the last column" if data.skills else "nothing was found"
        case SkillsAdded():
            return f"added and pinned {names(skill.name for skill in data.skills)}{_kept(data)}"
        case SkillInstalled():
            return f"installed the skill{_kept(data)}" if data.changed else "it is up to date"
        case SkillsVerified():
            pinned = sum(each.status in ("intact", "shared") for each in data.skills)
            return f"no pinned skill has changed ({pinned} checked)"


def _kept(data: SkillsAdded | SkillInstalled) -> str:
    return f"; what was there is in `{data.overwritten}`" if data.overwritten else ""


def _review(skill: Reviewed) -> Iterator[Line]:
    yield f"{skill.name}: {printable(skill.description)}", None
    yield f"  publisher     {skill.publisher}, {skill.reason}", _COLORS[skill.publisher]
    yield f"  files         {skill.files}{'' if skill.flags else ', nothing flagged'}", None
    if skill.changed is not None:
        yield f"  changes       {names(skill.changed) or 'none'}", None
    for kind, group in groupby(sorted(skill.flags, key=lambda f: f.kind), lambda f: f.kind):
        flags = list(group)
        for flag in flags[:_FLAGS_SHOWN]:
            yield f"  {kind:<13} {flag.path}:{flag.line}: {flag.excerpt}", "yellow"
        if len(flags) > _FLAGS_SHOWN:
            yield f"  {kind:<13} and {len(flags) - _FLAGS_SHOWN} more", "yellow"
