"""`cli scaffold`: the files that tell an agent how to work in a repository."""

import os
import shlex
from pathlib import Path

from msgspec import Struct

from seatrial.audit.scaffold import program
from seatrial.audit.scaffold.documents import gaps
from seatrial.audit.scaffold.facts import Task
from seatrial.audit.scaffold.plan import Outcome, plan, write
from seatrial.commands.context import TOOL, Context, DryRun
from seatrial.commands.repository.parameters import CliScaffold
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.paths import real_path


class FoundCommand(Struct, frozen=True):
    task: Task
    command: str
    evidence: str


class Scaffolded(Struct, frozen=True):
    """`gaps` are sentences on what was not found. `next` tries a new program."""

    dir: str
    name: str
    languages: tuple[str, ...]
    commands: tuple[FoundCommand, ...]
    gaps: tuple[str, ...]
    files: tuple[Outcome, ...]
    next: str | None


class ScaffoldPreview(DryRun, frozen=True):
    """Here each file's `diff` is given, a new one's too, except for those of a new program."""

    files: tuple[Outcome, ...]


async def scaffold(given: CliScaffold, context: Context) -> Scaffolded | ScaffoldPreview:
    files = {} if given.new is None else _program(given.new, given)
    root = _root(given)
    planned = plan(root, files)
    if given.dry_run:
        actions = tuple(f"write {path}" for path in planned.new)
        summary = printable(f"files that would be written in `{root}`: {len(actions)}")
        return ScaffoldPreview(actions, summary, planned.preview(but=files))
    write(root, planned.new)
    found = planned.survey
    first = [recipe.command for recipe in found.recipes if recipe.task in ("set_up", "test")]
    return Scaffolded(
        dir=str(root),
        name=found.name,
        languages=found.languages,
        commands=tuple(FoundCommand(r.task, r.command, r.evidence) for r in found.recipes),
        gaps=tuple(gaps(found)),
        files=planned.outcomes,
        next=" && ".join((f"cd {shlex.quote(str(root))}", *first)) if files else None,
    )


def _program(name: str, given: CliScaffold) -> dict[str, str]:
    if fault := program.name_fault(name):
        folder = ("--", given.dir) if given.dir else ()
        better = ("--new", program.name_like(name), "--dry-run", *folder)
        raise SeatrialError(
            "INVALID_ARGUMENT",
            printable(f"the name `{shorten(name, 80)}` {fault}"),
            hint=shlex.join((TOOL, "cli", "scaffold", *better)),
        )
    return program.files(name)


def _root(given: CliScaffold) -> Path:
    named = given.dir or given.new or "."
    root = real_path(named)
    if given.new and not given.dir and os.path.islink(named):
        # Only an argument is held to the allowed roots, and this path is none.
        raise SeatrialError("CONFLICT", f"`{named}` exists, and is a link")
    nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise SeatrialError("INVALID_ARGUMENT", printable(f"`{nearest}` is not a folder"))
    if nearest != root and not given.new:
        raise SeatrialError("NOT_FOUND", printable(f"the folder `{named}` does not exist"))
    return root
