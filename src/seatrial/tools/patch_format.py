"""Read the text of a patch, in the `*** Begin Patch` format."""

import re
from collections import deque
from typing import Literal

from msgspec import Struct

from seatrial.core.text import shorten
from seatrial.tools.tool import ToolError

BEGIN, END = "*** Begin Patch", "*** End Patch"

_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File:(.*)")
_MOVE, _END_OF_FILE = "*** Move to:", "*** End of File"
_LINE_NUMBERS = re.compile(r"\A-\d+(,\d+)? \+\d+(,\d+)? @@")  # a habit from unified diffs
_SIGNS: dict[str, "Sign"] = {"": " ", " ": " ", "-": "-", "+": "+"}

Sign = Literal[" ", "-", "+"]


class Hunk(Struct, frozen=True):
    """Each of `anchors` is a line that comes before the next, and the last before `lines`."""

    anchors: tuple[str, ...]
    lines: tuple[tuple[Sign, str], ...]
    at_end: bool


class Add(Struct, frozen=True):
    path: str
    content: str


class Delete(Struct, frozen=True):
    path: str


class Update(Struct, frozen=True):
    path: str
    move_to: str | None
    hunks: tuple[Hunk, ...]


Operation = Add | Delete | Update


def parse_patch(text: str) -> tuple[Operation, ...]:
    """Raises `ToolError`."""
    lines = text.strip().replace("\r\n", "\n").split("\n")
    if lines[0].rstrip() != BEGIN or lines[-1].strip() != END:
        shape = f"{BEGIN}\n*** Update File: PATH\n@@\n-OLD LINE\n+NEW LINE\n{END}"
        raise ToolError(
            f"`input` must be the whole patch, from its first line to its last:\n{shape}"
        )
    sections: list[tuple[str, str, deque[str]]] = []
    for line in lines[1:-1]:
        if header := _HEADER.fullmatch(line):
            sections.append((header[1], _path(header[2]), deque()))
        elif sections:
            sections[-1][2].append(line)
        elif line.strip():
            raise ToolError(
                f"`{shorten(line, 80)}` stands where `*** Add File: `, `*** Update File: ` or "
                "`*** Delete File: ` must, with a path."
            )
    if not sections:
        raise ToolError("the patch is empty.")
    return tuple(_operation(*section) for section in sections)


def _path(text: str) -> str:
    if not text.strip():
        raise ToolError("a header of the patch has no path.")
    return text.strip()


def _operation(verb: str, path: str, body: deque[str]) -> Operation:
    while body and not body[-1]:
        body.pop()
    if verb == "Delete":
        if body:
            raise ToolError(f"`{path}` is deleted, so no lines may follow its header.")
        return Delete(path)
    if verb == "Add":
        if stray := next((line for line in body if line[:1] not in ("+", "")), None):
            raise ToolError(f"`{path}` is new, so `{shorten(stray, 80)}` must start with `+`.")
        return Add(path, "".join(f"{line[1:]}\n" for line in body))
    moves = body and body[0].startswith(_MOVE)
    move_to = _path(body.popleft().removeprefix(_MOVE)) if moves else None
    hunks: list[Hunk] = []
    while body:
        if body[0]:
            hunks.append(_hunk(body, f"hunk {len(hunks) + 1} of `{path}`"))
        else:
            body.popleft()
    if not (move_to or any(sign != " " for hunk in hunks for sign, _ in hunk.lines)):
        raise ToolError(f"the update of `{path}` has no line that starts with `-` or `+`.")
    return Update(path, move_to, tuple(hunks))


def _hunk(body: deque[str], name: str) -> Hunk:
    """Takes one hunk off the front of `body`."""
    anchors = []
    while body and body[0].startswith("@@"):
        anchors.append(_LINE_NUMBERS.sub("", body.popleft()[2:].removeprefix(" ")))
    taken = []
    while body and not body[0].startswith("@@") and body[0].rstrip() != _END_OF_FILE:
        taken.append(line := body.popleft())
        if line[:1] not in _SIGNS:
            raise ToolError(
                f"in {name}, `{shorten(line, 80)}` must start with a space, `-` or `+`."
            )
    at_end = bool(body) and body[0].rstrip() == _END_OF_FILE
    if at_end:
        body.popleft()
    while taken and not taken[-1] and not at_end:  # it only sets two hunks apart
        taken.pop()
    if not taken:
        raise ToolError(f"{name} has no lines.")
    lines = tuple((_SIGNS[line[:1]], line[1:]) for line in taken)
    return Hunk(tuple(filter(str.strip, anchors)), lines, at_end)
