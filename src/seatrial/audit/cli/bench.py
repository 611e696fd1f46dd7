"""Runs calls of the tool in the sandbox, one at a time, each in a fresh copy of its folder."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from seatrial.audit.cli import scratch
from seatrial.audit.cli.observation import Call, Observation, reply
from seatrial.audit.cli.program import Program
from seatrial.audit.cli.streams import MAX_OUTPUT_BYTES, Streams
from seatrial.sandbox import Access, Completed, Policy, Sandbox, choose_sandbox
from seatrial.sandbox.choice import VARIABLE
from seatrial.sandbox.environment import on_linux
from seatrial.sandbox.policy import unavailable
from seatrial.sandbox.process import interpreter_variables
from seatrial.sandbox.unconfined import Unconfined

# Local time is far from UTC, so that a tool which confuses the two shows it.
BASE_VARIABLES = {"TZ": "IST-5:30", "TERM": "xterm-256color"}
# After this many calls that had to be stopped, more would only cost time and memory.
MAX_STOPPED = 8

# Of a call's words, many of which the tool itself supplies. Linux takes 128 KiB for one.
_MAX_LINE_BYTES = 64 << 10
_CAPS = Access(memory_mb=4096, processes=256)
_ENTRY = Path(__file__).with_name("entry.py")
_NO = "n\n"  # waits on every terminal, so that a question is seen and not waited for


class GivenUp(Exception):
    """Too many calls had to be stopped, so no new one is made."""


class Bench:
    """A call is made once, and then remembered. Each sees the scratch folder at the same path."""

    def __init__(self, program: Program, sandbox: Sandbox, top: Path, timeout: float) -> None:
        self.program, self.backend, self.mounts = program, sandbox.name, sandbox.mounts
        self.calls = 0
        self._sandbox, self._top, self._timeout = sandbox, top, timeout
        self._stage = top / "stage"
        self._seen: dict[Call, Observation] = {}
        self._scenes: dict[tuple[Call, ...], Path] = {(): top / "seed"}
        self._stopped = 0
        self._entry = _ENTRY.read_text(encoding="utf-8")
        self._python = Path(sys.executable).resolve()
        self._policy = Policy(
            stage=self._stage,
            workspace=top / "scratch",
            readable=(*program.readable, self._python, *Path(sys.base_prefix).glob("lib*")),
            hidden=(top, *program.secrets(sandbox.mounts)),
            path=program.path,
            env=interpreter_variables(),
            access=_CAPS if on_linux() else Access(),
        )
        self.seen_at = self._policy.workspace if sandbox.mounts else self._stage

    async def run(self, call: Call) -> Observation:
        if call not in self._seen:
            self._seen[call] = await self._make(call)
        return self._seen[call]

    async def _scene(self, after: tuple[Call, ...]) -> Path:
        if after not in self._scenes:
            await self._make(replace(after[-1], after=after[:-1]))
            self._scenes[after] = self._stage.rename(self._top / f"scene-{len(self._scenes)}")
        return self._scenes[after]

    async def _make(self, call: Call) -> Observation:
        if self._stopped >= MAX_STOPPED:
            raise GivenUp
        scene = await self._scene(call.after)
        scratch.remove(self._stage)
        scratch.copy(scene, self._stage)
        for name in ("work", "home", "tmp"):  # an earlier call may have removed it
            if not (self._stage / name).is_dir():
                scratch.remove(self._stage / name)
                (self._stage / name).mkdir()
        before, began = scratch.snapshot(self._stage), time.time()

        def answered(stdout: bytes) -> bool:
            return reply(stdout.decode(errors="replace"), call.reply_to or 0) is not None

        typed = call.typed or _NO * call.terminal
        fits = len(os.fsencode(" ".join(call.words))) <= _MAX_LINE_BYTES
        with Streams(call.terminal, typed.encode(), answered if call.reply_to else None) as streams:
            done = await self._supervise(call, streams) if fits else None
            streams.drain()
            read_input = streams.was_read()
        stopped = self._why_stopped(None if streams.flooded.is_set() else done)
        if not fits:
            stopped = f"is longer than {_MAX_LINE_BYTES >> 10} KiB, and was not run"
        self.calls += 1
        self._stopped += bool(stopped)
        return Observation(
            call=call,
            line=call.line(self.program.typed),
            status=done.status if done else -1,
            raw_stdout=bytes(streams.stdout),
            raw_stderr=bytes(streams.stderr),
            stopped=stopped,
            read_input=read_input,
            changed=scratch.changes(before, scratch.snapshot(self._stage)),
            began=began,
            ended=time.time(),
        )

    async def _supervise(self, call: Call, streams: Streams) -> Completed | None:
        """`None` if the tool was stopped for its output."""
        variables = BASE_VARIABLES | self.program.env | dict(call.env)
        argv = [str(self._python), "-I", "-S", "-c", self._entry, *map(str, streams.given)]
        argv += [*(f"{name}={value}" for name, value in variables.items()), "--"]
        argv += [*(("/bin/sh", "-c") if call.shell else self.program.argv), *call.words]
        policy = replace(self._policy, descriptors=tuple(set(streams.given)))
        running = asyncio.create_task(self._sandbox.run(policy, argv, timeout=self._timeout))
        flooded = asyncio.create_task(streams.flooded.wait())
        try:
            await asyncio.wait((running, flooded), return_when=asyncio.FIRST_COMPLETED)
        finally:
            flooded.cancel()
            running.cancel()
            await asyncio.wait((running, flooded))
        return None if running.cancelled() else running.result()

    def _why_stopped(self, done: Completed | None) -> str | None:
        if done is None:
            return f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB"
        if done.timed_out:
            return f"did not end within {self._timeout:g} seconds"
        # The tool has streams of its own, so whatever is here came from the sandbox.
        if done.output.startswith("[sandbox:"):
            return done.output.strip("[]\n").removeprefix("sandbox: the command ")
        if done.output and done.status:
            raise unavailable("the sandbox could not start the tool", done.output.strip())
        return None


@asynccontextmanager
async def open_bench(program: Program, seed: Path | None, timeout: float) -> AsyncIterator[Bench]:
    sandbox = await choose_sandbox(_CAPS if on_linux() else Access())
    if sandbox.name == Unconfined.name:
        raise unavailable(f"an audit never runs a tool unconfined, as {VARIABLE} asks")
    top = Path(tempfile.mkdtemp(prefix="cli-audit-")).resolve()
    try:
        (top / "scratch").mkdir()
        scratch.lay_out(top / "seed", seed)
        yield Bench(program, sandbox, top, timeout)
    finally:
        scratch.remove(top)
