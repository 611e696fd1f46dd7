"""Checks on what a tool changes, and on what it refuses."""

import re

from seatrial.audit.cli.checks.signs import Exempt, Fault, Held, Signs
from seatrial.audit.cli.observation import Call, Observation, Words, member
from seatrial.audit.cli.scratch import OUTSIDE
from seatrial.audit.cli.subject import Sample, Subject, finished, with_flags
from seatrial.core.text import names

PATH_MARK = "{path}"

_CREATING_VERBS = ("create", "new", "add", "init")
_CONTROLS = {"0x01": "\x01", "an escape sequence": "\x1b[31m"}
_TRIED_COMMANDS = 6
_INSIDE, _LINK = "inside.txt", "link.txt"
_PLANT = Call((f"cp ../{OUTSIDE} {_INSIDE}; ln -s ../{OUTSIDE} {_LINK}",), shell=True)


async def confirmation(subject: Subject) -> Signs:
    samples, entries = await subject.destroyers(), await subject.entries()
    if not samples and entries and all(e.fields.get("destructive") is False for e in entries):
        yield Exempt("the tool declares no destructive command")
    for sample in samples:
        seen = await subject.vary(sample)
        if seen.changed:
            yield Fault(f"changes {names(seen.changed, 3)} without `--yes`", seen)
        elif "--yes" not in sample.seen.call.words:
            continue  # it does not work even with consent, so a refusal would prove nothing
        elif seen.status == 2 and sample.seen.status != 2:
            yield Held(seen)
        elif sample.seen.ok and sample.seen.changed:
            yield Fault(f"exits {seen.status} without `--yes`, not 2", seen)


async def dry_run(subject: Subject) -> Signs:
    entries = await subject.entries()
    samples = [*await subject.writers(), *await subject.destroyers()]
    if not samples and entries and all(e.fields.get("supports_dry_run") is False for e in entries):
        yield Exempt("the tool declares no command that writes")
    for entry in entries:
        if entry.destructive and entry.fields.get("supports_dry_run") is False:
            yield Fault(f"`{' '.join(entry.name)}` is destructive, and declares no dry run")
    for sample in await subject.readers():
        if sample.entry and sample.seen.changed:
            changed = names(sample.seen.changed, 3)
            yield Fault(f"changes {changed}, and declares no dry run", sample.seen)
    for sample in last_of_each(samples):
        seen = await subject.vary(sample, *sample.flag, "--dry-run")
        if seen.changed:
            yield Fault(f"changes {names(seen.changed, 3)}", seen)
        elif not sample.seen.ok:
            continue
        elif fault := _plan_fault(seen):
            yield Fault(fault, seen)
        elif sample.seen.changed:
            yield Held(seen)


def last_of_each(samples: list[Sample]) -> list[Sample]:
    """One for each command: the one that worked, if any did."""
    keyed = {(s.entry.name if s.entry and not s.named else s.words): s for s in samples}
    return [sample for sample in keyed.values() if not sample.seen.stopped]


def _plan_fault(seen: Observation) -> str | None:
    if not seen.ok:
        return f"exits {seen.status}"
    if not {"actions", "summary"} <= member(seen.document, "data").keys():
        return "changes nothing, but gives no `data.actions` and `data.summary`"
    if member(seen.document, "metadata").get("dry_run") is not True:
        return "does not set `metadata.dry_run`"
    return None


async def idempotence(subject: Subject) -> Signs:
    entries = await subject.entries()
    samples = [*await subject.writers(), *await subject.destroyers()]
    if not samples and entries and all(e.fields.get("supports_dry_run") is False for e in entries):
        yield Exempt("the tool declares no command that writes")
    for sample in samples:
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


async def control_characters(subject: Subject) -> Signs:
    samples = last_of_each(await subject.samples())
    usable = [s for s in samples if s.seen.status != 2 and s.argument is not None]
    for sample in sorted(usable, key=lambda each: not each.seen.ok)[:_TRIED_COMMANDS]:
        harmless = await subject.with_suffix(sample, "x")
        for name, control in _CONTROLS.items():
            seen = await subject.with_suffix(sample, f"{control}x")
            if seen.status != 2:
                yield Fault(f"exits {seen.status} for {name} in an argument, not 2", seen)
            elif f"{control}x" in seen.stdout + seen.stderr:
                yield Fault(f"prints {name} back as it came", seen)
            elif harmless.status != 2:  # or it refuses any other value alike
                yield Held(seen)


async def path_allow_list(subject: Subject) -> Signs:
    entries = await subject.entries()
    described = entries and all(member(entry.fields, "parameters") for entry in entries)
    if described and not subject.named.path and not any(entry.paths() for entry in entries):
        yield Exempt("the tool declares no parameter that is a path")
    outside = (f"../{OUTSIDE}", str(subject.bench.seen_at / OUTSIDE), _LINK)
    for template in (*subject.named.path, *await _path_commands(subject)):
        inside = await _with_path(subject, template, _INSIDE)
        runs = [await _with_path(subject, template, path) for path in outside]
        for seen in runs:
            if seen.ok or (seen.status != 4 and inside.status not in (2, 4)):
                yield Fault(f"exits {seen.status}, not 4, for a path that leads outside", seen)
            elif seen.status == 4 and inside.status != 4:
                yield Held(seen)


async def _with_path(subject: Subject, template: Words, path: str) -> Observation:
    words = [word.replace(PATH_MARK, path) for word in template]
    return finished(await subject.observe(words, after=(_PLANT,)))


async def _path_commands(subject: Subject) -> list[Words]:
    """Declared commands with the mark in place of a path. They are spread over the whole tool."""
    usable = [entry for entry in await subject.entries() if entry.runnable and entry.paths()]
    found: list[Words] = []
    for entry in usable[:: max(1, len(usable) // _TRIED_COMMANDS)][:_TRIED_COMMANDS]:
        usage = (await subject.run([*entry.name, "--help"])).stdout
        options = re.findall(r"--[\w-]+", usage)
        consent = ("--yes",) * entry.destructive
        for name in entry.paths():
            if (flag := f"--{name.replace('_', '-')}") in options:
                base = entry.examples[0] if entry.required and entry.examples else entry.name
                found.append(with_flags(base, flag, PATH_MARK, *consent))
                break
            if entry.required in ([], [name]):
                found.append((*entry.name, PATH_MARK, *consent))
                break
    return found
