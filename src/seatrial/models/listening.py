"""Let a reply's text reach a listener while it is decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, runtime_checkable


class Listener(Protocol):
    """What it hears is a preview. Only the finished reply counts, and it may come unheard."""

    def hear(self, piece: str) -> None:
        """More of the text, never of the reasoning. It may end in half a surrogate pair."""

    def take_back(self) -> None:
        """The attempt failed, so nothing that was heard of it stands."""


@runtime_checkable
class ThoughtListener(Listener, Protocol):
    def overhear(self, piece: str) -> None:
        """More of the reasoning, where a provider shows any."""


# Subagents share their parent's connection, so a listener belongs to a task and not to that.
LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = LISTENER.set(listener)
    try:
        yield
    finally:
        LISTENER.reset(token)
