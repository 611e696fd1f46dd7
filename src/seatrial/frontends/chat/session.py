"""The chat at a terminal: read a message or a command, and show what comes of it."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from seatrial.core.problem import SeatrialError
from seatrial.core.text import counted, names, nearest, shorten
from seatrial.core.version import VERSION
from seatrial.frontends import signals
from seatrial.frontends.amounts import usd
from seatrial.frontends.chat.editor import Editor, unechoed
from seatrial.frontends.chat.transcript import Transcript
from seatrial.frontends.screens.runs import account_line
from seatrial.frontends.terminal.rendering import Terminal
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.os_problem import os_problem
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.prompting.disclosure import skill_roots
from seatrial.runtime.result import accounts_of
from seatrial.runtime.rights.redaction import Redactor
from seatrial.skills.discovery import discover

COMMANDS = {
    "/undo": "Take back the file changes of the latest reply that made any.",
    "/plan": "Turn plan mode on or off. With a task, plan that.",
    "/compact": "Put a summary in the place of the conversation.",
    "/cost": "Show the tokens and the cost so far.",
    "/model": "Show the model. With a name, change it.",
    "/resume": "List this folder's chats. With a number or an id, go on with one.",
    "/help": "Show this.",
    "/exit": "Leave. So does Ctrl-D.",
}
_KEYS = (
    "Enter sends, and \\ before it starts a new line. Up and Ctrl-R recall, and Tab completes.\n"
    "Ctrl-C interrupts a reply, or drops what you have typed."
)
_COMMAND = re.compile(r"(/[\w:-]+)(?:\s+(.*))?", re.DOTALL)  # so `/etc/hosts is wrong` is a message
_LISTED_CHATS = 10


class Chat:
    def __init__(self, terminal: Terminal, conversation: Conversation) -> None:
        self._terminal, self._conversation = terminal, conversation
        self._transcript = Transcript(terminal, conversation)
        self._line = self._transcript.line

    async def run(self) -> None:
        """Ctrl-C leads back to the prompt. Any other signal ends the chat."""
        conversation = self._conversation
        editor = Editor(
            conversation.workspace,
            lambda text: Redactor(conversation.connection.secrets).text(text),
            self._terminal.mode.color,
        )
        self._line(
            f"Seatrial {VERSION} · {conversation.job.name} · {conversation.workspace}", "bold"
        )
        self._line("Edits go straight to your files. /undo takes them back; /help has more.", "dim")
        if conversation.folder:
            self._transcript.recap(read_run(conversation.folder).events)
        while True:
            try:
                self._line(f"\n{self._standing()}", "dim")
                text = await editor.read({*COMMANDS, *self._skills()})
                if text is None or text.strip() == "/exit":
                    return
                await self._attend(text.strip())
            except (asyncio.CancelledError, KeyboardInterrupt):
                # Also a Ctrl-C that falls between a reply's end and the prompt.
                if not signals.forgive():
                    raise
                task = asyncio.current_task()
                while task and task.uncancel():
                    pass

    async def _attend(self, text: str) -> None:
        """An error ends only this."""
        try:
            try:
                await self._act(text)
            finally:
                self._terminal.rest()
                await asyncio.sleep(0)  # a cancellation that came too late lands here
        except (SeatrialError, OSError) as error:
            problem = error.problem if isinstance(error, SeatrialError) else os_problem(error)
            self._line(problem.message, "red")
            for more in filter(None, (problem.details, problem.hint)):
                self._line(more, "dim")

    async def _act(self, text: str) -> None:
        conversation, found = self._conversation, _COMMAND.fullmatch(text)
        match found.groups() if found else None:
            case None:
                await self._say(text)
            case "/undo", None:
                paths = conversation.undo()
                self._line(f"Undone: {names(paths)}" if paths else "There is nothing to undo.")
            case "/plan", None:
                conversation.planning = not conversation.planning
                on = "on: nothing changes until you approve a plan"
                self._line(f"Plan mode is {on if conversation.planning else 'off'}.")
            case "/plan", task:
                conversation.planning = True
                await self._say(task)
            case "/compact", None:
                await self._compact()
            case "/cost", None:
                self._cost()
            case "/model", name:
                if name:
                    await conversation.switch(name)
                self._line(f"The model is {conversation.connection.model.name}.")
            case "/resume", choice:
                await self._resume(choice)
            case "/help", _:
                self._line("\n".join(f"{name:<9} {about}" for name, about in COMMANDS.items()))
                if skills := self._skills():
                    self._line(f"\nSkills: {shorten(' '.join(skills), 400)}")
                self._line(f"\n{_KEYS}", "dim")
            case name, _ if name in COMMANDS:
                self._line(f"{name} takes nothing after it.", "red")
            case name, _ if name in self._skills() or os.path.lexists(name):  # `/tmp is full`
                await self._say(text)
            case name, _:
                meant = nearest(name, [*COMMANDS, *self._skills()]) or "/help"
                self._line(f"There is no {shorten(name, 40)}. Try {meant}.", "red")

    def _skills(self) -> list[str]:
        """Looked for each time, so that one written meanwhile works."""
        found = discover(skill_roots(self._conversation.job, self._conversation.workspace)).skills
        usable = (skill for skill in found.values() if skill.for_user and skill.name.isprintable())
        return [f"/{skill.name}" for skill in usable]

    async def _say(self, text: str) -> None:
        with self._working():
            await self._conversation.say(text, self._transcript.watch, self._transcript)

    async def _compact(self) -> None:
        before = self._conversation.state.context
        with self._working():
            await self._conversation.compact(self._transcript.watch)
        state = self._conversation.state
        stopped = state.ended and state.ended.problem
        if state.compaction == "done":
            self._line(f"From about {before.tokens:,} tokens to {state.context.tokens:,}.")
        elif state.compaction == "due" and not (state.summary_vetoed or stopped):
            self._line("There is too little to summarise.")

    def _cost(self) -> None:
        state, cap = self._conversation.state, self._conversation.job.limits.usd
        for account in accounts_of(state):
            self._line(account_line(account))
        self._line(f"In all: {counted(state.turns, 'turn')}, {usd(state.cost)}", "bold")
        if cap is not None:
            self._line(f"The chat stops at ${cap:g}.", "dim")

    async def _resume(self, choice: str | None) -> None:
        if choice is None or choice.isdecimal():
            chats = list(islice(self._conversation.earlier(), _LISTED_CHATS))
            numbered = {str(number): past for number, past in enumerate(chats, 1)}
            if choice not in numbered:
                if choice and chats:
                    self._line(f"There is no chat {shorten(choice, 20)}.", "red")
                for number, past in numbered.items():
                    self._line(f"{number:>2}  {past.folder.id}  {shorten(past.started.task, 45)}")
                none = "There is no other chat in this folder."
                self._line("/resume NUMBER goes on with one." if chats else none, "dim")
                return
            choice = numbered[choice].folder.id
        past = await self._conversation.resume(choice)
        self._line(f"Resumed {past.folder.id}.")
        self._transcript.recap(past.events)

    @contextmanager
    def _working(self) -> Iterator[None]:
        terminal = self._terminal
        try:
            with unechoed() as terminal.echo:
                terminal.begin_status(self._conversation.state)
                yield
        finally:
            terminal.echo = None

    def _standing(self) -> str:
        conversation, context = self._conversation, self._conversation.state.context
        parts = [conversation.connection.model.name, f"{conversation.mode} mode"]
        if context.window:
            parts.append(f"{100 * context.tokens // context.window}% of the window")
        return " · ".join((*parts, usd(conversation.state.cost)))
