"""Checks on what a tool changes: only with consent, never in a dry run, and only once."""

from seatrial.audit.cli.checks.signs import Exempt, Fault, Held, Sign, Signs, unusable
from seatrial.audit.cli.observation import Observation, member
from seatrial.audit.cli.subject import Subject, finished, last_of_each
from seatrial.core.text import names

_CREATING_VERBS = ("create", "new", "add", "init")


async def confirmation(subject: Subject) -> Signs:
    samples, entries = await subject.destroyers(), await subject.entries()
    if not samples and entries and all(e.fields.get("destructive") is False for e in entries):
        yield Exempt("the tool declares no destructive command")
    for sign in unusable(samples):
        yield sign
    for sample in samples:
        for flag in dict.fromkeys(((), sample.flag)):  # some tools take `--json` for consent
            seen = await subject.vary(sample, *flag)
            if seen.changed:
                yield Fault(f"changes {names(seen.changed, 3)} without `--yes`", seen)
            elif "--yes" not in sample.seen.call.words:
                continue  # it does not work even with consent, so a refusal would prove nothing
            elif seen.status == 2 and sample.seen.status != 2:
                yield Held(seen)
            elif sample.seen.ok and sample.seen.changed:
                yield Fault(f"exits {seen.status} without `--yes`, not 2", seen)


async def _out_of_sight(subject: Subject) -> list[Sign]:
    """Why some writing commands, or all, cannot be judged."""
    samples, entries = await subject.changers(), await subject.entries()
    if not samples and entries and all(e.fields.get("supports_dry_run") is False for e in entries):
        return [Exempt("the tool declares no command that writes")]
    return [*unusable(samples)]


async def dry_run(subject: Subject) -> Signs:
    for sign in await _out_of_sight(subject):
        yield sign
    for entry in await subject.entries():
        if entry.destructive and entry.fields.get("supports_dry_run") is False:
            yield Fault(f"`{' '.join(entry.name)}` is destructive, and declares no dry run")
    for sample in await subject.readers():
        if sample.entry and sample.seen.changed:
            changed = names(sample.seen.changed, 3)
            yield Fault(f"changes {changed}, and declares no dry run", sample.seen)
    for sample in last_of_each(await subject.changers()):
        seen = await subject.vary(sample, *sample.flag, "--dry-run")
        if seen.changed:
            yield Fault(f"changes {names(seen.changed, 3)}", seen)
        elif not sample.seen.ok:
            continue
        elif fault := _plan_fault(seen):
            yield Fault(fault, seen)
        elif sample.seen.changed:
            yield Held(seen)


def _plan_fault(seen: Observation) -> str | None:
    if not seen.ok:
        return f"exits {seen.status}"
    if not {"actions", "summary"} <= member(seen.document, "data").keys():
        return "changes nothing, but gives no `data.actions` and `data.summary`"
    if member(seen.document, "metadata").get("dry_run") is not True:
        return "does not set `metadata.dry_run`"
    return None


async def idempotence(subject: Subject) -> Signs:
    for sign in await _out_of_sight(subject):
        yield sign
    for sample in await subject.changers():
        promised = not sample.entry or sample.entry.fields.get("idempotent") is True
        if sample.seen.ok and sample.seen.changed and (promised or sample.verb in _CREATING_VERBS):
            call = sample.seen.call
            seen = finished(await subject.observe(call.words, after=(*call.after, call)))
            allowed = (0,) if sample.kind == "destructive" else (0, 5)
            if seen.changed:
                yield Fault(f"changes {names(seen.changed, 3)} again when repeated", seen)
            elif seen.status not in allowed:
                wanted = " or ".join(map(str, allowed))
                yield Fault(f"exits {seen.status} when repeated, not {wanted}", seen)
            else:
                yield Held(seen)
