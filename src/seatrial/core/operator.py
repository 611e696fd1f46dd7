"""The port to whoever started the work. A frontend fills it in; a library call has nobody."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from seatrial.core.budget import Cost

if TYPE_CHECKING:  # it would bring the permission rules into every `--help`
    from seatrial.core.consent import Answer, Question

Level = Literal["info", "ok", "warn"]

PAUSE: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar(
    "pause", default=nullcontext
)
"""Stops the current run's clock in the midst of a step, for a person or a shared rate limit."""


class Operator:
    """Nobody: hears nothing and agrees to nothing. Frontends override each method."""

    interactive = False

    def note(self, level: Level, code: str, message: str) -> None:
        """Report something that needs no answer."""

    def progress(self, label: str, done: int, total: int) -> None:
        """Report bytes done of a long job. The job is over when `done` reaches `total`."""

    def count(self, done: int, total: int, verdicts: str, spent: Cost) -> None:
        """Report how far a batch is. This may be called thousands of times a second."""

    def confirm(self, question: str, subject: object = None) -> bool:
        """Show `subject`, then ask. Without a person the answer is no."""
        return False

    def choose(self, question: str, choices: list[str], subject: object = None) -> str | None:
        """One of `choices`, each of which is a kind of yes. `None` is no."""
        return None

    def ask(self, question: str, subject: object = None) -> str:
        """A line of text, which may be empty."""
        return ""

    async def consult(self, question: "Question") -> "Answer | None":
        """For a person who must be awaited. With `None`, the methods above ask instead."""
        return None
