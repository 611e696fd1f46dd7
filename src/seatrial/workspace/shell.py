"""Run commands on the stage, inside the sandbox, as if they ran in the workspace."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from seatrial.core.problem import SeatrialError
from seatrial.sandbox import Access, Completed, Policy, Sandbox
from seatrial.sandbox.access import DEFAULT
from seatrial.workspace.stage import Stage

_SHIM = Path(__file__).parent / "shim" / "sitecustomize.py"
_VENVS = (".venv", "venv")


class Shell:
    """`shared` is a folder outside the stage that commands may read.

    Within the workspace it is the stage that enforces `access`, and one that does not is refused.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        stage: Stage,
        shared: Path,
        hidden: Sequence[Path],
        access: Access = DEFAULT,
    ) -> None:
        _require_denials(stage, access)
        self._sandbox = sandbox
        self._stage = stage
        env = {}
        if not sandbox.mounts:
            (shared / "shim").mkdir()
            shutil.copy(_SHIM, shared / "shim")
            env = {
                "PYTHONPATH": str(shared / "shim"),
                "_SEATRIAL_WORKSPACE": str(stage.workspace),
                "_SEATRIAL_STAGE": str(stage.root),
            }
        self._policy = Policy(
            stage=stage.root,
            workspace=stage.workspace,
            exposed=tuple(sorted(stage.exposed)),
            readable=(shared,),
            hidden=tuple(hidden),
            path=_search_path(stage.workspace),
            env=env,
            access=access,
        )

    def open(self, folder: Path) -> None:
        if folder not in self._policy.readable:
            self._policy = replace(self._policy, readable=(*self._policy.readable, folder))

    async def run(self, command: str, timeout: float, readable: Sequence[Path] = ()) -> Completed:
        """The command and its output both name the workspace, never the stage."""
        workspace, root = str(self._stage.workspace), str(self._stage.root)
        if not self._sandbox.mounts:
            command = re.sub(
                rf"(?<![\w./-]){re.escape(workspace)}(?![\w.-])", lambda _: root, command
            )
        shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
        policy = replace(self._policy, readable=(*self._policy.readable, *readable))
        done = await self._sandbox.run(policy, [shell, "-c", command], timeout=timeout)
        return replace(done, output=done.output.replace(root, workspace))


def _require_denials(stage: Stage, access: Access) -> None:
    """A mount could not stand in: the stage's git history holds a copy of every file."""
    for path in access.unreadable_in(stage.workspace):
        exposed = not stage.exposed.isdisjoint(map(str, (path, *Path(path).parents)))
        if not exposed and os.path.lexists(stage.root / path):
            message = f"reading `{path}` is denied, but the stage holds it"
            raise SeatrialError("SANDBOX_UNAVAILABLE", message, path=path)
    for path in access.unwritable_in(stage.workspace):
        # A folder is protected if a new file in it would be refused.
        probe = Path(path, "new") if (stage.workspace / path).is_dir() else path
        if not stage.is_read_only(str(probe)):
            message = f"writing `{path}` is denied, but the stage does not protect it"
            raise SeatrialError("SANDBOX_UNAVAILABLE", message, path=path)


def _search_path(workspace: Path) -> tuple[str, ...]:
    """The project's own tools first, as if its environment were active; our Python last."""
    own = [
        workspace / name / "bin" for name in _VENVS if (workspace / name / "pyvenv.cfg").exists()
    ]
    own += [path for path in [workspace / "node_modules" / ".bin"] if path.is_dir()]
    inherited = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return tuple(dict.fromkeys((*map(str, own), *inherited, os.path.dirname(sys.executable))))
