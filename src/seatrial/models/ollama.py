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
# The model may be unloaded before we look, but some servers never tell, and each look takes time.
_LOOKS = 3


class CutGuard:
    """The window is chosen as a model is loaded, so it can be learnt only after a reply."""

    def __init__(self, name: str, room: Room) -> None:
        self._name, self._room = name, room
        self._window: int | None = None
        self._looks = 0

    async def require_read_whole(
        self, transport: Transport, request: Request, usage: Usage, wasted: Waste
    ) -> None:
        """Raises an overflow for the reply that `usage` belongs to, which `wasted` then gains."""
        # Before a refusal too, since the user may have followed the remedy meanwhile.
        if self._was_cut(request, usage) or (self._window is None and self._looks < _LOOKS):
            self._window = await self._loaded_window(transport) or self._window
            self._looks += 1
            self._room.take_window(self._window)
        if (window := self._window) and self._was_cut(request, usage):
            wasted.append((usage, False))
            if listener := LISTENER.get():
                listener.take_back()
            fault = Fault("overflow", f"Ollama cut the prompt to {window:,} tokens ({REMEDY})")
            fault.window = window
            raise fault

    def _was_cut(self, request: Request, usage: Usage) -> bool:
        """It drops the oldest messages first, of which no count tells, then cuts the last one."""
        if (window := self._window) is None:
            return False
        may_drop = len(request.messages) > 1
        return usage.input_tokens >= window or (may_drop and request.tokens > window)

    async def _loaded_window(self, transport: Transport) -> int | None:
        with suppress(Fault, TimeoutError):
            async with asyncio.timeout(PATIENCE_S):
                _, body = await transport.get("/api/ps", at_root=True)
            if (page := read_page(body)) and (entry := judge(self._name, page.entries).entry):
                return entry.window
        return None
