"""Changes to files, as numbered and coloured diffs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import htpy as h

from seatrial.core.problem import SeatrialError
from seatrial.core.text import counted
from seatrial.report.parts import badge, fold, quiet
from seatrial.report.room import Room, weight
from seatrial.runtime.past.reading import PastRun
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import Change, changed_paths, load_revision
from seatrial.workspace.diff import unified_diff

_LISTED_FILES = 200
_OPEN_FILES = 10
_LINE_MARKUP = 50  # characters that a line costs beyond its text
_LONGEST_LINE = 1000  # a minified file is one line
_MOST_LINES = 2000
_MODE_ONLY = "Only its mode changed."
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "add", "-": "del", "@": "hunk", "\\": "hunk"}


def run_diff(run: PastRun, room: Room) -> h.Node:
    """Everything that the run changed, whether or not it was applied. `None` if that is nothing."""
    try:
        changes = load_revision(run.state.revision, run.folder.blobs)
    except SeatrialError:
        return quiet("The list of this run's changes is missing or damaged.")
    named = set(changed_paths(changes))
    changes = [change for change in changes if change.path in named]
    shown, rest = changes[:_LISTED_FILES], len(changes) - _LISTED_FILES
    each = room.share(len(shown))
    files = [_file(c, run.folder.blobs, each, n < _OPEN_FILES) for n, c in enumerate(shown)]
    return [*files, quiet(f"And {counted(rest, 'more file')}.")] if rest > 0 else files or None


def file_card(path: str, note: h.Node, body: h.Node, opened: bool = True) -> h.Element:
    return h.div(".file")[fold([h.code[path], " ", note], body, opened=opened)]


def diff_lines(diff: str, room: Room) -> h.Element:
    """A unified diff of one file, from its first hunk on."""
    lines = _from_first_hunk(room.redact(diff))
    if all(line.endswith("\r") for line in lines if line[:1] not in "@\\"):
        lines = [line.removesuffix("\r") for line in lines]  # only a change of ends is worth seeing
    shown, left = [], max(room.characters, _LONGEST_LINE)
    for number, line in _numbered(lines[:_MOST_LINES]):
        if left <= 0:
            break
        cut = len(line) - _LONGEST_LINE
        line = f"{line[:_LONGEST_LINE]} [{cut:,} characters left out]" if cut > 0 else line
        left -= weight(line) + _LINE_MARKUP
        shown.append(h.div(class_=_KINDS.get(line[:1]), data_line=number)[line])
    if rest := len(lines) - len(shown):
        shown.append(h.div(".hunk", data_line="")[f"[{counted(rest, 'more line')} left out]"])
    return h.div(".diff")[shown]


def _file(change: Change, blobs: Blobs, room: Room, opened: bool) -> h.Element:
    what = "added" if change.before is None else "deleted" if change.after is None else "changed"
    try:
        tally, body = _content(change, blobs, room)
    except SeatrialError:
        tally, body = None, quiet("Its stored content is missing or damaged.")
    return file_card(room.line(change.path, 300), [badge("plain", what), tally], body, opened)


def _content(change: Change, blobs: Blobs, room: Room) -> tuple[h.Node, h.Node]:
    entry = change.after or change.before
    if entry is None or all(e.kind == "folder" for e in (change.before, change.after) if e):
        return None, quiet(_MODE_ONLY if change.before and change.after else "An empty folder.")
    if PurePosixPath(change.path).name == ".env":
        return None, quiet("Its content is left out, since such a file holds keys.")
    data = blobs.get(entry.digest) if entry.digest else b""
    size = h.span(".quiet")[f" {counted(len(data), 'byte')}"]
    if picture := room.picture(data, change.path):
        return size, picture
    diff = unified_diff([Change("file", change.before, change.after)], blobs)
    if not (lines := _from_first_hunk(diff)):
        if "\nBinary files " in diff:
            return size, quiet("A binary file, or one too large to compare.")
        return size, quiet(_MODE_ONLY if data else "An empty file.")
    added, removed = (sum(line[:1] == sign for line in lines) for sign in "+-")
    tally = [h.span(".plus")[f" +{added:,}"], h.span(".minus")[f" -{removed:,}"]]
    if entry.kind == "link" or entry.executable:
        tally.append(h.span(".quiet")[" link" if entry.kind == "link" else " executable"])
    return tally, diff_lines(diff, room)


def _from_first_hunk(diff: str) -> list[str]:
    lines = diff.removesuffix("\n").split("\n")
    return next((lines[n:] for n, line in enumerate(lines) if _HUNK.match(line)), [])


def _numbered(lines: list[str]) -> Iterator[tuple[str, str]]:
    """A removed line has its old number, and any other its new one."""
    old = new = 0
    for line in lines:
        sign = line[:1]
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        number = "" if sign in "@\\" else str(old if sign == "-" else new)
        old, new = old + (sign in " -"), new + (sign in " +")
        yield number, line
