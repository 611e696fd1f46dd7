"""Markdown that opens with YAML between `---` lines: skills, subagents and memory entries.

People write it by hand, and other tools let much pass that is not YAML. So a top-level entry that
YAML cannot read is mended, and its key is listed: tabs and a missing space are put right, or else
the value, such as one with an unquoted colon, is taken as text.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.core.problem import Malformed

MAX_CHARACTERS, MAX_DEPTH = 65_536, 16  # many times what any real file has

Keys = tuple[str | int, ...]

_OPENING = re.compile(r"[\s\ufeff]*-{3,}[^\S\n]*(?:ya?ml[^\S\n]*)?(?:#.*)?\n")
_CLOSING = re.compile(r"^-{3,}(?:[^\S\n]+(?:#.*)?)?$", re.MULTILINE)
_DOTS = re.compile(r"^\.\.\.[^\S\n]*$", re.MULTILINE)  # a last resort, lest keys become body
# A key, the gap after its colon, and all that is indented or listed below it.
_ENTRY = re.compile(r"^([\w-]+):([^\S\n]*+)(.*(?:(?:\n[^\S\n]*+)++(?:(?<!\n)\S|- ).*)*)", re.M)
_INDENT = re.compile(r"^[\t \xa0]+", re.MULTILINE)
_PROSE = "description"  # is text in every kind of file, whatever it looks like
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_UNUSUAL = {"flow_style": "brackets or braces", "anchor": "an anchor", "tag": "a tag"}
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class Frontmatter(Struct, frozen=True):
    """`texts` has each top-level scalar as it was written. `mended` are keys, as told above.

    `repeated` has each key that stands again, with that line; the last one counts. `unusual` has
    the lines with YAML that simpler readers refuse, and what it is.
    """

    fields: dict[str, Json]
    texts: dict[str, str]
    lines: dict[Keys, int]
    body: str
    mended: tuple[str, ...] = ()
    repeated: tuple[tuple[int, str], ...] = ()
    unusual: tuple[tuple[int, str], ...] = ()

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
    if not (opening := _OPENING.match(text)):
        return None
    first = opening[0].count("\n") + 1
    closing = _CLOSING.search(text, opening.end()) or _DOTS.search(text, opening.end())
    if not closing:
        if _ENTRY.match(text[opening.end() :].lstrip().partition("\n")[0]):
            raise Malformed("its frontmatter has no closing `---` line", first - 1)
        return None
    block, body = text[opening.end() : closing.start()], text[closing.end() :].strip()
    if len(block) > MAX_CHARACTERS:
        raise Malformed(f"its frontmatter is longer than {MAX_CHARACTERS:,} characters")
    block = _ENTRY.sub(lambda m: _quoted(m) if _is_bare(m, verbatim) else m[0], block)
    with suppress(Malformed):
        head = _Reader(block, first).read(body)
        if _PROSE in head.texts or not any(key.split(":")[0] == _PROSE for key in head.fields):
            return head
    mended: list[str] = []

    def mend(entry: re.Match[str]) -> str:
        if (better := _mended(entry)) != entry[0]:
            mended.append(entry[1])
        return better

    head = _Reader(_ENTRY.sub(mend, block), first).read(body)
    return replace(head, mended=tuple(mended))


def quoted(text: str) -> str:
    """`text` as a value that every YAML reader takes for just that text."""
    return "".join(
        char if char.isprintable() else f"\\U{ord(char):08x}"
        for char in json.dumps(text, ensure_ascii=False)
    )


def _is_bare(entry: re.Match[str], keys: Collection[str]) -> bool:
    return entry[1] in keys and entry[3][:1] not in "\"'[{|>\n"


def _mended(entry: re.Match[str]) -> str:
    """Broken structure is left to be refused, since text in its place could lose a restriction."""
    key, value = entry[1], entry[3]
    if _is_yaml(key, entry[0]):
        return entry[0]
    spaced = _INDENT.sub(lambda indent: " " * len(indent[0].expandtabs(4)), f"{key}: {value}")
    if _is_yaml(key, spaced):
        return spaced
    return _quoted(entry) if key == _PROSE or value[:1] not in "|>\n" else entry[0]


def _quoted(entry: re.Match[str]) -> str:
    """On as many lines as before, so that later keys keep theirs."""
    value = " ".join(entry[3].split())
    value = re.sub(r"^[|>][+-]? ", "", value)
    value = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
    return f"{entry[1]}: {quoted(value)}" + "\n" * entry[3].count("\n")


def _is_yaml(key: str, entry: str) -> bool:
    try:
        head = _Reader(entry, 1).read()
    except Malformed:
        return False
    return key in (head.texts if key == _PROSE else head.fields)


class _Reader:
    """Works from the parser's events, so that no tag is obeyed and no alias can multiply."""

    def __init__(self, block: str, first_line: int) -> None:
        import yaml

        self._yaml, self._first = yaml, first_line
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        self._events: Iterator[Any] = iter(yaml.parse(block.encode(errors="replace"), loader))
        self._texts: dict[str, str] = {}
        self._lines: dict[Keys, int] = {}
        self._repeated: list[tuple[int, str]] = []
        self._unusual: dict[int, str] = {}

    def read(self, body: str = "") -> Frontmatter:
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
        repeated, unusual = tuple(self._repeated), tuple(self._unusual.items())
        return Frontmatter(fields, self._texts, self._lines, body, (), repeated, unusual)

    def _value(self, event: Any, at: Keys) -> Json:
        yaml, line = self._yaml, self._first + event.start_mark.line
        self._lines.setdefault(at, line)
        if len(at) > MAX_DEPTH:
            raise Malformed(f"its frontmatter is nested more than {MAX_DEPTH} deep", line)
        for mark, what in _UNUSUAL.items():
            if getattr(event, mark, None):
                self._unusual.setdefault(line, what)
        if isinstance(event, yaml.ScalarEvent):
            if len(at) == 1:
                self._texts[str(at[0])] = event.value
            return event.value if event.style else _typed(event.value)
        if isinstance(event, yaml.AliasEvent):
            raise Malformed("its frontmatter has an alias; write the value out", line)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, (*at, index)) for index, item in enumerate(self._items())]
        mapping: dict[str, Json] = {}
        for key in self._items():
            line = self._first + key.start_mark.line
            if not isinstance(key, yaml.ScalarEvent):
                raise Malformed("its frontmatter has a key that is not text", line)
            if key.value in mapping:
                self._repeated.append((line, key.value))
            if not at:
                self._texts.pop(key.value, None)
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
