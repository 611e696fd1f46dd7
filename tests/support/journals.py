"""Store a run straight from its events, and read a run's events or its page."""

import json
import re
from contextlib import contextmanager
from html.parser import HTMLParser

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.budget import Cost, Usage
from seatrial.core.exits import Exit
from seatrial.core.messages import Assistant, ToolCall, ToolResult
from seatrial.core.state import State
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.run import Run
from seatrial.store.runs import all_runs, create_run, find_run
from seatrial.workspace.changes import Change, Entry, save_revision

DONE = ev.Ended(exit=Exit.COMPLETED)


def reply(text="", *calls, usd=0.01):
    message = Assistant(text, tuple(calls))
    return ev.Replied(message=message, usage=Usage(100, 40, 10), cost=Cost(usd))


def turn(name="Bash", result="ok", failed=False, **arguments):
    """A reply with one call, and that call's result."""
    return [
        reply("", ToolCall("c", name, json.dumps(arguments))),
        ev.CallStarted(call_id="c"),
        ev.CallFinished(result=ToolResult("c", result, failed)),
    ]


def beginning(run, **more):
    usual = {"format": 1, "run_id": run.id, "at": "2026-01-05T09:30:00Z", "version": "1"}
    usual |= {"agent": "general", "task": "the task", "model": "m", "system": ""}
    return ev.Started(**usual | {"rules": ev.Rules()} | more)


@contextmanager
def recording(folder, **started):
    """Gives the function that records an event. A new run is begun first."""
    with folder.write() as journal:
        run = Run(journal, read_run(folder).state if folder.has_begun else State(), Redactor(()))
        if not folder.has_begun:
            run.record(beginning(folder, **started))
        yield run.record


def stored(*events, files=(), **started):
    """`files` maps paths to their bytes before and after. The run's revision has those changes."""
    folder = create_run()

    def entry(data):
        return None if data is None else Entry("file", folder.blobs.put(data))

    changes = [Change(path, *map(entry, pair)) for path, pair in dict(files).items()]
    revision = save_revision(changes, folder.blobs)
    with folder.write() as journal:
        journal.append(beginning(folder, **started, revision=revision), State())
        for number, event in enumerate(events, 1):
            event = replace(event, revision=revision) if hasattr(event, "revision") else event
            journal.append(replace(event, elapsed=number / 2), State())
    return read_run(folder)


def events_of(run_id=None, kind=None):
    """Of the newest run, unless another is named."""
    events = read_run(find_run(run_id) if run_id else all_runs()[0]).events
    return [event for event in events if kind is None or isinstance(event, kind)]


def continuations(run_id=None):
    return [event.continuation for event in events_of(run_id, ev.Replied)]


class Page(HTMLParser):
    """What a page says, whole and by the id of each section, and the markup that it uses."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self._texts, self._at = [], [], {}, "head"
        self.feed(html)
        self.parts = {k: re.sub(r"\s+", " ", "".join(v)).strip() for k, v in self._texts.items()}
        self.text = " ".join(text for name, text in self.parts.items() if name != "head")

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag in ("section", "header", "nav", "footer"):
            self._at = dict(attributes).get("id", tag)
        if tag in ("p", "div", "li", "dd", "dt", "td", "summary", "h1", "pre"):
            self.handle_data(" ")

    def handle_data(self, data):
        self._texts.setdefault(self._at, []).append(data)
