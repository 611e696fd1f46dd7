"""`skills-lock.json`, as the npm package `skills` reads and writes it."""

import hashlib
import json
import os
import unicodedata
from pathlib import Path

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.folder.text import read_text
from seatrial.settings.files import is_file
from seatrial.skills.acquisition.source import GITHUB, Source
from seatrial.skills.pins import walk

LOCK = "skills-lock.json"

_SIGNS = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of Unicode's root collation
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_OURS = ("source", "sourceUrl", "ref", "sourceType", "skillPath", "computedHash")


def collation_key(path: str) -> tuple[list[int], list[int], list[bool]]:
    """JavaScript's `localeCompare`: by letters, then by accents, then lower case first."""
    letters, accents, cases = [], [], []
    for char in unicodedata.normalize("NFD", path):
        if unicodedata.combining(char):
            accents.append(_ACCENTS.index(char) + 1 if char in _ACCENTS else ord(char))
            continue
        small = char.lower()[0]
        letters.append(_SIGNS.index(char) - len(_SIGNS) if char in _SIGNS else ord(small))
        accents.append(0)
        cases.append(char != small)
    return letters, accents, cases


def computed_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    paths = (path for path, entry in walk(folder) if entry.is_file(follow_symlinks=False))
    for path in sorted(paths, key=collation_key):
        digest.update(os.fsencode(path) + (folder / path).read_bytes())
    return digest.hexdigest()


def entry_for(source: Source, origin: str, folder: Path, project: Path) -> dict[str, Json]:
    """A folder within the project is named from there, so that the entry holds in a clone."""
    entry: dict[str, Json] = {"source": source.label}
    if source.kind == "local" and Path(source.label).is_relative_to(project):
        entry["source"] = f"./{Path(source.label).relative_to(project)}"
    elsewhere = source.kind == "github" and not source.url.startswith(f"{GITHUB}/")
    if source.kind == "git" or elsewhere:
        entry["source"] = entry["sourceUrl"] = source.url
    if source.ref:
        entry["ref"] = source.ref
    entry["sourceType"] = "git" if elsewhere else source.kind
    if source.kind != "local":
        entry["skillPath"] = origin
    return entry | {"computedHash": computed_hash(folder)}


def read_lock(file: Path) -> tuple[dict[str, Json], dict[str, Json]]:
    """All of it, and its skills. One that cannot be read is an error, so that it is never lost."""
    try:
        text = read_text(file) if is_file(file) else ""
        lock = strict_json.parse(text) if text.strip() else {}
        if not isinstance(lock, dict) or not isinstance(skills := lock.get("skills", {}), dict):
            raise ValueError("it has no object `skills`")
        if lock.get("version", 1) != 1:
            raise ValueError("its `version` is not 1")
    except (OSError, ValueError) as error:
        said = f"`{file}` cannot be read: {getattr(error, 'strerror', error)}"
        raise SeatrialError("INVALID_ARGUMENT", said, path=str(file)) from None
    return lock, skills


def lock_with(file: Path, entries: dict[str, dict[str, Json]]) -> bytes:
    """Other entries, and keys that are not ours, stay."""
    lock, skills = read_lock(file)
    for name, entry in entries.items():
        old = skills.get(name)
        kept = {k: v for k, v in old.items() if k not in _OURS} if isinstance(old, dict) else {}
        skills[name] = entry | kept
    whole = {"version": 1} | lock | {"skills": dict(sorted(skills.items()))}
    return (json.dumps(whole, indent=2, ensure_ascii=False) + "\n").encode(
        errors="backslashreplace"
    )
