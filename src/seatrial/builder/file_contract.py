"""The contract of a file job: which files it reads and makes, and which command must pass."""

import re
from typing import Literal

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.shapes import one_of, record
from seatrial.core.messages import Json
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import format_of
from seatrial.workspace.commandline import read_command

Role = Literal["read", "create", "edit"]

DEFAULT_TESTS = "python -m pytest -q"

_PATH = re.compile(r"(?<![\w./:@-])(?:\./)?((?:[\w-]+/)*[\w-]{2,}(?:\.[\w-]+)*\.[a-z]\w{0,7})\b")
_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"|\u201c([^\u201d]+)\u201d")
_RUNNER = re.compile(r"\b(?:pytest|(?:npm|cargo|make) test)\b")
_PROGRAMS = {"pytest", "make", "npm", "npx", "cargo", "go", "ruff", "mypy", "node", "sh", "bash"}
_PARTS = re.compile(
    r"\b(?:sections?|headings?|columns?|keys?|fields?|functions?|class(?:es)?)"
    r"(?: called| named|:)? ((?:\w+(?:, and |, | and ))*\w+)"
)
_DATA = ("json", "jsonl", "csv")


class FileContract(Struct, frozen=True):
    """With `copies`, every value of a new data file comes from the one file that is read."""

    roles: dict[str, Role]
    must_contain: tuple[str, ...]
    command: str | None
    copies: bool
    assumptions: tuple[str, ...]

    def paths(self, *roles: Role) -> list[str]:
        return [path for path, role in self.roles.items() if role in roles]

    def checks(self) -> tuple[fmt.Check, ...]:
        written, sources = self.paths("create", "edit"), self.paths("read")
        checks: list[fmt.Check] = [fmt.FileExists(path, format_of(path)) for path in written]
        if len(written) == 1:
            words = (re.escape(part).replace(r"\ ", " ") for part in self.must_contain)
            checks += [fmt.Pattern(f"(?i){word}", path=written[0]) for word in words]
        if self.copies:
            checks += [fmt.GroundedFile(path, sources[0]) for path in written]
        checks += [fmt.Unchanged(f"/{path}") for path in sources]
        return (*checks, fmt.Command(self.command)) if self.command else tuple(checks)


async def ask_file_contract(sentence: str, asker: Asker) -> FileContract:
    command, assumptions = _command(sentence)
    prose = sentence.replace(command, "") if command else sentence
    paths = list(dict.fromkeys(_PATH.findall(prose)))
    if not paths and not command:
        raise Unanswered(
            "the sentence names no file to make and no command that must pass, "
            "so nothing could judge the work"
        )
    roles: dict[str, Role] = {}
    copies = False
    if paths:

        def lint(reply: Json) -> str | None:
            idle = not command and set(reply["files"].values()) == {"read"}
            return "the job must create or edit at least one file" if idle else None

        files = record(dict.fromkeys(paths, one_of(["read", "create", "edit"])))
        schema = record({"files": files, "only_converts": {"type": "boolean"}})
        reply = await asker.ask("file_roles", sentence, schema, lint)
        roles = reply["files"]
        sources = [path for path, role in roles.items() if role == "read"]
        data = all(format_of(path) in _DATA for path in roles if path not in sources)
        copies = reply["only_converts"] and data and len(sources) == 1 < len(roles)
    if copies:
        assumptions.append("the job copies values, and works out no new ones")
    return FileContract(roles, _must_contain(prose, paths), command, copies, tuple(assumptions))


def _command(sentence: str) -> tuple[str | None, list[str]]:
    """Only a command that the user wrote, or the stated default, ever becomes a check."""
    for quoted in _quoted(sentence):
        line = read_command(quoted)
        launches = " " in quoted or quoted.startswith("./")
        if line.programs & _PROGRAMS or (launches and (line.scripts or line.modules)):
            return quoted, []
    if runner := _RUNNER.search(sentence):
        return (DEFAULT_TESTS if runner[0] == "pytest" else runner[0]), []
    if re.search(r"\b(?:failing tests?|tests? (?:still )?pass)", sentence, re.IGNORECASE):
        return DEFAULT_TESTS, [f"the tests run with `{DEFAULT_TESTS}`"]
    return None, []


def _must_contain(prose: str, paths: list[str]) -> tuple[str, ...]:
    """The sections, columns and functions that the sentence names."""
    named = [
        part
        for listed in _PARTS.findall(re.sub(r"[`\"\u201c\u201d]", "", prose))
        for part in re.split(r", and |, | and ", listed)
    ]
    return tuple(
        dict.fromkeys(p for p in named if read.stems(p) and not any(p in path for path in paths))
    )


def _quoted(sentence: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(sentence)]
