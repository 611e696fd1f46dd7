"""One connection, on the SDK. What comes out of it is plain JSON, and its failures are `Fault`s."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Literal

import httpx2
import mcp_types as types
from mcp import Client, MCPError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import TypeAdapter, ValidationError

from seatrial.core.messages import Json
from seatrial.core.version import VERSION
from seatrial.mcp_client.entry import Entry
from seatrial.mcp_client.form import Elicit, Form
from seatrial.mcp_client.process import Process
from seatrial.mcp_client.stdio import MAX_MESSAGE_BYTES, streams
from seatrial.models.network import client_for

MAX_PAGES = 200  # a server may invent a new cursor for ever

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)

# Without a handler, Python would print their tracebacks, which may quote a key.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Fault(Exception):
    """With `closed`, no answer came. The text may hold a key."""

    def __init__(self, message: str, closed: bool) -> None:
        super().__init__(message)
        self.closed = closed


class Forgotten(Fault):
    """A remote server no longer knows the session, so it has not acted on the request."""


class Session:
    """`entry` has its variables' values. `start` starts its process, if it has one."""

    def __init__(self, entry: Entry, start: Callable[[], Process], elicit: Elicit) -> None:
        self._entry, self._start, self._elicit = entry, start, elicit
        self._client: Client | None = None
        self._page: dict[str, Json] = {}
        self._status: int | None = None  # of the latest POST, if it failed

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Many local servers exit unless `initialize` comes first, so a newer start is plan B."""
        try:
            async with AsyncExitStack() as stack:
                if self._entry.transport == "http":
                    await self._connect(stack, "auto")
                else:
                    try:
                        await self._connect(stack, "legacy")
                    except Exception as error:
                        code = getattr(_cause(error), "code", None)
                        if code not in (types.UNSUPPORTED_PROTOCOL_VERSION, types.METHOD_NOT_FOUND):
                            raise
                        await self._connect(stack, "auto")
                yield
        except Exception as error:
            raise self._fault(error) from None

    async def tools(self) -> list[Json]:
        """Every page, as the server sent it."""
        assert self._client
        found: list[Json] = []
        cursors: list[str | None] = [None]
        while self._client.server_capabilities.tools is not None and len(cursors) <= MAX_PAGES:
            with suppress(ValidationError):
                await self._client.list_tools(cursor=cursors[-1])
            if not isinstance(page := self._page.get("tools"), list):
                raise Fault("its list of tools is no list", False)
            found += page
            cursor = self._page.get("nextCursor")
            if not (cursor and isinstance(cursor, str)) or cursor in cursors:
                break
            cursors.append(cursor)
        return found

    async def call(self, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        """A cancellation is passed on to the server."""
        assert self._client
        try:
            result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            raise self._fault(error) from None
        return result.model_dump(by_alias=True, mode="json")

    async def _connect(self, stack: AsyncExitStack, mode: Literal["auto", "legacy"]) -> None:
        entry = self._entry
        transport: Any
        if entry.transport == "stdio":
            transport = streams(self._start)
        elif entry.transport == "sse":
            transport = sse_client(
                entry.url,
                httpx_client_factory=lambda headers=None, timeout=None, auth=None: self._http(),
                max_sse_event_size=MAX_MESSAGE_BYTES,
            )
        else:
            transport = streamable_http_client(
                entry.url,
                http_client=await stack.enter_async_context(self._http()),
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            )
        forms = types.ElicitationCapability(form=types.FormElicitationCapability())
        client = Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="seatrial", version=VERSION),
            elicitation_callback=self._answer,
            elicitation_capabilities=forms,
            validate_tool_results=False,  # the call has had its effect, so its result is shown
            middleware=[self._lenient],
            cache=None,
        )
        self._client = await stack.enter_async_context(client)

    def _http(self) -> httpx2.AsyncClient:
        """With the proxies and certificates that a model's server would get."""

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST" or self._entry.transport == "sse":
                self._status = None if response.is_success else response.status_code

        if not self._entry.url.lower().startswith(("http://", "https://")):
            raise Fault("its `url` must look like `https://HOST/PATH`", False)
        client = client_for(self._entry.url)
        client.headers.update(self._entry.headers)
        client.event_hooks["response"].append(note)
        return client

    async def _answer(self, context: object, params: Any) -> types.ElicitResult:
        schema = getattr(params, "requested_schema", {})
        action, content = await self._elicit(Form(self._entry.name, params.message, schema))
        return types.ElicitResult(action=action, content=content)

    async def _lenient(self, message: Any, call_next: Any) -> Any:
        """The SDK would refuse a whole list for one bad tool, and a result for one bad part."""
        raw = await call_next(message)
        if message.method == "tools/list":
            self._page = raw
        elif message.method == "tools/call" and raw.get("resultType") != "input_required":
            content = raw.get("content") or []
            return raw | {"content": [*map(_part, content if type(content) is list else [content])]}
        return raw

    def _fault(self, error: BaseException) -> Fault:
        if isinstance(cause := _cause(error), Fault):
            return cause
        if isinstance(cause, SessionNotFoundError):
            return Forgotten("it no longer knows the session", False)
        if status := self._status:
            said = f": {cause.message}" if isinstance(cause, MCPError) else ""
            advice = "; a key belongs in its `headers`" if status in (401, 403) else said
            return Fault(f"it answered with HTTP status {status}{advice}", False)
        if isinstance(cause.__cause__ or cause, httpx2.HTTPError):
            # Only the kind of error: its text may quote a header.
            return Fault(f"it cannot be reached ({type(cause.__cause__ or cause).__name__})", True)
        if isinstance(cause, ConnectionClosedError):
            return Fault("it closed the connection", True)
        if isinstance(cause, ValidationError):
            return Fault(f"its reply breaks the protocol: {cause.errors()[0]['msg']}", False)
        if isinstance(cause, MCPError):
            return Fault(f"{cause.message} (error {cause.code})", False)
        return Fault(str(cause) or type(cause).__name__, False)


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _part(block: Json) -> Json:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if isinstance(block, dict) and "type" in block:
        block = {key: value for key, value in block.items() if key != "annotations"}
        with suppress(ValidationError):
            _BLOCK.validate_python(block, by_name=False)
            return block
    return {"type": "text", "text": "[A part of the result is left out: its kind is unknown.]"}
