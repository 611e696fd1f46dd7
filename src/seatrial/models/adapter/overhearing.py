"""Take the Python warnings of pydantic-ai and of the SDKs, which would reach stderr raw."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from seatrial.core.text import encodable, shorten

# `warnings.catch_warnings` is for the whole process, and calls overlap with the host's own work.
_HEARD: ContextVar[list[str] | None] = ContextVar("heard", default=None)


class _Relay:
    """Stands in for `warnings.showwarning`, and passes on whatever is raised outside a call."""

    def __init__(self, otherwise: Callable[..., None]) -> None:
        self._otherwise = otherwise

    def __call__(self, message: Warning | str, *details: Any, **more: Any) -> None:
        if (heard := _HEARD.get()) is None:
            self._otherwise(message, *details, **more)
        else:
            heard.append(str(message))


@contextmanager
def overhearing(warn: Callable[[str], None]) -> Iterator[None]:
    """For this task and what it starts. The host's filters still decide what is a warning."""
    if not isinstance(warnings.showwarning, _Relay):
        warnings.showwarning = _Relay(warnings.showwarning)
    heard: list[str] = []
    token = _HEARD.set(heard)
    try:
        yield
    finally:
        _HEARD.reset(token)
        for said in heard:
            warn(f"pydantic-ai warns: {encodable(shorten(said, 600))}")
