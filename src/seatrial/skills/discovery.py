"""Find the skills of an agent, a project and a user. A broken one spares the others."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.problem import Malformed, Problem
from seatrial.core.text import encodable, printable
from seatrial.folder import format as fmt
from seatrial.paths import real_path
from seatrial.settings.files import user_folders
from seatrial.skills.pins import Pins
from seatrial.skills.skill import FILE, Scope, Skill, read_skill
from seatrial.workspace.ignore import repository_of

INSTALLED = ".agents/skills"
PROJECT_FOLDERS = (fmt.SKILLS, INSTALLED, ".claude/skills")
MAX_DEPTH, MAX_FOLDERS = 5, 2000  # below one root; a skill's own folder does not count
_SKIPPED = (".git", "node_modules")

Root = tuple[Path, Scope]


class Found(Struct, frozen=True):
    """`skills` is by name, the agent's first. Each warning is about one file."""

    skills: dict[str, Skill]
    warnings: tuple[Problem, ...]


def roots_of(workspace: Path | None, agent: Path | None = None) -> list[Root]:
    """The one that wins comes first. Without a `workspace`, only the agent's own."""
    roots: list[Root] = [(agent / fmt.SKILLS, "agent")] if agent else []
    if workspace is None:
        return roots
    line = (workspace, *workspace.parents)
    for folder in line[: line.index(repository_of(workspace) or workspace) + 1]:
        roots += ((folder / name, "project") for name in PROJECT_FOLDERS)
    ours, claude = (folder / fmt.SKILLS for folder in user_folders())
    return [*roots, (ours, "user"), (Path.home() / INSTALLED, "user"), (claude, "user")]


def discover(roots: Iterable[Root]) -> Found:
    """A skill that several links lead to counts once. A pinned one that has changed is left out."""
    pins = Pins()
    skills: dict[str, Skill] = {}
    warnings: list[Problem] = []
    visited: set[str] = set()
    for root, scope in roots:
        for file in files_under(root, visited, warnings):
            try:
                skill, remark = read_skill(file, scope)
            except Malformed as error:
                warnings.append(_warning("INVALID_SKILL", file, error, " is left out"))
                continue
            try:
                pins.require_intact(file.parent, real_path(file.parent), skill.folder)
            except Malformed as error:
                warning = _warning("SKILL_CHANGED", file, error, " is left out")
                warnings.append(replace(warning, hint="seatrial skill verify"))
                continue
            if (first := skills.setdefault(skill.name, skill)).folder != skill.folder:
                why = Malformed(f"`{first.folder / FILE}` has the name `{skill.name}` too")
                warnings.append(_warning("SKILL_SHADOWED", file, why, " is left out"))
            elif remark and first is skill:
                warnings.append(_warning("SKILL_GUESSED", file, remark))
    return Found(skills, tuple(warnings))


def files_under(root: Path, visited: set[str], warnings: list[Problem]) -> Iterator[Path]:
    """In a fixed order, the shallowest first. Nothing inside a skill is another skill."""
    level, left = [root], MAX_FOLDERS
    for _ in range(MAX_DEPTH + 1):
        folders, level = level, []
        for folder in folders:
            if not os.path.lexists(folder) or (real := os.path.realpath(folder)) in visited:
                continue
            if not os.path.isdir(real):
                if os.path.islink(folder) and not os.path.exists(real):
                    visited.add(real)
                    why = Malformed("its folder is a link that leads nowhere")
                    warnings.append(_warning("INVALID_SKILL", folder / FILE, why, " is left out"))
                continue
            visited.add(real)
            try:
                with os.scandir(real) as entries:
                    names = sorted(entry.name for entry in entries if _may_matter(entry))
            except OSError as error:
                why = Malformed(str(error.strerror))
                warnings.append(_warning("INVALID_SKILL", folder / FILE, why, " is left out"))
                continue
            if own := [name for name in names if name.lower() == FILE.lower()]:
                yield folder / (FILE if FILE in own else own[0])
                if folder != root:
                    continue
            elif (left := left - 1) < 0:
                said = f"the search for skills in `{root}` stopped after {MAX_FOLDERS:,} folders"
                warnings.append(Problem("SKILLS_UNSEARCHED", printable(said), severity="warning"))
                return
            level += (folder / name for name in names if name not in _SKIPPED)


def _may_matter(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower() == FILE.lower() or not entry.is_file(follow_symlinks=False)


def _warning(code: str, file: Path, why: Malformed, outcome: str = "") -> Problem:
    message = printable(f"the skill in `{file}:{why.line}`{outcome}: {why}")
    return Problem(code, message, encodable(str(file)), severity="warning")
