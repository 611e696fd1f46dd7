"""A host's say on every model that its runs call, whoever named the model."""

from collections.abc import Callable
from contextvars import ContextVar

from seatrial.models.model import Model

ADMISSION: ContextVar[Callable[[Model], None] | None] = ContextVar("admission", default=None)
"""Raises `SeatrialError` for a model that may not be called."""


def require_admitted(model: Model) -> None:
    if admit := ADMISSION.get():
        admit(model)
