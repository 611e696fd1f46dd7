"""A project's own instructions: `AGENTS.md` or `CLAUDE.md`, from the repository's top down."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from seatrial.core.text import clipped, encodable
from seatrial.folder.text import read_text
from seatrial.paths import real_path
from seatrial.prompts import prompt
from seatrial.tools.files import Files
from seatrial.tools.tool import ToolError
from seatrial.workspace.ignore import repository_of

OVERRIDE = "AGENTS.override.md"
MAX_BYTES = 32 << 10
MAX_HOPS = 4

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.(?:md|mdx|txt|rst))\b")


def project_notes(
    workspace: Path, room: int, readable: Callable[[Path], bool]
) -> tuple[str, tuple[str, ...]]:
    """The text for the system prompt, in about `room` bytes, and the files that it comes from."""
    line = (workspace, *workspace.parents)
    top = repository_of(workspace) or workspace
    texts: dict[Path, str] = {}

    def load(file: Path, hops: int) -> None:
        real = real_path(file)
        # A link or an import could otherwise bring any file of the user's into the prompt.
        if real in texts or real.suffix not in (".md", ".mdx", ".txt", ".rst"):
            return
        if not (os.path.isfile(real) and real.is_relative_to(top) and readable(real)):
            return
        try:
            texts[real] = text = read_text(real, errors="replace").strip()
        except (OSError, ValueError):
            return
        for name in _IMPORT.findall(_CODE.sub("", text)) if hops < MAX_HOPS else ():
            load(real.parent / name, hops + 1)

    for folder in reversed(line[: line.index(top) + 1]):
        for name in _names(overridden=os.path.isfile(folder / OVERRIDE)):
            load(folder / name, 0)
    shown = {file: text for file, text in texts.items() if text}
    sections = [
        prompt("system/notes", path=file.relative_to(top), text=clipped(text, room // len(shown)))
        for file, text in shown.items()
    ]
    return encodable("\n\n".join(sections)), tuple(encodable(str(file)) for file in shown)


def nearer_notes(files: Files, paths: Iterable[str], room: int) -> dict[str, str]:
    """Those of the folders above `paths`, below the workspace's top, that are news to the model."""
    found = {}
    for path in paths:
        with suppress(ToolError):
            place = files.locate(path)
            folders = (*reversed(PurePosixPath(place.shown).parents[:-1]), place.shown)
            for folder in (folder for folder in folders if place.staged and folder != "."):
                for name in _names(overridden=_is_file(files, f"{folder}/{OVERRIDE}")):
                    if not files.has_seen(file := f"{folder}/{name}") and _is_file(files, file):
                        with suppress(ToolError, OSError):
                            text = clipped(files.read(file)[1].text.strip(), room)
                            found[file] = encodable(prompt("system/notes", path=file, text=text))
    return found


def _names(*, overridden: bool) -> tuple[str, ...]:
    return OVERRIDE if overridden else "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"


def _is_file(files: Files, path: str) -> bool:
    with suppress(ToolError, OSError):
        return files.locate(path).real.is_file()
    return False
