"""Most tests also run on the client of httpx2, which is the reference."""

import asyncio
import gzip
import random
import re
import socket
import struct
import threading
from contextlib import aclosing, suppress
from itertools import pairwise
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import httpx2
import pytest

from seatrial.models import direct, network
from seatrial.models.network import client_for, lean_client_for

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def hang_up(handler):
    handler.connection.shutdown(socket.SHUT_RDWR)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()


class _Handler(StreamRequestHandler):
    """For each request it plays the next list of the script: bytes to send, or things to do."""

    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with suppress(OSError, ValueError):
            while head := self._head():
                size = int(re.search(rb"Content-Length: (\d+)", head)[1])
                if self.server.is_deaf:
                    size = 0
                self.server.requests.append(head + self.rfile.read(size))
                for step in self.server.script.pop(0) if self.server.script else [OK]:
                    step(self) if callable(step) else self.wfile.write(step)
        self.server.left.set()

    def _head(self):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (line := self.rfile.readline()):
            head += line
        return head


class _Server(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64


@pytest.fixture
def peer():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.connections = [], [], 0
        server.left, server.is_deaf = threading.Event(), False
        server.url = f"http://127.0.0.1:{server.server_address[1]}/v1/é?a=b"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=[True, False], ids=["lean", "reference"])
def lean(request):
    return request.param


def using(peer, lean, action):
    async def main():
        async with aclosing((lean_client_for if lean else client_for)(peer.url)) as client:

            async def post(content=b"hi"):
                """What was read, and the kind of error that followed it."""
                body = b""
                if lean:
                    content = [content[at : at + 50_000] for at in range(0, len(content), 50_000)]
                try:
                    async with client.stream("POST", peer.url, content=content) as response:
                        async for chunk in response.aiter_bytes():
                            body += chunk
                except httpx2.HTTPError as error:
                    return body, type(error)
                return body, None

            async with asyncio.timeout(20):
                return await action(post)

    return asyncio.run(main())


async def twice(post):
    return [await post(), await post()]


def test_both_send_the_same_bytes(peer):
    large = random.Random(0).randbytes(3 << 20)

    async def action(post):
        await post()
        await post()
        await post(large)

    for lean in (True, False):
        peer.script = [[OK], [OK.replace(b"\r\n", b"\r\nSet-Cookie: node=7\r\n", 1)]]
        using(peer, lean, action)
    assert peer.requests[:3] == peer.requests[3:]
    assert peer.requests[2].endswith(large) and b"node=7" in peer.requests[2]


def _zipped(body):
    body = gzip.compress(body)
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body


@pytest.mark.parametrize(
    ("steps", "body", "error", "connections"),
    [
        ([OK], b"ok", None, 1),
        ([b"HTTP/1.1 100 Continue\r\n\r\n", OK], b"ok", None, 1),
        ([b"HTTP/1.1 204 No Content\r\n\r\n"], b"", None, 1),
        ([_zipped(b"text")], b"text", None, 1),
        ([OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)], b"ok", None, 2),
        ([b"HTTP/1.0 200 OK\r\n\r\nto the end", hang_up], b"to the end", None, 2),
        ([hang_up], b"", httpx2.RemoteProtocolError, 2),
        ([reset], b"", httpx2.ReadError, 2),
        ([b"SSH-2.0\r\n\r\n"], b"", httpx2.RemoteProtocolError, 2),
        ([b"HTTP/1.1 200 OK\r\nX: " + b"x" * (1 << 20)], b"", httpx2.RemoteProtocolError, 2),
        ([OK[:-1], hang_up], b"o", httpx2.RemoteProtocolError, 2),
        ([CHUNKED + b"1\r\na\r\n", hang_up], b"a", httpx2.RemoteProtocolError, 2),
        ([CHUNKED + b"1\r\na\r\nnonsense\r\n"], b"a", httpx2.RemoteProtocolError, 2),
    ],
    ids=lambda value: "steps" if isinstance(value, list) else None,
)
def test_a_response_leaves_the_next_one_unharmed(peer, lean, steps, body, error, connections):
    peer.script = [steps]
    assert using(peer, lean, twice) == [(body, error), (b"ok", None)]
    assert peer.connections == connections


@pytest.mark.parametrize("seed", range(5))
def test_a_body_may_be_split_anywhere(peer, lean, seed):
    rng = random.Random(seed)
    chunks = [rng.randbytes(rng.choice([1, 30, 70_000])) for _ in range(12)]
    wire = CHUNKED + b"".join(b"%x\r\n%b\r\n" % (len(c), c) for c in [*chunks, b""])
    cuts = [0, *sorted(rng.sample(range(len(wire)), 20)), len(wire)]
    peer.script = [[wire[start:end] for start, end in pairwise(cuts)]]
    assert using(peer, lean, twice) == [(b"".join(chunks), None), (b"ok", None)]
    assert peer.connections == 1


@pytest.mark.parametrize("busy", [True, False], ids=["unseen", "seen"])
@pytest.mark.parametrize("step", [hang_up, b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"])
def test_a_connection_that_the_server_gave_up_is_not_used(peer, lean, step, busy):
    read, given_up = threading.Event(), threading.Event()
    peer.script = [[OK, lambda _: read.wait(20), step, lambda _: given_up.set()]]

    async def action(post):
        await post()
        read.set()
        given_up.wait(20) if busy else await asyncio.to_thread(given_up.wait, 20)
        return await post()

    assert using(peer, lean, action) == (b"ok", None)
    assert peer.connections == 2


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_server_may_not_read_a_large_body(peer, hangs_up, caplog):
    over, peer.is_deaf = threading.Event(), True
    peer.script = [[reset] if hangs_up else [OK, lambda _: over.wait(20), reset]]
    result = using(peer, True, lambda post: post(bytes(32 << 20)))
    over.set()
    assert result == ((b"", httpx2.ReadError) if hangs_up else (b"ok", None))
    assert not caplog.records


def test_bytes_beyond_a_response_do_not_pass_for_the_next(peer):
    peer.script = [[OK + OK.replace(b"ok", b"no")]]
    assert using(peer, True, twice) == [(b"ok", None)] * 2


def test_a_connection_that_has_been_idle_for_long_is_not_used(peer, monkeypatch):
    monkeypatch.setattr(direct, "KEEP_ALIVE_S", -1)
    assert using(peer, True, twice) == [(b"ok", None)] * 2
    assert peer.connections == 2


@pytest.mark.parametrize("sent", [b"", OK[:-1]])
def test_a_cancelled_call_hangs_up(peer, lean, sent):
    begun = threading.Event()
    peer.script = [[sent, lambda _: begun.set()]]

    async def action(post):
        call = asyncio.create_task(post())
        await asyncio.to_thread(begun.wait, 20)
        call.cancel()
        assert await asyncio.to_thread(peer.left.wait, 20)
        return await post()

    assert using(peer, lean, action) == (b"ok", None)


def test_calls_at_once_each_have_a_connection_and_keep_it(peer, lean):
    together = threading.Barrier(16)
    peer.script = [[lambda _: together.wait(20), OK]] * 32

    async def action(post):
        return [await asyncio.gather(*(post() for _ in range(16))) for _ in range(2)]

    assert using(peer, lean, action) == [[(b"ok", None)] * 16] * 2
    assert peer.connections == 16


def test_closing_the_client_hangs_up(peer, lean):
    using(peer, lean, twice)
    assert peer.left.wait(20)


def test_a_handshake_that_gets_no_answer_times_out(lean, monkeypatch):
    monkeypatch.setattr(network, "CONNECT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        peer = SimpleNamespace(url=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        assert using(peer, lean, lambda post: post()) == (b"", httpx2.ConnectTimeout)
