"""One HTTP/1.1 connection: h11 on an asyncio socket. Its errors are those of httpx2."""

import asyncio
import select
import time
from collections.abc import AsyncIterator, Sequence
from typing import cast

import h11
import httpx2

MAX_HEAD_BYTES = 100 << 10
_JOINED_BYTES = 256 << 10  # a larger body costs more to copy than a write of each piece does

Headers = list[tuple[bytes, bytes]]


class Line(asyncio.Protocol):
    """It carries one exchange at a time. Nothing holds the server back, so read as it comes."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.idle_since: float | None = None
        self._http = h11.Connection(h11.CLIENT, MAX_HEAD_BYTES)
        self._arrived = asyncio.Event()
        self._may_write = asyncio.Event()
        self._may_write.set()
        self._closed = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def pause_writing(self) -> None:
        self._may_write.clear()

    def resume_writing(self) -> None:
        self._may_write.set()

    def data_received(self, data: bytes) -> None:
        if self.idle_since is None:
            self._http.receive_data(data)
            self._may_write.set()
            self._arrived.set()
        else:  # such as a 408, which must not pass for the next reply
            self.transport.abort()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._closed:
            self._closed, self._error = True, error
            self._may_write.set()
            self._arrived.set()

    def is_sound(self) -> bool:
        """The socket itself is asked, since a loop that was busy has not yet seen it close."""
        if self._closed or self.transport.is_closing():
            return False
        news = select.poll()
        news.register(self.transport.get_extra_info("socket"), select.POLLIN)
        return not news.poll(0)

    async def exchange(
        self, method: str, target: bytes, headers: Headers, body: Sequence[bytes]
    ) -> h11.Response:
        """Send a whole request, and wait for the head of its response."""
        self.idle_since, send = None, self._http.send_with_data_passthrough
        try:
            head = h11.Request(method=method, target=target, headers=headers)
            events: tuple[h11.Event, ...] = (head, *map(h11.Data, body), h11.EndOfMessage())
            parts = [part for event in events for part in send(event) or ()]
        except h11.LocalProtocolError as error:
            raise httpx2.LocalProtocolError(str(error)) from error
        if sum(map(len, body)) < _JOINED_BYTES:
            self.transport.write(b"".join(parts))
        else:
            await self._pour(parts)
        while not isinstance(event := self._next(), h11.Response):
            if event is h11.NEED_DATA:
                await self._more()
        return event

    async def body(self) -> AsyncIterator[bytes]:
        """Chunks that arrived together are given together, and before any error behind them."""
        while self._http.their_state is h11.SEND_BODY:
            chunks = []
            try:
                while isinstance(event := self._next(), h11.Data):
                    chunks.append(event.data)
            except httpx2.RemoteProtocolError:
                yield b"".join(chunks)
                raise
            if chunks:
                yield b"".join(chunks)
            if event is h11.NEED_DATA:
                await self._more()

    def rest(self) -> bool:
        """Get ready for another exchange. Says whether there can be one."""
        http = self._http
        if not (http.our_state is http.their_state is h11.DONE) or http.trailing_data[0]:
            return False
        http.start_next_cycle()
        self.idle_since = time.monotonic()
        return True

    async def _pour(self, parts: Sequence[bytes]) -> None:
        """Only as fast as the socket takes them, since asyncio would copy all that it does not."""
        self._arrived.clear()
        for part in parts:
            if not self._arrived.is_set():  # a server that answers early may never read the rest
                await self._may_write.wait()
            if self._closed:
                return
            self.transport.write(memoryview(part))
            # Any delay above zero lets the loop first report an early answer, or a failed write.
            await asyncio.sleep(1e-9)

    def _next(self) -> object:
        try:
            return self._http.next_event()
        except h11.RemoteProtocolError as error:
            raise httpx2.RemoteProtocolError(str(error)) from error

    async def _more(self) -> None:
        if not self._closed:
            await self._arrived.wait()
        if self._arrived.is_set():  # h11 has not been asked since
            self._arrived.clear()
        elif self._error:
            raise httpx2.ReadError(str(self._error)) from self._error
        elif self._http.their_state is h11.SEND_RESPONSE:
            raise httpx2.RemoteProtocolError("Server disconnected without sending a response.")
        else:
            self._http.receive_data(b"")  # h11 knows whether the body may end here
