"""Call a function that the library's user passed as a tool or as a check."""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from seatrial.core.problem import SeatrialError

Function = Callable[..., Any]
_Marked = TypeVar("_Marked", bound=Function)

_READ_ONLY = "__seatrial_read_only__"
IDLE_THREADS = 32  # that wait for another call, since starting one costs more than most calls

_Inbox = SimpleQueue[Callable[[], None]]
_idle: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)  # a child has none of its parent's threads


def read_only(function: _Marked) -> _Marked:
    """Declare that a tool changes nothing.

    It may then run beside other such calls, in plan mode, and again after a crash.
    """
    if not callable(function):
        raise SeatrialError("INVALID_ARGUMENT", "`read_only` takes a function")
    try:
        setattr(function, _READ_ONLY, True)
    except (AttributeError, TypeError):  # a bound method or a built-in takes no attribute
        return cast(_Marked, read_only(partial(function)))
    return function


def is_read_only(function: Function) -> bool:
    marked = getattr(function, _READ_ONLY, False) is True
    return marked or (isinstance(function, partial) and is_read_only(function.func))


def unbound(function: Function) -> Function:
    """The function behind a `partial`, which has the name and the docstring."""
    return unbound(function.func) if isinstance(function, partial) else function


def name_of_function(function: Function) -> str:
    inner = unbound(function)
    return getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)


async def call_function(function: Function, /, *args: object, **kwargs: object) -> Any:
    """`sys.exit`, which argument parsers call, is the function's failure and not the program's.

    So is a cancellation that only reached something which the function awaited.
    """
    try:
        return await _call(function, *args, **kwargs)
    except SystemExit as error:
        raise RuntimeError(f"the function exited with `{error.code}`") from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) is None or task.cancelling():
            raise
        raise RuntimeError("what the function awaited was cancelled") from None


async def _call(function: Function, /, *args: object, **kwargs: object) -> Any:
    """A function that is not async runs in a thread, so that it holds up no other run.

    Nothing can stop a thread. So it is a daemon, and a run that is stopped leaves it behind.
    """
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await _in_a_thread(partial(function, *args, **kwargs))
    return await result if inspect.isawaitable(result) else result


def _in_a_thread(call: Callable[[], Any]) -> asyncio.Future[Any]:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    outcome = loop.create_future()

    def settle(setter: Callable[[Any], None], value: object) -> None:
        if not outcome.cancelled():
            setter(value)

    def work() -> None:
        try:
            ending = partial(settle, outcome.set_result, context.run(call))
        except StopIteration as error:  # no future can carry it
            failure = RuntimeError(f"the function raised {error!r}")
            ending = partial(settle, outcome.set_exception, failure)
        except BaseException as error:
            ending = partial(settle, outcome.set_exception, error)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ending)

    _free_thread().put(work)
    return outcome


def _free_thread() -> _Inbox:
    """No call waits for another, as it would in an executor, whose threads also delay the exit."""
    try:
        return _idle.pop()
    except IndexError:
        inbox: _Inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
        return inbox


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= IDLE_THREADS:
            return
        _idle.append(inbox)
