"""The skills of one run. Some come into view only when the model touches a file near them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from seatrial.core.problem import Problem
from seatrial.skills.discovery import PROJECT_FOLDERS, Root, discover
from seatrial.skills.skill import Skill
from seatrial.workspace.patterns import patterns_in

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_PATTERNS = 100  # that one with braces may stand for


class Catalogue:
    """`usable` says whether the run's rules let a skill in. `warnings` grows as skills are met."""

    def __init__(self, roots: Iterable[Root], usable: Callable[[Skill], bool]) -> None:
        self.skills: dict[str, Skill] = {}
        self.warnings: list[Problem] = []
        self._usable = usable
        self._woken: set[str] = set()
        self._searched: set[PurePosixPath] = set()
        self._depths: dict[str, int] = {}
        self._add(roots, 0)

    @property
    def visible(self) -> list[Skill]:
        """Those that the model may choose."""
        skills = (skill for skill in self.skills.values() if skill.for_model)
        return [skill for skill in skills if not skill.paths or skill.name in self._woken]

    def touch(
        self, path: str, workspace: Path | None, tracked: Callable[[str], bool]
    ) -> list[Skill]:
        """The skills that a file brings into view. With a `workspace`, its folders may hold some.

        They are read from the workspace and not from the stage, so the model cannot plant one.
        """
        before = {skill.folder for skill in self.visible}
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if workspace and folder not in self._searched:
                self._searched.add(folder)
                # `src/skills` is as likely to be code.
                hidden = (f"{folder}/{name}" for name in PROJECT_FOLDERS if name[0] == ".")
                nested = (p for p in hidden if os.path.isdir(workspace / p) and tracked(p))
                self._add([(workspace / root, "project") for root in nested], len(folder.parts))
        self._woken |= {s.name for s in self.skills.values() if s.paths and _matches(s, path)}
        return [skill for skill in self.visible if skill.folder not in before]

    def _add(self, roots: Iterable[Root], depth: int) -> None:
        """The deepest wins, except over the agent's own."""
        found = discover(roots)
        self.warnings += found.warnings
        for name, skill in found.skills.items():
            held = self.skills.get(name)
            yields = held is None or (held.scope != "agent" and self._depths[name] <= depth)
            if yields and self._usable(skill):
                self.skills[name], self._depths[name] = skill, depth


def _matches(skill: Skill, path: str) -> bool:
    with suppress(ValueError):
        lines = (line for pattern in skill.paths for line in _expanded(pattern))
        return patterns_in(lines).match_file(path)
    return True  # a pattern that cannot be read must not hide the skill for ever


def _expanded(pattern: str) -> Iterator[str]:
    pending, made = [pattern], 0
    while pending and made < _MAX_PATTERNS:
        if found := _BRACES.search(text := pending.pop()):
            pending += (text.replace(found[0], part, 1) for part in found[1].split(","))
        else:
            made += 1
            yield text
