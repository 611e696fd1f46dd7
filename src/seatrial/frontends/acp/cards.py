"""How an editor shows a tool call: its kind, its title, its files and its changes."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from acp import schema as s

from seatrial.core.consent import Question
from seatrial.core.messages import Json, ToolCall
from seatrial.core.text import printable, shorten
from seatrial.frontends.steps import subject_of
from seatrial.models.codecs.encoding import mended
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import Change, Entry, read_entry

Content = s.ContentToolCallContent | s.FileEditToolCallContent

_KINDS: dict[str, s.ToolKind] = {
    **dict.fromkeys(("Read", "List", "Skill"), "read"),
    **dict.fromkeys(("Write", "Edit", "Patch", "MakeDir"), "edit"),
    **dict.fromkeys(("Glob", "Grep", "ToolSearch"), "search"),
    **dict.fromkeys(("TodoWrite", "Remember", "Delegate"), "think"),
    "Bash": "execute",
    "WebFetch": "fetch",
}
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)
_MAX_DIFF_BYTES = 1 << 20  # of a file, since a diff carries both of its versions whole
_MAX_DIFFS = 50  # of a call, since one command may write thousands of files


def arguments_of(call: ToolCall) -> dict[str, Json]:
    with suppress(ValueError, RecursionError):
        if isinstance(given := mended(json.loads(call.arguments, parse_constant=str)), dict):
            return given
    return {"input": call.arguments}


def card(id: str, tool: str, given: dict[str, Json], workspace: Path) -> s.ToolCallUpdate:
    subject = subject_of(given)
    paths = [given.get("file_path"), given.get("path")] if tool in _KINDS else []
    if tool == "Patch":
        paths = _PATCHED.findall(str(given.get("input")))
        subject = ", ".join(map(str, paths))
    line = given.get("offset")
    line = line if isinstance(line, int) and 0 < line < 1 << 31 else None
    return s.ToolCallUpdate(
        tool_call_id=id,
        title=printable(shorten(f"{tool} {subject}", 200)),
        kind=_KINDS.get(tool, "other"),
        locations=[
            s.ToolCallLocation(path=_absolute(path, workspace), line=line)
            for path in paths
            if isinstance(path, str)
        ],
        raw_input=given,
    )


def opened(card: s.ToolCallUpdate) -> s.ToolCallStart:
    return s.ToolCallStart.model_validate(dict(card) | {"status": "pending"})


def words(text: str) -> s.ContentToolCallContent:
    return s.ContentToolCallContent(content=s.TextContentBlock(text=text))


def fence_for(text: str) -> str:
    return "`" + max(("``", *re.findall("`+", text)), key=len)


def verbatim(text: str, language: str = "") -> s.ContentToolCallContent:
    """An editor reads text as Markdown, which would fetch an image that a file names."""
    fence = fence_for(text)
    return words(f"{fence}{language}\n{text.rstrip()}\n{fence}")


def proposal(question: Question, workspace: Path) -> list[Content]:
    """A call is shown whole, since the approval is for exactly that."""
    given, reason = question.input or {}, words(question.text)
    if question.diff and question.tool in ("Edit", "Write"):
        path = _absolute(given["file_path"], workspace)
        if question.tool == "Write":
            entry, data = read_entry(os.path.realpath(path))
            old, new = data.decode(errors="replace") if entry else None, given["content"]
        else:
            old, new = given["old_string"], given["new_string"]
            reason = words(question.text + " It replaces every match." * _is_global(given))
        return [reason, s.FileEditToolCallContent(path=path, old_text=old, new_text=new)]
    if question.diff:
        return [reason, verbatim(question.diff, "diff")]
    if question.tool == "Bash" and list(given) == ["command"]:
        lines = map(printable, given["command"].split("\n"))
        return [reason, verbatim("\n".join(lines), "sh")]
    return [reason, verbatim(json.dumps(given, indent=2, ensure_ascii=False), "json")]


def diffs(changes: Iterable[Change], blobs: Blobs, workspace: Path) -> list[Content]:
    """What cannot be shown as text is named."""
    shown: list[Content] = []
    others = []
    for change in changes:
        if all(entry.kind == "folder" for entry in (change.before, change.after) if entry):
            continue
        try:
            if len(shown) >= _MAX_DIFFS:
                raise ValueError
            old, new = _text(change.before, blobs), _text(change.after, blobs)
        except (ValueError, OSError):
            others.append(printable(change.path))
            continue
        path = str(workspace / change.path)
        shown.append(s.FileEditToolCallContent(path=mended(path), old_text=old, new_text=new or ""))
    if others:
        more = [f"and {len(others) - _MAX_DIFFS} more"] * (len(others) > _MAX_DIFFS)
        shown.append(verbatim("\n".join(("Changed:", *others[:_MAX_DIFFS], *more))))
    return shown


def _is_global(given: dict[str, Json]) -> bool:
    return given.get("replace_all") not in (None, False)


def _text(entry: Entry | None, blobs: Blobs) -> str | None:
    if entry is None:
        return None
    data = blobs.get(entry.digest) if entry.kind == "file" else b"\0"
    if b"\0" in data or len(data) > _MAX_DIFF_BYTES:
        raise ValueError
    return data.decode()


def _absolute(path: str, workspace: Path) -> str:
    return os.path.normpath(workspace / path)
