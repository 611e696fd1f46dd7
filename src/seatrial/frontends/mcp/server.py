"""The SDK's server on our wire. It speaks the old handshake and the newest revision alike."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, cast

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from seatrial.commands.context import TOOL, Context, Setting
from seatrial.commands.servers.parameters import Mcp
from seatrial.core.operator import Operator
from seatrial.core.text import names, printable, shorten
from seatrial.core.version import VERSION
from seatrial.frontends.mcp.agent_tool import AgentTool
from seatrial.frontends.mcp.calling import Call
from seatrial.frontends.mcp.leave import Leave
from seatrial.frontends.mcp.table_tools import TableTools
from seatrial.frontends.mcp.toolbox import Toolbox
from seatrial.frontends.wire import Wire

_HEARTBEAT_S = 15  # clients commonly give up on a call after a minute without progress


async def serve_tools(given: Mcp, context: Context, wire: Wire) -> None:
    """The process moves into the workspace, so that a caller's relative paths start there."""
    folders = (given.workspace, *context.setting.allowed)
    leave = Leave(given, tuple(Path(folder).expanduser().resolve() for folder in folders))
    toolbox: Toolbox
    if given.agent is None:
        toolbox = TableTools(leave, compact=given.compact)
    else:
        toolbox = AgentTool(Path(given.agent).resolve(), leave)
    os.chdir(given.workspace)
    setting = Setting(profile="agent", roots=leave.roots, own_runs=True)
    tools = _Tools(toolbox, setting, context.operator)
    server = Server(
        TOOL,
        version=VERSION,
        instructions=toolbox.instructions,
        on_list_tools=tools.listed,
        on_call_tool=tools.called,
    )
    streams = cast(anyio.AsyncFile[str], _Streams(wire))
    try:
        async with stdio_server(streams, streams) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        await tools.settled()


class _Streams:
    """As much of a file as the SDK uses."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def __aiter__(self) -> AsyncIterator[str]:
        return aiter(self._wire)

    async def write(self, line: str) -> None:
        self._wire.send(line)

    async def flush(self) -> None:
        pass


class _Tools:
    def __init__(self, toolbox: Toolbox, setting: Setting, log: Operator) -> None:
        self._toolbox, self._setting, self._log = toolbox, setting, log
        self._running: set[asyncio.Task[types.CallToolResult]] = set()

    async def listed(
        self, request: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=list(map(types.Tool.model_validate, self._toolbox.tools))
        )

    async def called(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """The work is a task of its own: the SDK would cancel its every await, cleaning up too."""
        known = [tool["name"] for tool in self._toolbox.tools]
        if params.name not in known:
            shown = printable(shorten(params.name, 80))
            message = f"there is no tool `{shown}`; there are {names(known, len(known))}"
            raise MCPError(types.INVALID_PARAMS, message)
        call = Call(self._toolbox, self._setting, self._log)
        task = asyncio.create_task(call.result(params.name, params.arguments or {}))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            step: str | None = "working"
            for number in count(1):
                with suppress(TimeoutError):
                    step = await asyncio.wait_for(call.steps.get(), _HEARTBEAT_S)
                if step is None:
                    break
                await request.session.report_progress(number, message=step)
            return await asyncio.shield(task)
        finally:
            task.cancel()

    async def settled(self) -> None:
        """Each run that was cut short records its end."""
        if self._running:
            await asyncio.wait(self._running)
