"""Let many runs answer a rate limit together: all pause, and then return a few at a time."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from seatrial.core.operator import PAUSE, Operator
from seatrial.models.failure import CodedFault, is_rate_limit
from seatrial.models.wire import Fault

PAUSES = 8  # in a row, with no reply between them. Unless told otherwise, that is 90 s.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 30.0
LONGEST_RETRY_AFTER_S = 120.0  # a longer one is an outage, which the operator should hear of

T = TypeVar("T")


class Throttle:
    """For one model, from any number of threads and event loops.

    After a pause one call goes alone. Each reply then lets one more go, up to half as many as
    were under way before. Beyond that, the number grows by one for each round of replies.
    """

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._lock = threading.RLock()
        self._window = self._threshold = math.inf
        self._flying = 0
        self._waiting: deque[Future[None]] = deque()
        self._until = 0.0
        self._round = 0  # calls that left before a pause say nothing about the time after it
        self._pauses = 0

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Raises a rate limit's `Fault` only once waiting has proved useless."""
        while True:
            await self._enter()
            round = self._round
            try:
                reply = await attempt()
            except Fault as fault:
                if not (is_rate_limit(fault) and self._pause(fault, round)):
                    raise
                said = "the provider limits the rate, so all runs pause together, and slow down"
                self._operator.note("warn", "THROTTLED", said)
            else:
                self._widen(round)
                return reply
            finally:
                self._leave()

    @property
    def _has_room(self) -> bool:
        return not self._until and self._flying + 1 <= self._window

    async def _enter(self) -> None:
        with self._lock:
            if self._has_room:
                self._flying += 1
                return
            turn: Future[None] = Future()
            self._waiting.append(turn)
        try:
            with PAUSE.get()():  # or the other runs' calls would use up this one's time
                await asyncio.wrap_future(turn)
        except asyncio.CancelledError:
            with self._lock:
                if not (turn.cancel() or turn.exception()):
                    self._leave()
            raise

    def _leave(self) -> None:
        with self._lock:
            self._flying -= 1
            self._release()

    def _release(self) -> None:
        while self._waiting and self._has_room:
            if (turn := self._waiting.popleft()).set_running_or_notify_cancel():
                self._flying += 1
                turn.set_result(None)

    def _widen(self, round: int) -> None:
        with self._lock:
            self._pauses = 0
            if round == self._round:
                self._window += 1 if self._window < self._threshold else 1 / self._window
                self._release()

    def _pause(self, fault: Fault, round: int) -> bool:
        """False if the call is to fail, and with it those that wait."""
        with self._lock:
            seconds, is_news = fault.retry_after, round == self._round
            if (seconds or 0) > LONGEST_RETRY_AFTER_S or (is_news and self._pauses >= PAUSES):
                while self._waiting:
                    if (turn := self._waiting.popleft()).set_running_or_notify_cancel():
                        turn.set_exception(CodedFault("transient", "RATE_LIMITED", str(fault)))
                return False
            if is_news:
                if seconds is None:
                    seconds = min(LONGEST_PAUSE_S, FIRST_PAUSE_S * 2**self._pauses)
                self._threshold = self._threshold if self._pauses else self._flying / 2
                self._round, self._pauses, self._window = round + 1, self._pauses + 1, 1
            if seconds and (until := time.monotonic() + seconds) > self._until:
                self._until = until
                timer = threading.Timer(seconds, self._resume, (until,))
                timer.daemon = True
                timer.start()
            return True

    def _resume(self, until: float) -> None:
        with self._lock:
            if until == self._until:
                self._until = 0.0
                self._release()


class Throttles:
    """One throttle for each model, since a fallback has limits of its own."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._by_model: dict[str, Throttle] = {}

    @contextmanager
    def shared(self) -> Iterator[None]:
        """By the calls that are made inside, and by the tasks that start there."""
        token = _SHARED.set(self)
        try:
            yield
        finally:
            _SHARED.reset(token)

    def of(self, model: str) -> Throttle:
        known = self._by_model
        return known.get(model) or known.setdefault(model, Throttle(self._operator))


_SHARED: ContextVar[Throttles | None] = ContextVar("throttles", default=None)


def throttle_for(model: str) -> Throttle | None:
    return shared.of(model) if (shared := _SHARED.get()) else None
