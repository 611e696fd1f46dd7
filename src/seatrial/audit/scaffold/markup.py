"""Keep a repository's text from becoming markup, an import or a command."""

import re

from seatrial.core.text import printable

# An underscore inside a word is no emphasis. `$` and braces are placeholders in a skill.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&${}#]|(?<![^\W_])_|_(?![^\W_])")
_NOT_JOINERS = re.compile(r"[^\u200c\u200d]+")  # Persian and emoji are spelled with those two
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")


def plain(text: str) -> str:
    """One line that renders as `text`. A word with `@` is code, or agents would import a file."""
    words = _NOT_JOINERS.sub(lambda run: printable(run[0]), " ".join(text.split())).split(" ")
    line = " ".join(code(w) if "@" in w else _ACTIVE.sub(r"\\\g<0>", w) for w in words)
    return _BLOCK_START.sub(r"\1\\\2", line)


def code(text: str) -> str:
    """A code span that nothing in `text` can close. In a skill, "!`" would start a command."""
    text = printable(text).replace("!`", "! `")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text or text.endswith("!") else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def listed(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
