"""`skill install`: give coding agents the skill that comes with this package."""

import os
import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from seatrial import shipped
from seatrial.commands.context import Context, DryRun
from seatrial.commands.skills import parameters
from seatrial.commands.unused import refuse_unused
from seatrial.core.problem import Malformed, SeatrialError
from seatrial.skills.acquisition import install
from seatrial.skills.acquisition.install import Delivery, Destination
from seatrial.skills.pins import BYPRODUCTS, Consent, Pin, Pins, changes, digests
from seatrial.store.clock import timestamp
from seatrial.workspace.survey import require_workspace

_SOURCE = "package:seatrial"  # in the pin, and the same for every version, so that each updates


class SkillInstalled(Struct, frozen=True):
    """`clients` has where each coding agent finds it. `overwritten` keeps what was replaced."""

    clients: dict[str, str]
    changed: bool
    overwritten: str | None


async def install_shipped(
    given: parameters.SkillInstall, context: Context
) -> SkillInstalled | DryRun:
    """It passes no gate and asks nothing: whoever runs this package trusts its files already."""
    if not (shipped.SKILL / "SKILL.md").is_file():
        raise SeatrialError("NOT_FOUND", f"this installation has no skill in `{shipped.SKILL}`")
    if given.user:
        refuse_unused(given, context, ["workspace"], "`--user` installs for all projects")
        to = install.for_user()
    else:
        to = install.for_project(require_workspace(Path(given.workspace)))
    name = shipped.SKILL.name
    place, kept = to.root / name, None
    try:
        with tempfile.TemporaryDirectory(prefix="seatrial-skill-") as scratch:
            copy = Path(scratch, name)
            shutil.copytree(shipped.SKILL, copy, ignore=shutil.ignore_patterns(*BYPRODUCTS))
            _make_writable(copy)
            delivery = Delivery(name, copy, place, Pin(_SOURCE, digests(copy)), None)
            actions = _actions(delivery, to)
            if actions and (why := install.obstacle(delivery)) and not given.overwrite:
                hint = context.rehearsal("--overwrite")
                details = "`--overwrite` replaces it, and keeps a copy."
                raise SeatrialError("CONFLICT", why, hint=hint, details=details)
            if given.dry_run:
                return DryRun(actions, "nothing was written" if actions else "it is up to date")
            if actions:
                consent = Consent(timestamp(), "options", "OK", ())
                kept = install.install([delivery], to, [consent], given.overwrite)
    except Malformed as error:
        raise SeatrialError("INVALID_ARGUMENT", str(error)) from None
    clients = {"codex": str(place), "cursor": str(place)}
    if to.links and os.path.realpath(to.links / name) == str(place):
        clients = {"claude": str(to.links / name)} | clients
    else:
        why = f"`{to.links / name}` is taken" if to.links else "`.claude` leads out of the project"
        context.operator.note("warn", "SKILL_NOT_LINKED", f"{why}, so Claude Code lacks this copy")
    return SkillInstalled(clients, bool(actions), str(kept) if kept else None)


def _actions(delivery: Delivery, to: Destination) -> tuple[str, ...]:
    place, actions = delivery.place, []
    if not os.path.lexists(place):
        actions.append(f"install {place}")
    elif changes(delivery.pin.files, place):
        actions.append(f"update {place}")
    elif Pins().of(place) != delivery.pin:
        actions.append(f"pin {place}")
    if (link := to.link_for(place.name)) and not os.path.lexists(link):
        actions.append(f"link {link}")
    return tuple(actions)


def _make_writable(folder: Path) -> None:
    """A package manager may keep its files read-only, and a copy of those could not be replaced."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(path.stat().st_mode | 0o200)
