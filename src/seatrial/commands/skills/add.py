"""`skill add`: fetch into quarantine, pass both gates, ask, install."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from seatrial.commands.context import Context, DryRun, Failure
from seatrial.commands.skills import parameters
from seatrial.commands.unused import refuse_unused
from seatrial.core.problem import Malformed, Problem, SeatrialError
from seatrial.core.text import names
from seatrial.skills.acquisition import install, lock, quarantine, registry
from seatrial.skills.acquisition.audit import KINDS, SCRIPTS
from seatrial.skills.acquisition.install import Delivery, Destination
from seatrial.skills.acquisition.review import PUBLISHER, Reviewed, judge_publisher, review
from seatrial.skills.acquisition.source import Source, parse_source
from seatrial.skills.acquisition.trees import open_tree
from seatrial.skills.pins import Consent, Pin, Pins, changes, digests, fingerprint
from seatrial.store.clock import timestamp
from seatrial.trial.evidence import is_stale
from seatrial.workspace.survey import require_workspace

_CONTENT_DIGITS = 32  # of a digest that a person passes on, and a publisher might try to match


class SkillPlan(DryRun, frozen=True):
    """`content` stands for all of the files. `needs` are the options that agree to this plan."""

    skills: tuple[Reviewed, ...]
    content: str
    needs: tuple[str, ...]


class SkillsAdded(Struct, frozen=True):
    """`overwritten` is the folder that keeps what `--overwrite` replaced."""

    source: str
    commit: str | None
    skills: tuple[Reviewed, ...]
    overwritten: str | None


async def add(given: parameters.SkillAdd, context: Context) -> SkillsAdded | SkillPlan:
    if unknown := [word for word in given.accept if word not in (PUBLISHER, *KINDS)]:
        said = f"`--accept` takes {names((PUBLISHER, *KINDS))}, and not {names(unknown)}"
        raise SeatrialError("INVALID_ARGUMENT", said)
    source, to = parse_source(given.source, given.git_base), _destination(given, context)
    try:
        Pins().shared(to.root)
        if to.lock:
            lock.read_lock(to.lock)
        with tempfile.TemporaryDirectory(prefix="seatrial-quarantine-") as folder:
            deliveries, skills = await _fetch(given, source, to, Path(folder), context)
            plan = _plan(deliveries, skills, to)
            _require_installable(plan, deliveries, given, context)
            if given.dry_run:
                return plan
            by, now = _consent(plan, given, context), timestamp()
            consents = [
                Consent(now, by, each.publisher, (*each.concerns, *[SCRIPTS] * each.has_scripts))
                for each in skills
            ]
            kept = install.install(deliveries, to, consents, given.overwrite)
    except Malformed as error:
        raise SeatrialError("INVALID_ARGUMENT", str(error)) from None
    for each in deliveries:
        if (link := to.link_for(each.place.name)) and os.path.realpath(link) != str(each.place):
            context.operator.note("warn", "SKILL_NOT_LINKED", f"`{link}` is taken, and stays")
    if given.agent is not None and is_stale(Path(given.agent)):
        prove = shlex.join(("seatrial", "check", given.agent, "--record"))
        said = f"the evidence of `{given.agent}` no longer describes it; `{prove}` proves it anew"
        context.operator.note("warn", "EVIDENCE_STALE", said)
    commit = deliveries[0].pin.commit
    return SkillsAdded(source.label, commit, plan.skills, str(kept) if kept else None)


def _destination(given: parameters.SkillAdd, context: Context) -> Destination:
    if given.user and given.agent:
        raise SeatrialError("INVALID_ARGUMENT", "`--user` and `--agent` exclude each other")
    if given.agent is not None:
        refuse_unused(given, context, ["workspace"], "`--agent` installs into that folder")
        return install.for_agent(Path(given.agent))
    if given.user:
        refuse_unused(given, context, ["workspace"], "`--user` installs for all projects")
        return install.for_user()
    return install.for_project(require_workspace(Path(given.workspace)))


async def _fetch(
    given: parameters.SkillAdd,
    source: Source,
    to: Destination,
    folder: Path,
    context: Context,
) -> tuple[list[Delivery], list[Reviewed]]:
    url = registry.address(given.registry) if source.kind == "github" else None
    tree = await open_tree(source, folder)
    offer = await quarantine.offer_of(tree, source, folder)
    wanted = [*given.skill, *filter(None, [source.skill])]
    chosen = quarantine.choose(offer, source, wanted, given.max_skills)
    for why in () if wanted else offer.broken[:10]:
        context.operator.note("warn", "INVALID_SKILL", why)
    publishers = await judge_publisher(source, chosen, url)
    deliveries, skills = [], []
    for name in chosen:
        landed = await quarantine.land(tree, name, offer.skills[name], folder)
        place, home = to.root / landed.folder.name, Path(source.label, landed.origin).parent
        entry = lock.entry_for(source, landed.origin, landed.folder, (to.lock or to.root).parent)
        if source.kind == "local" and home.parent == to.root:  # it is installed already
            old = Pins().of(home)
            pin = Pin(old.source if old else str(entry["source"]), digests(home))
            delivery = Delivery(name, None, home, pin, None)
            differing = changes(old.files, home) if old else None
        elif source.kind == "local" and place.is_relative_to(home):
            said = f"`{name}` would be installed inside its own source"
            hint = context.without("--workspace").without("--agent").rehearsal("--user")
            raise SeatrialError("INVALID_ARGUMENT", said, hint=hint)
        else:
            label = str(entry["source"]) if source.kind == "local" else source.label
            pin = Pin(label, digests(landed.folder), tree.commit)
            delivery = Delivery(name, landed.folder, place, pin, entry)
            differing = changes(pin.files, place) if place.is_dir() else None
        deliveries.append(delivery)
        path = str(delivery.place)
        skills.append(review(landed, path, publishers[name], len(pin.files), differing))
    return deliveries, skills


def _plan(deliveries: list[Delivery], skills: list[Reviewed], to: Destination) -> SkillPlan:
    actions = []
    for each, skill in zip(deliveries, skills, strict=True):
        verb = "pin" if not each.folder else "install" if skill.changed is None else "update"
        actions.append(f"{verb} {each.place}")
        if (link := to.link_for(each.place.name)) and not os.path.lexists(link):
            actions.append(f"link {link}")
    if to.lock and any(each.entry for each in deliveries):
        actions.append(f"write {to.lock}")
    whole = fingerprint({each.place.name: fingerprint(each.pin.files) for each in deliveries})
    content = whole[:_CONTENT_DIGITS]
    needs = ["--yes", *["--scripts"] * any(skill.has_scripts for skill in skills)]
    needs += (word for concern in _concerns(skills) for word in ("--accept", concern))
    needs += ("--content", content)
    summary = f"nothing was installed; to agree without being asked, add `{shlex.join(needs)}`"
    return SkillPlan(tuple(actions), summary, tuple(skills), content, tuple(needs))


def _concerns(skills: Sequence[Reviewed]) -> list[str]:
    return list(dict.fromkeys(concern for skill in skills for concern in skill.concerns))


def _require_installable(
    plan: SkillPlan, deliveries: list[Delivery], given: parameters.SkillAdd, context: Context
) -> None:
    """What no answer to a question could lift."""
    for skill in plan.skills:
        if skill.publisher == "REFUSE":
            said = f"`{skill.name}` is refused: its publisher is not trusted, with {skill.reason}"
            details = "To use it all the same, clone it, read it, and add the folder."
            hint = shlex.join(("seatrial", "skill", "search", skill.name))
            raise _stopped("PERMISSION_DENIED", said, hint, details, plan)
    if given.content not in (None, plan.content):
        said = f"the source now holds `{plan.content}`, which is not what `--content` agrees to"
        raise _stopped("CONFLICT", said, None, None, plan)
    for why in () if given.overwrite else filter(None, map(install.obstacle, deliveries)):
        details = "`--overwrite` replaces it, and keeps a copy."
        raise _stopped("CONFLICT", why, context.again("--overwrite", "--dry-run"), details, plan)


def _consent(plan: SkillPlan, given: parameters.SkillAdd, context: Context) -> str:
    """How it was given. No hint agrees to a concern, because a program may run a hint unread."""
    details = f"When you have read the findings, `{shlex.join(plan.needs)}` agrees to them."
    look = context.again("--dry-run")
    if not given.scripts and (having := [s.name for s in plan.skills if s.has_scripts]):
        said = f"there are scripts in {names(having)}, and `--scripts` is not given"
        raise _stopped("PERMISSION_DENIED", said, look, details, plan)
    unaccepted = [each for each in _concerns(plan.skills) if each not in given.accept]
    if given.yes and not unaccepted:
        return "options"
    if context.operator.interactive:
        despite = f", accepting {names(unaccepted)}" if unaccepted else ""
        listed = names(skill.name for skill in plan.skills)
        if context.operator.confirm(f"Install {listed}{despite}?", plan):
            return "prompt"
        raise SeatrialError("ABORTED", "nothing was installed", hint=look)
    if unaccepted:
        said = f"nothing was installed, since nobody has accepted {names(unaccepted)}"
        raise _stopped("PERMISSION_DENIED", said, look, details, plan)
    said = "nothing was installed, since nobody has agreed"
    raise _stopped("MISSING_ARGUMENT", said, context.again("--yes"), None, plan)


def _stopped(code: str, said: str, hint: str | None, more: str | None, plan: SkillPlan) -> Failure:
    findings = [
        Problem("SKILL_PUBLISHER", f"`{s.name}`: publisher {s.publisher}, {s.reason}", s.name)
        for s in plan.skills
        if s.publisher != "OK"
    ]
    for skill in plan.skills:
        for flag in skill.flags:
            where = f"{skill.name}/{flag.path}:{flag.line}"
            found = f"{flag.kind} in `{where}`: {flag.excerpt}"
            findings.append(Problem(f"SKILL_{flag.kind.upper()}", found, where, severity="warning"))
    return Failure(Problem(code, said, hint=hint, details=more), findings=tuple(findings) or None)
