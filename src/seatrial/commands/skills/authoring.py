"""`skill new` and `skill lint`."""

import os
import shlex
import shutil
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct

from seatrial.commands.context import TOOL, Context, DryRun, Failure
from seatrial.commands.skills import parameters
from seatrial.core.frontmatter import quoted
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import counted, printable, shorten
from seatrial.skills.discovery import INSTALLED, PROJECT_FOLDERS, discover, roots_of
from seatrial.skills.lint import Finding, lint_paths, name_fault, name_like
from seatrial.skills.skill import FILE, MAX_DESCRIPTION, has_frontmatter
from seatrial.workspace.survey import require_workspace

_LINKED = ".claude/skills"  # Claude Code does not look in the shared folder
_DESCRIPTION = "Say here what this skill does, and when to use it."
_BODY = """\
Write the instructions here: the steps in order, and how to tell that the job is done.

Keep long material in files beside this one, such as `references/` and `scripts/`, and say when to
read or run each.
"""


class NewSkill(Struct, frozen=True):
    name: str
    file: str
    link: str | None
    next: str


class Linted(Struct, frozen=True):
    """`findings` are warnings, since an error fails the command."""

    skills: int
    findings: tuple[Finding, ...]
    summary: str


async def new(given: parameters.SkillNew, context: Context) -> NewSkill | DryRun:
    name = normalize("NFKC", given.name)
    if fault := name_fault(name):
        hint = shlex.join((TOOL, "skill", "new", name_like(name), *_elsewhere(given), "--dry-run"))
        message = printable(f"the name `{shorten(name, 80)}` {fault}")
        raise SeatrialError("INVALID_ARGUMENT", message, hint=hint)
    description = _DESCRIPTION if given.description is None else given.description.strip()
    if not 0 < len(description) <= MAX_DESCRIPTION:
        message = f"`--description` must have 1 to {MAX_DESCRIPTION:,} characters"
        raise SeatrialError("INVALID_ARGUMENT", message)
    workspace = require_workspace(Path(given.workspace))
    folder, link = workspace / INSTALLED / name, workspace / _LINKED / name
    _require_free(name, workspace, given, context)
    if given.dry_run:
        actions = (f"write {folder / FILE}", f"link {link} to {folder}")
        return DryRun(actions, f"the skill `{name}` would be started")
    # Some readers end the frontmatter at any three hyphens, even between quotes.
    described = quoted(description).replace("---", r"-\x2d-").replace("---", r"-\x2d-")
    _write(folder, f"---\nname: {quoted(name)}\ndescription: {described}\n---\n{_BODY}")
    lint_it = shlex.join((TOOL, "skill", "lint", os.path.relpath(folder)))
    return NewSkill(name, str(folder / FILE), _link(link, folder, context), lint_it)


async def lint(given: parameters.SkillLint, context: Context) -> Linted:
    for path in given.path:
        if not os.path.lexists(path):
            message = printable(f"there is nothing at `{shorten(path, 200)}`")
            raise SeatrialError("NOT_FOUND", message, path=path)
    # Beside a folder of skills, a file without frontmatter only points to them.
    beside = any(map(os.path.isdir, PROJECT_FOLDERS)) and os.path.isfile(FILE)
    pointer = beside and not has_frontmatter(Path(FILE))
    if given.path or (os.path.lexists(FILE) and not pointer):
        count, findings = lint_paths(map(Path, given.path or ["."]))
    else:
        count, findings = lint_paths(Path(p) for p in PROJECT_FOLDERS if os.path.isdir(p))
        findings = [each for each in findings if each.code != "NO_SKILL"]
    if not (count or findings):
        raise SeatrialError("NOT_FOUND", "this folder is no skill, and has no folder of skills")
    errors = sum(each.severity == "error" for each in findings)
    counts = (errors, "error"), (len(findings) - errors, "warning"), (count, "skill")
    summary = "{} and {} in {}".format(*(counted(n, word) for n, word in counts))
    if errors:
        problem = Problem("CHECK_FAILED", summary, hint=context.again())
        raise Failure(problem, findings=tuple(findings))
    return Linted(count, tuple(findings), summary)


def _elsewhere(given: parameters.SkillNew) -> tuple[str, ...]:
    return ("--workspace", given.workspace) if given.workspace != "." else ()


def _require_free(name: str, workspace: Path, given: parameters.SkillNew, context: Context) -> None:
    """A project may have its own version of one of the user's skills."""
    held = discover(roots_of(workspace)).skills.get(name)
    if held and held.scope == "project":
        hint = shlex.join((TOOL, "skill", "show", name, *_elsewhere(given)))
        message = printable(f"the skill `{name}` exists, in `{held.folder}`")
        raise SeatrialError("CONFLICT", message, hint=hint, path=str(held.folder))
    for path in (str(workspace / folder / name) for folder in PROJECT_FOLDERS):
        if os.path.lexists(path):
            hint = shlex.join(("ls", "-ld", path))
            raise SeatrialError("CONFLICT", printable(f"`{path}` exists"), hint=hint, path=path)
    if held:
        said = printable(f"in this project, it takes the place of your skill in `{held.folder}`")
        context.operator.note("warn", "SKILL_SHADOWED", said)


def _write(folder: Path, text: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        raise SeatrialError("CONFLICT", f"`{folder}` was made just now", path=str(folder)) from None
    try:
        (folder / FILE).write_text(text, encoding="utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _link(link: Path, folder: Path, context: Context) -> str | None:
    """Either folder may itself be a link, even to the other."""
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.parent.resolve() != folder.parent.resolve():
            link.symlink_to(os.path.relpath(folder.resolve(), link.parent.resolve()))
    except OSError as error:
        said = f"Claude Code will not find the skill, as `{link}` cannot be made: {error.strerror}"
        context.operator.note("warn", "SKILL_NOT_LINKED", printable(said))
        return None
    return str(link)
