"""Write an agent folder. It appears whole or not at all, and never over an existing one."""

import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
import tomli_w

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.load import decode_text, has_workflow, load_folder, load_subagent


def write_folder(folder: fmt.Folder, path: Path) -> None:
    (path / fmt.CASES).mkdir(parents=True, exist_ok=True)
    table = _plain(folder.manifest)
    checks = table.pop("checks", [])
    # One table for each check reads better than the inline list that the writer would choose.
    parts = [tomli_w.dumps(table), *(f"[[checks]]\n{tomli_w.dumps(check)}" for check in checks)]
    (path / fmt.MANIFEST).write_text("\n".join(parts), encoding="utf-8")
    (path / fmt.INSTRUCTIONS).write_text(folder.instructions + "\n", encoding="utf-8")
    for name, case in folder.cases.items():
        write_json(case, path / fmt.CASES / f"{name}.json")


def write_json(record: object, file: Path) -> None:
    partial = file.with_name(f".{file.name}.{secrets.token_hex(4)}.part")
    try:
        text = json.dumps(_plain(record), indent=2, ensure_ascii=False)
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def appearing(target: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, then give it the name `target`."""
    require_free(target)
    partial = _existing_parent(target) / f".{target.name[:80]}.{secrets.token_hex(4)}.part"
    partial.mkdir()
    try:
        yield partial
        require_free(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.rename(target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                require_free(target)
            raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def require_free(target: Path, retry: Callable[[Path], str] | None = None) -> None:
    """`retry` gives the command that makes the folder under another name."""
    if os.path.lexists(target):
        stem = target if target.name not in ("", "..") else target / "agent"
        names = (Path(f"{stem}-{number}") for number in count(2))
        hint = retry(next(name for name in names if not os.path.lexists(name))) if retry else None
        raise SeatrialError("CONFLICT", f"`{target}` already exists", hint=hint, path=str(target))
    parent = _existing_parent(target)
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise SeatrialError("PERMISSION_DENIED", f"no folder can be made in `{parent}`")


def folder_digest(folder: fmt.Folder, path: Path) -> str:
    """A digest of what the folder means, so that comments and line ends do not change it."""
    digest = hashlib.sha256(msgspec.json.encode(folder, order="sorted"))
    parts = [fmt.CHECKS, fmt.SKILLS] + [fmt.TOOLS] * bool(folder.manifest.script_tools)
    for file in sorted(file for part in parts for file in _files_under(path / part, set())):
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
    if folder.name == "__pycache__" or not os.path.isdir(folder):
        return
    if (real := os.path.realpath(folder)) not in visited:
        visited.add(real)
        for entry in sorted(folder.iterdir()):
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


def _existing_parent(target: Path) -> Path:
    return next(parent for parent in target.absolute().parents if parent.exists())


def _plain(record: object) -> Json:
    return msgspec.json.decode(msgspec.json.encode(record))
