"""Start a server. Each protocol's SDK is imported only here, since it is an extra."""

from seatrial.commands.context import Context
from seatrial.commands.servers.parameters import Acp, Mcp


async def serve(given: Acp | Mcp, context: Context) -> None:
    from seatrial.frontends.wire import claimed

    with claimed() as wire:
        if isinstance(given, Acp):
            from seatrial.frontends.acp.agent import serve_editor

            await serve_editor(given, context, wire)
        else:
            from seatrial.frontends.mcp.server import serve_tools

            await serve_tools(given, context, wire)
