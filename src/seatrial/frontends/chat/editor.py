"""Where a chat's messages are typed: history, several lines, and the commands' names."""

import os
import sys
import termios
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from seatrial.core.findings import digest
from seatrial.core.text import encodable
from seatrial.store.home import state_folder

_STYLE = Style.from_dict({"prompt": "bold ansicyan", "bottom-toolbar": "noreverse ansibrightblack"})


class Editor:
    """`redact` keeps keys out of the history, which is the workspace's own."""

    def __init__(
        self,
        workspace: Path,
        commands: Mapping[str, str],
        redact: Callable[[str], str],
        color: bool,
    ) -> None:
        file = state_folder() / "history" / digest(encodable(str(workspace)))
        self._session: PromptSession[str] = PromptSession(
            [("class:prompt", "> ")],
            multiline=True,
            prompt_continuation="  ",
            history=_History(file, redact),
            completer=_Commands(commands),
            reserve_space_for_menu=3,
            key_bindings=_keys(),
            style=_STYLE,
            color_depth=None if color else ColorDepth.MONOCHROME,
        )

    async def read(self, footer: str) -> str | None:
        """`None` when the user leaves."""
        try:
            return await self._session.prompt_async(bottom_toolbar=footer, handle_sigint=False)
        except EOFError:
            return None


@contextmanager
def unechoed() -> Iterator[Callable[[bool], None]]:
    """Keys that are typed ahead wait unseen for the next prompt. It gives the switch for that."""
    before = termios.tcgetattr(sys.stdin)

    def echo(on: bool) -> None:
        flags = before[3] if on else before[3] & ~termios.ECHO
        with suppress(termios.error):  # the terminal has closed
            termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], flags, *before[4:]])

    echo(False)
    try:
        yield echo
    finally:
        echo(True)


class _History(FileHistory):
    """A chat goes on without one that cannot be read or written."""

    def __init__(self, file: Path, redact: Callable[[str], str]) -> None:
        super().__init__(file)
        self._file, self._redact = file, redact

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self._file, os.O_CREAT, 0o600))
            super().store_string(self._redact(encodable(string)))


class _Commands(Completer):
    def __init__(self, commands: Mapping[str, str]) -> None:
        self._commands = commands

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        for name, about in self._commands.items():
            if document.text and name.startswith(document.text):
                yield Completion(name, -len(document.text), display_meta=about)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif buffer.text.strip():
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c")
    def clear(event: KeyPressEvent) -> None:
        event.current_buffer.reset()

    return keys
