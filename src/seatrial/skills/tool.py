"""Skill: load a skill's instructions, or search for one."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import Malformed
from seatrial.core.standing import SKILL
from seatrial.core.text import encodable, nearest, shorten
from seatrial.folder.text import read_text
from seatrial.paths import real_path
from seatrial.prompts import prompt
from seatrial.skills.activation import instructions
from seatrial.skills.catalogue import Catalogue
from seatrial.skills.index import line_of, search
from seatrial.skills.pins import Pins
from seatrial.skills.skill import Skill
from seatrial.tools.tool import Disclosed, Tool, ToolError

MAX_FOUND = 8
_TASK_CHARACTERS = 200
# These ask for guards that a run does not apply. Every other field is obeyed, or is inert.
UNMET = ("hooks", "disallowed-tools")


class Arguments(Struct):
    name: str


class SkillTool(Tool[Arguments]):
    """`opened` makes a skill's folder readable and gives its path; `None` without a tool to read.

    `loaded` gives the text in which a skill stands in the conversation, if it does. `closed`
    says whether a rule keeps a file from the model, and `warn` tells the user of a changed skill.
    """

    name = "Skill"
    description = "Load a skill's instructions by its name."
    arguments = Arguments
    contained = True

    def __init__(
        self,
        catalogue: Catalogue,
        opened: Callable[[Skill], str | None],
        loaded: Callable[[str], str | None],
        closed: Callable[[Path], bool],
        warn: Callable[[str], None],
        task: str,
    ) -> None:
        # By then the task is some way back, and a small model would copy the skill's examples.
        self._reminder = "\n" + prompt("skills/task", task=shorten(task, _TASK_CHARACTERS))
        self._catalogue, self._opened, self._loaded = catalogue, opened, loaded
        self._closed, self._warn = closed, warn
        self._reported: set[str] = set()

    def read_only(self, arguments: Arguments) -> bool:
        return True

    def concurrent(self, arguments: Arguments) -> bool:
        """A later call of the same reply may read a file that this one opens."""
        return False

    def granted(self, arguments: Arguments) -> bool:
        skill = self._catalogue.skills.get(arguments.name)
        return skill is None or not any(map(skill.fields.get, UNMET))

    def render(self, skill: Skill, arguments: str, room: int) -> str:
        """Its instructions, or why they are withheld."""
        try:
            return self._instructions(skill, arguments, room)
        except ToolError as error:
            return str(error)

    def _instructions(self, skill: Skill, arguments: str, room: int) -> str:
        self._require_intact(skill)
        base = self._opened(skill)
        return instructions(skill, base or skill.name, arguments, room, "Read" if base else "Skill")

    async def call(self, arguments: Arguments, cap: int) -> str | Disclosed:
        catalogue, name = self._catalogue, arguments.name
        if (skill := catalogue.skills.get(name)) is None:
            owner, _, path = name.partition("/")
            if path and owner in catalogue.skills and self._loaded(owner):
                self._require_intact(catalogue.skills[owner])
                return _file(catalogue.skills[owner].folder, path, self._closed)
            return self._search(name)
        if not (skill.for_model or self._loaded(name)):
            raise ToolError(f"only the user can start `{name}`.")
        text = self._instructions(skill, "", cap - len(self._reminder))
        if text in (self._loaded(name) or ""):
            return f"`{name}` is loaded already. Follow its instructions above."
        return Disclosed(text + self._reminder, label=SKILL + name)

    def _search(self, query: str) -> str:
        visible = self._catalogue.visible
        if found := search(query, visible)[:MAX_FOUND]:
            return "\n".join(("Call Skill with one of these names:", *map(line_of, found)))
        closest = nearest(shorten(query, 80), (skill.name for skill in visible))
        advice = f" The nearest name is `{closest}`." if closest else ""
        raise ToolError(f"no skill matches.{advice} Try other words, or do without.")

    def _require_intact(self, skill: Skill) -> None:
        """A chat may begin long before a skill is used."""
        try:
            Pins().require_intact(skill.folder)
        except Malformed as error:
            said = encodable(f"the skill `{skill.name}` is not loaded: {error}")
            if skill.name not in self._reported:
                self._reported.add(skill.name)
                self._warn(said)
            raise ToolError(f"{said}. Tell the user, and do without it.") from None


def _file(folder: Path, path: str, closed: Callable[[Path], bool]) -> str:
    """The third level, for an agent that has no file tools."""
    given = folder / path.replace("\0", "")
    file = real_path(given)
    inside = file.is_relative_to(folder) and os.path.isfile(file)
    if not inside or any(part[0] == "." for part in file.relative_to(folder).parts):
        raise ToolError(f"the skill has no file `{shorten(path, 200)}`.")
    if closed(file) or closed(Path(os.path.normpath(given))):
        raise ToolError(f"the user's rules keep `{shorten(path, 200)}` from this tool.")
    try:
        return encodable(read_text(file))
    except ValueError as error:
        raise ToolError(f"`{shorten(path, 200)}` cannot be shown: {error}.") from None
