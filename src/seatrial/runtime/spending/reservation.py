"""Budgets other than money: set an estimate aside, do the work, then settle."""

import asyncio
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

from seatrial.core import events as ev
from seatrial.core.budget import Reservation
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.runtime.run import Run


@contextmanager
def reserve(axis: str, estimate: float) -> Iterator[Reservation]:
    """Set part of `Limits.axes[axis]` aside, inside a tool or a check.

    Raises `SeatrialError` before the block if that much is not left. In a tool, the model is told.
    """
    if (books := _BOOKS.get()) is None:
        raise SeatrialError("INVALID_ARGUMENT", "`reserve` works only inside a tool or a check")
    _require_amount(estimate)
    books.call(lambda: books.reserve(axis, estimate))
    reservation = Reservation(estimate)
    try:
        yield reservation
    finally:
        _require_amount(reservation.used)
        books.call(lambda: books.settle(axis, estimate, reservation.used))


@contextmanager
def reservations_for(run: Run, *, is_child: bool) -> Iterator[None]:
    """What a subagent reserves counts against its parent's caps too."""
    books = _Books(run, _BOOKS.get() if is_child else None)
    token = _BOOKS.set(books)
    try:
        yield
    finally:
        books.open = False
        _BOOKS.reset(token)


class _Books:
    def __init__(self, run: Run, outer: "_Books | None") -> None:
        self.open = True
        self._run, self._outer = run, outer
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    def call(self, entry: Callable[[], None]) -> None:
        """A tool that is not async runs in a thread, but only the run's own writes its journal."""
        if threading.get_ident() == self._thread or not self.open:
            return entry()
        done: Future[None] = Future()

        def enter() -> None:
            try:
                entry()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        self._loop.call_soon_threadsafe(enter)
        return done.result()

    def reserve(self, axis: str, amount: float) -> None:
        if not self.open:
            raise SeatrialError("ABORTED", "the run has ended")
        if not (runs := self._capping(axis)):
            known = names(self._run.state.rules.limits.axes) or "none"
            message = f"`{shorten(str(axis), 60)}` has no cap in `Limits.axes`, which has {known}"
            raise SeatrialError("INVALID_RESERVATION", message)
        for run in runs:
            cap = run.state.rules.limits.axes[axis]
            if amount > (left := round(cap - run.state.spent.get(axis, 0), 9)):
                message = f"the work needs {amount:g} `{axis}`, and {left:g} of {cap:g} are left"
                raise SeatrialError("COST_LIMIT", message)
        for run in runs:
            run.record(ev.Reserved(axis=axis, amount=float(amount)))

    def settle(self, axis: str, reserved: float, used: float) -> None:
        for run in self._capping(axis) if self.open else ():
            run.record(ev.Settled(axis=axis, reserved=float(reserved), used=float(used)))

    def _capping(self, axis: str) -> list[Run]:
        outer = self._outer._capping(axis) if self._outer and self._outer.open else []
        return [self._run] * (axis in self._run.state.rules.limits.axes) + outer


_BOOKS: ContextVar[_Books | None] = ContextVar("books", default=None)


def _require_amount(amount: object) -> None:
    if isinstance(amount, bool) or not (isinstance(amount, int | float) and 0 <= amount < math.inf):
        raise SeatrialError(
            "INVALID_RESERVATION", f"an amount must be zero or more, not `{amount}`"
        )
