"""Turn Ctrl-C, SIGTERM and a closed terminal into an orderly end."""

import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_Result = TypeVar("_Result")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL_SECONDS = 0.01  # what each wait for a thread may then cost

received: list[int] = []
"""The signals that came, in order."""


@contextmanager
def interruptible() -> Iterator[None]:
    """For code that blocks on a person or a pipe, where a cancellation could never land."""

    def interrupt(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    with _handled_by(interrupt):
        yield


def run_until_signal(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """The first signal cancels the work, which then cleans up. A third one ends it at once."""
    import asyncio

    async def guarded() -> _Result:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        if not _can_be_woken():
            _poll(loop)

        def cancel(number: int, _: FrameType | None) -> None:
            is_first = not received  # the next one may run this handler within itself
            received.append(number)
            if len(received) > 2:
                raise KeyboardInterrupt
            if task and is_first:
                task.cancel()
                loop.call_soon_threadsafe(lambda: None)  # wakes the loop

        with _handled_by(cancel):
            return await work()

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def run_at_once(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """For work that never waits. Importing asyncio would take a fifth of such a command's time."""
    try:
        next(work().__await__())
    except StopIteration as done:
        result: _Result = done.value
        return result
    raise AssertionError("the work waits, so it needs an event loop")


def forgive() -> bool:
    """Let the next Ctrl-C be a first one again. False if another signal asks for the end."""
    if any(number != signal.SIGINT for number in received):
        return False
    received.clear()
    return True


def _can_be_woken() -> bool:
    """Signals and threads wake a loop with `send`, which another program's sandbox may forbid."""
    import socket

    near, far = socket.socketpair()
    with near, far:
        try:
            near.send(b".")
        except PermissionError:
            return False
    return True


def _poll(loop: "AbstractEventLoop") -> None:
    loop.call_later(_POLL_SECONDS, _poll, loop)


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    # `nohup` ignores SIGHUP on purpose.
    numbers = [n for n in _SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
