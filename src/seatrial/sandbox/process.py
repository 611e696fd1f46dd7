"""Seatrial's side of the launcher: starts it, gathers the output and reads its report."""

import asyncio
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import BinaryIO

from msgspec import Struct, structs

from seatrial.sandbox import cgroups
from seatrial.sandbox.access import Access
from seatrial.sandbox.environment import SYSTEM_PATH, limits, on_linux
from seatrial.sandbox.policy import Completed, invalid, unavailable

LAUNCHER = Path(__file__).with_name("launcher.py")
# Python would compile a script anew for every command, so the launcher is sent compiled.
BOOT = (
    "import marshal, sys; seatrial_launcher, orders = marshal.loads(sys.stdin.buffer.read()); "
    "exec(seatrial_launcher); main(orders)"
)

# Kept from each end of the output: the first error and the summary are what a reader needs.
KEPT_BYTES = 512 * 1024
# The most that a pipe holds, unless root raises the limit.
READ_BYTES = 1024 * 1024
# How long the launcher may take to clear up before it is taken to be stuck.
CLEANUP_SECONDS = 30
KILLED = 128 + 9

# The first program inside the sandbox. Its standard input is a pipe to the launcher, and it
# reports the start there before the command exists, so the command cannot take that back.
ANNOUNCE = ("/bin/sh", "-c", 'printf . >&0 && exec "$@" </dev/null', "sh")


class Launch(Struct, frozen=True, kw_only=True):
    """A backend's part of the launcher's orders. `argv` must lead to an `announced` command."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    scratch: str
    wrappers: int = 0
    """How many processes of the backend's own stay beside the command."""
    landlock: tuple[int, int, list[tuple[str, int]], bytes] | None = None


class Output:
    """The head and the tail of a stream of any length."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.dropped = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        if (excess := len(self.kept) - 2 * KEPT_BYTES) > 0:
            del self.kept[KEPT_BYTES : KEPT_BYTES + excess]
            self.dropped += excess

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self.kept[:KEPT_BYTES] + gap + self.kept[KEPT_BYTES:]).decode(errors="replace")


def announced(argv: Sequence[str]) -> list[str]:
    if isinstance(argv, str) or not argv or any("\0" in word for word in argv):
        raise invalid("a command must be a list of one or more words with no NUL character")
    return [*ANNOUNCE, *argv]


def noted(output: str, note: str) -> str:
    """`note` starts on a line of its own."""
    return f"{output}\n{note}" if note and output and not output.endswith("\n") else output + note


def interpreter_variables() -> dict[str, str]:
    """What this Python needs in order to start again."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def memory_file(content: bytes) -> BinaryIO:
    """Unlike a command line, it is not on show to other users."""
    # Python lacks the call on macOS, and where it was built for an old glibc, as conda's is.
    in_memory = hasattr(os, "memfd_create")
    file: BinaryIO = (
        os.fdopen(os.memfd_create("seatrial"), "w+b") if in_memory else tempfile.TemporaryFile()  # noqa: SIM115
    )
    try:
        file.write(content)
        file.seek(0)
    except OSError:
        file.close()
        raise
    return file


async def supervise(
    launch: Launch, access: Access, timeout: float, inherit: Sequence[int] = ()
) -> Completed:
    """The launcher keeps the time, so the limit holds while this process is busy or suspended."""
    if not timeout > 0:
        raise invalid("a command's time limit must be above zero")
    loop = asyncio.get_running_loop()
    output = Output()
    reported = asyncio.Event()
    with ExitStack() as stack:
        try:
            channel, launcher = _start(launch, access, timeout, inherit, stack)
        except OSError as error:
            raise unavailable("the sandbox could not start", str(error)) from error
        assert launcher.stdout is not None
        pipe = stack.enter_context(launcher.stdout).fileno()
        os.set_blocking(pipe, False)

        def read() -> None:
            with suppress(BlockingIOError):
                output.add(chunk := os.read(pipe, READ_BYTES))
                if not chunk:
                    loop.remove_reader(pipe)

        try:
            loop.add_reader(pipe, read)
            loop.add_reader(channel, reported.set)
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout + CLEANUP_SECONDS):
                    await reported.wait()
        finally:
            loop.remove_reader(pipe)
            loop.remove_reader(channel)
            report = _stop(channel, launcher)
        read()
    return _completed(report, output.text())


def _start(
    launch: Launch, access: Access, timeout: float, inherit: Sequence[int], stack: ExitStack
) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    parents = cgroups.holders(access)
    groups = stack.enter_context(cgroups.made(parents, access))
    if "memory_mb" in parents:  # the stand-ins would also count memory that is only reserved
        access = structs.replace(access, memory_mb=None)
    orders = structs.asdict(launch) | structs.asdict(groups)
    orders |= {
        "parent": os.getpid(),
        "timeout": timeout,
        "limits": limits(access),
        "memory_mb": access.memory_mb,
        "processes": access.processes,
        "linux": on_linux(),
        "system_path": SYSTEM_PATH,
    }
    channel, far_end = socket.socketpair()
    stack.enter_context(channel)
    with far_end, memory_file(marshal.dumps((_launcher_code(), orders))) as stdin:
        return channel, subprocess.Popen(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", BOOT, str(far_end.fileno())],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=(far_end.fileno(), *inherit),
            cwd="/",
            env=interpreter_variables(),
            start_new_session=True,
        )


@cache
def _launcher_code() -> CodeType:
    return compile(LAUNCHER.read_bytes(), LAUNCHER, "exec")


def _stop(channel: socket.socket, launcher: subprocess.Popen[bytes]) -> bytes:
    """Wait until nothing is left, and return the launcher's report.

    It blocks, as a rule for milliseconds, so that a second cancellation cannot cut it short.
    """
    report = b""
    channel.settimeout(CLEANUP_SECONDS)
    try:
        _hang_up(channel)
        with suppress(ConnectionResetError):  # it ended with that byte unread
            while chunk := channel.recv(64):
                report += chunk
    except OSError:
        launcher.kill()
    launcher.wait()
    return report


def _hang_up(channel: socket.socket) -> None:
    try:
        channel.shutdown(socket.SHUT_WR)
    except PermissionError:  # from a sandbox around Seatrial that forbids most calls on sockets
        with suppress(BrokenPipeError):
            os.write(channel.fileno(), b".")


def _completed(report: bytes, output: str) -> Completed:
    if not report:
        message = "the sandbox's launcher failed, so processes of the command may be left"
        raise unavailable(message, output.strip() or None)
    numbers, _, excess = report.decode().partition("\n")
    started, timed_out, status = map(int, numbers.split())
    if excess:
        status = status or KILLED  # the kernel stopped a part of it, and the rest ended first
        output = noted(output, f"[sandbox: the command was killed for {excess}]\n")
    if not (started or timed_out or excess):
        raise unavailable("the sandbox could not start", output.strip() or f"exit status {status}")
    return Completed(status, output, bool(timed_out))
