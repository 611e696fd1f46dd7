"""One skill, read leniently: whatever can be guessed is, with a warning."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seatrial.core.frontmatter import Frontmatter, read_frontmatter
from seatrial.core.messages import Json
from seatrial.core.problem import Malformed
from seatrial.core.text import encodable, shorten
from seatrial.folder.load import read_text

FILE = "SKILL.md"
MAX_NAME, MAX_DESCRIPTION = 64, 1024  # characters, as the Agent Skills specification has them

Scope = Literal["agent", "project", "user"]

_PARAGRAPH = re.compile(r"^(?![#\s]).+(?:\n\S.*)*", re.MULTILINE)
_PATTERN = re.compile(r"(?:[^,{]|\{[^}]*\})+")  # a comma between braces separates none


class Skill(Struct, frozen=True, kw_only=True):
    """`folder` has no link in it. `fields` is all of the frontmatter, unknown keys included.

    With `paths`, the model hears of it only once it touches a file that matches.
    """

    name: str
    description: str
    body: str
    folder: Path
    scope: Scope
    fields: dict[str, Json] = {}
    for_model: bool = True
    for_user: bool = True
    paths: tuple[str, ...] = ()


def read_skill(file: Path, scope: Scope) -> tuple[Skill, Malformed | None]:
    """With all that had to be guessed, as one remark. Raises `Malformed`."""
    real = Path(os.path.realpath(file))
    # A link could otherwise bring any file of the user's into the prompt.
    if real.name.lower() != FILE.lower() and real.parent != Path(os.path.realpath(file.parent)):
        raise Malformed(f"it is a link to a file that is not a {FILE}")
    if not real.is_file():
        raise Malformed("it is not a file")
    text, remarks = _text(real)
    head = read_frontmatter(text) or Frontmatter({}, {}, {}, text.strip())
    remarks += (head.wrong(key, "is not YAML, so it is taken as text") for key in head.mended)
    name, description = " ".join(head.text("name").split()), head.texts.get("description", "")
    if not name:
        name = file.parent.name
        remarks.append(head.wrong("name", "is missing, so the folder's is used"))
    elif len(name) > MAX_NAME:
        remarks.append(head.wrong("name", f"is longer than {MAX_NAME} characters"))
    elif name != file.parent.name:
        remarks.append(head.wrong("name", "is not the folder's"))
    if not description.strip():
        if not head.body:
            raise Malformed("it has neither a description nor a body")
        first = _PARAGRAPH.search(head.body)
        description = shorten(first[0] if first else head.body.lstrip("# "), MAX_DESCRIPTION)
        remarks.append(head.wrong("description", "is missing, so the first paragraph is used"))
    skill = Skill(
        name=encodable(name),
        description=encodable(description),
        body=encodable(head.body),
        folder=real.parent,
        scope=scope,
        fields=head.fields,
        for_model=not _flag(head, "disable-model-invocation", False),
        for_user=_flag(head, "user-invocable", True),
        paths=_patterns(head.fields.get("paths")),
    )
    return skill, Malformed("; ".join(map(str, remarks)), remarks[0].line) if remarks else None


def _text(file: Path) -> tuple[str, list[Malformed]]:
    """What is not UTF-8 was most likely saved by an older Windows editor."""
    try:
        text = read_text(file, errors="surrogateescape")
    except (OSError, ValueError) as error:
        raise Malformed(str(getattr(error, "strerror", None) or error)) from None
    if "\0" in text:
        raise Malformed("it is not text, or is UTF-16 without a byte-order mark")
    if not (stray := re.search("[\udc80-\udcff]", text)):
        return text, []
    line = text.count("\n", 0, stray.start()) + 1
    text = text.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    return text, [Malformed("it is not UTF-8, so it is read as Windows-1252", line)]


def _flag(head: Frontmatter, key: str, default: bool) -> bool:
    word = head.text(key).lower()
    return word in ("true", "yes", "on", "1") if word else default


def _patterns(value: Json) -> tuple[str, ...]:
    given = _PATTERN.findall(value) if isinstance(value, str) else value
    listed = (
        (each.strip() for each in given if isinstance(each, str)) if isinstance(given, list) else ()
    )
    return tuple(filter(None, listed))
