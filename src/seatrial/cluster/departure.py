"""What the client's rules keep on its machine, and which of its restrictions stay there too."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from seatrial.cluster.database import Trees
from seatrial.cluster.database.packing import Hides, travelling, unfit
from seatrial.core.operator import Operator
from seatrial.core.text import names, printable
from seatrial.folder import format as fmt
from seatrial.paths import real_path
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.permissions import Permissions
from seatrial.settings.files import Section, read_all, read_project
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import repository_of

_STRICTER_MODES = ("plan", "dontAsk")
# An agent that lacked a piece of these would be another agent.
_AGENT_PARTS = (
    *(fmt.MANIFEST, fmt.INSTRUCTIONS, fmt.WORKFLOW, fmt.SERVERS),
    *(fmt.CHECKS, fmt.TOOLS, fmt.SKILLS, fmt.AGENTS),
)


@dataclass(frozen=True)
class Departure:
    """`permissions` are those for the workers, and `own` the paths of the batch's results."""

    permissions: Permissions
    own: Sequence[Path]
    operator: Operator

    def agent(self, trees: Trees, folder: Path, workspace: Path, invoked: Iterable[str]) -> str:
        """`invoked` are the agents of its workflow, relative to `folder`."""
        top = real_path(folder)
        hides = self._hiding(real_path(workspace), top)
        named = (real_path(top / each) / name for each in (".", *invoked) for name in _AGENT_PARTS)
        parts = [part for part in named if os.path.lexists(part)]

        def hides_a_spare(path: Path, is_folder: bool) -> bool:
            if not hides(path, is_folder):
                return False
            if any(path.is_relative_to(part) or part.is_relative_to(path) for part in parts):
                why = "is part of the agent, but a deny rule or `denyRead` hides it"
                raise unfit(path, why, "Narrow the rule, or move the agent.")
            return True

        return trees.upload(folder, agent=True, without=self.own, hides=hides_a_spare)

    def workspace(self, trees: Trees, folder: Path) -> str:
        top = real_path(folder)
        return trees.upload(top, without=self.own, hides=self._hiding(top, top))

    def input(self, trees: Trees, folder: Path) -> str:
        self.warn(folder, travels=True, is_input=True)
        return self.workspace(trees, folder)

    def warn(self, workspace: Path, *, travels: bool, is_input: bool = False) -> None:
        """Of each settings file that restricts a run in `workspace`, and reaches no worker.

        The deny and ask rules of all but an input's own files are among `permissions`.
        """
        top = real_path(workspace)
        for section in _files_over(top):
            is_own = section.scope in ("local", "project") and section.file.parent.parent == top
            keys = list(_restrictions(section, rules=is_own and is_input))
            if not keys or (is_own and travels and self._sends(top, section.file)):
                continue
            message = f"`{section.file}` is not uploaded, so the workers lack its {names(keys)}"
            self.operator.note("warn", "SETTINGS_LEFT_BEHIND", printable(message))

    def _sends(self, top: Path, file: Path) -> bool:
        sent = travelling(top, False, self.own, self._hiding(top, top))
        return {file, real_path(file)} <= {top / path for path in sent}

    def _hiding(self, workspace: Path, top: Path) -> Hides:
        """What a run in `workspace` could not read below `top`."""
        untrusted = replace(self.permissions, trust=False)
        governance = govern(workspace, untrusted, Operator(), files=True, record=False)
        guard, access = Guard(workspace, governance.policy), governance.access
        denied = [each / path for each in {workspace, top} for path in access.unreadable_in(each)]
        return lambda path, is_folder: bool(
            guard.hides(str(path), is_folder) or any(map(path.is_relative_to, denied))
        )


def _files_over(workspace: Path) -> Iterator[Section]:
    yield from read_all(workspace, trusted=False)
    repository = repository_of(workspace) or workspace
    for folder in workspace.parents:
        if folder.is_relative_to(repository):
            yield from read_project(folder, trusted=False)


def _restrictions(section: Section, *, rules: bool) -> Iterator[str]:
    yield from (key for key in ("hooks", "sandbox") if section.at(key).value)
    if section.at("permissions", "defaultMode").value in _STRICTER_MODES:
        yield "defaultMode"
    if rules:
        yield from (key for key in ("deny", "ask") if section.at("permissions", key).value)
