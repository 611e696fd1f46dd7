"""The digest of an agent folder, to which its evidence and its cached answers are bound."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from seatrial.folder import format as fmt
from seatrial.folder.load import has_workflow, load_folder, load_subagent
from seatrial.folder.text import decode_text

_CLUTTER = ("__pycache__", ".DS_Store", "Thumbs.db")  # they appear without anybody's edit


def folder_digest(folder: fmt.Folder, path: Path) -> str:
    """A digest of what the folder means, so that comments and line ends do not change it."""
    digest = hashlib.sha256(msgspec.json.encode(folder, order="sorted"))
    parts = [fmt.CHECKS, fmt.SKILLS] + [fmt.TOOLS] * bool(folder.manifest.script_tools)
    files = [file for part in parts for file in _files_under(path / part, set())]
    for file in sorted((*files, *filter(os.path.isfile, [path / fmt.SERVERS]))):
        digest.update(os.fsencode(file.relative_to(path)) + b"\0")
        digest.update(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest())
    if (workflow := path / fmt.WORKFLOW).is_file():
        text = decode_text(workflow.read_bytes(), "replace")
        digest.update(fmt.WORKFLOW.encode() + b"\0" + text.encode())
        for agent in _invoked(text, path):
            digest.update(folder_digest(load_folder(agent), agent).encode())
    for entry in folder.manifest.subagents:
        digest.update(folder_digest(load_subagent(path, entry), path / entry.path).encode())
    return digest.hexdigest()


def _files_under(folder: Path, visited: set[str]) -> Iterator[Path]:
    """Links are followed, as a run follows them."""
    if not os.path.isdir(folder):
        return
    if (real := os.path.realpath(folder)) not in visited:
        visited.add(real)
        for entry in sorted(each for each in folder.iterdir() if each.name not in _CLUTTER):
            yield from [entry] if os.path.isfile(entry) else _files_under(entry, visited)


def _invoked(workflow: str, path: Path) -> list[Path]:
    """The agent folders that its actors name. Whether it is sound is for its own gates to say."""
    try:
        actors = json.loads(workflow)["actors"].values()
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return []
    names = (actor.get("agent") for actor in actors if isinstance(actor, dict))
    agents = (path / name for name in names if isinstance(name, str))
    return [a for a in agents if os.path.isfile(a / fmt.MANIFEST) and not has_workflow(a)]
