"""Call a function that the library's user passed as a tool or as a check."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def name_of_function(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


async def call_function(function: Function, /, *args: object, **kwargs: object) -> Any:
    """A function that is not async runs in a thread, so that it holds up no other run."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result
