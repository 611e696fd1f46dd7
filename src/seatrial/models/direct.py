"""A lean client for a server that is reached without a proxy. It sends what httpx2's would.

httpx2's client spends more CPU on a call than all the rest of a turn, and more the more calls are
in flight, because its pool looks at every connection for each. This one takes the connection that
was freed last, or opens another. httpx2 still makes the headers, keeps cookies and decompresses.
"""

import asyncio
import os
import socket
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import h11
import httpx2

from seatrial.models.line import Headers, Line

KEEP_ALIVE_S = 5.0  # many servers drop a connection that has been idle for longer
NEXT_ADDRESS_S = 0.25  # RFC 8305: the wait before a host's next address is tried as well


class Response(httpx2.AsyncByteStream):
    """The names of `headers` are in lower case. Iterating gives the body as it was sent."""

    def __init__(self, head: h11.Response, line: Line) -> None:
        self.status_code, self._head, self._line = head.status_code, head, line
        self.headers = {name.decode(): text.decode("latin-1") for name, text in head.headers}

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._line.body()

    def aiter_bytes(self) -> AsyncIterator[bytes]:
        return self.in_full().aiter_bytes() if "content-encoding" in self.headers else aiter(self)

    def in_full(self, request: httpx2.Request | None = None) -> httpx2.Response:
        headers = self._head.headers.raw_items()
        return httpx2.Response(self.status_code, headers=headers, stream=self, request=request)


class Direct:
    """For one event loop, whose callers bound the calls in flight. `trust` is given for HTTPS.

    `headers` go with every request, and must be set before the first.
    """

    def __init__(self, host: str, port: int, trust: ssl.SSLContext | None, connect_s: float):
        self._host, self._port, self._trust, self._connect_s = host, port, trust, connect_s
        self._builder = httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self.headers, self.is_closed = self._builder.headers, False
        self._latest: tuple[str, bytes, Headers] | None = None  # a URL, its target and headers
        self._idle: deque[Line] = deque()
        self._lines: set[Line] = set()

    @asynccontextmanager
    async def stream(
        self, method: str, url: str, *, content: Sequence[bytes] = ()
    ) -> AsyncIterator[Response]:
        """`content` is the body, in pieces."""
        assert not self.is_closed, "nothing would close another connection"
        target, headers = self._head(url)
        if content:
            headers = [*headers, (b"Content-Length", b"%d" % sum(map(len, content)))]
        line = self._reuse() or await self._connect()
        try:
            response = Response(await line.exchange(method, target, headers, content), line)
            if "set-cookie" in response.headers:
                self._builder.cookies.extract_cookies(response.in_full(httpx2.Request(method, url)))
            yield response
        finally:
            self._release(line)

    async def aclose(self) -> None:
        self.is_closed = True
        self._idle.clear()
        while self._lines:
            self._lines.pop().transport.abort()
        await asyncio.sleep(0)  # the loop closes the sockets on its next round

    def _head(self, url: str) -> tuple[bytes, Headers]:
        """Of a request without a body. Cookies expire, so with any it is made anew."""
        if self._latest and self._latest[0] == url and not self._builder.cookies:
            return self._latest[1:]
        request = self._builder.build_request("GET", url)
        head = request.url.raw_path, request.headers.raw
        self._latest = None if self._builder.cookies else (url, *head)
        return head

    def _reuse(self) -> Line | None:
        stale = time.monotonic() - KEEP_ALIVE_S
        while self._idle and (self._idle[0].idle_since or 0) < stale:
            self._drop(self._idle.popleft())
        while self._idle:
            if (line := self._idle.pop()).is_sound():
                return line
            self._drop(line)
        return None

    async def _connect(self) -> Line:
        if self._trust:
            self._trust.set_alpn_protocols(["http/1.1"])
        connect = asyncio.get_running_loop().create_connection
        try:
            async with asyncio.timeout(self._connect_s):
                _, line = await connect(
                    Line,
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
            why = os.strerror(error.errno) if error.errno else "none of its addresses answered"
            raise httpx2.ConnectError(why) from error
        self._lines.add(line)
        return line

    def _release(self, line: Line) -> None:
        if line.rest():
            self._idle.append(line)
        else:
            self._drop(line)

    def _drop(self, line: Line) -> None:
        self._lines.discard(line)
        line.transport.abort()
