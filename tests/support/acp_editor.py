"""An editor, on the official ACP client, that talks with `seatrial acp` in a real process."""

import asyncio
import inspect
import os
import sys
from contextlib import asynccontextmanager

import acp
from acp import schema as s


class Editor:
    """Each of `choices` answers a permission request: a kind of option, or a function of them."""

    def __init__(self):
        self.updates, self.asked, self.choices = [], [], []

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        choice = self.choices.pop(0)
        if callable(choice):
            answer = choice(options)
            return await answer if inspect.isawaitable(answer) else answer
        return selected(next(each.option_id for each in options if each.kind == choice))

    async def open(self, folder, *servers):
        session = await self.agent.new_session(cwd=str(folder), mcp_servers=list(servers))
        self.id, self.modes = session.session_id, session.modes
        return self.id

    async def say(self, *blocks, session=None):
        blocks = [s.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return await self.agent.prompt(session_id=session or self.id, prompt=blocks)

    def of(self, kind, session=None):
        ours = (update for id, update in self.updates if id == (session or self.id))
        return [update for update in ours if update.session_update == kind]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(update.content.text for update in self.of(kind, session))


def selected(option_id):
    return s.RequestPermissionResponse(outcome=s.AllowedOutcome(option_id=option_id))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 (another process makes it true)
            await asyncio.sleep(0.02)


@asynccontextmanager
async def editor_on(server, *options, folder=None):
    editor = Editor()
    command = (sys.executable, "-m", "seatrial", "acp", *server.options, *options)
    spawned = acp.spawn_agent_process(
        editor, *command, env=dict(os.environ), transport_kwargs={"stderr": None}
    )
    async with asyncio.timeout(120), spawned as (editor.agent, editor.process):
        editor.hello = await editor.agent.initialize(protocol_version=2)
        if folder:
            await editor.open(folder)
        yield editor
