"""The SDK's transport on our wire, which also lets an update be sent without awaiting."""

import json
from collections.abc import Callable

from acp import RequestError
from acp import schema as s
from pydantic import BaseModel

from seatrial.core.messages import Json
from seatrial.frontends.wire import Wire
from seatrial.models.codecs.encoding import mended


class Link:
    """`greetings` has, by session, what must follow the response that first names it."""

    def __init__(self, wire: Wire) -> None:
        self.greetings: dict[str, Callable[[], None]] = {}
        self._wire, self._lines = wire, aiter(wire)

    def update(self, session_id: str, update: BaseModel) -> None:
        notice = s.SessionNotification.model_validate({"sessionId": session_id, "update": update})
        params = notice.model_dump(mode="json", by_alias=True, exclude_none=True)
        self._send({"jsonrpc": "2.0", "method": "session/update", "params": params})

    async def send(self, message: dict[str, Json]) -> None:
        self._send(message)
        if greet := self.greetings.pop((message.get("result") or {}).get("sessionId", ""), None):
            greet()

    async def receive(self) -> dict[str, Json] | None:
        async for line in self._lines:
            try:
                message = mended(json.loads(line))
            except (ValueError, RecursionError):
                self._refuse(RequestError.parse_error())
                continue
            if not (isinstance(message, dict) and isinstance(message.get("method", ""), str)):
                self._refuse(RequestError.invalid_request())
                continue
            return message
        return None

    async def close(self) -> None:
        """The wire outlives it."""

    def _refuse(self, error: RequestError) -> None:
        self._send({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})

    def _send(self, message: dict[str, Json]) -> None:
        self._wire.send(json.dumps(message, separators=(",", ":"), default=str) + "\n")
