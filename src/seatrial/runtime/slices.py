"""Drive a run for a while, and leave it between two steps for another process to go on with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

IsOver = Callable[[], bool]

_IS_OVER: ContextVar[IsOver | None] = ContextVar("is_over", default=None)


class SliceOver(Exception):
    """Leaves the driver with no call in flight and no ending recorded."""


@contextmanager
def sliced(is_over: IsOver | None) -> Iterator[None]:
    token = _IS_OVER.set(is_over)
    try:
        yield
    finally:
        _IS_OVER.reset(token)


@contextmanager
def own_slice() -> Iterator[IsOver]:
    """Only the outermost driver gets it, since a child that left would cut its siblings off."""
    is_over = _IS_OVER.get()
    with sliced(None):
        yield is_over or (lambda: False)
