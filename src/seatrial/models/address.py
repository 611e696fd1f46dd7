"""Where a model's server is."""

import ipaddress
import os
import re
from urllib.parse import SplitResult, parse_qsl, urlsplit

from seatrial.core.problem import SeatrialError
from seatrial.models.providers import Provider

OLLAMA = "ollama"
_OLLAMA_PORT = 11434

# The SDKs of these APIs add the version themselves, so people leave it out of a base URL.
_VERSIONS = {"anthropic": "v1", "gemini": "v1beta"}
_VERSIONED = re.compile(r"/v\d+((alpha|beta)\d*)?$")
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|signature|^(sig|code|pwd)$")
_SECRET_VALUE = re.compile(r"sk-|gsk_|AIza|[\w+=-]{32,}$")


def url_objection(url: str) -> str | None:
    """What is wrong with a base URL, in words that do not repeat it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url or "#" in url:
        return "must look like `http://127.0.0.1:8080/v1`"
    if parts.username or parts.password:
        return "holds a password, which belongs in `SEATRIAL_API_KEY`"
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        if _SECRET_NAME.search(name.lower()) or _SECRET_VALUE.match(value or name):
            return "seems to hold a key in its query; a key belongs in `SEATRIAL_API_KEY`"
    return None


def base_url(provider: Provider, api: str, given: str | None) -> str:
    """What a codec's path follows. It is empty for a server that has no address yet."""
    if given is None and provider.name == OLLAMA:
        given = _ollama_host()
    if given is None:
        return provider.base_url
    parts = urlsplit(given)
    path = parts.path.rstrip("/")
    version = "v1" if provider.name == OLLAMA else _VERSIONS.get(api)
    if version and not _VERSIONED.search(path):
        path += f"/{version}"
    return parts._replace(path=path).geturl()


def root_of(base: str) -> str:
    """Without the API's version, which is where a server has its own pages."""
    parts = urlsplit(base)
    return parts._replace(path=_VERSIONED.sub("", parts.path)).geturl()


def join(base: str, path: str) -> str:
    """Both may have a query."""
    (start, _, first), (end, _, second) = base.partition("?"), path.partition("?")
    query = "&".join(filter(None, (first, second)))
    return f"{start}{end}?{query}" if query else start + end


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def is_private(host: str) -> bool:
    """Whether the name or address can only be on the user's own network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal"))


def _ollama_host() -> str | None:
    """`OLLAMA_HOST` as Ollama reads it: the scheme, the host and the port are all optional."""
    if not (value := os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")):
        return None
    try:
        url = _ollama_url(value).geturl()
    except ValueError:
        url = ""
    if url_objection(url):
        message = "`OLLAMA_HOST` must look like `127.0.0.1:11434` or `https://HOST`"
        raise SeatrialError("INVALID_ARGUMENT", message, hint="unset OLLAMA_HOST")
    return url


def _ollama_url(value: str) -> SplitResult:
    bare = "://" not in value
    if bare and value.count(":") > 1 and "[" not in value:
        value = f"[{value}]"
    parts = urlsplit(f"http://{value}" if bare else value)
    if parts.username or parts.password:
        raise ValueError("a password")
    # The variable also tells the server where to listen, and "everywhere" includes here.
    host = parts.hostname or "0.0.0.0"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    port = parts.port or (_OLLAMA_PORT if bare else None)
    name = f"[{host}]" if ":" in host else host
    return parts._replace(netloc=f"{name}:{port}" if port else name)
