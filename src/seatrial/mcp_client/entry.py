"""One configured server, and what becomes of its `${VARIABLES}`."""

import json
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.text import KEY_MARK, printable
from seatrial.mcp_client.names import label_of

Transport = Literal["stdio", "http", "sse"]
Scope = Literal["agent", "project", "user"]
Pairs = tuple[tuple[str, str], ...]

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_PROJECT = "CLAUDE_PROJECT_DIR"
_SHORTEST_IN_FAILURE = 4  # characters; replacing `1` or `on` would leave nothing readable
_SHORTEST_IN_RESULT = 8
_SHORTEST_WRITTEN_KEY = 16


class Entry(Struct, frozen=True, kw_only=True):
    """As it is written in `file`. It starts in `folder`. `seconds` is for one call.

    With `safe_path`, Python must not look for modules in `folder`.
    """

    name: str
    file: Path
    scope: Scope
    folder: Path
    workspace: Path
    transport: Transport
    command: str = ""
    args: tuple[str, ...] = ()
    env: Pairs = ()
    url: str = ""
    headers: Pairs = ()
    seconds: float | None = None
    safe_path: bool = False

    @property
    def label(self) -> str:
        return label_of(self.name)

    @property
    def title(self) -> str:
        return printable(f"the MCP server `{self.name}` in `{self.file}`")

    @property
    def action(self) -> str:
        """One line. A person trusts it, so nothing is cut and control characters are escaped."""
        if self.transport == "stdio":
            words = (*(f"{name}={value}" for name, value in self.env), self.command, *self.args)
            return printable(shlex.join(words))
        return printable(", ".join((self.url, *(f"{k}: {v}" for k, v in self.headers))))


class Expansion:
    """`entry` has the variables' values. Those that are `unset` stay as they were written.

    `keys` are hidden along with those values.
    """

    def __init__(self, written: Entry, keys: Collection[str] = ()) -> None:
        self._written, self.unset = written, list[str]()
        self._marks = dict.fromkeys(keys, KEY_MARK)
        expand = self._expand
        self.entry = replace(
            written,
            command=expand(written.command),
            args=tuple(map(expand, written.args)),
            env=tuple((name, expand(value)) for name, value in written.env),
            url=expand(written.url),
            headers=tuple((name, expand(value).strip()) for name, value in written.headers),
        )
        for _, value in (*written.env, *written.headers):
            for word in value.split():
                if len(word) >= _SHORTEST_WRITTEN_KEY and re.fullmatch(r"(?=.*\d)[\w.+=-]+", word):
                    self._marks.setdefault(word, KEY_MARK)

    def in_failure(self, text: str) -> str:
        """`text`, with each value replaced by its variable."""
        return self._hidden(text, [v for v in self._marks if len(v) >= _SHORTEST_IN_FAILURE])

    def in_result(self, text: str) -> str:
        """A path stays, since the model must be able to hand it back to the server."""
        long = (value for value in self._marks if len(value) >= _SHORTEST_IN_RESULT)
        return self._hidden(text, [v for v in long if not (v[0] == "/" and os.path.exists(v))])

    def _hidden(self, text: str, values: list[str]) -> str:
        marks = {
            form: self._marks[value]
            for value in values
            for form in (value, json.dumps(value)[1:-1], quote(value, "", errors="replace"))
        }
        forms = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
        return re.sub(forms, lambda found: marks[found[0]], text) if marks else text

    def _expand(self, text: str) -> str:
        def value_of(found: re.Match[str]) -> str:
            name, default = found[1], found[2]
            if name == _PROJECT:
                return str(self._written.workspace)
            if value := os.environ.get(name):
                self._marks[value.strip()] = f"${{{name}}}"
                return value
            if default is None and value is None:
                self.unset += [name] * (name not in self.unset)
                return found[0]
            return default or ""

        return _VARIABLE.sub(value_of, text)
