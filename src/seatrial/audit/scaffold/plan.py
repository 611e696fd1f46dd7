"""Decide what becomes of each file, and write those that are new. Nothing is ever replaced."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.audit.scaffold.documents import Document, render
from seatrial.audit.scaffold.facts import Survey
from seatrial.audit.scaffold.merge import proposal
from seatrial.audit.scaffold.survey import survey
from seatrial.audit.scaffold.tree import Tree
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names
from seatrial.folder.text import decode_text
from seatrial.paths import real_path
from seatrial.skills.discovery import INSTALLED
from seatrial.skills.lint import name_fault, name_like
from seatrial.workspace.diff import text_diff

MAX_MERGED_BYTES = 256 << 10  # far more than an agent would be given to read
# GitHub takes any of these for the guide, so a second one would hide it or be hidden.
_CONTRIBUTING = [
    f"{folder}CONTRIBUTING{suffix}"
    for suffix in (".md", ".rst", ".txt", ".adoc", "")
    for folder in ("", ".github/", "docs/")
]
_SKILL_LINK = re.compile(r"\]\([^()\s]+/SKILL\.md\)")


class Outcome(Struct, frozen=True):
    """`unchanged` lacks nothing, `to_merge` has a `diff`, and `kept` could not be compared."""

    path: str
    status: Literal["created", "unchanged", "to_merge", "kept"]
    diff: str | None = None
    reason: str | None = None


class Plan(Struct, frozen=True):
    survey: Survey
    outcomes: tuple[Outcome, ...]
    new: dict[str, str]

    def preview(self, but: Collection[str]) -> tuple[Outcome, ...]:
        """The outcomes, with the text of each new file as its diff."""
        diffs = {p: text_diff("", text, p) for p, text in self.new.items() if p not in but}
        return tuple(replace(each, diff=diffs.get(each.path, each.diff)) for each in self.outcomes)


def plan(root: Path, program: Mapping[str, str]) -> Plan:
    """`program` has the files of a new project, which work only together: a clash raises."""
    new = {path: text for path, text in program.items() if _taken(root, path) is None}
    if clashes := [p for p in program if p not in new and not _holds(root, p, program[p])]:
        said = f"`{root}` has other files in the place of {names(clashes)}"
        raise SeatrialError("CONFLICT", said)
    outcomes = [Outcome(path, "created" if path in new else "unchanged") for path in program]
    tree = Tree(root, program)
    found = survey(tree)
    agents = _taken(root, "AGENTS.md") or "AGENTS.md"
    skill, skill_path = _skill_place(root, found.name)
    guide = next((path for path in _CONTRIBUTING if _is_guide(root, path)), _CONTRIBUTING[0])
    templates = {agents: "AGENTS.md", "CLAUDE.md": "CLAUDE.md", "SKILL.md": "pointer.md"}
    for path, template in (templates | {skill_path: "SKILL.md", guide: "CONTRIBUTING.md"}).items():
        document = render(template, found, agents, skill, skill_path)
        if (taken := _taken(root, path)) is None:
            new[path] = document.text
            outcomes.append(Outcome(path, "created"))
        else:
            outcomes.append(_compare(tree, taken, template, document, agents))
    return Plan(found, tuple(outcomes), new)


def write(root: Path, files: Mapping[str, str]) -> None:
    """All or none. Exclusive creation follows no link, and spares a file that came meanwhile."""
    made: list[Path] = []
    try:
        for path, text in files.items():
            file = root / path
            for folder in reversed([each for each in file.parents if not each.exists()]):
                folder.mkdir()
                made.append(folder)
            with file.open("xb") as stream:
                made.append(file)
                stream.write(text.encode())
    except BaseException:
        for each in reversed(made):
            with suppress(OSError):
                each.rmdir() if each.is_dir() else each.unlink()
        raise


def _taken(root: Path, path: str) -> str | None:
    """What is in the way of `path`, in any letter case: itself, or what is no folder above it."""
    found = list[str]()
    for name in path.split("/"):
        folder = root.joinpath(*found)
        if found and (folder.is_symlink() or not folder.is_dir()):
            break
        held = sorted(os.listdir(folder)) if folder.is_dir() else []
        alike = [each for each in held if each.casefold() == name.casefold()]
        if not alike:
            return None
        found.append(name if name in alike else alike[0])
    return "/".join(found)


def _holds(root: Path, path: str, text: str) -> bool:
    file = root / path
    if os.path.realpath(file) != str(file) or not file.is_file():
        return False
    return (
        file.stat().st_size <= MAX_MERGED_BYTES
        and decode_text(file.read_bytes(), "replace") == text
    )


def _is_guide(root: Path, path: str) -> bool:
    taken = _taken(root, path) or ""
    return taken.casefold() == path.casefold() and not (root / taken).is_dir()


def _skill_place(root: Path, project: str) -> tuple[str, str]:
    """A skill must have its folder's name. Where the repository's cannot be one, it moves down."""
    if not name_fault(root.name):
        return root.name, "SKILL.md"
    name = name_like(project)
    below = f"{INSTALLED}/{name}/SKILL.md"
    if _taken(root, below) not in (None, below) or (
        _taken(root, "SKILL.md") and not _taken(root, below)
    ):
        return name, "SKILL.md"
    return name, below


def _compare(tree: Tree, path: str, template: str, document: Document, agents: str) -> Outcome:
    file = tree.root / path
    real = real_path(file)
    if template != "AGENTS.md" and real == real_path(tree.root / agents):
        return Outcome(path, "unchanged")
    target = real.relative_to(tree.root).as_posix() if real.is_relative_to(tree.root) else None
    # A diff quotes the file, which must not be a secret or somebody else's.
    if file.is_symlink() and target not in tree.files:
        return Outcome(path, "kept", reason="it is a link to no file of the repository")
    if not real.is_file():
        return Outcome(path, "kept", reason="it is not a file")
    if real.suffix.lower() != ".md":
        return Outcome(path, "kept", reason="it is not Markdown")
    if real.stat().st_size > MAX_MERGED_BYTES:
        return Outcome(path, "kept", reason=f"it is larger than {MAX_MERGED_BYTES >> 10} KiB")
    try:
        data = real.read_bytes()
    except OSError as error:
        return Outcome(path, "kept", reason=f"it cannot be read: {error.strerror}")
    try:
        old, reason = data.decode(), None
    except UnicodeDecodeError:
        old, reason = decode_text(data, "replace"), "it is not UTF-8, so merge by hand"
    if _defers(template, old, agents, document):
        return Outcome(path, "unchanged")
    diff = proposal(target or path, old, document)
    return Outcome(path, "to_merge", diff, reason) if diff else Outcome(path, "unchanged")


def _defers(template: str, old: str, agents: str, document: Document) -> bool:
    """Whether its author sends the reader to another file, and repeats no fact on purpose."""
    if template == "CLAUDE.md":
        return f"@./{agents}" in old.split()
    if template == "SKILL.md":
        return not old.lstrip("\ufeff").startswith("---") and bool(_SKILL_LINK.search(old))
    repeats = not document.facts.keys().isdisjoint(old.splitlines())
    return template == "CONTRIBUTING.md" and agents in old and not repeats
