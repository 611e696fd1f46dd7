"""Send one request over HTTP, in any codec, and read its reply whole or as a stream."""

import asyncio
import re
from contextlib import AbstractAsyncContextManager

import httpx2
import msgspec

from seatrial.core.messages import Request
from seatrial.core.version import VERSION
from seatrial.models import channel, direct
from seatrial.models.address import join, root_of
from seatrial.models.codecs.errors import fault_in
from seatrial.models.failure import CodedFault, redirect_fault, tls_fault, with_status
from seatrial.models.listening import LISTENER
from seatrial.models.network import lean_client_for
from seatrial.models.retries import retry_after
from seatrial.models.room import BYTES_PER_TOKEN
from seatrial.models.sse import EventStream
from seatrial.models.wire import Codec, Decoder, Encoded, Fault, Reply, Target

# A reply that is complete waits this long for the end of its body, which frees the connection.
LINGER_S = 1.0
MAX_REPLY_BYTES = 64 << 20

# Events that say only that the connection is open, and nothing about the model.
_PING = re.compile(
    rb'\s*(\{\s*("type"\s*:\s*"(ping|keep.?alive|heartbeat)"[^{}]*)?\}|ping|keep.?alive)?\s*'
)
_ENVELOPE_BYTES = 300  # what stands around the text of one event
_PROXY_REFUSAL = re.compile(r"40[1-7]\b")

Response = direct.Response | httpx2.Response


class _Metered:
    """A decoder that keeps a rough count of tokens, since a reply that breaks off is billed too."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.done, self.tokens = False, 0

    def feed(self, data: bytes) -> None:
        self._decoder.feed(data)
        self.done = self._decoder.done
        self.tokens += max(1, (len(data) - _ENVELOPE_BYTES) // BYTES_PER_TOKEN)

    def reply(self) -> Reply:
        return self._decoder.reply()


class Transport:
    def __init__(self, codec: Codec, base_url: str) -> None:
        self._codec, self.base_url = codec, base_url
        self._client: direct.Direct | httpx2.AsyncClient | None = None

    def encode(self, request: Request, target: Target) -> Encoded:
        return self._codec.encode(request, target)

    def preview(self, encoded: Encoded, placeholder: str | None) -> channel.Preview:
        url, body = join(self.base_url, encoded.path), msgspec.json.decode(encoded.body)
        return channel.Preview("POST", url, self._headers(placeholder), body)

    async def open(self, key: str | None) -> None:
        self._client = lean_client_for(self.base_url)
        self._client.headers.update(self._headers(key))

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def attempt(self, request: Request, encoded: Encoded) -> Reply:
        decoder = _Metered(self._codec.decoder(request))
        try:
            return await self._attempt(encoded, decoder)
        except Fault as fault:
            fault.streamed = decoder.tokens
            if listener := LISTENER.get():
                listener.take_back()
            raise

    async def _attempt(self, encoded: Encoded, decoder: Decoder) -> Reply:
        assert self._client, "the transport is open"
        url = join(self.base_url, encoded.path)
        exchange: AbstractAsyncContextManager[Response]
        if isinstance(self._client, direct.Direct):
            exchange = self._client.stream("POST", url, content=encoded.pieces)
        else:
            exchange = self._client.stream("POST", url, content=encoded.body)
        try:
            async with asyncio.timeout(channel.IDLE_S) as idle, exchange as response:
                if response.status_code // 100 != 2:
                    raise await self._refusal(response, encoded.size)
                await _read(response, decoder, idle)
        except TimeoutError:
            if not decoder.done:
                said = f"nothing came for {channel.IDLE_S:g} s"
                raise CodedFault("transient", "TIMEOUT", said) from None
        except (httpx2.HTTPError, OSError) as error:
            if not decoder.done:
                raise _network_fault(error) from None
        return decoder.reply()

    async def get(self, path: str, *, at_root: bool = False) -> tuple[int, bytes]:
        """The status and body of one attempt. Raises `Fault` if there are none."""
        assert self._client, "the transport is open"
        url = join(root_of(self.base_url) if at_root else self.base_url, path)
        try:
            async with self._client.stream("GET", url) as response:
                return response.status_code, await _whole(response)
        except (httpx2.HTTPError, OSError) as error:
            raise _network_fault(error) from None

    def _headers(self, key: str | None) -> dict[str, str]:
        own = {"content-type": "application/json", "user-agent": f"seatrial/{VERSION}"}
        return own | self._codec.headers(key)

    async def _refusal(self, response: Response, sent: int) -> Fault:
        status = response.status_code
        if status // 100 == 3:  # following it could hand the key to another host
            return redirect_fault(status, response.headers.get("location"))
        try:
            body = await _whole(response)
        except httpx2.HTTPError:  # the status still says whether to try again
            body = b""
        fault = with_status(fault_in(status, body, sent), status)
        if (wait := retry_after(response.headers)) is not None:
            fault.retry_after = wait
        return fault


async def _read(response: Response, decoder: Decoder, idle: asyncio.Timeout) -> None:
    stream = EventStream()
    if "event-stream" not in response.headers.get("content-type", "").lower():
        body = await _whole(response)
        if not body.lstrip().startswith((b"data:", b"event:", b":")):  # some mislabel a stream
            decoder.feed(body)
            return
        _feed(decoder, stream.feed(body))
    else:
        clock, size = asyncio.get_running_loop().time, 0
        async for chunk in response.aiter_bytes():
            _require_size(size := size + len(chunk))
            if _feed(decoder, stream.feed(chunk)):
                idle.reschedule(clock() + (LINGER_S if decoder.done else channel.IDLE_S))
    _feed(decoder, stream.close())


def _feed(decoder: Decoder, events: list[bytes]) -> bool:
    """Whether any of `events` showed that the model is at work."""
    progress = False
    for event in events:
        if not decoder.done and not _PING.fullmatch(event):
            decoder.feed(event)
            progress = True
    return progress


async def _whole(response: Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        _require_size(len(body))
    return bytes(body)


def _require_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise Fault("rejected", f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")


def _network_fault(error: Exception) -> Fault:
    why = str(error) or type(error).__name__
    if isinstance(error, httpx2.ProxyError):
        said = f"the proxy made no connection ({why})"
        lasting = _PROXY_REFUSAL.match(why)
        return CodedFault("authorless" if lasting else "transient", "PROXY_ERROR", said)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        said = f"no connection could be made ({why})"
        return tls_fault(error) or CodedFault("transient", "NETWORK_ERROR", said)
    return CodedFault("transient", "NETWORK_ERROR", f"the connection broke ({why})")
