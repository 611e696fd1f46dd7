"""The SDK's two streams, over a process of ours. Its own transport keeps no stderr."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress

import anyio
import mcp_types as types
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage

from seatrial.mcp_client.process import Process

MAX_MESSAGE_BYTES = 64 << 20

_Incoming = SessionMessage | Exception
Streams = tuple[MemoryObjectReceiveStream[_Incoming], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def streams(start: Callable[[], Process]) -> AsyncIterator[Streams]:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(MAX_MESSAGE_BYTES)
    process = start()
    received, incoming = anyio.create_memory_object_stream[_Incoming]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with ExitStack() as stack:
            for each in (process.stdin, process.stdout, received, incoming, outgoing, to_send):
                stack.callback(each.close)
            protocol = asyncio.StreamReaderProtocol(reader)
            stack.callback(
                (await loop.connect_read_pipe(lambda: protocol, process.stdout))[0].close
            )
            writer, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            stack.callback(_abort, writer)
            stack.callback(asyncio.create_task(_read(reader, received, process)).cancel)
            stack.callback(asyncio.create_task(_write(to_send, writer)).cancel)
            yield incoming, outgoing
    finally:
        await process.end()


def _abort(writer: asyncio.WriteTransport) -> None:
    if not writer.is_closing():
        writer.abort()


async def _read(
    reader: asyncio.StreamReader, received: MemoryObjectSendStream[_Incoming], process: Process
) -> None:
    with received, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
        try:
            while line := await reader.readline():
                if message := _message(line):
                    await received.send(SessionMessage(message))
                else:
                    process.log(line)
        except ValueError:
            process.log(b"\n[it sent a line of over %d MiB]" % (MAX_MESSAGE_BYTES >> 20))


async def _write(
    to_send: MemoryObjectReceiveStream[SessionMessage], writer: asyncio.WriteTransport
) -> None:
    with suppress(anyio.ClosedResourceError):
        async for each in to_send:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not writer.is_closing():
                writer.write(f"{text}\n".encode())


def _message(line: bytes) -> types.JSONRPCMessage | None:
    """A banner may lack its line end, and a reply may hold bytes or escapes that are no text."""
    parse = types.jsonrpc_message_adapter.validate_json
    with suppress(ValueError):
        return parse(line, by_name=False)
    text = line.decode(errors="replace")
    try:
        value = json.loads(text[text.index('{"') :])
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):
        return None
    with suppress(ValueError):
        return parse(mended, by_name=False)
    if "jsonrpc" in value and "method" not in value and type(value.get("id")) in (int, str):
        # Its request would otherwise wait out its time.
        error = types.ErrorData(code=types.PARSE_ERROR, message="its reply is not valid JSON-RPC")
        return types.JSONRPCError(jsonrpc="2.0", id=value["id"], error=error)
    return None
