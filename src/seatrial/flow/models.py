"""The models of one workflow: a connection for each, opened once and shared by its calls."""

from contextlib import AsyncExitStack

from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.flow.definition import Flow
from seatrial.models.connection import Connection
from seatrial.models.model import Model
from seatrial.workflow.lint.host import DEFAULT_MODEL


class Models:
    """`usual` is the ordinary choice. With `overriding`, it answers every call."""

    def __init__(self, flow: Flow, usual: Connection, overriding: bool, operator: Operator) -> None:
        self.usual, self.overriding = usual, overriding
        self._flow, self._operator = flow, operator
        self._named: dict[str, Connection] = {}

    def named(self, name: Json) -> Connection:
        """Raises `SeatrialError` for what is no model's name."""
        usual = self.usual
        if self.overriding or name in (None, "", DEFAULT_MODEL, usual.model.name):
            return usual
        if (name := str(name)) not in self._named:
            like = usual.model
            model = Model(
                name, stream=like.stream, reasoning=like.reasoning, fallback=like.fallback
            )
            self._named[name] = Connection(model, usual.folders, self._operator, usual.agreed)
        return self._named[name]

    @property
    def foreseen(self) -> list[Connection]:
        """Those that some state could call, except where a template gives the name."""
        flow, names = self._flow, list[Json]()
        for invoke in (i for state in flow.machine.states.values() for i in state.invokes):
            if invoke.work != "invoke":
                settings = flow.machine.request(invoke.src) or invoke.raw.get("input")
                names.append(settings.get("model") if isinstance(settings, dict) else "{{")
            elif invoke.src in flow.agents:
                names.append(flow.agents[invoke.src][0].model)
        known = (name for name in names if self.overriding or "{{" not in str(name))
        return list(dict.fromkeys(map(self.named, known)))

    @property
    def title(self) -> str:
        return ", ".join(each.model.name for each in self.foreseen) or "no model"

    async def prepare(self) -> None:
        """Raises `SeatrialError`. No server is asked before every key is known to be there."""
        for connection in (foreseen := self.foreseen):
            connection.require_key()
        for connection in foreseen:
            await connection.prepare()

    async def aclose(self) -> None:
        async with AsyncExitStack() as stack:
            for connection in self._named.values():
                stack.push_async_exit(connection)
