"""Subagents as data: the built-in ones, and Markdown files with frontmatter."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.frontmatter import Frontmatter, read_frontmatter
from seatrial.core.messages import Json
from seatrial.core.permissions import Mode, parse_mode, parse_rule
from seatrial.core.problem import Malformed, Problem, SeatrialError
from seatrial.core.text import encodable
from seatrial.folder.text import read_text
from seatrial.hooks import Hook, HookEvent, parse_hooks
from seatrial.prompts import prompt
from seatrial.settings.files import user_folders
from seatrial.workspace.ignore import repository_of

AGENTS = "agents"
DEFAULT = "general-purpose"
DEFAULT_TURNS = 20
EVERY_SERVER = "mcp__*"

_ALL = {"*", EVERY_SERVER}
_ENTRY = re.compile(r"[^\s,()]+(?:\([^()]*\))?")
_WRITER = re.compile(r"^(?:Write|MultiEdit|Patch|MakeDir)\(")
_WHOLE_SERVER = re.compile(r"^(mcp__[\w-]+)__\*$")
_NAME = re.compile(r"^name:[ \t'\"]*([\w-]+)", re.MULTILINE)


class Subagent(Struct, frozen=True, kw_only=True):
    """`tools` and `excluded` hold rules. Without `tools`, it has its parent's."""

    name: str
    description: str
    instructions: str
    tools: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    model: str | None = None
    mode: Mode | None = None
    turns: int = DEFAULT_TURNS
    hooks: tuple[Hook, ...] = ()
    skills: tuple[str, ...] = ()
    worktree: bool = False
    source: str = "built in"


def find_subagents(workspace: Path) -> tuple[dict[str, Subagent], list[Problem]]:
    """The project's win over the user's. A file that cannot be used is left out, and named."""
    found = {
        DEFAULT: Subagent(
            name=DEFAULT, description="Does any task.", instructions=prompt("system/general")
        ),
        "Explore": Subagent(
            name="Explore",
            description="Searches and reads, and changes nothing.",
            instructions=prompt("system/explore"),
            mode="plan",
        ),
    }
    problems = []
    tops = dict.fromkeys((repository_of(workspace) or workspace, workspace))
    project = (top / name for top in tops for name in (".claude", ".seatrial"))
    for folder in dict.fromkeys((*reversed(user_folders()), *project)):
        try:
            files = _files_in(folder / AGENTS)
        except OSError as error:
            found.clear()  # it may hold a stricter namesake of any of them
            place = encodable(str(error.filename))
            message = f"`{place}` cannot be read, so only nearer subagents are used"
            problems.append(Problem("INVALID_SUBAGENT", message, place, severity="warning"))
            continue
        for file in files:
            try:
                subagent = _read(file)
                found[subagent.name] = subagent
            except Malformed as error:
                found.pop(_name_in(file), None)  # a namesake would lack this file's restrictions
                message = f"the subagent in `{file}:{error.line}` is left out: {error}"
                problems.append(Problem("INVALID_SUBAGENT", message, str(file), severity="warning"))
    return found, problems


def _files_in(top: Path) -> list[Path]:
    """Raises `OSError` for a folder that is there but cannot be listed, which a glob would hide."""

    def unless_absent(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error

    walked = os.walk(top, onerror=unless_absent)
    return sorted(Path(at, name) for at, _, names in walked for name in names if name[-3:] == ".md")


def _name_in(broken: Path) -> str:
    with suppress(OSError, ValueError):
        if named := _NAME.search(read_text(broken, errors="replace")):
            return named[1]
    return broken.stem


def _read(file: Path) -> Subagent:
    try:
        text = read_text(file)
    except (OSError, ValueError) as error:
        raise Malformed(str(getattr(error, "strerror", error))) from None
    if not (head := read_frontmatter(text, verbatim=("description",))):
        raise Malformed("it does not begin with frontmatter between `---` lines")
    fields, wrong = head.fields, head.wrong

    def rules(key: str) -> tuple[str, ...]:
        value = fields[key]
        value = ",".join(map(str, value)) if isinstance(value, list) else value
        if not isinstance(value, str) or _ENTRY.sub("", value).strip(", \n"):
            raise wrong(key, "must list tools, as in `Read, Bash(git diff *)`")
        entries = tuple(_WRITER.sub("Edit(", entry) for entry in _ENTRY.findall(value))
        if key == "tools":
            if any(entry.startswith(("Read(", "Glob(", "Grep(", "List(")) for entry in entries):
                raise wrong(key, "cannot hold reading to some paths; deny the others instead")
            entries = tuple(_WHOLE_SERVER.sub(r"\1", entry) for entry in entries)
            entries = tuple(e for e in entries if "(" in e or e in _ALL or "*" not in e)
        try:
            for entry in set(entries) - _ALL:
                parse_rule(
                    entry, "allow" if key == "tools" else "deny", str(file), str(file.parent)
                )
        except SeatrialError as error:
            raise wrong(key, f"holds a rule that cannot be read: {error}") from None
        return entries

    for key in ("name", "description"):
        if not head.text(key):
            raise wrong(key, "is missing")
    if type(turns := fields.get("maxTurns", DEFAULT_TURNS)) is not int or turns < 1:
        raise wrong("maxTurns", "must be a whole number above zero")
    try:
        mode = parse_mode(str(fields["permissionMode"])) if "permissionMode" in fields else None
    except SeatrialError as error:
        raise wrong("permissionMode", f"is wrong: {error}") from None
    tools = ("*",) if fields.get("tools") is None else rules("tools")
    return Subagent(
        name=head.text("name"),
        description=" ".join(head.text("description").split()),
        instructions=head.body or head.text("description"),
        tools=None if "*" in tools else tools,
        excluded=rules("disallowedTools") if fields.get("disallowedTools") else (),
        model=str(fields.get("model") or "") or None,
        mode=mode,
        turns=turns,
        hooks=_hooks(head, file),
        skills=_skills(fields.get("skills")),
        worktree=head.text("isolation") == "worktree",
        source=str(file),
    )


def _skills(value: Json) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else str(value or "").split(",")
    return tuple(filter(None, (str(name).strip() for name in listed)))


def _hooks(head: Frontmatter, file: Path) -> tuple[Hook, ...]:
    """Its own `Stop` is the moment that its parent knows as `SubagentStop`."""
    if not (value := head.fields.get("hooks")):
        return ()
    try:
        hooks, _ = parse_hooks(value, lambda *keys: f"{file}:{head.line('hooks', *keys)}")
    except SeatrialError as error:
        place = str(error.problem.path)
        why = str(error).removeprefix(f"{place}: ")
        raise Malformed(why, int(place.rpartition(":")[2])) from None
    stop = {HookEvent.STOP: HookEvent.SUBAGENT_STOP}
    return tuple(replace(hook, event=stop.get(hook.event, hook.event)) for hook in hooks)
