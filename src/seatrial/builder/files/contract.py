"""The contract of a file job: which files it reads and makes, and which command must pass."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.shapes import one_of, record
from seatrial.core.messages import Json
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import DATA_FORMATS, format_of
from seatrial.workspace.commandline import read_command

Role = Literal["read", "create", "edit"]

DEFAULT_TESTS = "python -m pytest -q"

_PATH = re.compile(r"(?<![\w./:@-])(?:\./)?((?:[\w-]+/)*[\w-]{2,}(?:\.[\w-]+)*\.[a-z]\w{0,7})\b")
_PRODUCT = re.compile(r"[A-Z][a-z]+\.js")  # Node.js, Vue.js
_BACKTICKED = re.compile(r"`([^`]+)`")
_MUST_PASS = re.compile(r"\b(?:pass|fail|succeed|exit|green|clean|break)", re.IGNORECASE)
_RUNNER = re.compile(r"\b(?:pytest|(?:npm|cargo|make) test)\b")
_PROGRAMS = {"pytest", "make", "npm", "npx", "cargo", "go", "ruff", "mypy", "node", "sh", "bash"}
_PARTS = re.compile(
    r"\b(?:sections?|headings?|columns?|keys?|fields?|functions?|class(?:es)?)"
    r"(?: called| named|:)? ((?:\w+(?:, and |, | and ))*\w+)"
)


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
            complete = len(written) == 1 and not self.must_contain  # no columns are picked out
            checks += [fmt.GroundedFile(path, sources[0], complete) for path in written]
        checks += [fmt.Unchanged(path) for path in sources]
        return (*checks, fmt.Command(self.command)) if self.command else tuple(checks)


async def ask_file_contract(
    sentence: str, asker: Asker, examples: Sequence[fmt.Case] = ()
) -> FileContract:
    command, assumptions = _command(sentence)
    prose = _BACKTICKED.sub(lambda m: "" if _is_command(m[1], sentence) else m[0], sentence)
    shown = _roles_in(examples)
    paths = list(shown) or paths_in(prose)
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

        options = {p: [shown[p]] if shown else _roles(p, sentence) for p in paths}
        files = record({path: one_of(options[path]) for path in paths})
        schema = record({"files": files, "only_converts": {"type": "boolean"}})
        reply = await asker.ask("file_roles", sentence, schema, lint)
        roles = reply["files"]
        sources = [path for path, role in roles.items() if role == "read"]
        data = all(format_of(path) in DATA_FORMATS for path in roles if path not in sources)
        copies = reply["only_converts"] and data and len(sources) == 1 < len(roles)
    if copies:
        assumptions.append("the job copies values, and works out no new ones")
    return FileContract(roles, _must_contain(prose, paths), command, copies, tuple(assumptions))


def paths_in(text: str) -> list[str]:
    return [path for path in dict.fromkeys(_PATH.findall(text)) if not _PRODUCT.fullmatch(path)]


def _roles_in(examples: Sequence[fmt.Case]) -> dict[str, Role]:
    """The files that have one role in all of the user's examples, if any such file is written."""

    def roles(case: fmt.Case) -> dict[str, Role]:
        found: dict[str, Role] = dict.fromkeys(case.files, "read")
        for path, text in case.reference.files.items():
            if text is None:
                found.pop(path, None)
            elif text != case.files.get(path):
                found[path] = "edit" if path in case.files else "create"
        return found

    each = [roles(case) for case in examples] or [{}]
    common = {p: role for p, role in each[0].items() if all(o.get(p) == role for o in each)}
    return common if set(common.values()) - {"read"} else {}


def _roles(path: str, sentence: str) -> list[Role]:
    """A file that stands right after "write" or "create" need not exist, so it has one role."""
    made = rf"\b(?:write|create|generate|produce) (?:an? |the |new |file )*`?{re.escape(path)}"
    return ["create"] if re.search(made, sentence, re.IGNORECASE) else ["read", "create", "edit"]


def _command(sentence: str) -> tuple[str | None, list[str]]:
    """Only commands that the user wrote, or the stated default, ever become a check."""
    if not _MUST_PASS.search(sentence):
        return None, []
    written = [quoted for quoted in _BACKTICKED.findall(sentence) if _is_command(quoted, sentence)]
    written = written or _RUNNER.findall(sentence)
    if written:
        return " && ".join(DEFAULT_TESTS if each == "pytest" else each for each in written), []
    if re.search(r"\btests?\b", sentence, re.IGNORECASE):
        return DEFAULT_TESTS, [f"the tests run with `{DEFAULT_TESTS}`; name another in backticks"]
    return None, []


def _is_command(quoted: str, sentence: str) -> bool:
    line = read_command(quoted)
    judged = re.search(rf"{re.escape(quoted)}[`'\"] (?:\w+ )?(?:pass|succeed|exit)", sentence)
    launches = (" " in quoted or quoted.startswith("./")) and (line.scripts or line.modules)
    return bool(line.programs & _PROGRAMS or launches or (judged and not _PATH.fullmatch(quoted)))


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
