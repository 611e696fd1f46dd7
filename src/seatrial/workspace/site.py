"""Where one run works: a stage, the view of it, and a shell on it."""

import os
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from msgspec import Struct

from seatrial.core.budget import Reservation
from seatrial.core.events import UNCHANGED
from seatrial.core.findings import digest
from seatrial.core.permissions import Policy
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.sandbox import Access, Sandbox
from seatrial.sandbox.environment import SYSTEM_PATH
from seatrial.store.blobs import Blobs
from seatrial.store.home import state_folder
from seatrial.workspace.changes import remove
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Roles, git_program
from seatrial.workspace.judge import Judge
from seatrial.workspace.repository import Repository
from seatrial.workspace.requirements import require_modules
from seatrial.workspace.shell import Shell
from seatrial.workspace.stage import Stage
from seatrial.workspace.view import View

_AGENT_FILES = (fmt.MANIFEST, fmt.INSTRUCTIONS, fmt.WORKFLOW, fmt.CHECKS, fmt.CASES, fmt.EVIDENCE)
_MANY_FILES = 1000  # fewer are removed before more processes could help
_REMOVERS = 8
_PARTS = 4 * _REMOVERS  # so that one large folder does not leave the others idle


class Layout(Struct, frozen=True, kw_only=True):
    """`agent` is the agent's folder. `keys` and `hidden` paths are kept from the model.

    `wanted` and `own` paths are promoted even if git ignores them. Without a `policy`, no
    rule is enforced and no path is sensitive. Without `reserve`, scripts spend freely.
    """

    workspace: Path
    judge: Judge
    agent: Path | None = None
    wanted: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    hidden: tuple[Path, ...] = ()
    policy: Policy | None = None
    access: Access = Access()
    subagents: tuple[str, ...] = ()  # folders in `agent`, whose checks its scripts may import
    requires: dict[str, str] = {}
    reserve: Callable[[str, float], AbstractContextManager[Reservation]] | None = None


class Site:
    """Lives in the new folder `scratch`. Commands and tools may read `shared`, but not write it."""

    def __init__(
        self, layout: Layout, scratch: Path, blobs: Blobs, sandbox: Sandbox | None
    ) -> None:
        workspace = layout.workspace
        remove_scratch(scratch)  # an earlier process may have left it in any state
        if scratch.is_relative_to(workspace):  # the sandbox hides all of the original
            scratch = _spare(scratch)
            if scratch.is_relative_to(workspace):
                message = f"the workspace `{workspace}` holds the state and temporary folders"
                raise SeatrialError("INVALID_ARGUMENT", message)
            scratch.mkdir(mode=0o700)
        self._layout, self._scratch, self._sandbox = layout, scratch, sandbox
        self.requires, self.reserve = layout.requires, layout.reserve
        self.shared = scratch / "shared"
        self.shared.mkdir(parents=True)
        agent_files = [layout.agent / name for name in _AGENT_FILES] if layout.agent else []
        self._hidden = [state_folder(), *agent_files, *layout.hidden]
        omitted = [str(p.relative_to(workspace)) for p in self._hidden if workspace in p.parents]
        roles = Roles(
            workspace, layout.wanted, omitted, layout.own, Guard(workspace, layout.policy)
        )
        mounts = sandbox is not None and sandbox.mounts
        self.stage = Stage(workspace, scratch / "stage", blobs, roles, layout.judge, mounts)
        self.stage.keys = [key.encode() for key in layout.keys]
        self.view = View(
            self.stage,
            readable=[self.shared, *map(Path, layout.access.read)],
            hidden=[*self._hidden, *map(Path, layout.access.deny_read)],
        )
        self._repository = Repository(self.stage.root)
        self._shell: Shell | None = None

    async def fill(self, revision: str = UNCHANGED, promoted: str = UNCHANGED) -> None:
        """Make the stage hold `revision`, from a workspace that holds `promoted`."""
        self.stage.root.mkdir()
        git = git_program(self.stage.workspace) if self._sandbox else None
        async with self._repository.created(git) as add:
            await self.stage.fill(lambda path: add(path, self.stage.original(path) or b""))
            self.stage.rewind(promoted, revision)
        for name in (fmt.CHECKS, *(f"{path}/{fmt.CHECKS}" for path in self._layout.subagents)):
            if (agent := self._layout.agent) and (agent / name).is_dir():
                shutil.copytree(agent / name, self.shared / name)
        if self._sandbox:
            hidden = [*self._hidden, *self.stage.guard.hidden(self.stage.exposed)]
            self._shell = Shell(self._sandbox, self.stage, self.shared, hidden, self._layout.access)
            await require_modules(self.shell, self.requires)
        if revision != UNCHANGED:
            self.stage.restore(revision)

    def enforce(self, policy: Policy) -> None:
        """Judge later changes by `policy`, as when the mode changes. What is hidden stays so."""
        self.stage.guard.policy = policy

    def open(self, folder: Path) -> None:
        """Let tools and commands read a folder outside the workspace, which has no link in it."""
        self.view.open(folder)
        if self._shell:
            self._shell.open(folder)

    def reset(self) -> None:
        """Leave only what promotion would deliver, so that a check judges nothing else."""
        self.stage.reset()
        self._repository.reset()

    @property
    def shell(self) -> Shell:
        assert self._shell, "the site was made without a sandbox"
        return self._shell

    def close(self, *, keep: bool) -> None:
        self.stage.close()
        if not keep:
            if len(self.stage.paths) > _MANY_FILES and not self.stage.root.is_symlink():
                _thin_out(self.stage.root)
            remove(self._scratch)


def remove_scratch(scratch: Path) -> None:
    """Remove the site that was asked to live at `scratch`, wherever it had to go."""
    remove(scratch)
    if (spare := _spare(scratch)).exists() and spare.lstat().st_uid == os.geteuid():
        remove(spare)


def _thin_out(top: Path) -> None:
    """A head start for `remove`. Each file that has reached the disk waits for it, so overlap."""
    with suppress(OSError):
        folders, files = deque([os.fsencode(top)]), list[bytes]()
        while 0 < len(folders) < _PARTS:
            for item in list(os.scandir(folders.popleft())):
                (folders if item.is_dir(follow_symlinks=False) else files).append(item.path)
        for parts in filter(None, (folders, files)):
            share = f"-n{len(parts) // _PARTS + 1}"
            command = ["xargs", "-0", f"-P{_REMOVERS}", share, "rm", "-rf", "--"]
            given = b"\0".join(parts)
            subprocess.run(command, input=given, env={"PATH": SYSTEM_PATH}, capture_output=True)


def _spare(scratch: Path) -> Path:
    """The same for every process, since the model is told paths inside it."""
    return Path(tempfile.gettempdir()).resolve() / f"seatrial-{digest(str(scratch))}"
