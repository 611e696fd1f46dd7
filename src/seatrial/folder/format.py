"""The records that an agent folder holds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from seatrial.actions.rules import Reference as Reference
from seatrial.core.budget import Limits
from seatrial.core.fields import Match as Match
from seatrial.core.messages import Json

FOLDER_FORMAT = 1

MANIFEST = "agent.toml"
INSTRUCTIONS = "instructions.md"
CHECKS = "checks"
CASES = "cases"
TOOLS = "tools"
SKILLS = "skills"
AGENTS = "agents"
WORKFLOW = "workflow.json"
SERVERS = ".mcp.json"
EVIDENCE = "evidence.json"

CHECK_TIMEOUT_S = 300  # a test suite's worth; a hung check must not hang the run
TOOL_TIMEOUT_S = 120  # as for a command of the model's

INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node"}
TOOL_NAME = r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}"  # what every provider takes
SERVER_TOOLS = r"mcp__(?:\*|[A-Za-z0-9_-]+(?:__\*)?)"  # all MCP servers, one, or one's tool

ToolName = Literal[
    "AskUserQuestion",
    "Bash",
    "Delegate",
    "Edit",
    "Glob",
    "Grep",
    "List",
    "MakeDir",
    "Patch",
    "Read",
    "Remember",
    "Skill",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "Write",
]
EDITING_TOOLS = frozenset({"Bash", "Edit", "MakeDir", "Patch", "Write"})
FileFormat = Literal["text", "json", "jsonl", "csv", "toml", "python"]

Text = Annotated[str, Meta(pattern=r"\S")]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Spends = dict[str, Annotated[float, Meta(ge=0)]]  # an estimate for each axis of `Limits`
Paths = Annotated[tuple[Text, ...], Meta(min_length=1)]


class _Check(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Grounded(_Check, frozen=True, tag="grounded"):
    """The field's value occurs in the input. With `numbers`, each number in its text does."""

    field: Text
    match: Match = "quote"


class NotEmpty(_Check, frozen=True, tag="not_empty"):
    """At least one field of the answer holds something."""


class Compare(_Check, frozen=True, tag="compare"):
    """A rule between two fields."""

    left: Text
    op: Literal["<", "<=", "==", "!=", ">=", ">"]
    right: Text


class Pattern(_Check, frozen=True, tag="pattern"):
    """A regular expression is found in a field, in a file, or with neither in the whole answer."""

    regex: Text
    field: Text | None = None
    path: Text | None = None


class FileExists(_Check, frozen=True, tag="file_exists"):
    """The file is there, is not blank, and parses."""

    path: Text
    format: FileFormat = "text"


class GroundedFile(_Check, frozen=True, tag="grounded_file"):
    """Each value of a data file occurs in `source`; with `complete`, also the reverse."""

    path: Text
    source: Text
    complete: bool = False


class Unchanged(_Check, frozen=True, tag="unchanged"):
    """No file that the glob matches was changed, added or removed."""

    path: Text


class Command(_Check, frozen=True, tag="command"):
    """A shell command exits 0 in the sandbox."""

    run: Text
    timeout: Seconds = CHECK_TIMEOUT_S


class Script(_Check, frozen=True, tag="script"):
    """A program under `checks/` exits 0 in the sandbox."""

    path: Text
    timeout: Seconds = CHECK_TIMEOUT_S
    spends: Spends = {}


Check = (
    Grounded
    | NotEmpty
    | Compare
    | Pattern
    | FileExists
    | GroundedFile
    | Unchanged
    | Command
    | Script
)


class ScriptTool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A program under `tools/` that the model may call. `input` and `output` are JSON Schemas."""

    name: str
    description: Text
    path: Text
    input: dict[str, Json]
    output: dict[str, Json] | None = None
    read_only: bool = False
    timeout: Seconds = TOOL_TIMEOUT_S
    spends: Spends = {}


class Finish(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A program under `checks/` that adds derived files once the checks have passed."""

    path: Text
    emits: Paths
    timeout: Seconds = CHECK_TIMEOUT_S
    spends: Spends = {}


Program = Script | ScriptTool | Finish


class Vocabulary(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The answer is a vocabulary, which `compiler` turns into the paths or globs of `emits`."""

    compiler: Text
    emits: Paths
    timeout: Seconds = CHECK_TIMEOUT_S
    unique: tuple[Text, ...] = ()
    waivable: tuple[Text, ...] = ()
    clamp: dict[str, tuple[float, float]] = {}
    references: tuple[Reference, ...] = ()
    finish: Finish | None = None

    @property
    def derived(self) -> tuple[str, ...]:
        return (*self.emits, *(self.finish.emits if self.finish else ()))


class Subagent(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """An agent folder under `agents/`. Its answers go to the workspace's folder `saves`."""

    path: Text
    saves: Text | None = None
    cache: bool = False


class Request(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the agent asks for. Only its user can grant it."""

    hosts: tuple[Text, ...] = ()


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`agent.toml`. `blind_spots` names fields and files that no check is expected to judge."""

    format: int
    name: Text
    purpose: Text
    model: Text | None = None
    tools: tuple[str, ...] = ()  # each a `ToolName`, or as `SERVER_TOOLS`
    protect: tuple[Text, ...] = ()
    unprotect: tuple[Text, ...] = ()
    advise: tuple[Text, ...] = ()
    blind_spots: tuple[Text, ...] = ()
    approve_plan: bool = False
    requires: dict[str, str] = {}  # Python modules, each with the package that has it
    access: Request = Request()
    limits: Limits = Limits()
    output: dict[str, Json] | None = None
    checks: tuple[Check, ...] = ()
    script_tools: tuple[ScriptTool, ...] = ()
    vocabulary: Vocabulary | None = None
    subagents: tuple[Subagent, ...] = ()

    @property
    def programs(self) -> list[Program]:
        """The scripts that may spend."""
        finish = [self.vocabulary.finish] if self.vocabulary and self.vocabulary.finish else []
        return [*(c for c in self.checks if isinstance(c, Script)), *self.script_tools, *finish]


class Work(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What an agent hands in: an answer, and files by path. A file that is `None` is deleted."""

    output: Json = None
    files: dict[str, str | None] = {}


class Truth(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A hidden test for a trial: `run` exits 0 on right work, once `files` are laid over it."""

    run: Text
    files: dict[str, str] = {}
    timeout: Seconds = CHECK_TIMEOUT_S


class Case(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One file of `cases/`. `files` is the workspace at the start."""

    input: Text
    reference: Work
    files: dict[str, str] = {}
    wrong: tuple[Work, ...] = ()
    truth: Truth | None = None
    author: str = "user"


class Folder(Struct, frozen=True, kw_only=True):
    """An agent folder's content. Cases are keyed by their file's stem."""

    manifest: Manifest
    instructions: str
    cases: dict[str, Case] = {}
