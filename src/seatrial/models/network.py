"""An HTTP client that follows the usual variables for proxies and certificates."""

import ipaddress
import os
import ssl
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from urllib.request import getproxies

import httpx2

from seatrial.core.problem import SeatrialError
from seatrial.models.address import is_loopback
from seatrial.models.direct import Direct
from seatrial.store.extras import install_command

CONNECT_S = 10.0

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PORTS = {"http": 80, "https": 443}


def client_for(base_url: str) -> httpx2.AsyncClient:
    """Raises `SeatrialError` for a bad value in a variable that bears on this server."""
    via = proxy_for(url := _parsed(base_url))
    proxy = via and httpx2.Proxy(via, ssl_context=_trust() if via.scheme == "https" else None)
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=CONNECT_S),
        verify=_trust() if url.scheme == "https" else _no_trust(),
        proxy=proxy,
        trust_env=False,
    )


def lean_client_for(base_url: str) -> Direct | httpx2.AsyncClient:
    """As `client_for`, at far less CPU a call unless a proxy is in the way."""
    if proxy_for(url := _parsed(base_url)):
        return client_for(base_url)
    trust = _trust() if url.scheme == "https" else None
    return Direct(url.raw_host.decode(), url.port or _PORTS[url.scheme], trust, CONNECT_S)


def _parsed(base_url: str) -> httpx2.URL:
    try:
        return httpx2.URL(base_url)
    except (httpx2.InvalidURL, ValueError) as error:
        raise SeatrialError("INVALID_ARGUMENT", f"the base URL is not valid: {error}") from None


def proxy_for(url: httpx2.URL) -> httpx2.URL | None:
    if is_loopback(url.host):  # a proxy cannot reach our loopback
        return None
    settings = getproxies()
    scheme = next((name for name in (url.scheme, "all") if settings.get(name, "").strip()), None)
    exempt = settings.get("no", "").lower().replace(",", " ").split()
    if scheme is None or any(_covers(entry, url) for entry in exempt):
        return None
    variable = f"{scheme}_proxy" if os.environ.get(f"{scheme}_proxy") else f"{scheme}_proxy".upper()
    return _proxy_url(variable, settings[scheme].strip())


def _covers(entry: str, url: httpx2.URL) -> bool:
    """An entry of `NO_PROXY` is `*`, a range of addresses, or a host or domain with any port."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{url.port or _PORTS[url.scheme]}").strip("[]").lstrip("*.")
    return entry == "*" or url.host == name or url.host.endswith(f".{name}")


def _proxy_url(variable: str, value: str) -> httpx2.URL:
    """No message repeats the value, which may hold a password."""
    try:
        url = httpx2.URL(value if "://" in value else f"http://{value}")
        valid = url.scheme in (*_PORTS, "socks5", "socks5h") and url.host and " " not in value
    except (httpx2.InvalidURL, ValueError):
        valid = False
    if not valid or not 0 < (url.port or 1) < 1 << 16:
        raise _bad(variable, "must look like `http://HOST:PORT`")
    if url.scheme not in _PORTS and find_spec("socksio") is None:
        raise SeatrialError(
            "DEPENDENCY_MISSING",
            f"`{variable}` names a SOCKS proxy, which needs the package `socksio`",
            hint=install_command(["socksio"]),
        )
    return url


def _trust() -> ssl.SSLContext:
    values = ((os.environ.get(name, "").strip(), name) for name in _CERTIFICATE_VARIABLES)
    return _load(tuple({value: name for value, name in values if value}.items()))


@cache
def _load(settings: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """Trust all that the variables name, or else what the system does.

    Loading takes tens of milliseconds, so every run of a process shares the result.
    """
    if not settings:
        return httpx2.create_ssl_context(trust_env=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for value, variable in settings:
        listed = value.split(os.pathsep) if variable == "SSL_CERT_DIR" else [value]
        folders = list(filter(os.path.isdir, listed))
        if variable == "SSL_CERT_DIR" and not folders:
            raise _bad(variable, f"names `{value}`, which is not a folder")
        try:
            for folder in folders:
                context.load_verify_locations(capath=folder)
            if not folders:
                context.load_verify_locations(cafile=value)
        except ssl.SSLError:
            raise _bad(variable, f"names `{value}`, which holds no PEM certificates") from None
        except OSError as error:
            reason = f"names `{value}`, which cannot be read: {error.strerror}"
            raise _bad(variable, reason) from None
    return context


@cache
def _no_trust() -> ssl.SSLContext:
    """Plain HTTP needs no certificates, and so does not wait for them."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _bad(variable: str, reason: str) -> SeatrialError:
    return SeatrialError("INVALID_ARGUMENT", f"`{variable}` {reason}", hint=f"unset {variable}")
