"""Find, read and write settings files, keeping the line of everything in them."""

import json
import os
import re
import stat
import sys
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.folder.atomic import replace_file
from seatrial.folder.text import Undecodable, decode_text
from seatrial.store.home import chosen_folder

Scope = Literal["managed", "local", "project", "user"]
Keys = tuple[str | int, ...]

LOCAL_FILE = ".seatrial/settings.local.json"
_PROJECT_FILES: tuple[tuple[str, Scope], ...] = (
    (LOCAL_FILE, "local"),
    (".claude/settings.local.json", "local"),
    (".seatrial/settings.json", "project"),
    (".claude/settings.json", "project"),
)
_MANAGED_FOLDERS = (
    ("/Library/Application Support/Seatrial", "/Library/Application Support/ClaudeCode")
    if sys.platform == "darwin"
    else ("/etc/seatrial", "/etc/claude-code")
)
_MAX_BYTES = 4 << 20  # years of remembered grants fit many times over
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]\n]|[^\s{}\[\],:"]+')


class Section(Struct, frozen=True):
    """Raw JSON from a settings file. Unless `trusted`, only its restrictions may be obeyed."""

    file: Path
    scope: Scope
    value: Json
    trusted: bool
    lines: dict[Keys, int] = {}

    def where(self, *keys: str | int) -> str:
        """`file:line` of what `keys` lead to within `value`, or of the nearest thing above it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.file}:{self.lines.get(keys, 1)}"

    def at(self, *keys: str) -> "Section":
        """The part under `keys`. Its value is `None` if there is none."""
        value, depth = self.value, len(keys)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        lines = {path[depth:]: line for path, line in self.lines.items() if path[:depth] == keys}
        return Section(self.file, self.scope, value, self.trusted, lines)


def invalid(where: str, message: str) -> SeatrialError:
    return SeatrialError("INVALID_SETTINGS", f"{where}: {message}", path=where)


def read_all(workspace: Path | None, trusted: bool) -> list[Section]:
    """Every settings file there is, the one that takes precedence first."""
    chosen = chosen_folder("SEATRIAL_MANAGED_DIR")
    managed = [
        read_file(file, "managed", True)
        for folder in ([chosen] if chosen else map(Path, _MANAGED_FOLDERS))
        for file in (*_drop_ins(folder / "managed-settings.d"), folder / "managed-settings.json")
    ]
    user = [read_file(home / "settings.json", "user", True) for home in user_folders()]
    project = read_project(workspace, trusted) if workspace else []
    return [section for section in (*managed, *project, *user) if section]


def user_folders() -> tuple[Path, ...]:
    """Ours comes first."""
    return (
        chosen_folder("SEATRIAL_CONFIG_DIR")
        or chosen_folder("SEATRIAL_HOME")
        or Path.home() / ".seatrial",
        chosen_folder("CLAUDE_CONFIG_DIR") or Path.home() / ".claude",
    )


def read_project(workspace: Path, trusted: bool) -> list[Section]:
    found = (read_file(workspace / name, scope, trusted) for name, scope in _PROJECT_FILES)
    return [section for section in found if section]


def read_file(file: Path, scope: Scope, trusted: bool) -> Section | None:
    """`None` only if nothing is there. What cannot be read might hold a restriction."""
    try:
        try:
            file.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            raise invalid(f"{file}:1", f"it is not a file of at most {_MAX_BYTES >> 20} MiB")
        text = decode_text(file.read_bytes())
        value = strict_json.parse(text) if text.strip() else {}
    except OSError as error:
        raise invalid(f"{file}:1", f"it cannot be read: {error.strerror}") from None
    except Undecodable as error:
        raise invalid(f"{file}:{error.line}", f"it is not {error.encoding}") from None
    except json.JSONDecodeError as error:
        raise invalid(f"{file}:{error.lineno}", f"it is not valid JSON: {error.msg}") from None
    except ValueError as error:
        raise invalid(f"{file}:1", f"it is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise invalid(f"{file}:1", "it must hold a JSON object")
    return Section(file, scope, value, trusted, _lines(file, text))


def is_file(path: Path) -> bool:
    """Raises `OSError` where it cannot tell. From Python 3.14 on, pathlib would answer no."""
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False


def write_json(file: Path, value: Json) -> None:
    """Replace the file in one step. A new one is for its owner only."""
    file.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value, indent=2, ensure_ascii=False)
    replace_file(file, f"{text}\n".encode(), new_mode=0o600)


def _drop_ins(folder: Path) -> list[Path]:
    """The last name takes precedence."""
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise invalid(str(folder), f"it cannot be read: {error.strerror}") from None
    return [folder / name for name in names if name.endswith(".json") and name[0] != "."]


def _lines(file: Path, text: str) -> dict[Keys, int]:
    """The line of each key and item of valid JSON."""
    lines: dict[Keys, int] = {}
    opened: list[tuple[Keys, int | None]] = []  # each with its next index, if it is an array
    pending: Keys | None = ()  # where the next value belongs, if a key has said so
    line = 1
    for token in _TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in ("}", "]"):
            opened.pop()
        elif pending is None and opened[-1][1] is None:
            pending = (*opened[-1][0], json.loads(token))
            if pending in lines and pending[0] in ("permissions", "hooks", "sandbox"):
                raise invalid(f"{file}:{line}", f"{token} stands twice, so one would be lost")
            lines[pending] = line
        else:
            if pending is None:
                parent, index = opened.pop()
                pending = (*parent, index or 0)
                opened.append((parent, (index or 0) + 1))
            lines.setdefault(pending, line)
            if token in ("{", "["):
                opened.append((pending, 0 if token == "[" else None))
            pending = None
    return lines
