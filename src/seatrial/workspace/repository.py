"""The stage's private git repository, so that `git diff` shows the model its own work."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from seatrial.workspace.changes import remove
from seatrial.workspace.ignore import git_program

_SETTINGS = (
    *("core.compression=0", "core.fsync=none", "fastimport.unpackLimit=0"),
    *("gc.auto=0", "maintenance.auto=false", "user.name=Seatrial", "user.email="),
)
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # Or glibc returns zlib's buffers to the kernel after each file, at four times the cost.
    "MALLOC_TOP_PAD_": str(4 << 20),
}
_PIPE_BYTES = 1 << 16


class Repository:
    def __init__(self, stage: Path) -> None:
        self._stage, self._folder = stage, stage / ".git"
        self._start: dict[Path, bytes] = {}  # all but the objects, which their names protect

    @asynccontextmanager
    async def created(self, git: str | None) -> AsyncIterator[Callable[[str, bytes], None]]:
        """Commit the stage as the block leaves it. Only here does git run on one unsandboxed.

        The block hands over each tracked file as it is copied, and git packs it meanwhile. One
        uncompressed pack is written many times faster than a loose object for each file.
        """
        if git is None or not await self._succeeds(git, "init", "--template="):
            yield lambda path, content: None
            return
        names = bytearray()
        async with self._packing(git) as pack:

            def add(path: str, content: bytes) -> None:
                names.extend(os.fsencode(path) + b"\0")
                with suppress(BrokenPipeError):
                    pack.write(b"blob\ndata %d\n%b" % (len(content), content))

            yield add
        # This takes in tracked files that a rule ignores. It writes what the pack lacks, such as
        # a file whose line ends `.gitattributes` converts. If it fails, `add` does its work.
        await self._succeeds(git, "update-index", "--add", "--remove", "-z", "--stdin", given=names)
        steps = (("add", "-A"), ("commit", "-q", "--allow-empty", "-m", "Start"))
        if not all([await self._succeeds(git, *step) for step in steps]):
            remove(self._folder)  # the run works without one
            return
        objects = self._folder / "objects"
        files = (file for file in self._folder.rglob("*") if objects not in file.parents)
        self._start = {file: file.read_bytes() for file in files if file.is_file()}

    @asynccontextmanager
    async def _packing(self, git: str) -> AsyncIterator[BinaryIO]:
        """Writes block, so that a large workspace never piles up in memory."""
        ends = os.pipe()
        with os.fdopen(ends[0], "rb") as far_end:
            pack = os.fdopen(ends[1], "wb", _PIPE_BYTES)
            try:
                step = ("fast-import", "--quiet", "--depth=0")
                async with self._running(git, *step, stdin=ends[0]) as process:
                    far_end.close()
                    yield pack
                    _hang_up(pack)
                    await process.wait()
            finally:
                _hang_up(pack)

    async def _succeeds(self, git: str, *step: str, given: bytes | bytearray = b"") -> bool:
        async with self._running(git, *step) as process:
            await process.communicate(given)
            return process.returncode == 0

    @asynccontextmanager
    async def _running(
        self, git: str, *step: str, stdin: int = subprocess.PIPE
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        process = await asyncio.create_subprocess_exec(
            *(git, *options, *step),
            cwd=self._stage,
            env=_ENVIRONMENT,
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()

    def reset(self) -> None:
        """Forget the model's commits and settings, which could hide its changes from a check."""
        if not self._start or self._folder.is_symlink() or not self._folder.is_dir():
            remove(self._folder)
            return
        self._folder.chmod(0o700)
        for item in self._folder.iterdir():
            if item.name != "objects":
                remove(item)
        for file, data in self._start.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)


def _hang_up(pipe: BinaryIO) -> None:
    with suppress(BrokenPipeError):
        pipe.close()


def head_commit(workspace: Path) -> str | None:
    """The commit that the workspace is on, if it is in a repository that has one."""
    if (git := git_program(workspace)) is None:
        return None
    command = [git, "rev-parse", "--verify", "--quiet", "HEAD"]
    done = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True)
    return done.stdout.decode(errors="replace").strip() or None
