"""One call of the tool, and what came back."""

import json
import re
import shlex
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.strict_json import MAX_DEPTH

Words = tuple[str, ...]

ESCAPE = "\x1b"
_STYLE = re.compile(r"\x1b\[([0-9;:]*)m")
_COLOUR = re.compile(r"(?:^|;)0*(?:[34][0-8]|9[0-7]|10[0-7])(?:[;:]|$)")
_MAX_LINES = 1000  # read as JSON, from the end of stderr


class Call(Struct, frozen=True):
    """`words` follow the tool's name, unless `shell` makes the one word a line for `sh`.

    `after` are the calls whose files it finds. With `typed`, that text waits on stdin; with
    `reply_to`, stdin stays open until stdout has the JSON-RPC reply of that id.
    """

    words: Words
    env: tuple[tuple[str, str], ...] = ()
    terminal: bool = False
    after: "tuple[Call, ...]" = ()
    typed: str = ""
    reply_to: int | None = None
    shell: bool = False

    def line(self, tool: Words) -> str:
        return self.words[0] if self.shell else shlex.join((*tool, *self.words))


class Observation(Struct, frozen=True, kw_only=True, dict=True):
    """`stopped` says why the tool was not left to end. The times are seconds of the epoch."""

    call: Call
    line: str
    status: int
    raw_stdout: bytes
    raw_stderr: bytes
    stopped: str | None
    read_input: bool
    changed: tuple[str, ...]
    began: float
    ended: float

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.stopped

    @cached_property
    def stdout(self) -> str:
        return self.raw_stdout.decode("utf-8-sig", "replace")

    @cached_property
    def stderr(self) -> str:
        return self.raw_stderr.decode("utf-8-sig", "replace")

    @cached_property
    def document(self) -> Json:
        """Stdout as one JSON object or list, or else `None`."""
        return loaded(self.stdout)

    @cached_property
    def messages(self) -> list[tuple[str, Json]]:
        """The lines of stderr, each with its JSON or `None`."""
        return [(line, loaded(line)) for line in lines_of(self.stderr)[-_MAX_LINES:]]

    @property
    def error(self) -> dict[str, Json]:
        """The error envelope's fields, or none."""
        return member(self.messages[-1][1], "error") if self.messages else {}

    @property
    def diagnostics(self) -> list[dict[str, Json]]:
        return [found for _, line in self.messages if (found := member(line, "diagnostic"))]

    @property
    def data(self) -> Json:
        """What stdout holds, without any envelope."""
        document = self.document
        return document.get("data", document) if isinstance(document, dict) else document

    @property
    def coloured(self) -> bool:
        return any(map(_COLOUR.search, _STYLE.findall(self.stdout + self.stderr)))

    def documents(self) -> Iterator[tuple[str, Json]]:
        """All the JSON that came back, each piece with its text."""
        pieces = [(self.stdout, self.document), *self.messages]
        return ((text, value) for text, value in pieces if value is not None)


def loaded(text: str) -> Json:
    """An object or a list, or `None`. It is lenient, so that each flaw is left to its own check."""
    try:
        value = json.loads(text)
        for _ in walk(value):
            pass
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def walk(value: Json, place: str = "", depth: int = 0) -> Iterator[tuple[str, Json]]:
    """Every value inside `value`, with its place. Raises `ValueError` past the limit on depth."""
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    yield place, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from walk(item, f"{place}.{key}", depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from walk(item, f"{place}[]", depth + 1)


def member(value: Json, key: str) -> dict[str, Json]:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def lines_of(text: str) -> list[str]:
    """Those that are not blank. Only a line feed ends one, as in JSON Lines."""
    return [line for line in text.split("\n") if line.strip()]


def unstyled(text: str) -> str:
    return _STYLE.sub("", text)


def reply(stdout: str, identifier: int) -> tuple[str, dict[str, Json]] | None:
    """The JSON-RPC reply with that id, and its line."""
    for line in lines_of(stdout)[-_MAX_LINES:]:
        message = loaded(line)
        if isinstance(message, dict) and message.get("id") == identifier:
            return line, message
    return None
