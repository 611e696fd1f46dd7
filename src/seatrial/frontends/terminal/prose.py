"""A model's Markdown, as the terminal shows it. No word of it may be lost on the way."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.text import Text

from seatrial.core.text import encodable
from seatrial.frontends.safety import safe

# Models often leave code unquoted, and as Markdown `2*3*4` would read 234.
_LITERAL = re.compile(
    r"__+"  # __init__.py
    r"|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9(])"  # a*b
    r"|(?<=[/.])\*+(?=[A-Za-z0-9/.])|\*+(?=/|\.[A-Za-z0-9])"  # **/*.py
    r"|\\\\|\\(?![*_`|#\n])"  # \.py$
)


def _literal(state: StateInline, silent: bool) -> bool:
    if found := _LITERAL.match(state.src, state.pos, state.posMax):
        state.pos = found.end()
        if not silent:
            state.pending += found[0]
    return found is not None


# Rich drops HTML, and with it the end of `List<int>`. It also drops an image's address.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["entity", "image", "reference"])
_PARSER.inline.ruler.before("escape", "literal", _literal)


class Prose:
    """A block that would lose text, such as a table that is too wide, is shown as written."""

    def __init__(self, text: str) -> None:
        self._text = safe(encodable(text).replace("\r\n", "\n"))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # A terminal's own links would hide where they lead.
        markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        options = options.update(height=None)
        for number, (source, markdown.parsed) in enumerate(_blocks(self._text)):
            lines = console.render_lines(markdown, options, pad=False)
            texts = ["".join(segment.text for segment in line) for line in lines]
            languages = "".join(token.info for token in markdown.parsed if token.type == "fence")
            filled = [row for row, text in enumerate(texts) if text.strip()]
            yield from [Segment.line()] * bool(number)
            if not filled or _letters(source) - _letters("".join(texts) + languages):
                yield Text(source)
                continue
            for line in lines[filled[0] : filled[-1] + 1]:
                # The `%1b` of a link has become a character only now.
                yield from (Segment(safe(segment.text), segment.style) for segment in line)
                yield Segment.line()


def _blocks(text: str) -> Iterator[tuple[str, list[Token]]]:
    """Each outermost block, as written and as parsed. A line's end stays one."""
    lines, block = text.split("\n"), []
    for token in _PARSER.parse(text):
        block.append(token)
        for child in token.children or ():
            child.type = "hardbreak" if child.type == "softbreak" else child.type
        if token.level == 0 and token.nesting <= 0:
            start, end = block[0].map or (0, 0)
            yield "\n".join(lines[start:end]).rstrip(), block
            block = []


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def console_on(stream: TextIO, color: bool) -> Console:
    """One that takes no text for markup."""
    return Console(
        file=stream,
        color_system="auto" if color else None,
        no_color=not color,
        markup=False,
        emoji=False,
        highlight=False,
    )
