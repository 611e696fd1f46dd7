"""The search behind Grep, run as a script: a pattern, a limit and files come as JSON on stdin."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator

_LINE_CHARACTERS = 300  # enough to recognise a line; minified files have far longer ones


def _opened(path: str) -> io.TextIOWrapper:
    """With the encoding and the lines that `Read` would show."""
    raw = open(path, "rb")  # noqa: SIM115
    wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "replace", newline="\n")


def _matches(pattern: re.Pattern[str], files: list[tuple[str, str]]) -> Iterator[str]:
    for shown, real in files:
        try:
            with _opened(real) as stream:
                for number, line in enumerate(stream, 1):
                    if "\0" in line:
                        break
                    if pattern.search(line.removesuffix("\n").removesuffix("\r")):
                        yield f"{shown}:{number}:{line.rstrip()[:_LINE_CHARACTERS]}\n"
        except OSError:
            yield f"{shown}: cannot be read\n"


if __name__ == "__main__":
    expression, limit, listed = json.load(sys.stdin)
    for count, match in enumerate(_matches(re.compile(expression), listed)):
        if count == limit:
            sys.stdout.buffer.write(b"[more lines match; narrow the search]\n")
            break
        sys.stdout.buffer.write(match.encode(errors="replace"))
