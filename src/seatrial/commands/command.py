"""One row of the table. Its handler is imported when it runs, so that help is quick."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, Literal

from msgspec import Struct

from seatrial.commands.context import Context
from seatrial.commands.options import Parameters

EXAMPLE_RUN = "20260105-093000-0a1b2c3d4e"

Handler = Callable[[Any, Context], Awaitable[object]]


class Command(Struct, frozen=True, eq=False):
    """`handler` is `area.module:function`. Its return annotation is the type of the command's
    data. `examples` says what each command line does.

    A trait says what the command may do, with whichever options. `writes`: it changes files or
    stored state. `idempotent`: the same call again has no further effect. `destructive`: it
    deletes what nothing can bring back. `reaches_outside`: it calls a model or the network.
    `needs`: a person at a terminal, or a client that speaks a protocol on its streams.
    `bare`: its data is printed without an envelope. `instant`: its handler never waits, so the
    CLI loads no event loop for it.
    """

    name: str
    description: str
    parameters: type[Parameters]
    handler: str
    examples: dict[str, str]
    writes: bool = False
    idempotent: bool = True
    destructive: bool = False
    reaches_outside: bool = False
    needs: Literal["terminal", "client"] | None = None
    bare: bool = False
    instant: bool = False

    @property
    def supports_dry_run(self) -> bool:
        return "dry_run" in self.parameters.__struct_fields__

    @property
    def supports_json(self) -> bool:
        return self.needs is None

    @property
    def tool_name(self) -> str:
        return self.name.replace(" ", "_")

    def load(self) -> Handler:
        module, function = self.handler.split(":")
        handler: Handler = getattr(import_module(f"seatrial.commands.{module}"), function)
        return handler
