"""A batch's inputs, from a folder: each file is a task, and each subfolder a workspace."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from seatrial.batch.rows import Input
from seatrial.core.problem import Malformed, SeatrialError
from seatrial.core.text import encodable
from seatrial.tables import BadRow
from seatrial.tables.rows import MAX_ROW_CHARACTERS, TOO_LONG
from seatrial.tables.text import Text

_LITTER = ("Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__")
# Tools change these by themselves, which must not make an input count as changed.
_VOLATILE = {*_LITTER, ".DS_Store", ".git", ".venv", "node_modules"}


def folder_inputs(path: Path, task: str | None, *, follow_links: bool) -> Iterator[Input]:
    """`task` is that of each subfolder. It is `None` for an agent that does not work on files."""
    is_empty = True
    with os.scandir(path.resolve()) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _LITTER:
                continue
            is_empty = False
            try:
                yield _input(entry, task, follow_links)
            except (Malformed, UnicodeError, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                yield Input(id=encodable(entry.name), fault=reason[:1].lower() + reason[1:])
    if is_empty:
        raise SeatrialError("INVALID_ARGUMENT", f"`{path}` holds no inputs", path=str(path))


def _input(entry: os.DirEntry[str], task: str | None, follow_links: bool) -> Input:
    if encodable(entry.path) != entry.path:
        raise Malformed("its name is not UTF-8")
    if entry.is_symlink() and not follow_links:
        raise Malformed("it is a link, which could lead outside the folders that an agent may name")
    if entry.is_file():
        return Input(id=entry.name, task=_task(entry.path))
    if not entry.is_dir():
        raise Malformed("it is neither a file nor a folder")
    if task is None:
        raise Malformed("it is a folder, and the agent does not work on files")
    return Input(id=entry.name, task=task, workspace=entry.path, contents=_contents(entry.path))


def _task(file: str) -> str:
    lines, size = [], 0
    with open(file, "rb") as stream:
        for line in Text(stream).lines():
            if isinstance(line, BadRow):
                raise Malformed(line.message)
            if "\0" in line[1]:
                raise Malformed("it is not text")
            if (size := size + len(line[1])) > MAX_ROW_CHARACTERS:
                raise Malformed(TOO_LONG)
            lines.append(line[1])
    if not (task := "".join(lines).strip()):
        raise Malformed("it is empty")
    return task


def _contents(folder: str) -> str:
    digest = hashlib.sha256()
    for top, folders, files in os.walk(folder):
        folders[:] = sorted(set(folders) - _VOLATILE)
        for path in (os.path.join(top, name) for name in sorted(set(files) - _VOLATILE)):
            digest.update(os.fsencode(path.removeprefix(folder)) + b"\0")
            if os.path.islink(path):
                digest.update(os.fsencode(os.readlink(path)))
            elif os.path.isfile(path) and os.access(path, os.R_OK):
                with open(path, "rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
