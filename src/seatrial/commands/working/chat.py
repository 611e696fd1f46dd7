"""`chat`: a conversation at a terminal."""

import shlex
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import fields, replace

from seatrial.commands.choices import connect, limits, permissions, switched
from seatrial.commands.context import TOOL, Context
from seatrial.commands.working import parameters
from seatrial.core.budget import Cost
from seatrial.core.problem import SeatrialError
from seatrial.folder.load import load_folder, require_free_loop
from seatrial.mcp_client.entry import Entry
from seatrial.models.connection import Connection
from seatrial.models.model import Model
from seatrial.models.providers import EMBEDDED
from seatrial.prompts import prompt
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.job import Options, folder_job, general_agent
from seatrial.runtime.spending.caps import with_environment


class Chatted(Struct, frozen=True):
    """Without a message, there is no run."""

    run_id: str | None
    changed: tuple[str, ...]
    turns: int
    cost: Cost


async def chat(given: parameters.Chat, context: Context) -> Chatted:
    if context.converse is None:
        message = "`chat` needs a person at a terminal; `do` takes one task without one"
        raise SeatrialError("INVALID_ARGUMENT", message, hint="seatrial do --help")
    if given.agent and given.resume:
        raise SeatrialError("INVALID_ARGUMENT", "a chat that is resumed keeps its own agent")
    conversation = conversation_for(given, context)
    connection = conversation.connection
    async with aclosing(conversation):
        await connection.prepare()
        if given.resume:
            await conversation.resume(given.resume)
        try:
            await context.converse(conversation)
        finally:  # also after a signal or a fault
            if run := conversation.folder:
                again = _again(given, run.id, connection, conversation.connection)
                context.operator.note("ok", "CHAT_KEPT", f"to go on: {again}")
    run, state = conversation.folder, conversation.state
    return Chatted(run.id if run else None, state.changed, state.turns, state.cost.rounded())


def conversation_for(
    given: parameters.Chat, context: Context, servers: Sequence[Entry] = ()
) -> Conversation:
    path = None if given.agent is None else Path(given.agent)
    folder = load_folder(path) if path else None
    if path:
        require_free_loop(path)
    connection = connect(given, folder.manifest.model if folder else None, context)
    if folder is None:
        general = general_agent(small=connection.provider == EMBEDDED, reachable=True)
        folder = replace(general, instructions=prompt("system/chat"))
    job = folder_job(folder, path)
    job = replace(job, limits=limits(given, with_environment(job.limits)))
    options = Options(
        workspace=Path(given.workspace),
        settings=job.reads_settings,
        operator=context.operator,
        permissions=permissions(given),
    )
    return Conversation(job, connection, options, partial(switched, context=context), servers)


def _again(given: parameters.Chat, run_id: str, first: Connection, last: Connection) -> str:
    """A resumed chat has only its command line, so without these it would go to another model."""
    model = last.model
    given = replace(given, agent=None, resume=None, trust=False, yes=False, model=model.name)
    if last is not first:
        spare = model.fallback.name if isinstance(model.fallback, Model) else None
        given = replace(given, base_url=model.base_url, api=model.api, fallback_model=spare)
        given = replace(given, price=None, window=None)
    words = [TOOL, "chat", "--resume", run_id]
    for field in fields(given):
        if (value := getattr(given, field.name)) != field.default:
            option = f"--{field.name.replace('_', '-')}"
            for each in value if isinstance(value, tuple) else (value,):
                words += [option] if each is True else [option, str(each)]
    return shlex.join(words)
