"""What a run asks of a person, and what it keeps track of for one."""

from typing import Literal

from msgspec import Struct

from seatrial.core.estimate import Estimate
from seatrial.core.messages import Json
from seatrial.core.permissions import Decision


class Question(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An answer counts only for this `subject`: a digest of the call, or of the plan's text.

    For a call, `input` is what would run, after any hook's rewrite. `diff` shows its change.
    """

    kind: Literal["call", "question", "plan"]
    subject: str
    text: str
    tool: str | None = None
    input: dict[str, Json] | None = None
    diff: str | None = None
    decision: Decision | None = None
    options: tuple[str, ...] = ()
    path: str | None = None
    estimate: Estimate | None = None  # of carrying the plan out
    remarks: str = ""  # the hooks', for the model once the call has run


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`by` names who gave it. `grant` is an allow rule for the rest of the run."""

    subject: str
    approved: bool
    by: str
    text: str = ""
    grant: str | None = None


class Todo(Struct, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"]
