"""Have a model choose entries from their headers. Nothing here can fail a turn."""

import asyncio
import dataclasses
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.events import Replied
from seatrial.core.messages import Assistant, Request, User
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.memory.entry import Entry
from seatrial.models.connection import Connection, ModelFailure
from seatrial.models.model import Model
from seatrial.models.providers import EMBEDDED, LOCAL
from seatrial.prompts import prompt

MAX_CHOSEN = 5
PATIENCE = 60  # seconds; after them the choice is given up
MODEL_VARIABLE = "SEATRIAL_RECALL_MODEL"

_SCHEMA = {
    "type": "object",
    "properties": {"names": {"type": "array", "items": {"type": "string"}}},
    "required": ["names"],
    "additionalProperties": False,
}


class Choice(Struct, frozen=True):
    """`entries` has the best first. `reply` is the paid call to `model`, if there was one."""

    entries: tuple[Entry, ...] = ()
    reply: Replied | None = None
    model: str = ""
    failure: str | None = None


async def choose(
    question: str, offered: Sequence[Entry], connection: Connection, operator: Operator
) -> Choice:
    system = prompt("memory/choose", most=MAX_CHOSEN)
    request = Request(system, (User(question),), output_schema=_SCHEMA)
    try:
        async with AsyncExitStack() as stack:
            if model := _cheaper(connection.model):
                other = Connection(model, connection.folders, operator, False)
                connection = await stack.enter_async_context(other)
            # The embedded model starts at its first call, which the turn would wait for anyway.
            async with asyncio.timeout(None if connection.provider == EMBEDDED else PATIENCE):
                reply = await connection.complete(request)
    except ModelFailure as error:
        bill = Replied(message=Assistant(), cost=error.cost) if error.cost.usd else None
        return Choice((), bill, connection.model.name, error.reason)
    except SeatrialError as error:
        if connection.provider == EMBEDDED and not os.environ.get(MODEL_VARIABLE, "").strip():
            raise  # the run's own model cannot start, and a person is not asked about it twice
        return Choice(failure=str(error))
    except TimeoutError:
        return Choice((), None, connection.model.name, f"no answer came in {PATIENCE} seconds")
    entries = _named(reply.message.text, offered)
    failure = "the model's answer was not a list of names" if entries is None else None
    return Choice(
        entries or (), replace(reply, message=Assistant()), connection.model.name, failure
    )


def is_embedded(connection: Connection) -> bool:
    """Whether the embedded model would do the choosing for a run on `connection`."""
    if not (name := os.environ.get(MODEL_VARIABLE, "").strip()):
        return connection.provider == EMBEDDED
    return name.partition("/")[0] == LOCAL and not connection.model.base_url


def _cheaper(model: Model) -> Model | None:
    """On a server of the user's own, the name is that of another model there."""
    if not (name := os.environ.get(MODEL_VARIABLE, "").strip()):
        return None
    if not model.base_url:
        return Model(name)
    return dataclasses.replace(
        model, name=name, price=None, window=None, reasoning=None, fallback=None
    )


def _named(answer: str, offered: Sequence[Entry]) -> tuple[Entry, ...] | None:
    """In the model's order. A name that was not offered is passed over, and is never a path."""
    try:
        names = strict_json.parse(answer[answer.find("{") : answer.rfind("}") + 1]).get("names")
    except ValueError:
        return None
    if not isinstance(names, list):
        return None
    wanted = (name.removesuffix(".md") for name in names if isinstance(name, str))
    found = {e.key: e for name in wanted for e in offered if name in (e.key, e.name)}
    return tuple(found.values())[:MAX_CHOSEN]
