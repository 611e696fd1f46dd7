"""Send one request over HTTP, with the only layer of retries."""

import asyncio
import ipaddress
import random
import ssl
from collections.abc import Callable
from functools import cache

import httpx2

from seatrial.core.operator import Operator
from seatrial.core.version import VERSION
from seatrial.models import openai_chat
from seatrial.models.sse import EventStream
from seatrial.models.wire import Fault, Reply

ATTEMPTS = 4
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 20.0
LONGEST_RETRY_AFTER_S = 120.0  # a longer one is an outage, which the operator should hear of
CONNECT_S = 10.0
IDLE_S = 900.0  # between events: a local model may read for many minutes before its first token
MAX_REPLY_BYTES = 64 << 20


class Transport:
    def __init__(self, base_url: str, key: str | None, operator: Operator) -> None:
        url = httpx2.URL(base_url)
        self.url = url.copy_with(path=url.path.rstrip("/") + openai_chat.PATH)
        self._operator = operator
        self._key = key
        headers = {"content-type": "application/json", "user-agent": f"seatrial/{VERSION}"}
        local = _is_loopback(url.host)
        self._client = httpx2.AsyncClient(
            headers=headers | ({"authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx2.Timeout(None, connect=CONNECT_S),
            verify=_certificates(),
            trust_env=not local,  # a proxy cannot reach our loopback
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(self, body: bytes, decoder: Callable[[], openai_chat.Decoder]) -> Reply:
        """Raises `Fault`, whose text never holds the key. Partial output is discarded."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return await self._attempt(body, decoder())
            except Fault as fault:
                text = str(fault).replace(self._key, "[key]") if self._key else str(fault)
                backoff = random.uniform(0, min(LONGEST_WAIT_S, FIRST_WAIT_S * 2 ** (attempt - 1)))
                wait = backoff if fault.retry_after is None else fault.retry_after
                if fault.kind != "transient" or attempt == ATTEMPTS or wait > LONGEST_RETRY_AFTER_S:
                    raise Fault(fault.kind, text) from None
                self._operator.note("info", "RETRY", f"{text}; trying again in {wait:.1f} s")
                await asyncio.sleep(wait)

    async def _attempt(self, body: bytes, decoder: openai_chat.Decoder) -> Reply:
        try:
            async with (
                asyncio.timeout(IDLE_S) as idle,
                self._client.stream("POST", self.url, content=body) as response,
            ):
                await _read(response, decoder, idle)
        except TimeoutError:
            raise Fault("transient", f"nothing came for {IDLE_S:g} s") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Fault("transient", f"no connection could be made ({_why(error)})") from None
        except httpx2.HTTPError as error:
            if not decoder.done:
                raise Fault("transient", f"the connection broke ({_why(error)})") from None
        return decoder.reply()


async def _read(
    response: httpx2.Response, decoder: openai_chat.Decoder, idle: asyncio.Timeout
) -> None:
    streamed = response.is_success and "event-stream" in response.headers.get("content-type", "")
    stream, whole, size = EventStream(), bytearray(), 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise Fault("rejected", f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
        if not streamed:
            whole += chunk
        elif events := stream.feed(chunk):
            idle.reschedule(asyncio.get_running_loop().time() + IDLE_S)
            for event in events:
                decoder.feed(event)
    if not response.is_success:
        fault = openai_chat.decode_error(response.status_code, bytes(whole))
        after = response.headers.get("retry-after", "")
        fault.retry_after = float(after) if after.replace(".", "", 1).isdecimal() else None
        raise fault
    for event in stream.close() if streamed else [bytes(whole)]:
        decoder.feed(event)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes tens of milliseconds, so every run of a process shares one set."""
    return httpx2.create_ssl_context()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _why(error: Exception) -> str:
    return str(error) or type(error).__name__
