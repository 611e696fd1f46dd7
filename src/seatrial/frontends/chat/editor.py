"""Where a chat's messages are typed, and the history of those typed before."""

import asyncio
import codecs
import json
import locale
import os
import signal
import socket
import subprocess
import sys
import termios
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from seatrial.core.findings import digest
from seatrial.core.text import encodable
from seatrial.frontends.chat import prompt
from seatrial.store.home import state_folder

_RECALLED = 1000  # each prompt is handed them anew
_SIGNAL_LAG_S = 1
_TIDY_UP = "\x1b[?2004l\r\n\x1b[J"  # no more marks around pastes, and nothing below the cursor


class Editor:
    """`redact` keeps keys out of the history, which is the workspace's own."""

    def __init__(self, workspace: Path, redact: Callable[[str], str], color: bool) -> None:
        self._file = state_folder() / "history" / f"{digest(encodable(str(workspace)))}.jsonl"
        self._redact, self._color = redact, color
        self._history = deque(_messages_in(self._file), _RECALLED)

    async def read(self, commands: Iterable[str]) -> str | None:
        """`None` when the user leaves."""
        settings = {"history": [*self._history], "commands": [*commands], "color": self._color}
        ours, theirs = socket.socketpair()
        with ours, _prompting(theirs) as process:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            with closing(writer), suppress(ConnectionError):
                writer.write(f"{json.dumps(settings)}\n".encode())
                if text := json.loads(await reader.read() or "null"):
                    return self._remember(encodable(text))
        if process.returncode == -signal.SIGINT:
            await asyncio.sleep(_SIGNAL_LAG_S)  # the same Ctrl-C reaches us too, and cancels this
            raise KeyboardInterrupt
        return None

    def _remember(self, text: str) -> str:
        """A chat goes on without a history that cannot be written."""
        if not self._history or self._history[-1] != text:
            self._history.append(text)
            with suppress(OSError):
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
                with open(os.open(self._file, flags, 0o600), "w") as file:
                    file.write(f"{json.dumps(self._redact(text))}\n")
        return text


def _messages_in(history: Path) -> Iterator[str]:
    """A line that is torn or was edited into something else is passed over."""
    with suppress(OSError), history.open("rb") as file:
        for line in deque(file, _RECALLED):
            with suppress(ValueError, RecursionError):
                if isinstance(text := json.loads(line), str):
                    yield encodable(text).replace("\0", "")


@contextmanager
def _prompting(link: socket.socket) -> Iterator[subprocess.Popen[bytes]]:
    """Run `prompt.py`, and leave the terminal as it was however that ends."""
    modes = termios.tcgetattr(sys.stdin)
    # Its folder and site-packages stay off its path, and it reads no key beyond the message.
    command = [sys.executable, "-P", "-S", "-u", prompt.__file__, str(link.fileno())]
    environment = os.environ | {"PYTHONIOENCODING": f"{sys.stdin.encoding}:replace"}
    if codecs.lookup(locale.getencoding()).name == "ascii":  # so readline takes UTF-8 too
        environment["LC_ALL"] = "C.UTF-8"
    # It inherits the mask, and so has no traceback for a Ctrl-C that comes while it starts.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        with link:
            process = subprocess.Popen(command, env=environment, pass_fds=[link.fileno()])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield process
    except BaseException:
        process.kill()
        raise
    finally:
        if process.wait():
            with suppress(termios.error, OSError):  # the terminal has closed
                termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
                print("\n" if os.environ.get("TERM") == "dumb" else _TIDY_UP, end="", flush=True)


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
