"""What the model hears of by name first, and gets whole on request: skills and deferred tools."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from seatrial.core.context import BYTES_PER_TOKEN, Context
from seatrial.core.permissions import Act, is_wholly_denied, judge
from seatrial.core.standing import SKILL, skills_in
from seatrial.core.state import State
from seatrial.core.text import names
from seatrial.core.upkeep import ASSUMED_WINDOW
from seatrial.prompts import prompt
from seatrial.runtime.job import Job
from seatrial.runtime.setting import Setting
from seatrial.skills.catalogue import Catalogue
from seatrial.skills.discovery import Root, roots_of
from seatrial.skills.index import budget_for, index_of, line_of
from seatrial.skills.skill import FILE, Skill
from seatrial.skills.steering import Due, due_call
from seatrial.skills.tool import Arguments, SkillTool
from seatrial.tools.tool import Tool
from seatrial.tools.tool_search import ToolSearch
from seatrial.workspace.guard import Guard
from seatrial.workspace.site import Site

DEFER_ABOVE = 0.1  # of the window, for the schemas of tools that the agent did not choose
DEFER_MORE_THAN = 30  # tools; with more, models choose badly whatever the window
MAX_WARNINGS = 10
_ENVELOPE_BYTES = 150  # what an API puts around one tool and one message
_INVOCATION = re.compile(r"\s*[/$](\S+)\s*(.*)", re.DOTALL)


def skill_roots(job: Job, workspace: Path) -> list[Root]:
    """An agent that does not list `Skill` has only its own, as it had when it was proven."""
    return roots_of(workspace if SkillTool.name in job.builtins else None, job.folder)


class Disclosure:
    """`deferred` are the tools that are offered only once `ToolSearch` has loaded them."""

    def __init__(
        self, setting: Setting, site: Site | None, window: int | None, now: Callable[[], State]
    ) -> None:
        self._setting, self._site, self._window, self._now = setting, site, window, now
        job = setting.job
        self._workspace = setting.options.workspace if SkillTool.name in job.builtins else None
        self._catalogue = Catalogue(skill_roots(job, setting.options.workspace), self._is_usable)
        self.skill_tool = SkillTool(
            self._catalogue,
            self._opened,
            self._loaded,
            self._is_closed,
            partial(setting.options.operator.note, "warn", "SKILL_CHANGED"),
            setting.task(now()),
        )
        self.deferred: tuple[str, ...] = ()
        self._listed = self._catalogue.visible
        self._notice(now().seen)
        self._warn()
        for name in skills_in(now().standing):
            if skill := self._catalogue.skills.get(name):
                self._opened(skill)

    def tools(self, own: Sequence[Tool[Any]], outside: Sequence[Tool[Any]]) -> list[Tool[Any]]:
        """Those that disclosure needs itself. The agent's `own` are deferred only if it asks."""
        policy, made = self._setting.governance.policy, list[Tool[Any]]()
        if self._catalogue.skills or skills_in(self._now().standing):
            made.append(self.skill_tool)
        asked = ToolSearch.name in self._setting.job.builtins
        tools = (*own, *outside) if asked else outside
        specs = [tool.spec() for tool in tools if not is_wholly_denied(policy, tool.name)]
        room = (self._window or ASSUMED_WINDOW) * DEFER_ABOVE * BYTES_PER_TOKEN
        many = len(specs) > DEFER_MORE_THAN or len(msgspec.json.encode(specs)) > room
        if specs and (asked or many) and not is_wholly_denied(policy, ToolSearch.name):
            self.deferred = tuple(spec.name for spec in specs)
            made.append(ToolSearch(specs))
        return made

    def standing(self, message: str | None) -> dict[str, str]:
        """By label. A new `message` of the user's may start with the name of a skill to load."""
        texts = {"skills": self._index(), "tools": self._announcement()}
        room, skills = Context(stated=self._window).result_cap, self._catalogue.skills
        wanted = dict.fromkeys(filter(self._is_free, self._setting.job.skills), "")
        if missing := [name for name in self._setting.job.skills if name not in wanted]:
            said = f"`{self._setting.job.name}` goes without the skills {names(missing)}"
            said += ", which are missing, need approval, or are only for you to start"
            self._setting.options.operator.note("warn", "SKILL_MISSING", said)
        found = _INVOCATION.fullmatch(message or "") if not self._setting.options.parent else None
        if found and found[1] in skills and skills[found[1]].for_user:
            wanted[found[1]] = found[2]
        for name in wanted:
            texts[SKILL + name] = self.skill_tool.render(skills[name], wanted[name], room)
        return texts

    def due(self, state: State) -> Due | None:
        """The call that a small model is made to send next, if a skill asks for one."""
        return due_call(state, self._listed) if self._catalogue.skills else None

    def news(self, paths: Iterable[str]) -> str:
        """Of the skills that these files of the workspace bring into view."""
        lines = "\n".join(map(line_of, self._notice(paths)))
        self._warn(always=True)
        return lines and "\n\n" + prompt("skills/index", skills=lines)

    def _notice(self, paths: Iterable[str]) -> list[Skill]:
        if (site := self._site) is None or not (self._workspace or self._catalogue.skills):
            return []
        touch, keeps = self._catalogue.touch, site.stage.keeps
        return [s for p in paths for s in touch(p, self._workspace, lambda f: keeps(f, True))]

    def _index(self) -> str:
        """The budget covers the tool too, since that is all that skills add to a request."""
        if not self._listed:
            return ""
        room = budget_for(self._window) - len(msgspec.json.encode(self.skill_tool.spec()))
        index = index_of(self._listed, room - _ENVELOPE_BYTES, self._setting.started.task)
        if index.loss and self._is_first():
            said = (
                f"{len(self._listed)} skills do not fit their index, so {index.loss}. The model "
                "can search them; a deny rule such as `Skill(NAME)` turns one off"
            )
            self._setting.options.operator.note("warn", "SKILL_INDEX_FULL", said)
        return index.text

    def _announcement(self) -> str:
        listed, room = list(self.deferred), budget_for(self._window)
        size = sum(len(name) + 2 for name in listed)
        while size > room:
            size -= len(listed.pop()) + 2
        more = f", and {len(self.deferred) - len(listed)} more" * (len(listed) < len(self.deferred))
        return prompt("system/deferred", tools=", ".join(listed) + more) if self.deferred else ""

    def _is_usable(self, skill: Skill) -> bool:
        """The user's rules decide: on the skill's name, and on reading its file."""
        governance, file = self._setting.governance, skill.folder / FILE
        call = Act(SkillTool.name, {"name": skill.name}, read_only=True)
        denied = any(map(file.is_relative_to, governance.access.deny_read))
        hidden = self._site and self._site.stage.guard.hides(str(file), False)
        return not (denied or hidden or judge(governance.policy, call).effect == "deny")

    def _is_free(self, name: str) -> bool:
        """Whether the model could load the skill itself, with nobody asked."""
        skill, granted = self._catalogue.skills.get(name), self.skill_tool.granted(Arguments(name))
        call = Act(SkillTool.name, {"name": name}, read_only=True, contained=granted)
        allowed = judge(self._setting.governance.policy, call).effect == "allow"
        return skill is not None and skill.for_model and allowed

    def _is_closed(self, file: Path) -> bool:
        """Only `Read` can ask about a file, so a rule that asks closes it too."""
        governance = self._setting.governance
        guard = Guard(self._setting.options.workspace, governance.policy)
        ruled = guard.hides(str(file), False) or guard.asks_to_read(str(file), False)
        return bool(ruled) or any(map(file.is_relative_to, governance.access.deny_read))

    def _opened(self, skill: Skill) -> str | None:
        if (site := self._site) is None:
            return None
        workspace, folder = site.stage.workspace, skill.folder
        if folder.is_relative_to(workspace):
            # After a `cd`, commands and file tools agree only on a whole path.
            folder = folder if self._now().cwd else folder.relative_to(workspace)
        elif not (workspace.is_relative_to(folder) or Path.home().is_relative_to(folder)):
            site.open(folder)
        return str(folder) if "Read" in self._setting.job.builtins else None

    def _loaded(self, name: str) -> str | None:
        state = self._now()
        place = state.standing.get(SKILL + name)
        return None if place is None else state.history[place].text

    def _is_first(self) -> bool:
        """Whether the operator has yet to hear of these skills."""
        options = self._setting.options
        return not (options.parent or (options.leg and options.leg.in_session))

    def _warn(self, always: bool = False) -> None:
        """Skills that are left out come before those that were mended."""
        warnings = sorted(self._catalogue.warnings, key=lambda each: each.code == "SKILL_GUESSED")
        self._catalogue.warnings, note = [], self._setting.options.operator.note
        if always or self._is_first():
            for warning in warnings[:MAX_WARNINGS]:
                note("warn", warning.code, warning.message)
            if (more := len(warnings) - MAX_WARNINGS) > 0:
                note("warn", "SKILL_WARNINGS", f"`seatrial skill list` shows {more} more warnings")
