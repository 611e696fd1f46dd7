"""Find what looks like `path:line` in Markdown, and renumber it without touching another byte."""

import codecs
import re
from collections.abc import Iterator, Mapping

from markdown_it import MarkdownIt
from msgspec import Struct

IGNORE = "<!-- cite: ignore -->"

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_SPAN = re.compile(r"([0-9]{1,9})(?:([-\u2013])([0-9]{1,9}))?")
# Each word is consumed whole, so that a long line takes linear time and a URL hides what it holds.
_WORD = re.compile(
    r"[a-zA-Z][a-zA-Z0-9]{0,30}://[^\s`<>)\]|]*+"
    r"|(?P<path>(?:[\w./@+~$-]|\\_|\[[\w.]{1,60}\](?=[/.]\w|/[\[(])|\(\w{1,60}\)(?=/))++)"
    rf"(?::(?P<spans>(?>{_SPAN.pattern}(?:,{_SPAN.pattern})*))(?![^\W_]|[./_-][^\W_]))?"
)
_QUOTED_HTML = re.compile(r"\s*<(?:!--|pre\b|script\b|style\b)", re.IGNORECASE)
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LONGEST_PATH = 400


class Mention(Struct, frozen=True):
    """It may yet be a host and its port. `column` is where `numbers` stand, counted from 0.

    `quoted` is all that its code span holds before the colon, for a path with spaces.
    """

    path: str
    start: int
    end: int
    line: int
    column: int
    numbers: str
    quoted: str | None = None


def mentions(data: bytes) -> list[Mention]:
    lines = _LINE_END.split(_decoded(data))[::2]
    code = set[int]()
    for token in _BLOCKS.parse("\n".join(lines).removeprefix("\ufeff")):
        quoted = token.type == "html_block" and _QUOTED_HTML.match(token.content)
        if token.map and (quoted or token.type in ("fence", "code_block")):
            code.update(range(*token.map))
    return [
        mention
        for index, line in enumerate(lines)
        if index not in code and ":" in line and IGNORE not in line
        for mention in _in_line(line, index + 1)
    ]


def renumbered(data: bytes, starts: Mapping[Mention, int]) -> bytes:
    """Each mention gets its new first line, and keeps its length and its form."""
    parts = _LINE_END.split(_decoded(data))
    for old in sorted(starts, key=lambda mention: -mention.column):
        start, dash = starts[old], old.numbers.strip("0123456789")
        numbers = f"{start}{dash}{start + old.end - old.start}" if dash else str(start)
        line = parts[index := 2 * (old.line - 1)]
        parts[index] = line[: old.column] + numbers + line[old.column + len(old.numbers) :]
    return "".join(parts).encode(*_codec(data))


def _in_line(line: str, number: int) -> Iterator[Mention]:
    for word in _WORD.finditer(line):
        if not word["spans"] or len(word["path"]) > _LONGEST_PATH:
            continue
        after = line[word.end() : word.end() + 3]
        path = word["path"].removeprefix("~~")
        # `_a.py:1_` is emphasis, and `_a.py:1` is a name.
        path = path.removeprefix(after[: len(after) - len(after.lstrip("_"))]).replace("\\_", "_")
        colon = word.end("path")
        tick = line.rfind("`", max(0, colon - _LONGEST_PATH), colon)
        quoted = line[tick + 1 : colon] if tick >= 0 and after.startswith("`") else None
        for span in _SPAN.finditer(line, *word.span("spans")):
            start, end = int(span[1]), int(span[3] or span[1])
            yield Mention(path, start, end, number, span.start(), span[0], quoted)


def _decoded(data: bytes) -> str:
    """A byte-order mark, line ends and stray bytes all stay, so that encoding gives `data` back."""
    return data.decode(*_codec(data))


def _codec(data: bytes) -> tuple[str, str]:
    if data[:2] in _WIDE and len(data) % 2 == 0:
        return _WIDE[data[:2]], "surrogatepass"
    return "utf-8", "surrogateescape"
