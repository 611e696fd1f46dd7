"""The protocol's methods, each handed to its session."""

import asyncio
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import cast

import acp
from acp import RequestError
from acp import schema as s
from msgspec.structs import asdict, replace

from seatrial.commands.context import TOOL, Context
from seatrial.commands.servers.parameters import Acp
from seatrial.commands.working.chat import conversation_for
from seatrial.commands.working.parameters import Chat
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.core.version import VERSION
from seatrial.frontends import envelopes
from seatrial.frontends.acp.link import Link
from seatrial.frontends.acp.requests import entries_of, message_of, workspace_of
from seatrial.frontends.acp.session import Session, marked_runs
from seatrial.frontends.failures import as_failure
from seatrial.frontends.wire import Wire
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.past.reading import read_run
from seatrial.store.interface import StoredRun

PROTOCOL_VERSION = 1
_LISTED_SESSIONS = 50
_CODES = {2: -32602, 3: -32002}  # from our exit status: invalid params, and not found
_INTERNAL = -32603


async def serve_editor(given: Acp, context: Context, wire: Wire) -> None:
    agent = Agent(given, context, wire)
    try:
        await acp.run_agent(cast(acp.Agent, agent), agent.link)
    finally:
        await agent.aclose()
    task = asyncio.current_task()
    if task and task.cancelling():  # the SDK swallows a signal's cancellation
        raise asyncio.CancelledError


class Agent:
    """The SDK answers "no such method" for those that are not here."""

    def __init__(self, given: Acp, context: Context, wire: Wire) -> None:
        self._given, self._context = given, context
        self._sessions: dict[str, Session] = {}
        self.link = Link(wire)

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, **_: object) -> s.InitializeResponse:
        return s.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=s.AgentCapabilities(
                load_session=True,
                prompt_capabilities=s.PromptCapabilities(embedded_context=True),
                mcp_capabilities=s.McpCapabilities(http=True, sse=True),
                session_capabilities=s.SessionCapabilities(
                    list=s.SessionListCapabilities(), close=s.SessionCloseCapabilities()
                ),
            ),
            auth_methods=[],
            agent_info=s.Implementation(name=TOOL, title="Seatrial", version=VERSION),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] = (), **_: object
    ) -> s.NewSessionResponse:
        with self._reported():
            session = await self._opened(secrets.token_hex(12), cwd, mcp_servers, None)
        self.link.greetings[session.id] = session.list_commands
        return s.NewSessionResponse(session_id=session.id, modes=session.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] = (), **_: object
    ) -> s.LoadSessionResponse:
        with self._reported():
            run = next((run for id, run in marked_runs(session_id) if id == session_id), None)
            if run is None:
                self._session(session_id)  # one without a message exists only while it is open
            earlier = self._sessions.get(session_id)
            session = await self._opened(session_id, cwd, mcp_servers, run, earlier)
            session.list_commands()
        return s.LoadSessionResponse(modes=session.modes)

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: object
    ) -> s.ListSessionsResponse:
        with self._reported():
            found = _listed(str(workspace_of(cwd)) if cwd else None, cursor)
            page = list(islice(found, _LISTED_SESSIONS))
        last = page[-1][0] if len(page) == _LISTED_SESSIONS else None
        return s.ListSessionsResponse(sessions=[info for _, info in page], next_cursor=last)

    async def close_session(self, session_id: str, **_: object) -> s.CloseSessionResponse:
        with self._reported():
            await self._sessions.pop(self._session(session_id).id).aclose()
        return s.CloseSessionResponse()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: object
    ) -> s.SetSessionModeResponse:
        with self._reported():
            self._session(session_id).set_mode(mode_id)
        return s.SetSessionModeResponse()

    async def prompt(
        self, session_id: str, prompt: Sequence[object], **_: object
    ) -> s.PromptResponse:
        with self._reported():
            session = self._session(session_id)
            return await session.prompt(message_of(prompt, session.conversation.workspace))

    async def cancel(self, session_id: str, **_: object) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*(session.aclose() for session in self._sessions.values()))

    async def _opened(
        self,
        id: str,
        cwd: str,
        servers: Sequence[object],
        run: StoredRun | None,
        earlier: Session | None = None,
    ) -> Session:
        workspace = workspace_of(cwd)
        given = Chat(**asdict(self._given), workspace=str(workspace))

        def begin(person: Operator) -> Conversation:
            context = replace(self._context, operator=person)
            return conversation_for(given, context, entries_of(servers, workspace))

        session = Session(id, workspace, self._client, self.link, self._context.operator, begin)
        try:
            await session.conversation.connection.prepare()
            if run:
                await session.load(run)
        except BaseException:
            await session.aclose()
            raise
        self._sessions[id] = session
        if earlier:
            await earlier.aclose()
        return session

    def _session(self, id: str) -> Session:
        if id not in self._sessions:
            raise SeatrialError("NOT_FOUND", f"there is no session `{shorten(id, 60)}`")
        return self._sessions[id]

    @contextmanager
    def _reported(self) -> Iterator[None]:
        """An editor may show only the message, so that has the hint too."""
        try:
            yield
        except Exception as raised:
            arguments = self._context.arguments
            failure = as_failure(raised, arguments, "acp")
            error = envelopes.error(failure, envelopes.echoed(arguments))["error"]
            message = "\n".join(filter(None, (error["message"], error.get("details"))))
            code = _CODES.get(failure.status, _INTERNAL)
            raise RequestError(code, f"{message}\nhint: {error['hint']}", error) from None


def _listed(workspace: str | None, before: str | None) -> Iterator[tuple[str, s.SessionInfo]]:
    """With the id of each one's run, which is the cursor."""
    for id, run in marked_runs():
        if before and run.id >= before:
            continue
        with suppress(SeatrialError, OSError):
            past = read_run(run)
            if workspace in (None, cwd := past.recipe.workspace):
                at = [event.at for event in past.events if hasattr(event, "at")][-1]
                title = shorten(past.started.task, 80)
                yield run.id, s.SessionInfo(session_id=id, cwd=cwd, title=title, updated_at=at)
