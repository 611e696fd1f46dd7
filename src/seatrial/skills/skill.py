"""One skill, read leniently: whatever can be guessed is, with a warning."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from msgspec import Struct

from seatrial.core.frontmatter import Frontmatter, read_frontmatter
from seatrial.core.messages import Json
from seatrial.core.problem import Malformed
from seatrial.core.text import encodable, shorten
from seatrial.folder.text import read_text
from seatrial.paths import real_path

FILE = "SKILL.md"
MAX_NAME, MAX_DESCRIPTION = 64, 1024  # characters, as the Agent Skills specification has them

Scope = Literal["agent", "project", "user"]

_PARAGRAPH = re.compile(r"^(?![#\s]).+(?:\n\S.*)*", re.MULTILINE)
_BRACES = re.compile(r"\{([^{}]*)\}")
# A name stands in tags, in rules and before a file's path, and may become a folder's.
_PATH = re.compile(r"[/\\]|\A\.+\Z")
_UNFIT = re.compile(r'[\\<>"]')
_LONGEST_NAME = 255  # as a folder's
_MAX_PATTERNS, _MAX_PATTERN, _MAX_STARS = 100, 300, 5  # matching slows steeply with each
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True)
_FLAGS |= dict.fromkeys(("false", "no", "off", "0"), False)
_WINDOWS = {0xDC00 + n: bytes([n]).decode("cp1252", errors="replace") for n in range(128, 256)}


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
    real = real_file(file)
    text, remarks = text_of(real)
    head = read_frontmatter(text) or Frontmatter({}, {}, {}, text.strip())
    remarks += (head.wrong(key, "is not YAML as it stands, so it is mended") for key in head.mended)
    for line, key in head.repeated:
        remarks.append(Malformed(f"`{shorten(key, 40)}` stands twice, so the last is used", line))
    name, description = _name(head, file.parent.name, remarks), head.texts.get("description", "")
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
        for_model=not _flag(head, "disable-model-invocation", False, remarks),
        for_user=_flag(head, "user-invocable", True, remarks),
        paths=_patterns(head, remarks),
    )
    said = "; ".join(map(str, remarks[:5])) + f"; {len(remarks) - 5} more" * (len(remarks) > 5)
    return skill, Malformed(said, remarks[0].line) if remarks else None


def has_frontmatter(file: Path) -> bool:
    """A file that cannot be read may have, so that its fault is reported and not passed over."""
    try:
        return read_frontmatter(text_of(real_file(file))[0]) is not None
    except Malformed:
        return True


def real_file(file: Path) -> Path:
    """Where links lead, if that may be read as a skill. Raises `Malformed`."""
    try:
        real = Path(os.path.realpath(file, strict=True))
    except OSError as error:
        why = "it is a link that leads nowhere" if os.path.islink(file) else error.strerror
        raise Malformed(str(why)) from None
    # A link could otherwise bring any file of the user's into the prompt.
    if real.name.lower() != FILE.lower() and real.parent != real_path(file.parent):
        raise Malformed(f"it is a link to a file that is not a {FILE}")
    if not os.path.isfile(real):
        raise Malformed("it is not a file")
    return real


def text_of(file: Path) -> tuple[str, list[Malformed]]:
    """A byte that is not UTF-8 most likely comes from an older Windows editor."""
    try:
        text = read_text(file, errors="surrogateescape")
    except (OSError, ValueError) as error:
        raise Malformed(str(getattr(error, "strerror", None) or error)) from None
    if "\0" in text:
        raise Malformed("it is not text, or is UTF-16 without a byte-order mark")
    if not (stray := re.search("[\udc80-\udcff]", text)):
        return text, []
    line = text.count("\n", 0, stray.start()) + 1
    why = "it is not UTF-8, so it is read as Windows-1252"
    return text.translate(_WINDOWS), [Malformed(why, line)]


def is_same_name(name: str, other: str) -> bool:
    """File systems and editors differ in how they store an accent."""
    return normalize("NFKC", name) == normalize("NFKC", other)


def _name(head: Frontmatter, folder: str, remarks: list[Malformed]) -> str:
    name = normalize("NFC", " ".join(head.text("name").split()))
    if _PATH.search(name) or not name.isprintable():
        raise head.wrong("name", "is not safe, as it has a control character or is like a path")
    if not name:
        why = "is not text" if head.fields.get("name") else "is missing"
    elif len(name) > _LONGEST_NAME:
        why = f"is longer than {_LONGEST_NAME} characters"
    elif _UNFIT.search(name):
        why = "has a character that no name may have"
    else:
        if len(name) > MAX_NAME:
            remarks.append(head.wrong("name", f"is longer than {MAX_NAME} characters"))
        elif not is_same_name(name, folder):
            remarks.append(head.wrong("name", "is not the folder's"))
        return name
    remarks.append(head.wrong("name", f"{why}, so the folder's is used"))
    name = _UNFIT.sub("-", normalize("NFC", " ".join(folder.split())))
    return "".join(char if char.isprintable() else "-" for char in name) or "-"


def _flag(head: Frontmatter, key: str, default: bool, remarks: list[Malformed]) -> bool:
    """Each default is the open choice, so what cannot be read counts as the other."""
    if head.fields.get(key) in (None, ""):
        return default
    if (flag := _FLAGS.get(head.text(key).lower())) is None:
        taken = str(not default).lower()
        remarks.append(head.wrong(key, f"is neither true nor false, so it is taken as {taken}"))
        return not default
    return flag


def _patterns(head: Frontmatter, remarks: list[Malformed]) -> tuple[str, ...]:
    value = head.fields.get("paths")
    given = _split(value) if isinstance(value, str) else value if isinstance(value, list) else []
    patterns = tuple(each.strip() for each in given if isinstance(each, str) and each.strip())
    if len(patterns) > _MAX_PATTERNS or not all(map(_is_quick, patterns)):
        remarks.append(head.wrong("paths", "is too intricate, so the skill is always in view"))
        return ()
    return patterns


def _split(patterns: str) -> Iterator[str]:
    """A comma between braces separates none."""
    depth = start = 0
    for place, char in enumerate(patterns):
        depth = max(0, depth + (char == "{") - (char == "}"))
        if char == "," and not depth:
            yield patterns[start:place]
            start = place + 1
    yield patterns[start:]


def _is_quick(pattern: str) -> bool:
    """Judged by the choice between braces that has the most stars."""

    def stars(text: str) -> int:
        return len(re.findall(r"\*+", text))

    if len(pattern) > _MAX_PATTERN:
        return False
    while _BRACES.search(pattern):
        pattern = _BRACES.sub(lambda found: max(found[1].split(","), key=stars), pattern)
    return stars(pattern) <= _MAX_STARS
