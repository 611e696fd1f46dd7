"""The user's real workspace: what the model is shown of it, and a checker's run on it.

Both leave out what a run would: secrets, and all that a rule keeps from being read. They also
leave out the user's examples, on which the agent is to be scored.
"""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from seatrial.builder.authored.asking import fenced
from seatrial.builder.authored.paths import matching
from seatrial.checks.verifier import Verifier
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.permissions import Permissions
from seatrial.sandbox import choose_sandbox
from seatrial.store.home import state_folder
from seatrial.trial.scratch import temporary_site
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles

MOST_ENTRIES = 5000  # looked at, since `new` may be started in a home folder
MOST_LISTED, MOST_QUOTED, MOST_OF_A_PATTERN = 80, 6, 2
HEAD_BYTES = 2000  # a header and enough records to show their form


class OwnWorkspace:
    def __init__(self, path: Path, held_out: Iterable[Path], operator: Operator) -> None:
        self._path, self._operator = path, operator
        self._governance = govern(path, Permissions(), Operator(), files=True, record=False)
        self._unreadable = [path / each for each in self._governance.access.unreadable_in(path)]
        self._unreadable += held_out
        self._announced: set[str] = set()
        self.files = self._walk()

    def describe(self, patterns: Iterable[str]) -> str:
        """The files' names, and how those begin that `patterns` match."""
        if not self.files:
            return ""
        listing = self.files[:MOST_LISTED] + ["..."] * (len(self.files) > MOST_LISTED)
        parts = ["# The user's real workspace", fenced("\n".join(listing))]
        wanted = (p for each in patterns for p in matching([each], self.files)[:MOST_OF_A_PATTERN])
        for path in list(dict.fromkeys(wanted))[:MOST_QUOTED]:
            if head := self._head(path):
                parts.append(head)
                if path not in self._announced:
                    self._announced.add(path)
                    message = f"the model is shown how `{path}` begins"
                    self._operator.note("ok", "FILE_SHOWN", message)
        return "\n\n".join(parts)

    async def baseline(self, job: Job, task: str) -> tuple[Problem, ...]:
        """What the job's checks find on a staged copy, before any work."""
        layout = job.layout(self._path, task)
        layout = replace(
            layout,
            hidden=(*layout.hidden, *self._unreadable),
            policy=self._governance.policy,
        )
        async with temporary_site(layout, await choose_sandbox()) as site:
            return (await Verifier(job.checker, task, site).verify(None)).findings

    def _walk(self) -> list[str]:
        """Shallow files first. Links, dot folders and other agents' folders are passed over."""
        top, guard = self._path, Guard(self._path, self._governance.policy)
        if not top.is_dir() or any(map(top.is_relative_to, self._unreadable)):
            return []
        hidden = (state_folder(), *self._unreadable)
        omitted = [str(each.relative_to(top)) for each in hidden if top in each.parents]
        roles = Roles(top, (), omitted, (), guard)
        files: list[str] = []
        folders, room = deque([""]), MOST_ENTRIES
        while folders and room > 0:
            folder = folders.popleft()
            roles.enter(folder)
            try:
                entries = sorted(os.scandir(top / folder), key=lambda entry: entry.name)[:room]
            except OSError:
                continue
            room -= len(entries)
            for entry in entries:
                path = f"{folder}/{entry.name}".lstrip("/")
                is_folder = entry.is_dir(follow_symlinks=False)
                role = roles.of(path, is_folder)
                if role is Role.ABSENT or guard.asks_to_read(path, is_folder):
                    continue
                if not is_folder:
                    files += [path] * (entry.is_file(follow_symlinks=False) and path.isprintable())
                elif role is Role.TRACKED and not entry.name.startswith("."):
                    folders += [path] * (not os.path.exists(f"{entry.path}/{fmt.MANIFEST}"))
        return files

    def _head(self, path: str) -> str | None:
        try:
            with (self._path / path).open("rb") as stream:
                data, size = stream.read(HEAD_BYTES), os.fstat(stream.fileno()).st_size
        except OSError:
            return None
        wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        if b"\0" in data and not wide:
            return f"`{path}` is a binary file of {size:,} bytes."
        text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
        traits = {
            "UTF-16": wide,
            "a byte-order mark": data.startswith(b"\xef\xbb\xbf"),
            "CRLF line ends": "\r\n" in text,
            "not UTF-8": "\ufffd" in text[:-1],
        }
        about = ", ".join([f"{size:,} bytes", *(trait for trait, has in traits.items() if has)])
        text = text.replace("\r\n", "\n")
        if size > HEAD_BYTES:
            return f"`{path}` ({about}) begins:\n{fenced(text.rpartition(chr(10))[0] or text)}"
        return f"`{path}` ({about}) holds:\n{fenced(text)}"
