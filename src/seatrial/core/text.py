"""Small rules for text that comes from people, models and programs."""

import difflib
from collections.abc import Iterable

KEY_MARK = "[key]"

_GAP = b"\n[...]\n"
_OVERLAP = 24  # characters; a shorter match may be chance


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that `word` is most like."""
    by_folded = {name.casefold(): name for name in known}
    found = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)
    return by_folded[found[0]] if found else None


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, for quoting in a message."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters. Programs put their verdict last, so the tail gets more."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[-(2 * limit // 3) :]
    cut = f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
    return min(text, cut, key=len)


def clipped(text: str, limit: int) -> str:
    """The start and end of `text`, in at most `limit` bytes."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    half = max(0, limit - len(_GAP)) // 2
    head, tail = data[:half], data[len(data) - half :]
    return (head + _GAP[:limit] + tail).decode(errors="ignore")


def continued(start: str, rest: str) -> str:
    """A text that came in two replies. Asked to go on, a model may repeat some of it, or all.

    In a text that repeats itself anyway, nothing is taken for such a repeat.
    """
    place = start.find(rest[:_OVERLAP]) if len(rest) >= _OVERLAP else -1
    if place >= 0 and start.rfind(rest[:_OVERLAP]) == place and rest.startswith(start[place:]):
        return start[:place] + rest
    return start + rest


def encodable(text: str) -> str:
    """`text` without lone surrogates, which UTF-8 cannot carry and providers refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(line: str) -> str:
    """For a line that a person decides on, which its author must not be able to redraw."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def names(items: Iterable[str], limit: int = 10) -> str:
    """A list for a message: each name in backticks, and a count of those left out."""
    listed = list(items)
    shown = ", ".join(f"`{item}`" for item in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
