"""The servers of one run and its subagents, or of one whole chat."""

import asyncio
from collections.abc import Collection, Sequence
from importlib.util import find_spec

from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.text import names, printable
from seatrial.mcp_client.entry import Entry
from seatrial.mcp_client.form import DECLINED, Answer, Elicit, Form
from seatrial.mcp_client.names import label_of, needs, picks
from seatrial.mcp_client.server import Server
from seatrial.mcp_client.tool import McpTool, Offer, called, offers_of
from seatrial.store.extras import extra_command
from seatrial.tools.tool import ToolError

_REASONS_SHOWN = 5


def missing_sdk() -> str | None:
    """The command that installs it, if it is missing. Its first version has no `mcp_types`."""
    there = find_spec("mcp") and find_spec("mcp_types")
    return None if there else extra_command("mcp")


class Pool:
    """A server starts once, and each warning is given once."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._servers: dict[str, Server] = {}
        self._offers: dict[str, list[Offer]] = {}
        self._said: set[str] = set()

    async def start(self, entries: Sequence[Entry], keys: Collection[str]) -> None:
        """Side by side. No server's failure raises."""
        if entries and (command := missing_sdk()):
            listed = names(entry.name for entry in entries)
            said = f"the MCP servers {listed} need a package that is not installed: {command}"
            self._warn("DEPENDENCY_MISSING", said)
            return
        for entry in entries:
            if entry.label not in self._servers:
                self._servers[entry.label] = Server(entry, keys)
        for label, server in self._servers.items():
            await server.settled.wait()
            if label not in self._offers:
                self._offers[label] = self._examined(server)

    def tools(self, choices: Collection[str], elicit: Elicit) -> list[McpTool]:
        """Those that `choices` pick, sorted."""
        found = {
            offer.spec.name: McpTool(self._servers[label], offer, elicit)
            for label, offers in self._offers.items()
            for offer in offers
            if picks(choices, offer.spec.name)
        }
        for label in (label for label, offers in self._offers.items() if offers):
            own = (choice for choice in choices if choice != "mcp__*" and needs([choice], label))
            if lacking := [c for c in own if not any(picks([c], name) for name in found)]:
                title = self._servers[label].entry.title
                self._warn("MCP_TOOL_MISSING", f"{title} offers no {names(lacking)}")
        return [found[name] for name in sorted(found)]

    async def call(self, server: str, tool: str, arguments: dict[str, Json]) -> str:
        """For a hook, so a form is declined: it would fire more hooks. Raises `ToolError`."""

        async def decline(form: Form) -> Answer:
            return DECLINED

        if (label := label_of(server)) not in self._offers:
            raise ToolError(f"The MCP server `{server}` is not running")
        return (await called(self._servers[label], tool, arguments, decline)).text

    async def aclose(self) -> None:
        servers, self._servers, self._offers = self._servers.values(), {}, {}
        if servers:
            await asyncio.gather(*(server.aclose() for server in servers))

    def _examined(self, server: Server) -> list[Offer]:
        title, unset = server.entry.title, server.expansion.unset
        lacks = f"the environment does not set {names(unset)}" * bool(unset)
        if server.failure:
            why = "; ".join(filter(None, (lacks, server.failure)))
            self._warn("MCP_FAILED", f"{title} is left out: {why}")
            return []
        if lacks:
            self._warn("MCP_CONFIG", f"{title} gets a variable as it is written: {lacks}")
        offers, dropped = offers_of(server)
        reasons = [f"`{name}` is left out, because {why}" for name, why in dropped.items()]
        reasons[_REASONS_SHOWN:] = ["and more"] * (len(reasons) > _REASONS_SHOWN)
        if reasons:
            why = server.expansion.in_failure("; ".join(reasons))
            self._warn("MCP_TOOL_DROPPED", f"of the tools of {title}, {why}")
        return offers

    def _warn(self, code: str, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._operator.note("warn", code, printable(message))
