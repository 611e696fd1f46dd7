"""How a piece of a workflow's work ends, and how its changes join those of the others."""

from collections.abc import Sequence

from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.consent import Answer, Question
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import encodable, names, shorten
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import Change, changes_between, load_revision, save_revision

UNKNOWN = "outcome-unknown"


class Done(Struct, frozen=True):
    """The work began at the revision `base`, and left `revision`."""

    output: Json
    base: str = ev.UNCHANGED
    revision: str = ev.UNCHANGED


class Faulted(Exception):
    """The work failed, and the machine is told. Its changes are dropped."""

    def __init__(self, code: str, message: str) -> None:
        self.error: dict[str, Json] = {"code": code, "message": shorten(encodable(message), 2000)}


class Stopped(Exception):
    """No fault of the work's: the run ends, and a resume takes the work up again."""

    def __init__(self, exit: Exit, problem: Problem) -> None:
        self.failure = ev.Failed(exit=exit, problem=problem)


class Unapproved(Exception):
    """A person must answer `question` before the work can go on. Then `answer` is filled in."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.answer: Answer | None = None


def unknown(name: str) -> Faulted:
    message = f"the run stopped during `{name}`, which may have taken effect; it was not repeated"
    return Faulted(UNKNOWN, message)


def landed(done: Done, newest: str, blobs: Blobs) -> str:
    """The revision that has the work's changes too. Raises `Faulted` if other work's clash."""
    if done.base in (newest, done.revision):
        return done.revision if done.base == newest else newest
    own = changes_between(done.base, done.revision, blobs)
    others = {change.path: change.after for change in changes_between(done.base, newest, blobs)}
    if clashing := [c.path for c in own if others.get(c.path, c.after) != c.after]:
        raise Faulted("conflict", f"other work of the run changed {names(clashing)} meanwhile")
    return save_revision(_joined(load_revision(newest, blobs), own), blobs)


def _joined(earlier: Sequence[Change], later: Sequence[Change]) -> list[Change]:
    changes = {change.path: change for change in earlier}
    for change in later:
        first = changes.get(change.path, change)
        changes[change.path] = Change(change.path, first.before, change.after)
    return [change for _, change in sorted(changes.items()) if change.before != change.after]
