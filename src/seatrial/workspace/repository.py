"""The stage's private git repository, so that `git diff` shows the model its own work."""

import asyncio
import fcntl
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
# Unlike `add`, it takes in the tracked files that a rule ignores.
_INDEX = ("update-index", "--add", "--remove", "-z")
_BATCH_BYTES = 1 << 15
_PIPE_BYTES = 1 << 20  # so that the copy goes on while git waits for a core


class Repository:
    def __init__(self, stage: Path) -> None:
        self._stage, self._folder = stage, stage / ".git"
        self._start: dict[Path, bytes] = {}  # all but the objects, which their names protect

    @asynccontextmanager
    async def created(self, git: str | None) -> AsyncIterator[Callable[[str, bytes], None]]:
        """Commit the stage as the block leaves it. Only here does git run on one unsandboxed.

        The block hands over each tracked file as it is copied. Meanwhile one git packs them, which
        is many times faster than a loose object for each, and another builds the index.
        """
        if git is None or not await self._succeeds(git, "init", "--template="):
            yield lambda path, content: None
            return
        names: list[bytes] = []
        async with (
            self._fed(git, "fast-import", "--quiet", "--depth=0") as pack,
            self._fed(git, *_INDEX, "--info-only", "--stdin") as index,
        ):

            def add(path: str, content: bytes) -> None:
                names.append(os.fsencode(path) + b"\0")
                with suppress(BrokenPipeError):  # git failed, and later steps do its work
                    index.write(names[-1])
                    pack.write(b"blob\ndata %d\n%b" % (len(content), content))

            yield add
        if not (await self._commits(git) or await self._commits_afresh(git, b"".join(names))):
            remove(self._folder)  # the run works without one
            return
        objects = self._folder / "objects"
        files = (file for file in self._folder.rglob("*") if objects not in file.parents)
        self._start = {file: file.read_bytes() for file in files if file.is_file()}

    async def _commits(self, git: str) -> bool:
        commit = ("commit", "-q", "--allow-empty", "-m", "Start")
        return await self._succeeds(git, "add", "-A") and await self._succeeds(git, *commit)

    async def _commits_afresh(self, git: str, names: bytes) -> bool:
        """Write what the pack lacks, such as a file whose line ends `.gitattributes` converts."""
        remove(self._folder / "index")
        await self._succeeds(git, *_INDEX, "--stdin", given=names)
        return await self._commits(git)

    @asynccontextmanager
    async def _fed(self, git: str, *step: str) -> AsyncIterator[BinaryIO]:
        """Its input. Writes block, so that a large workspace never piles up in memory."""
        ends = os.pipe()
        with suppress(AttributeError, OSError):  # only Linux can widen a pipe
            fcntl.fcntl(ends[1], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        with os.fdopen(ends[0], "rb") as far_end:
            pipe = os.fdopen(ends[1], "wb", _BATCH_BYTES)
            try:
                async with self._running(git, *step, stdin=ends[0]) as process:
                    far_end.close()
                    yield pipe
                    _hang_up(pipe)
                    await process.wait()
            finally:
                _hang_up(pipe)

    async def _succeeds(self, git: str, *step: str, given: bytes = b"") -> bool:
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
