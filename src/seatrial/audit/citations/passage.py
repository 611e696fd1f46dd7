"""The cited lines of one file: their fingerprint, where else they stand, and how they changed."""

import hashlib
from collections.abc import Sequence

MAX_SPAN = 200  # lines; a longer citation is anchored by its start
EXCERPT_CHARACTERS = 400
_CONTEXT_CHARACTERS = 45
_DIGITS = 16


def collapsed_lines(text: str) -> list[str]:
    """Only a line feed ends a line, as in an editor; a form feed does not."""
    return [" ".join(line.split()) for line in text.removesuffix("\n").split("\n")] if text else []


def passage(lines: Sequence[str], start: int, end: int) -> str:
    return " ".join(filter(None, lines[start - 1 : min(end, start - 1 + MAX_SPAN)]))


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def places(lines: Sequence[str], length: int, wanted: str) -> list[int]:
    """The first line of each span of `length` lines that has the fingerprint `wanted`."""
    starts = range(1, len(lines) - length + 2)
    return [n for n in starts if fingerprint(passage(lines, n, n + length - 1)) == wanted]


def difference(excerpt: str | None, now: str) -> str:
    if excerpt is None:
        return f"the lock has no excerpt\nnow: {_around(now, 0)}"
    differing = (n for n, (was, new) in enumerate(zip(excerpt, now, strict=False)) if was != new)
    at = next(differing, min(len(excerpt), len(now)))
    if at >= EXCERPT_CHARACTERS:
        return f"the change lies past the {EXCERPT_CHARACTERS} characters of the excerpt"
    return f"was: {_around(excerpt, at)}\nnow: {_around(now, at)}"


def _around(text: str, at: int) -> str:
    start, end = max(0, at - _CONTEXT_CHARACTERS), at + _CONTEXT_CHARACTERS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
