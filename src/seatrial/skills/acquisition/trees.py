"""List and read a source's files, without running anything of the source's.

A repository is never checked out. Its files are read from a bare copy, so no filter, attribute or
submodule comes into play.
"""

import asyncio
import os
import signal
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.skills.acquisition.source import Source
from seatrial.skills.pins import BYPRODUCTS, walk

MAX_ENTRIES, MAX_DOWNLOAD, MAX_SECONDS = 50_000, 64 << 20, 30

Kind = Literal["file", "program", "link", "other"]

_KINDS: dict[str, Kind] = {"100644": "file", "100755": "program", "120000": "link"}
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "credential.interactive=false"),
    *("fetch.unpackLimit=1", "gc.auto=0", "maintenance.auto=false"),
)
_UNATTENDED = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "LC_ALL": "C",
}
# Any other variable of git's may point at the user's own repository.
_PASSED_ON = ("GIT_SSH", "GIT_SSL_", "GIT_CONFIG_", "GIT_EXEC_PATH")
_ABSENT = ("not found", "couldn't find remote ref", "not appear to be a git repo", "not our ref")
_DENIED = ("terminal prompts disabled", "authentication failed", "permission denied")


class Entry(Struct, frozen=True):
    """`key` is what its tree reads it by."""

    kind: Kind
    size: int
    key: str


class Tree(Protocol):
    entries: dict[str, Entry]
    commit: str | None

    async def read(self, entries: Sequence[Entry]) -> list[bytes]:
        """A link gives its target."""


async def open_tree(source: Source, quarantine: Path) -> Tree:
    if source.kind == "local":
        tree: Tree = _Folder(Path(source.url))
    else:
        tree = await _Repository(quarantine / "repository").fetch(source)
    if len(tree.entries) > MAX_ENTRIES:
        said = f"`{source.label}` has more than {MAX_ENTRIES:,} files"
        raise SeatrialError("INVALID_ARGUMENT", said)
    return tree


class _Folder:
    def __init__(self, folder: Path) -> None:
        self.commit: str | None = None
        self.entries: dict[str, Entry] = {}
        for path, entry in islice(walk(folder), MAX_ENTRIES + 1):
            status = entry.stat(follow_symlinks=False)
            plain: Kind = "program" if status.st_mode & 0o100 else "file"
            kind: Kind = "link" if entry.is_symlink() else plain if entry.is_file() else "other"
            self.entries[path] = Entry(kind, status.st_size, entry.path)

    async def read(self, entries: Sequence[Entry]) -> list[bytes]:
        return [
            os.fsencode(os.readlink(each.key))
            if each.kind == "link"
            else Path(each.key).read_bytes()
            for each in entries
        ]


class _Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.commit: str | None = None
        self.entries: dict[str, Entry] = {}

    async def fetch(self, source: Source) -> "_Repository":
        self._folder.mkdir()
        await self._git("init", "--bare", "--template=")
        shallow = ("--depth=1", "--no-tags", "--no-recurse-submodules", "--quiet")
        await self._git("fetch", *shallow, "--", source.url, source.ref or "HEAD")
        self.commit = (await self._git("rev-parse", "FETCH_HEAD^{commit}")).decode().strip()
        only = [source.path] if source.path else []
        listing = await self._git("ls-tree", "-rlz", self.commit, "--", *only)
        for line in listing.split(b"\0")[:-1]:
            about, _, path = os.fsdecode(line).partition("\t")
            mode, _, key, size = about.split()
            if not any(part in BYPRODUCTS for part in path.split("/")):
                kind = _KINDS.get(mode, "other") if size.isdigit() else "other"
                self.entries[path] = Entry(kind, int(size) if size.isdigit() else 0, key)
            if len(self.entries) > MAX_ENTRIES:
                break
        return self

    async def read(self, entries: Sequence[Entry]) -> list[bytes]:
        keys = "".join(f"{entry.key}\n" for entry in entries)
        data, found, end = await self._git("cat-file", "--batch", given=keys.encode()), [], 0
        for entry in entries:
            start = data.index(b"\n", end) + 1
            found.append(data[start : start + entry.size])
            end = start + entry.size + 1
        return found

    async def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        """In a session of its own, so that nothing it starts can reach the terminal."""
        command = ["git", "--git-dir=.", "--literal-pathspecs"]
        command += (word for setting in _SETTINGS for word in ("-c", setting))
        kept = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith(_PASSED_ON)}
        scratch = tempfile.TemporaryFile
        with scratch() as stdin, scratch() as stdout, scratch() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                process = await asyncio.create_subprocess_exec(
                    *command,
                    *arguments,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self._folder,
                    env=kept | _UNATTENDED,
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise SeatrialError("TOOL_UNAVAILABLE", "`git` is not installed") from None
            try:
                await self._watch(process, (stdout.fileno(), stderr.fileno()))
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    await process.wait()
            if process.returncode:
                stderr.seek(0)
                raise _failure(stderr.read(4000).decode(errors="replace"))
            stdout.seek(0)
            return stdout.read()

    async def _watch(self, process: asyncio.subprocess.Process, outputs: Sequence[int]) -> None:
        deadline = time.monotonic() + MAX_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 0.1)
            stored = 0
            for _, entry in walk(self._folder):
                with suppress(FileNotFoundError):  # git renames a pack when it is whole
                    stored += entry.stat().st_size
            if max(stored, *(os.fstat(each).st_size for each in outputs)) > MAX_DOWNLOAD:
                said = f"the repository is larger than {MAX_DOWNLOAD >> 20} MiB"
                raise SeatrialError("INVALID_ARGUMENT", said)
            if process.returncode is not None:
                return
            if time.monotonic() > deadline:
                raise SeatrialError("TIMEOUT", f"git did not finish in {MAX_SECONDS} s")


def _failure(said: str) -> SeatrialError:
    causes = (("NOT_FOUND", _ABSENT), ("PERMISSION_DENIED", _DENIED))
    known = (code for code, signs in causes if any(sign in said.lower() for sign in signs))
    first = shorten(said.strip().partition("\n")[0].removeprefix("fatal: "), 300).rstrip(".")
    return SeatrialError(next(known, "NETWORK_ERROR"), f"git could not fetch the source: {first}")
