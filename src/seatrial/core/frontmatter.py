"""Markdown that opens with YAML between `---` lines: skills, subagents and memory entries.

People write it by hand, and other tools let much pass that is not YAML. So a top-level value that
YAML cannot read, such as one with an unquoted colon, is taken as text, and its key is listed.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import Malformed

MAX_CHARACTERS, MAX_DEPTH = 65_536, 16  # many times what any real file has

Keys = tuple[str | int, ...]

_BLOCK = re.compile(r"(\s*---[ \t]*\n)(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+):[ \t]+([^\s|>].*(?:\n+[ \t]+\S.*)*)", re.MULTILINE)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class Frontmatter(Struct, frozen=True):
    """`texts` has each top-level scalar as it was written. `mended` are those taken as text."""

    fields: dict[str, Json]
    texts: dict[str, str]
    lines: dict[Keys, int]
    body: str
    mended: tuple[str, ...] = ()

    def text(self, key: str) -> str:
        return self.texts.get(key, "").strip()

    def line(self, *keys: str | int) -> int:
        """Of what `keys` lead to, or of the nearest thing above it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines[keys] if keys else 1

    def wrong(self, key: str, why: str) -> Malformed:
        return Malformed(f"`{key}` {why}", self.line(key))


def read_frontmatter(text: str, verbatim: Collection[str] = ()) -> Frontmatter | None:
    """`None` if there is none. In the value of a `verbatim` key, `#` starts no comment.

    Raises `Malformed`.
    """
    if not (head := _BLOCK.match(text)):
        return None
    block, first, body = head[2], head[1].count("\n") + 1, text[head.end() :].strip()
    if len(block) > MAX_CHARACTERS:
        raise Malformed(f"its frontmatter is longer than {MAX_CHARACTERS:,} characters")
    block = _ENTRY.sub(lambda m: _quoted(m) if _is_bare(m, verbatim) else m[0], block)
    try:
        return Frontmatter(*_Reader(block, first).read(), body)
    except Malformed:
        mended = tuple(entry[1] for entry in _ENTRY.finditer(block) if not _is_yaml(entry[0]))
        if not mended:
            raise
    block = _ENTRY.sub(lambda m: _quoted(m) if m[1] in mended else m[0], block)
    return Frontmatter(*_Reader(block, first).read(), body, mended)


def quoted(text: str) -> str:
    """`text` as a value that every YAML reader takes for just that text."""
    return "".join(
        char if char.isprintable() else f"\\U{ord(char):08x}"
        for char in json.dumps(text, ensure_ascii=False)
    )


def _is_bare(entry: re.Match[str], keys: Collection[str]) -> bool:
    return entry[1] in keys and entry[2][0] not in "\"'[{"


def _quoted(entry: re.Match[str]) -> str:
    """On as many lines as before, so that later keys keep theirs."""
    value = " ".join(entry[2].split())
    value = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
    return f"{entry[1]}: {quoted(value)}" + "\n" * entry[2].count("\n")


def _is_yaml(entry: str) -> bool:
    try:
        _Reader(entry, 1).read()
    except Malformed:
        return False
    return True


class _Reader:
    """Works from the parser's events, so that no tag is obeyed and no alias can multiply."""

    def __init__(self, block: str, first_line: int) -> None:
        import yaml

        self._yaml, self._first = yaml, first_line
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        self._events: Iterator[Any] = iter(yaml.parse(block.encode(errors="replace"), loader))
        self._texts: dict[str, str] = {}
        self._lines: dict[Keys, int] = {}

    def read(self) -> tuple[dict[str, Json], dict[str, str], dict[Keys, int]]:
        try:
            root = next((e for e in self._events if isinstance(e, self._yaml.NodeEvent)), None)
            fields = {} if root is None else self._value(root, ())
            more = any(isinstance(event, self._yaml.NodeEvent) for event in self._events)
        except self._yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            why = f"its frontmatter is not YAML ({getattr(error, 'problem', None) or 'unreadable'})"
            raise Malformed(why, self._first + (mark.line if mark else 0)) from None
        if more or not isinstance(fields, dict):
            raise Malformed("its frontmatter must map keys to values", self._first)
        return fields, self._texts, self._lines

    def _value(self, event: Any, at: Keys) -> Json:
        yaml, line = self._yaml, self._first + event.start_mark.line
        self._lines.setdefault(at, line)
        if len(at) > MAX_DEPTH:
            raise Malformed(f"its frontmatter is nested more than {MAX_DEPTH} deep", line)
        if isinstance(event, yaml.ScalarEvent):
            if len(at) == 1:
                self._texts[str(at[0])] = event.value
            return event.value if event.style else _typed(event.value)
        if isinstance(event, yaml.AliasEvent):
            raise Malformed("its frontmatter has an alias; write the value out", line)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, (*at, index)) for index, item in enumerate(self._items())]
        mapping = {}
        for key in self._items():
            line = self._first + key.start_mark.line
            if not isinstance(key, yaml.ScalarEvent):
                raise Malformed("its frontmatter has a key that is not text", line)
            self._lines[(*at, key.value)] = line
            mapping[key.value] = self._value(next(self._events), (*at, key.value))
        return mapping

    def _items(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), self._yaml.CollectionEndEvent):
            yield event


def _typed(text: str) -> Json:
    """YAML 1.2's plain scalars: `no` and a date stay text."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text)
