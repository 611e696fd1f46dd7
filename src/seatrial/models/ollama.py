"""Ollama cuts a prompt that is too long for its window, and answers as if it had read it all."""

import asyncio
from contextlib import suppress

from seatrial.core.budget import Usage
from seatrial.core.messages import Request
from seatrial.models.catalogue import judge, read_page
from seatrial.models.listening import LISTENER
from seatrial.models.negotiation import Waste
from seatrial.models.preflight import PATIENCE_S
from seatrial.models.room import Room
from seatrial.models.transport import Transport
from seatrial.models.wire import Fault

REMEDY = "set a larger `OLLAMA_CONTEXT_LENGTH` for the server, or `num_ctx` in the Modelfile"


class CutGuard:
    """The window is chosen as a model is loaded, so it can be learnt only after a reply."""

    def __init__(self, name: str, room: Room) -> None:
        self._name, self._room = name, room
        self._window: int | None = None
        self._asks = True

    async def require_read_whole(
        self, transport: Transport, request: Request, usage: Usage, wasted: Waste
    ) -> None:
        """Raises an overflow for the reply that `usage` belongs to, which `wasted` then gains."""
        if self._asks:
            self._window, self._asks = await self._loaded_window(transport), False
            self._room.take_window(self._window)
        if (window := self._window) is None:
            return
        # It drops the oldest messages first, of which no count tells, and then cuts the last one.
        if usage.input_tokens >= window or (len(request.messages) > 1 and request.tokens > window):
            wasted.append((usage, False))
            if listener := LISTENER.get():
                listener.take_back()
            fault = Fault("overflow", f"Ollama cut the prompt to {window:,} tokens ({REMEDY})")
            fault.window = window
            raise fault

    async def _loaded_window(self, transport: Transport) -> int | None:
        with suppress(Fault, TimeoutError):
            async with asyncio.timeout(PATIENCE_S):
                _, body = await transport.get("/api/ps", at_root=True)
            if (page := read_page(body)) and (entry := judge(self._name, page.entries).entry):
                return entry.window
        return None
