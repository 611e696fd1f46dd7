"""A client for the few requests that we make of the Hugging Face hub.

`huggingface_hub` is not used because it starts a file again after its process was killed.
"""

import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote

import httpx2
import msgspec
from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.version import VERSION
from seatrial.models.local.errors import failure

DEFAULT_ENDPOINT = "https://huggingface.co"
# A caching proxy may say nothing for a while as it fetches a file itself.
DEFAULT_READ_SECONDS = 60
CONNECT_SECONDS = 10
# Answers that asking again will not change.
REFUSALS = frozenset({401, 403, 404, 410, 451})
DIGEST = re.compile(r"[0-9a-f]{64}|[0-9a-f]{40}")


class RemoteFile(Struct, frozen=True):
    """`digest` is the SHA-256 of the bytes or, at 40 digits, their id as a git blob."""

    name: str
    size: int
    digest: str


class _Large(Struct):
    oid: str


class _Entry(Struct):
    type: str
    path: str
    oid: str = ""
    size: int = 0
    lfs: _Large | None = None


class Hub(Struct, frozen=True):
    client: httpx2.AsyncClient
    endpoint: str

    def url(self, repo: str, revision: str, name: str) -> str:
        return f"{self.endpoint}/{repo}/resolve/{revision}/{quote(name)}"

    async def objection(self, repo: str, revision: str, file: RemoteFile) -> str | None:
        """Why `file` cannot be had at this revision, or None if it seems that it can."""
        response = await self._ask("HEAD", self.url(repo, revision, file.name))
        if response.status_code in REFUSALS:
            return f"status {response.status_code}"
        # The hub describes a large file in its redirect. The storage behind has other tags.
        headers = {k: v for hop in (*response.history, response) for k, v in hop.headers.items()}
        size = headers.get("x-linked-size") or response.headers.get("content-length")
        tag = headers.get("x-linked-etag", "").strip('"')
        if size not in (None, str(file.size)) or (
            len(tag) == len(file.digest) and tag != file.digest
        ):
            return "not the pinned content"
        return None

    async def files(self, repo: str) -> list[RemoteFile]:
        """Every file of the repository's main branch."""
        first = httpx2.URL(f"{self.endpoint}/api/models/{repo}/tree/main?recursive=true")
        url, entries = first, []
        while True:
            response = await self._ask("GET", str(url))
            # Without a token, the hub answers 401 for a repository that does not exist.
            if response.status_code in (401, 404):
                raise failure(
                    "NOT_FOUND", f"the hub has no repository {repo} (a private one needs HF_TOKEN)"
                )
            if response.status_code in REFUSALS:
                raise refused(repo, response.status_code)
            try:
                entries += msgspec.json.decode(response.content, type=list[_Entry])
            except msgspec.DecodeError as error:
                raise unavailable(f"the hub's list of {repo} is unreadable", error) from error
            if "next" not in response.links:
                break
            # Only the query is taken: the token must not follow a link to another host.
            url = first.copy_with(query=httpx2.URL(response.links["next"]["url"]).query)
        files = [
            RemoteFile(entry.path, entry.size, entry.lfs.oid if entry.lfs else entry.oid)
            for entry in entries
            if entry.type == "file"
        ]
        if not all(DIGEST.fullmatch(file.digest) for file in files):
            raise unavailable(f"the hub hides the checksums of {repo} (a gated one needs HF_TOKEN)")
        return files

    async def read(self, repo: str, name: str) -> bytes:
        """A small file of the main branch, which is looked at and not kept."""
        response = await self._ask("GET", self.url(repo, "main", name))
        if response.status_code in REFUSALS:
            raise refused(repo, response.status_code)
        return response.content

    async def _ask(self, method: str, url: str) -> httpx2.Response:
        """Return a success or a refusal, and raise for anything else."""
        try:
            response = await self.client.request(method, url)
        except httpx2.HTTPError as error:
            host = httpx2.URL(self.endpoint).host
            raise unavailable(f"cannot reach the model hub at {host}", error) from error
        if not response.is_success and response.status_code not in REFUSALS:
            raise unavailable(f"the model hub answered with status {response.status_code}")
        return response


def unavailable(message: str, cause: Exception | None = None) -> SeatrialError:
    details = None if cause is None else str(cause) or type(cause).__name__
    return failure("MODEL_UNAVAILABLE", message, details=details)


def refused(what: str, status: int) -> SeatrialError:
    advice = "; a gated model needs HF_TOKEN" if status in (401, 403) else ""
    return unavailable(f"the hub does not serve {what} (status {status}{advice})")


@asynccontextmanager
async def open_hub() -> AsyncIterator[Hub]:
    """Connect as the environment says, with the variables that Hugging Face's own tools read."""
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"):
        raise unavailable("the model is not in the cache, and HF_HUB_OFFLINE is set")
    # Offsets and sizes count the file's own bytes, so they must not be compressed on the way.
    headers = {"accept-encoding": "identity", "user-agent": f"seatrial/{VERSION}"}
    if token := os.environ.get("HF_TOKEN", "").strip():
        if not (token.isascii() and token.isprintable()):
            raise failure("INVALID_ARGUMENT", "HF_TOKEN holds characters that no token has")
        headers["authorization"] = f"Bearer {token}"
    endpoint = (os.environ.get("HF_ENDPOINT") or DEFAULT_ENDPOINT).rstrip("/")
    try:
        url = httpx2.URL(endpoint)
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("HF_ENDPOINT is not an http or https address")
        seconds = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or DEFAULT_READ_SECONDS)
        client = httpx2.AsyncClient(
            headers=headers,
            follow_redirects=True,
            timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
            verify=_certificates(),
        )
    except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
        raise failure(
            "INVALID_ARGUMENT",
            "a hub, proxy or certificate variable in the environment is not usable",
            details=str(error),
        ) from error
    async with client:
        yield Hub(client, endpoint)


def _certificates() -> ssl.SSLContext | bool:
    """httpx2 reads SSL_CERT_FILE and SSL_CERT_DIR itself, but not the variables of other tools."""
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if not bundle or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return True
    return ssl.create_default_context(cafile=bundle)
