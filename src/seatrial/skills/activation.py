"""The second level: a skill's instructions, and the names of its files."""

import html
import os
import re
import shlex
from collections.abc import Iterator
from itertools import islice

from seatrial.core.text import encodable
from seatrial.prompts import prompt
from seatrial.skills.skill import FILE, Skill

MAX_LISTED = 20
_NOTE_ROOM = 300  # for the frame, and the line that says where the rest is

_PLACEHOLDER = re.compile(
    r"\$\{CLAUDE_SKILL_DIR\}|\$ARGUMENTS(?:\[(\d{1,2})\])?|\$(\d)(?!\w|[.,]\d)"
)
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`")
_NO_ARGUMENTS = "(see the user's request)"
_UNLISTED = ("node_modules", "__pycache__")


def instructions(skill: Skill, base: str, arguments: str, room: int, reader: str) -> str:
    """In about `room` characters. `reader` is the tool that shows files, which lie under `base`."""
    body = _filled(skill.body, base, arguments)
    notes = [prompt("skills/commands")] if _INLINE_COMMAND.search(skill.body) else []
    if arguments and not any(m[0][1] != "{" for m in _PLACEHOLDER.finditer(skill.body)):
        notes.append(f"Arguments: {arguments}")
    if files := list(islice(_files(skill), MAX_LISTED + 1)):
        listed = [f"{base}/{path}" for path in files[:MAX_LISTED]]
        while listed and sum(map(len, listed)) > room // 4:
            listed.pop()
        listed += [f"and more in {base}"] * (len(listed) < len(files))
        notes.append(prompt("skills/files", reader=reader, files="\n".join(listed)))
    room = max(0, room - sum(map(len, notes)) - len(skill.name) - len(base) - _NOTE_ROOM)
    if len(body) > room:
        body = body[:room].rpartition("\n")[0] or body[:room]
        body += f"\n[Cut here. {reader} shows the rest, in `{base}/{FILE}`.]"
    text = "\n\n".join((body, *notes))
    return encodable(prompt("skills/skill", name=html.escape(skill.name), text=text))


def _filled(body: str, base: str, arguments: str) -> str:
    """In one pass, so that no argument is taken for a placeholder. `$1` may be a price."""
    try:
        words = shlex.split(arguments)
    except ValueError:
        words = arguments.split()

    def value(found: re.Match[str]) -> str:
        if (number := found[1] or found[2]) is None:
            return (arguments or _NO_ARGUMENTS) if found[0] == "$ARGUMENTS" else base
        return words[int(number)] if int(number) < len(words) else found[0]

    return _PLACEHOLDER.sub(value, body)


def _files(skill: Skill) -> Iterator[str]:
    for parent, folders, files in os.walk(skill.folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _UNLISTED)
        for name in sorted(files):
            path = os.path.relpath(os.path.join(parent, name), skill.folder)
            if name[0] != "." and path.lower() != FILE.lower() and path.isprintable():
                yield path
