"""One row of the table. Its handler is imported when it runs, so that help is quick."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from msgspec import Struct

from seatrial.commands.context import Context
from seatrial.commands.options import Parameters

EXAMPLE_RUN = "20260105-093000-0a1b2c3d4e"

Handler = Callable[[Any, Context], Awaitable[object]]


class Command(Struct, frozen=True):
    """`handler` is `module:function`. Its return annotation is the type of the command's data."""

    name: str
    description: str
    parameters: type[Parameters]
    handler: str
    examples: tuple[str, ...]

    def load(self) -> Handler:
        module, function = self.handler.split(":")
        handler: Handler = getattr(import_module(f"seatrial.commands.{module}"), function)
        return handler
