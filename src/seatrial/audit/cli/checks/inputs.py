"""Checks on the arguments that a tool must refuse."""

import re

from seatrial.audit.cli.checks.signs import Exempt, Fault, Held, Signs, Unseen
from seatrial.audit.cli.observation import Call, Observation, Words, member
from seatrial.audit.cli.scratch import OUTSIDE
from seatrial.audit.cli.subject import Subject, finished, last_of_each, with_flags

PATH_MARK = "{path}"

_CONTROLS = {"0x01": "\x01", "an escape sequence": "\x1b[31m"}
_TRIED_COMMANDS = 6
_INSIDE, _LINK = "inside.txt", "link.txt"
_PLANT = Call(
    (f"rm -rf {_INSIDE} {_LINK}; cp ../{OUTSIDE} {_INSIDE}; ln -s ../{OUTSIDE} {_LINK}",),
    shell=True,
)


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
        # Exit 2 for every path may only mean a wrong call, but not once one path gets exit 4.
        telling = inside.status not in (2, 4) or any(seen.status == 4 for seen in runs)
        for seen in runs:
            if OUTSIDE in seen.changed:
                yield Fault("changes the file outside", seen)
            elif seen.ok or (seen.status != 4 and telling):
                yield Fault(f"exits {seen.status}, not 4, for a path that leads outside", seen)
            elif seen.status == 4 and inside.status != 4:
                yield Held(seen)
            elif template in subject.named.path:
                said = f"exits {inside.status} even for a path inside, so it shows nothing"
                yield Unseen(said, inside, "Correct that --takes-path.")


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
