"""The real command in a pseudo-terminal, and the screen that a person would see."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time

import pyte

COLUMNS, ROWS = 100, 150  # tall, so that nothing scrolls out of sight
PATIENCE_S = 30
_PROMPT_BEGINS = " mode · ".encode()  # in the line above each prompt of a chat

# A terminal sends Ctrl-C only to a session that it controls.
_MAIN = """
import fcntl, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
from seatrial.__main__ import main
main()
"""


class Seat:
    """`raw` is every byte that the command wrote."""

    def __init__(self, *arguments, rows=ROWS):
        self._fd, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (rows, COLUMNS))
        self.screen, self.raw = pyte.Screen(COLUMNS, rows), b""
        self.screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self.screen)
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *arguments],
            env=environment | {"TERM": "xterm-256color"},
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        self._device = os.ttyname(theirs)
        os.close(theirs)

    @property
    def lines(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(r[x].data for x in range(max(r, default=-1) + 1)).rstrip() for r in rows]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    @property
    def modes(self):
        return termios.tcgetattr(self._fd)[3]

    @property
    def unread(self):
        """Whether typed lines still wait for the command."""
        theirs = os.open(self._device, os.O_RDONLY | os.O_NOCTTY)
        try:
            return bool(select.select([theirs], [], [], 0)[0])
        finally:
            os.close(theirs)

    def cell(self, text):
        """The first cell of `text`, where it last stands."""
        y, line = [(y, line) for y, line in enumerate(self.lines) if text in line][-1]
        return self.screen.buffer[y][line.index(text)]

    def type(self, keys):
        left = keys.encode()
        while left:
            left = left[os.write(self._fd, left) :]

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline and self._read(), self.text

    def settle(self):
        """Pause as a person does, so that the next keys are no part of a paste."""
        deadline = time.monotonic() + 0.3
        self.until(lambda: time.monotonic() > deadline)

    def sees(self, text):
        self.until(lambda: text in self.text)

    def shows(self, text):
        """Whether `text` appears before the command ends."""
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.text and self._read():
            assert time.monotonic() < deadline, self.text
        return text in self.text

    def ready(self, after=""):
        """Wait for an empty prompt, below `after`."""

        def shown():
            *above, last = self.lines[: self.screen.cursor.y + 1]
            return last == ">" and after in "\n".join(above).rpartition("\n> ")[2]

        self.until(shown)

    def say(self, keys, reply):
        prompts = self.raw.count(_PROMPT_BEGINS)
        self.type(f"{keys}\r")
        self.until(lambda: self.raw.count(_PROMPT_BEGINS) > prompts)
        self.ready(reply)

    def answer(self, keys):
        self.until(lambda: self.lines[self.screen.cursor.y] == "[n]")
        row = self.screen.cursor.y
        self.type(keys)
        self.until(lambda: self.screen.cursor.y != row)

    def status(self):
        deadline = time.monotonic() + PATIENCE_S
        while self._read():
            assert time.monotonic() < deadline, self.text
        assert b"Traceback" not in self.raw, self.text
        return self.process.wait(PATIENCE_S)

    def close(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self._fd)

    def _read(self):
        """False once the terminal has closed."""
        if select.select([self._fd], [], [], 0.05)[0]:
            try:
                data = os.read(self._fd, 1 << 16)
            except OSError:
                return False
            self.raw += data
            self._stream.feed(data)
            return bool(data)
        return True
