"""Checks on the files that tell agents and people how to work in the tool's repository."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from seatrial.audit.cli.checks.signs import Fault, Held, Sign, Signs, Unseen
from seatrial.audit.cli.subject import Subject
from seatrial.core.frontmatter import read_frontmatter
from seatrial.core.problem import Malformed
from seatrial.folder.text import decode_text
from seatrial.paths import real_path
from seatrial.skills.lint import name_fault

_MAX_BYTES = 1 << 20
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{\{[^{}\n]*\}\}|^[ \t>*-]*(?:TODO|TBD)\b.{0,3}$", re.MULTILINE)
_POINTER = re.compile(r"(?<![\w./%-])[\w./%-]+/SKILL\.md")
_UNKNOWN = Unseen("nothing shows that this folder is the tool's repository")


def _text(root: Path, name: str) -> str | None:
    """`None` unless it is a file in the repository."""
    file = real_path(root / name)
    if not file.is_relative_to(root) or not os.path.isfile(file):
        return None
    with file.open("rb") as opened:
        return decode_text(opened.read(_MAX_BYTES), "replace")


def _judged(name: str, text: str | None, fault: str | None = None) -> Sign:
    if text is None:
        return Fault(f"there is no `{name}`")
    if not re.search(r"^[ \t]*[^#\s]", text, re.MULTILINE):
        return Fault(f"`{name}` has no text")
    if found := _PLACEHOLDER.search(_CODE.sub("code", text)):
        return Fault(f"`{name}` still has the placeholder `{found[0].strip()}`")
    return Fault(f"`{name}` {fault}") if fault else Held()


async def agents_md(subject: Subject) -> Signs:
    if not (root := subject.repository):
        yield _UNKNOWN
        return
    text = _text(root, "AGENTS.md")
    yield _judged("AGENTS.md", text, None if _CODE.search(text or "") else "gives no command")


async def claude_md(subject: Subject) -> Signs:
    if not (root := subject.repository):
        yield _UNKNOWN
        return
    text = _text(root, "CLAUDE.md")
    imports = re.search(r"(?<!\S)@(?:\./)?AGENTS\.md\b", _CODE.sub("", text or ""))
    same = imports or text == _text(root, "AGENTS.md")
    yield _judged("CLAUDE.md", text, None if same else "neither imports `AGENTS.md` nor equals it")


async def skill_md(subject: Subject) -> Signs:
    if not (root := subject.repository):
        yield _UNKNOWN
        return
    text = _text(root, "SKILL.md")
    pointed = (
        _text(root, unquote(name)) for name in _POINTER.findall(text or "") if "%00" not in name
    )
    real = any(_is_skill(each) for each in (text, *pointed) if each)
    fault = "has no frontmatter with a `name` and a `description`, and points to no skill that has"
    yield _judged("SKILL.md", text, None if real else fault)


def _is_skill(text: str) -> bool:
    try:
        head = read_frontmatter(text)
    except Malformed:
        return False
    if not head or not (name := head.text("name")):
        return False
    return bool(not name_fault(name) and head.text("description") and head.body)


async def contributing_md(subject: Subject) -> Signs:
    if not (root := subject.repository):
        yield _UNKNOWN
        return
    texts = (_text(root, f"{folder}CONTRIBUTING.md") for folder in ("", ".github/", "docs/"))
    yield _judged("CONTRIBUTING.md", next((text for text in texts if text is not None), None))
