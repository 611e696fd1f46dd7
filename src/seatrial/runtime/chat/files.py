"""A chat's files between two messages: what the user has changed, and what can be undone."""

from pathlib import Path

from seatrial.core import events as ev
from seatrial.core.text import names
from seatrial.prompts import prompt
from seatrial.runtime.past.moving import move, take_back
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.run import Run
from seatrial.store.interface import StoredRun
from seatrial.workspace.changes import (
    changed_paths,
    changes_between,
    load_revision,
    read_entry,
    save_revision,
)
from seatrial.workspace.rebasing import followed_by, still_standing


def next_message(past: PastRun, workspace: Path, text: str | None) -> ev.Prompted:
    """It starts from the workspace as it is now. Without `text`, it asks for a summary."""
    take_back(past.state.promoted, past.folder, workspace)
    blobs = past.folder.blobs
    delivered = load_revision(past.state.promoted, blobs)
    standing = still_standing(delivered, workspace)
    own, absent = {change.path for change in standing}, changed_paths(past.pending)
    edited = {change.path for change in delivered} | {
        path for path, content in past.state.seen.items() if _digest(workspace / path) != content
    }
    stale = sorted(edited - own - set(absent))
    news = [prompt("chat/absent", paths=names(absent))] if absent else []
    news += [prompt("chat/edited", paths=names(stale))] if stale else []
    return ev.Prompted(
        text=text or "",
        compact=text is None,
        revision=save_revision(standing, blobs),
        paths=changed_paths(standing),
        news="".join(f"\n\n{each}" for each in news),
        stale=tuple(stale),
    )


def undo_reply(folder: StoredRun, workspace: Path) -> tuple[str, ...]:
    """Take back the latest reply that changed files. Raises `CONFLICT` over a later edit."""
    with folder.write() as journal:
        past, blobs = read_run(folder), folder.blobs
        take_back(past.state.promoted, folder, workspace)
        steps = (changes_between(end, start, blobs) for start, end in reversed(_replies(past)))
        if not (changes := next(steps, None)):
            return ()
        left = followed_by(load_revision(past.state.promoted, blobs), changes)
        undone = ev.Promoted(revision=save_revision(left, blobs), paths=(), by="undo", reply=True)
        move(Run(journal, past.state, Redactor(())), folder, workspace, changes, undone)
    return changed_paths(changes)


def _replies(past: PastRun) -> list[tuple[str, str]]:
    """The revisions before and after each reply whose changes have not been undone."""
    spans: list[tuple[str, str]] = []
    start = past.started.revision
    is_open = False  # the last span is the current reply's
    for event in past.events:
        if isinstance(event, ev.Prompted):
            start, is_open = event.revision, False
        elif isinstance(event, ev.Promoted) and event.by == "undo":
            spans, start, is_open = spans[:-1] if event.reply else [], event.revision, False
        elif isinstance(event, ev.Promoted):
            spans = spans[:-1] if is_open else spans
            if is_open := event.revision != start:
                spans.append((start, event.revision))
    return spans


def _digest(file: Path) -> str | None:
    try:
        entry, _ = read_entry(file)
    except OSError:  # it counts as changed, or no further message could be sent
        return None
    return entry.digest if entry else None
