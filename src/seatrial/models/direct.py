"""A transport for httpx2 that reaches one server directly, with h11 on asyncio's own sockets.

httpx2's usual transport spends more CPU on a call than all the rest of a turn, and more the more
calls are in flight, because its pool looks at every connection for each. This one takes the
connection that was freed last, or opens another. Its callers bound the calls in flight.
"""

import asyncio
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import cast

import h11
import httpx2

KEEP_ALIVE_S = 5.0  # many servers drop a connection that has been idle for longer
NEXT_ADDRESS_S = 0.25  # RFC 8305: the wait before a host's next address is tried as well
MAX_HEAD_BYTES = 100 << 10


class _Line(asyncio.Protocol):
    """One connection, which carries one exchange at a time."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.idle_since: float | None = None
        self._http = h11.Connection(h11.CLIENT, MAX_HEAD_BYTES)
        self._arrived = asyncio.Event()
        self._closed = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.idle_since is None:
            self._http.receive_data(data)
            self._arrived.set()
        else:  # such as a 408, which must not pass for the next reply
            self.transport.abort()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._closed:
            self._closed, self._error = True, error
            self._arrived.set()

    def is_sound(self) -> bool:
        """The socket itself is asked, since a loop that was busy has not yet seen it close."""
        if self._closed or self.transport.is_closing():
            return False
        news = select.poll()
        news.register(self.transport.get_extra_info("socket"), select.POLLIN)
        return not news.poll(0)

    async def exchange(self, request: httpx2.Request) -> h11.Response:
        """Send all of `request`, and wait for the head of its response."""
        self.idle_since, send = None, self._http.send
        try:
            target, headers = request.url.raw_path, request.headers.raw
            head = send(h11.Request(method=request.method, target=target, headers=headers))
            whole = b"".join((head, send(h11.Data(request.content)), send(h11.EndOfMessage())))
        except h11.LocalProtocolError as error:
            raise httpx2.LocalProtocolError(str(error)) from error
        self.transport.write(whole)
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


class _Body(httpx2.AsyncByteStream):
    def __init__(self, line: _Line, release: Callable[[_Line], None]) -> None:
        self._line, self._release = line, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._line.body()

    async def aclose(self) -> None:
        self._release(self._line)


class Direct(httpx2.AsyncBaseTransport):
    """For requests whose bodies are bytes, on one event loop. `trust` is given for HTTPS.

    Nothing holds a server back, so a response must be read as it comes, or closed.
    """

    def __init__(self, host: str, port: int, trust: ssl.SSLContext | None, connect_s: float):
        self._host, self._port, self._trust, self._connect_s = host, port, trust, connect_s
        self._idle: deque[_Line] = deque()
        self._lines: set[_Line] = set()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        line = self._reuse() or await self._connect()
        try:
            head = await line.exchange(request)
        except BaseException:
            self._drop(line)
            raise
        headers, body = head.headers.raw_items(), _Body(line, self._release)
        return httpx2.Response(head.status_code, headers=headers, stream=body)

    async def aclose(self) -> None:
        self._idle.clear()
        while self._lines:
            self._lines.pop().transport.abort()
        await asyncio.sleep(0)  # the loop closes the sockets on its next round

    def _reuse(self) -> _Line | None:
        stale = time.monotonic() - KEEP_ALIVE_S
        while self._idle and (self._idle[0].idle_since or 0) < stale:
            self._drop(self._idle.popleft())
        while self._idle:
            if (line := self._idle.pop()).is_sound():
                return line
            self._drop(line)
        return None

    async def _connect(self) -> _Line:
        if self._trust:
            self._trust.set_alpn_protocols(["http/1.1"])
        connect = asyncio.get_running_loop().create_connection
        try:
            async with asyncio.timeout(self._connect_s):
                _, line = await connect(
                    _Line,
                    self._host,
                    self._port,
                    ssl=self._trust,
                    happy_eyeballs_delay=NEXT_ADDRESS_S,
                )
        except TimeoutError as error:
            raise httpx2.ConnectTimeout("") from error
        except (socket.gaierror, ssl.SSLError, UnicodeError) as error:
            raise httpx2.ConnectError(str(error)) from error
        except OSError as error:
            raise httpx2.ConnectError("All connection attempts failed") from error
        self._lines.add(line)
        return line

    def _release(self, line: _Line) -> None:
        if line.rest():
            self._idle.append(line)
        else:
            self._drop(line)

    def _drop(self, line: _Line) -> None:
        self._lines.discard(line)
        line.transport.abort()
