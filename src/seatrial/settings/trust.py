"""What a person has trusted in a workspace or an agent folder, bound to its content.

The record lies in the state folder, where neither a project nor a model can write.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.settings.files import Section, invalid, is_file, read_project, write_json
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder

_GRANTING = (
    *(("permissions", "defaultMode"), ("permissions", "additionalDirectories")),
    *(("hooks",), ("disableAllHooks",), ("sandbox",)),
)


class _Record(Struct, frozen=True):
    """`grants` are the allow rules that the person chose at a prompt.

    `agent` is for the folder as an agent's, and `fingerprint` for it as a workspace. `servers` has
    the fingerprint of each MCP server that may start in it.
    """

    fingerprint: str | None = None
    grants: tuple[str, ...] = ()
    agent: str | None = None
    servers: dict[str, str] = {}


def fingerprint(workspace: Path, files: Iterable[Path] = ()) -> str:
    """Changes with what the project's settings grant, and with the bytes of any of `files`."""
    workspace = workspace.resolve()
    own = remembered(workspace)
    granted = {
        str(section.file): parts
        for section in read_project(workspace, trusted=False)
        if (parts := _grants(section, own))
    }
    contents = {str(workspace / file): _digest(workspace / file) for file in files}
    return sha256(json.dumps([granted, contents], sort_keys=True).encode())


def is_trusted(workspace: Path, fingerprint: str) -> bool:
    return _read(workspace).fingerprint == fingerprint


def was_trusted(workspace: Path) -> bool:
    """With any content, which may no longer be the present one."""
    return _read(workspace).fingerprint is not None


def record_trust(workspace: Path, fingerprint: str) -> None:
    """Trust this content, in place of any that was trusted before."""
    _write(workspace, replace(_read(workspace), fingerprint=fingerprint))


def remembered(workspace: Path) -> tuple[str, ...]:
    """The allow rules that are the person's own, and so need no trust."""
    return _read(workspace).grants


def record_grant(workspace: Path, rule_text: str) -> None:
    record = _read(workspace)
    _write(workspace, replace(record, grants=tuple(dict.fromkeys((*record.grants, rule_text)))))


def agent_fingerprint(folder: Path, parts: Iterable[str], texts: list[str]) -> str:
    """Changes with `texts`, and with the name or bytes of any file in the folder's `parts`."""
    files = (file for part in parts for file in _files(folder / part, set()))
    contents = {str(file.relative_to(folder)): _digest(file) for file in files}
    return sha256(json.dumps([texts, contents], sort_keys=True).encode())


def granted_to_agent(folder: Path) -> str | None:
    """The fingerprint that the folder had when its request was last granted."""
    return _read(folder).agent


def record_agent_grant(folder: Path, fingerprint: str) -> None:
    _write(folder, replace(_read(folder), agent=fingerprint))


def server_fingerprint(entry: Json, files: Iterable[Path]) -> str:
    """Changes with `entry`, and with the bytes of any of `files`."""
    contents = {str(file): digest for file in files if (digest := _digest(file))}
    return sha256(json.dumps([entry, contents], sort_keys=True).encode())


def trusted_server(folder: Path, name: str) -> str | None:
    """The fingerprint that the server had when it was last trusted."""
    return _read(folder).servers.get(name)


def record_server(folder: Path, name: str, fingerprint: str) -> None:
    record = _read(folder)
    _write(folder, replace(record, servers=record.servers | {name: fingerprint}))


def _files(path: Path, entered: set[Path]) -> Iterator[Path]:
    """Links are followed, as they are when a script runs."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in entered:
        entered.add(real)
        for inner in sorted(path.iterdir()):
            yield from _files(inner, entered)


def _grants(section: Section, own: tuple[str, ...]) -> dict[str, Json]:
    parts = {keys[-1]: section.at(*keys).value for keys in _GRANTING}
    if isinstance(allow := section.at("permissions", "allow").value, list):
        parts["allow"] = [text for text in allow if text not in own]
    return {key: value for key, value in parts.items() if value not in (None, [], {})}


def _digest(file: Path) -> str | None:
    """`None` where there is no file, so that one which appears later is a change too."""
    try:
        if not is_file(file):
            return None
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise invalid(str(file), f"it cannot be read to be trusted: {error.strerror}") from None


def _file(workspace: Path) -> Path:
    return state_folder() / "trust" / f"{sha256(os.fsencode(workspace.resolve()))}.json"


def _read(workspace: Path) -> _Record:
    try:
        return msgspec.json.decode(_file(workspace).read_bytes(), type=_Record)
    except (OSError, ValueError, msgspec.DecodeError):
        return _Record()  # a damaged record trusts nothing


def _write(workspace: Path, record: _Record) -> None:
    write_json(_file(workspace), msgspec.to_builtins(record))
