"""WebFetch: one page as text, under the sandbox's rules for hosts."""

import asyncio
import ssl
import zlib
from contextlib import suppress
from functools import cached_property
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2
from msgspec import Struct

from seatrial.core.version import VERSION
from seatrial.sandbox import Access
from seatrial.sandbox.hosts import (
    Host,
    HostRefused,
    HostRules,
    Resolver,
    parse_host,
    system_resolver,
)
from seatrial.tools.tool import Denied, Tool, ToolError
from seatrial.tools.web_text import Page, is_textual, page_text

MAX_BYTES = 5 << 20  # after decompression: several times the largest ordinary page
MAX_REDIRECTS = 10
MAX_URL_LENGTH = 4096
TIMEOUT_S = 30.0  # for the whole call, so a server that drips cannot hold it
CONNECT_S = 10.0
ERROR_EXCERPT = 2000  # characters: an error's reason comes first, and the rest is furniture

PORTS = {"http": 80, "https": 443}
HEADERS = {
    "User-Agent": f"seatrial/{VERSION}",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
    "Accept-Encoding": "gzip",
}


class Arguments(Struct):
    url: str


class Redirect(Struct, frozen=True):
    location: str


class WebFetch(Tool[Arguments]):
    """The caller has decided on the first host. A redirect may lead only to a listed one."""

    name = "WebFetch"
    description = "Fetch an http or https URL as text."
    arguments = Arguments
    contained = True  # a GET may be repeated after a crash

    def __init__(
        self,
        access: Access,
        *,
        resolver: Resolver = system_resolver,
        timeout: float = TIMEOUT_S,
    ) -> None:
        self._rules = HostRules(access.hosts, access.denied_hosts, resolver)
        self._timeout = timeout

    def read_only(self, arguments: Arguments) -> bool:
        return True

    def url(self, arguments: Arguments) -> str:
        """With its host spelt in the one way that rules are."""
        url, host = parse_url(arguments.url)
        return str(url.copy_with(host=host.name))

    def granted(self, arguments: Arguments) -> bool:
        return self._rules.lists(parse_url(arguments.url)[1])

    def validate(self, arguments: Arguments) -> None:
        parse_url(arguments.url)

    def permit(self, arguments: Arguments) -> None:
        if self._rules.denies(host := parse_url(arguments.url)[1]):
            raise Denied(f"{host} is a denied host.")

    async def call(self, arguments: Arguments, cap: int) -> str:
        try:
            async with asyncio.timeout(self._timeout):
                return await self._follow(*parse_url(arguments.url))
        except HostRefused as refusal:
            raise Denied(f"{refusal}.") from None
        except TimeoutError:
            raise ToolError(f"The page did not arrive within {self._timeout:g} s.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, zlib.error) as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise ToolError(f"The page could not be fetched: {reason}.") from None

    async def _follow(self, start: httpx2.URL, first: Host) -> str:
        url, host = start, first
        for _ in range(MAX_REDIRECTS + 1):
            answer = await self._get(url, host)
            if isinstance(answer, Page):
                text = await asyncio.to_thread(page_text, answer)
                if answer.status >= httpx2.codes.MULTIPLE_CHOICES:
                    raise ToolError(f"HTTP status {answer.status}.\n{text[:ERROR_EXCERPT]}".strip())
                return text if url == start else f"[Redirected to {url}]\n{text}"
            try:
                url, host = parse_url(str(url.join(answer.location)))
            except (ToolError, ValueError) as error:
                raise ToolError(f"The page redirects to a URL that is refused. {error}") from None
            if self._rules.denies(host):
                raise HostRefused(f"The page redirects to {host}, which is a denied host")
            if not (host.name == first.name or self._rules.lists(host)):
                return f"The page redirects to another host. To go on, fetch {url}"
        raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")

    async def _get(self, url: httpx2.URL, host: Host) -> Page | Redirect:
        if proxy := _proxy_for(url, host):
            # Behind a proxy a name often cannot be resolved here, which is no reason to refuse it.
            with suppress(OSError):
                await self._rules.addresses(host)
            return await self._request(url, url, proxy)
        *others, last = await self._rules.addresses(host)
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._request(url, url.copy_with(host=address), None)
        return await self._request(url, url.copy_with(host=last), None)

    async def _request(
        self, url: httpx2.URL, target: httpx2.URL, proxy: str | None
    ) -> Page | Redirect:
        """A bare transport keeps no cookies, follows no redirect and decompresses nothing."""
        # Plain HTTP does not wait for the certificates to load.
        trust = self._trust if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            transport = httpx2.AsyncHTTPTransport(verify=trust, proxy=proxy, trust_env=False)
        except (ValueError, ImportError, httpx2.InvalidURL):
            # The value may hold a password.
            raise ToolError("The proxy that the environment names cannot be used.") from None
        named = {} if proxy else {"sni_hostname": url.raw_host.decode().removesuffix(".")}
        request = httpx2.Request(
            "GET",
            target,
            headers=HEADERS | {"Host": url.netloc.decode()},
            extensions={"timeout": {"connect": CONNECT_S}, **named},
        )
        async with transport:
            response = await transport.handle_async_request(request)
            try:
                if response.has_redirect_location:
                    return Redirect(response.headers["Location"])
                return await _read(response, str(url))
            finally:
                await response.aclose()

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context()


def parse_url(text: str) -> tuple[httpx2.URL, Host]:
    """The URL and its normalised host, as WebFetch will use them. Raises `ToolError`."""
    if len(text) > MAX_URL_LENGTH:
        raise ToolError(f"The URL is longer than {MAX_URL_LENGTH} characters.")
    try:
        url = httpx2.URL(text.strip())
        if url.scheme not in PORTS or not url.host:
            raise ToolError("The URL must start with http:// or https:// and name a host.")
        if url.userinfo:
            raise ToolError("The URL cannot hold a user name or a password.")
        host = parse_host(url.netloc.decode())
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"The URL is not valid: {str(error).rstrip('.')}.") from None
    return url, Host(host.name, host.port or PORTS[url.scheme])


def _proxy_for(url: httpx2.URL, host: Host) -> str | None:
    if host.name == "localhost" or (host.address and host.address.is_loopback):
        return None  # a proxy would reach its own loopback
    proxies = getproxies_environment()
    proxy = (proxies.get(url.scheme) or proxies.get("all", "")).strip()
    if not proxy or proxy_bypass_environment(str(host), proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _read(response: httpx2.Response, url: str) -> Page:
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    coding = response.headers.get("Content-Encoding", "").strip().lower()
    if coding not in ("", "identity", "gzip", "x-gzip"):
        raise ToolError(f"The page is compressed as {coding[:40]!r}, which WebFetch cannot read.")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16) if "gzip" in coding else None
    body = bytearray()
    if is_textual(kind):
        async for chunk in response.aiter_raw():
            body += inflater.decompress(chunk, MAX_BYTES + 1 - len(body)) if inflater else chunk
            if len(body) > MAX_BYTES or (inflater and inflater.eof):
                break
    return Page(
        url=url,
        status=response.status_code,
        kind=kind,
        charset=response.charset_encoding,
        body=bytes(body[:MAX_BYTES]),
        cut=len(body) > MAX_BYTES,
    )
