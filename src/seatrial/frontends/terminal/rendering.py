"""The rendering for people: streams, colour, prompts and the progress bar."""

import os
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

import click

from seatrial.commands.codes import status_of
from seatrial.commands.context import Failure
from seatrial.core.budget import Cost
from seatrial.core.operator import Level
from seatrial.frontends.amounts import usd
from seatrial.frontends.calls import Answer
from seatrial.frontends.envelopes import encoded, plain
from seatrial.frontends.mode import Mode, is_terminal
from seatrial.frontends.output import Output
from seatrial.frontends.safety import safe
from seatrial.frontends.selection import rows
from seatrial.frontends.signals import interruptible

if TYPE_CHECKING:
    from rich.progress import Progress

    from seatrial.core.events import Event, Started
    from seatrial.core.state import State
    from seatrial.frontends.screens.layout import Line
    from seatrial.frontends.terminal.batch_bar import BatchBar
    from seatrial.frontends.terminal.status import Status
    from seatrial.runtime.chat.conversation import Conversation

_COLORS = {"info": "blue", "ok": "green", "warn": "yellow", "error": "red"}


class Terminal(Output):
    def __init__(self, mode: Mode) -> None:
        super().__init__(mode)
        self._bar: Progress | None = None
        self.status: Status | None = None
        self._batch: BatchBar | None = None
        self._checks: tuple[str, ...] = ()
        self._passed = False
        self._earlier: State | None = None
        self.echo: Callable[[bool], None] | None = None  # set where keys may be typed ahead

    async def converse(self, conversation: "Conversation") -> None:
        from seatrial.frontends.chat.session import Chat

        await Chat(self, conversation).run()

    def take_up(self, started: "Started", state: "State") -> None:
        self._checks, self._passed, self._earlier = started.checks, state.accepted, state

    def watch(self, event: "Event") -> None:
        from seatrial.core import events as ev
        from seatrial.core.state import State

        if isinstance(event, ev.Started):
            self.take_up(event, State())
        # Without colour, no escape is written.
        if isinstance(event, ev.Started | ev.Resumed) and self.shows("ok") and self.mode.color:
            self.begin_status(self._earlier or State())
        if isinstance(event, ev.Verified):
            self._passed = event.passed and not event.baseline
        super().watch(event)
        if self.status:
            self.status.follow(event)
        if isinstance(event, ev.Ended):
            self.rest()

    def begin_status(self, state: "State") -> None:
        """Show a live line below all else, where the terminal can redraw one."""
        if not self.status and _can_redraw():
            from seatrial.frontends.terminal.status import Status

            self.status = Status(self.mode.color, state)
            self.status.show()

    def rest(self) -> None:
        self._end_bar()
        if foot := self.status or self._batch:
            foot.hide()
        self.status = self._batch = None

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Take what moves off the screen, while something is written that stays."""
        self._end_bar()
        foot = self.status or self._batch
        was_shown = foot and foot.hide()
        try:
            yield
        finally:
            if foot and was_shown:
                foot.show()

    def answer(self, answer: Answer) -> None:
        if answer.fields:
            self._lines(
                sys.stdout, [(row, None) for row in rows(plain(answer.data), answer.fields)]
            )
        elif answer.bare:
            self.write(sys.stdout, encoded(plain(answer.data), indented=True))
        else:
            self.data(answer.data)
        self.tell_of_more(answer.pagination)

    def data(self, data: object) -> None:
        from seatrial.commands.runs.past import RunDiff
        from seatrial.frontends.screens.choice import screen, summary

        self._lines(sys.stdout, screen(data), exact=isinstance(data, RunDiff))
        for level, message in summary(data, self._checks if self._passed else ()):
            if self.shows("ok" if level == "info" else level):
                self._tagged(level, message)

    def error(self, failure: Failure) -> None:
        from seatrial.frontends.screens.choice import failure_lines

        waits = failure.status == status_of("WAITING")
        self._tagged("info" if waits else "error", failure.problem.message)
        self._lines(sys.stderr, failure_lines(failure))

    def confirm(self, question: str, subject: object = None) -> bool:
        return self._read(f"{question} [y/N] ", subject).lower() in ("y", "yes")

    def choose(self, question: str, choices: list[str], subject: object = None) -> str | None:
        keyed = dict(zip(("y", *map(str, range(2, len(choices) + 1))), choices, strict=True))
        listed = "".join(f"\n  {key}  {choice}" for key, choice in (keyed | {"n": "No"}).items())
        typed = self._read(f"{question}{listed}\n[n] ", subject).lower()
        return keyed.get("y" if typed in ("yes", "1") else typed)

    def ask(self, question: str, subject: object = None) -> str:
        return self._read(f"{question}: ", subject)

    def _read(self, prompt: str, subject: object) -> str:
        if not self.interactive:
            return ""
        from seatrial.frontends.screens.choice import screen

        with self.aside(), interruptible():
            if self.echo:  # what was typed ahead is a message, and must approve nothing
                self.echo(True)
                with suppress(termios.error):
                    termios.tcflush(sys.stdin, termios.TCIFLUSH)
            if subject is not None:
                self._lines(sys.stderr, screen(subject))
            self.write(sys.stderr, safe(prompt))
            typed = sys.stdin.buffer.readline()
            if not typed.endswith(b"\n"):  # Ctrl-D
                self.write(sys.stderr, "\n")
            if self.echo:
                self.echo(False)
        return typed.decode(errors="replace").strip()

    def progress(self, label: str, done: int, total: int) -> None:
        if not (is_terminal(sys.stderr) and self.shows("ok")):
            super().progress(label, done, total)
            return
        if self._bar is None:
            if foot := self.status or self._batch:
                foot.hide()
            self._bar = _new_bar(self.mode.color)
            self._bar.add_task(safe(label), total=total, completed=done)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        if done >= total:
            self._end_bar()

    def count(self, done: int, total: int, verdicts: str, spent: Cost) -> None:
        if self._batch is None:
            if not (self.mode.color and self.shows("ok") and _can_redraw()):
                super().count(done, total, verdicts, spent)
                return
            from seatrial.frontends.terminal.batch_bar import BatchBar

            self._batch = BatchBar(self.mode.color, done, total)
            self._batch.show()
        self._batch.done, self._batch.words = done, f"{verdicts}, {usd(spent)}"

    def _diagnostic(self, level: Level, code: str, message: str) -> None:
        """A step may tell of a failure, so `[OK]` is kept for a command's outcome."""
        self._tagged("info" if level == "ok" else level, message)

    def _tagged(self, level: str, message: str) -> None:
        tag = self._styled(f"[{level.upper()}]", _COLORS[level])
        with self.aside():
            self.write(sys.stderr, f"{tag} {safe(message)}\n")

    def _lines(self, stream: TextIO, lines: "list[Line]", exact: bool = False) -> None:
        # A diff that is piped on must keep its bytes, or it would not apply.
        clean = safe if is_terminal(stream) else str
        errors = "surrogateescape" if exact and not is_terminal(stream) else "replace"
        text = "".join(f"{self._styled(clean(t), color)}\n" for t, color in lines)
        with self.aside():
            self.write(stream, text, errors)

    def _styled(self, text: str, color: str | None) -> str:
        return click.style(text, fg=color) if color and self.mode.color else text

    def _end_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
            if foot := self.status or self._batch:
                foot.show()


def _can_redraw() -> bool:
    return is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb"


def _new_bar(color: bool) -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, no_color=not color),
        redirect_stdout=False,
        redirect_stderr=False,
    )
