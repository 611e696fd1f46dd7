"""Read the files that configure servers. A bad file or entry costs only itself."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Struct

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import nearest, printable, shorten
from seatrial.folder import format as fmt
from seatrial.folder.text import decode_text
from seatrial.mcp_client.entry import Entry, Scope, Transport
from seatrial.mcp_client.names import label_of
from seatrial.settings.files import read_all, user_folders

T = TypeVar("T")

FILE = fmt.SERVERS
_CLAUDES = ".claude.json"
_MAX_BYTES = 64 << 20  # Claude Code keeps its history in the same file
_TRANSPORTS: dict[str, Transport]
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamable-http": "http", "sse": "sse"}
_Word = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")]
_Milliseconds = Annotated[float, msgspec.Meta(gt=0, le=1e12)]


class Configured(Struct):
    """`disabled` are not among `entries`."""

    entries: list[Entry] = []
    disabled: list[Entry] = []
    problems: list[Problem] = []


def configured(
    workspace: Path, agent: Path | None, wanted: Callable[[str], bool] = lambda label: True
) -> Configured:
    """The first entry of a name counts, whole, even if it is broken or turned off."""
    reader, taken = _Reader(workspace), dict[str, str]()
    found = reader.found
    for file, scope, servers in reader.tables(agent):
        for name, value in servers.items():
            if not wanted(label := label_of(name)) or taken.get(label) == name:
                continue
            try:
                if (first := taken.setdefault(label, name)) != name:
                    raise ValueError(f"its tools would have the names of those of `{first}`")
                folder = agent if agent and scope == "agent" else workspace
                entry = _entry(name, value, file, scope, folder, workspace)
            except ValueError as error:
                reader.warn(file, f"the MCP server `{name}` in `{file}` is left out: {error}")
                continue
            off = value.get("disabled") is True or reader.is_off(entry)
            (found.disabled if off else found.entries).append(entry)
    return found


class _Reader:
    def __init__(self, workspace: Path) -> None:
        self.found, self._workspace = Configured(), workspace
        self._local: Json = None  # Claude Code's own notes on this workspace

    def tables(self, agent: Path | None) -> Iterator[tuple[Path, Scope, dict[str, Json]]]:
        """In order of precedence."""
        ours, claudes = user_folders()
        shared = (claudes if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / _CLAUDES
        claude = self._read(shared)
        self._local = _at(claude, "projects", str(self._workspace))
        if agent and agent != self._workspace:
            yield self._table(agent / FILE, "agent")
        yield shared, "user", _at(self._local, "mcpServers")
        yield self._table(self._workspace / FILE, "project")
        yield self._table(ours / "mcp.json", "user")
        yield shared, "user", _at(claude, "mcpServers")

    def is_off(self, entry: Entry) -> bool:
        lists = [self._local.get("disabledMcpServers")]
        if entry.scope != "user":
            files = (self._local, *(file.value for file in read_all(self._workspace, False)))
            lists += (file.get("disabledMcpjsonServers") for file in files)
        return any(entry.name in (v if isinstance(v, list) else [v]) for v in lists)

    def warn(self, file: Path, message: str) -> None:
        problem = Problem("MCP_CONFIG", printable(message), str(file), severity="warning")
        self.found.problems.append(problem)

    def _table(self, file: Path, scope: Scope) -> tuple[Path, Scope, dict[str, Json]]:
        if (value := self._read(file)) != {} and not (
            isinstance(value, dict) and isinstance(value.get("mcpServers"), dict)
        ):
            self.warn(file, f'`{file}` is left out: it must look like `{{"mcpServers": {{...}}}}`')
        return file, scope, _at(value, "mcpServers")

    def _read(self, file: Path) -> Json:
        if not os.path.lexists(file):
            return {}
        try:
            if not file.is_file() or file.stat().st_size > _MAX_BYTES:
                raise ValueError(f"it is not a file of at most {_MAX_BYTES >> 20} MiB")
            text = decode_text(file.read_bytes())
            parse = json.loads if file.name == _CLAUDES else strict_json.parse
            return parse(text) if text.strip() else {}
        except json.JSONDecodeError as error:
            why = f"line {error.lineno} is not valid JSON: {error.msg}"
        except (OSError, ValueError, RecursionError) as error:
            why = str(getattr(error, "strerror", error))
        self.warn(file, f"the MCP servers in `{file}` are left out: {why}")
        return {}


def _at(value: Json, *keys: str) -> dict[str, Json]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _entry(
    name: str, value: Json, file: Path, scope: Scope, folder: Path, workspace: Path
) -> Entry:
    """Raises `ValueError`, which quotes no value: any might be a key."""
    if not isinstance(value, dict):
        raise ValueError("it must be an object with a `command` or a `url`")

    def field(key: str, shape: type[T], wanted: str) -> T | None:
        try:
            return None if value.get(key) is None else msgspec.convert(value[key], shape)
        except (msgspec.ValidationError, UnicodeError):
            raise ValueError(f"`{key}` must be {wanted}") from None

    field("disabled", bool, "`true` or `false`")  # `"true"` must not start the server
    kind = field("type", str, "a string")
    if kind is None and "url" in value:
        raise ValueError('with a `url`, it needs `"type": "http"`')
    if (transport := _TRANSPORTS.get(kind or "stdio")) is None:
        advice = f"the nearest that is supported is `{nearest(str(kind), _TRANSPORTS)}`"
        raise ValueError(f"its `type` is `{shorten(str(kind), 40)}`; {advice}")
    needed = "command" if transport == "stdio" else "url"
    if not (target := field(needed, _Word, "a string") or "").strip():
        raise ValueError(f"it needs a `{needed}`")
    timeout = field("timeout", _Milliseconds, "a number of milliseconds above zero")
    return Entry(
        name=name,
        file=file,
        scope=scope,
        folder=folder,
        workspace=workspace,
        transport=transport,
        command=target if needed == "command" else "",
        args=field("args", tuple[_Word, ...], "a list of strings") or (),
        env=tuple((field("env", dict[_Word, _Word], "an object of strings") or {}).items()),
        url=target if needed == "url" else "",
        headers=tuple((field("headers", dict[str, str], "an object of strings") or {}).items()),
        seconds=timeout and timeout / 1000,
    )
