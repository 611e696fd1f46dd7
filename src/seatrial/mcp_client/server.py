"""One server, from its start to its end. It lives in a task of its own, as the SDK needs."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from seatrial.core.messages import Json
from seatrial.core.text import printable, shorten
from seatrial.hooks.environment import environment
from seatrial.mcp_client.entry import Entry, Expansion
from seatrial.mcp_client.form import CANCELLED, DECLINED, Answer, Elicit, Form
from seatrial.mcp_client.process import Process
from seatrial.tools.tool import ToolError

if TYPE_CHECKING:
    from seatrial.mcp_client.session import Session

START_S = 30.0  # `npx` and `uvx` may have to download the server first
CALL_S = 300.0
_CLOSE_S = 3.0  # for a goodbye to a remote server, or for both graces of a local one
_LAST_WORDS_S = 0.05  # its output may close a moment before its stderr
_TAIL_CHARACTERS = 600

_Forms = asyncio.Queue[tuple[Form, asyncio.Future[Answer]] | None]


class Server:
    """Starts at once. When it is `settled`, it has either `listed` its tools or a `failure`."""

    def __init__(self, entry: Entry, keys: Collection[str]) -> None:
        self.entry, self.expansion, self._keys = entry, Expansion(entry, keys), keys
        self.listed: list[Json] = []
        self._process: Process | None = None
        self._callers: list[_Forms] = []
        self._renewal = asyncio.Lock()
        self._open()

    async def call(self, tool: str, arguments: dict[str, Json], elicit: Elicit) -> dict[str, Json]:
        """Raises `ToolError`. Forms are answered in the caller's task, and off the call's clock."""
        from seatrial.mcp_client.session import Fault

        failed = f"The MCP server `{self.entry.name}` failed"
        loop, forms = asyncio.get_running_loop(), _Forms()
        left = limit = self.entry.seconds or _seconds("MCP_TOOL_TIMEOUT", CALL_S)
        work = asyncio.create_task(self._send(tool, arguments))
        work.add_done_callback(lambda _: forms.put_nowait(None))
        self._callers.append(forms)
        owed: asyncio.Future[Answer] | None = None
        try:
            while True:
                deadline = loop.time() + left
                async with asyncio.timeout_at(deadline):
                    if (asked := await forms.get()) is None:
                        return work.result()
                left, (form, owed) = deadline - loop.time(), asked
                _settle(owed, await elicit(form))
        except TimeoutError:
            why = f"it gave no answer in {limit:g} s. The call may still have taken effect."
            raise ToolError(f"{failed}: {why}") from None
        except Fault as fault:
            if not fault.closed:
                raise ToolError(f"{failed}: {self.expansion.in_failure(str(fault))}") from None
            await asyncio.sleep(_LAST_WORDS_S)
            raise ToolError(f"{failed}: {self._explained(str(fault))}") from None
        finally:
            self._callers.remove(forms)
            _settle(owed, CANCELLED)
            while not forms.empty():
                _settle((forms.get_nowait() or (None, None))[1], CANCELLED)
            if work.cancel():
                await asyncio.wait([work], timeout=_CLOSE_S)

    async def aclose(self) -> None:
        self._closing.set()
        try:
            if self.settled.is_set():
                await asyncio.wait([self._life], timeout=_CLOSE_S)
        finally:
            if self._life.cancel():
                await asyncio.wait([self._life], timeout=_CLOSE_S)

    def _open(self) -> None:
        from seatrial.mcp_client.session import Session

        self.failure: str | None = None
        self.settled = settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._session: Session = Session(self.expansion.entry, self._start, self._elicit)
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _: settled.set())

    async def _send(self, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        from seatrial.mcp_client.session import Forgotten

        session = await self._living()
        try:
            return await session.call(tool, arguments)
        except Forgotten:
            return await (await self._living(lost=session)).call(tool, arguments)

    async def _living(self, lost: "Session | None" = None) -> "Session":
        """A local server is not started again: its files may no longer be the trusted ones."""
        from seatrial.mcp_client.session import Fault

        async with self._renewal:
            if self._session is lost or (self._life.done() and self.entry.transport != "stdio"):
                await self.aclose()
                self._open()
            await self.settled.wait()
        if self._life.done():
            raise Fault(self.failure or "it has stopped", False)
        return self._session

    async def _live(self) -> None:
        limit = _seconds("MCP_TIMEOUT", START_S)
        try:
            async with asyncio.timeout(limit) as timer, self._session.opened():
                self.listed = await self._session.tools()
                timer.reschedule(None)
                self.settled.set()
                await self._closing.wait()
        except TimeoutError:
            self.failure = self._explained(f"it did not start in {limit:g} s (`MCP_TIMEOUT`)")
        except Exception as error:
            self.failure = self._explained(str(error))

    def _start(self) -> Process:
        entry = self.expansion.entry
        env = environment(entry.workspace, None, self._keys) | {"PWD": str(entry.folder)}
        # Its caches would land in the workspace.
        env |= {"PYTHONDONTWRITEBYTECODE": "1"} if entry.scope != "user" else {}
        env |= {"PYTHONSAFEPATH": "1"} if entry.safe_path else {}
        try:
            self._process = Process(
                [entry.command, *entry.args], entry.folder, env | dict(entry.env)
            )
        except OSError as error:
            raise ValueError(f"`{self.entry.command}` cannot be run: {error.strerror}") from None
        return self._process

    async def _elicit(self, form: Form) -> Answer:
        """Nothing says which call a form belongs to, so the newest gets it."""
        if not self._callers:
            return DECLINED
        answer = asyncio.get_running_loop().create_future()
        form = form._replace(message=self.expansion.in_result(form.message))
        self._callers[-1].put_nowait((form, answer))
        result: Answer = await answer
        return result

    def _explained(self, why: str) -> str:
        """Values are hidden before anything is cut, or half of one would be left."""
        hide, process = self.expansion.in_failure, self._process
        why = shorten(hide(why), _TAIL_CHARACTERS)
        if process and (status := process.status) and status > 0:
            why += f", and exited with status {status}"
        if process and (tail := " ".join(hide(process.tail)[-_TAIL_CHARACTERS:].split())):
            why += f"; its last output: {tail}"
        return printable(why)


def _settle(owed: asyncio.Future[Answer] | None, answer: Answer) -> None:
    if owed and not owed.done():
        owed.set_result(answer)


def _seconds(variable: str, default: float) -> float:
    """The variable is Claude Code's, in milliseconds."""
    with suppress(ValueError):
        if 0 < (given := float(os.environ.get(variable, ""))) <= 1e12:
            return given / 1000
    return default
