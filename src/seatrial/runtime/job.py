"""What to run: an agent, whichever way it was defined, and the options of one run."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct, field

from seatrial.checks.checker import Checker
from seatrial.core.budget import Limits
from seatrial.core.consent import Answer
from seatrial.core.events import Event, Promotion, Prompted, Rules
from seatrial.core.messages import Image, Message, Sampling
from seatrial.core.operator import Operator
from seatrial.core.permissions import is_wholly_denied
from seatrial.folder import format as fmt
from seatrial.mcp_client.pool import Pool
from seatrial.models.listening import Listener
from seatrial.prompts import prompt
from seatrial.runtime.rights.governance import Governance
from seatrial.runtime.rights.permissions import Permissions
from seatrial.sandbox.requested import requested_hosts
from seatrial.store.interface import StoredRun
from seatrial.tools.function import FunctionTool
from seatrial.workspace.changes import Change
from seatrial.workspace.derived import fixed_part
from seatrial.workspace.judge import Judge
from seatrial.workspace.site import Layout

BUILDER = "builder/"  # starts the name of each job that is a question of the builder's
SUBAGENT = "subagent/"
_READERS = {"Glob", "Grep", "List", "Read", "ReadResult"}  # whose results can be had again
# A small model pays for every schema, so with one `do` has only these.
GENERAL_TOOLS: tuple[fmt.ToolName, ...]
GENERAL_TOOLS = ("Bash", "Edit", "Glob", "Grep", "List", "MakeDir", "Read", "Skill", "Write")


class Job(Struct, frozen=True, kw_only=True):
    """`explain_output` is off when the instructions already show the answer's form."""

    name: str
    instructions: str
    checker: Checker
    builtins: tuple[str, ...] = ()
    functions: tuple[FunctionTool, ...] = ()
    scripts: tuple[fmt.ScriptTool, ...] = ()
    servers: tuple[str, ...] = ()  # MCP servers, or tools of theirs
    skills: tuple[str, ...] = ()  # loaded from the start
    advise: tuple[str, ...] = ()
    limits: Limits = Limits()
    protect: tuple[str, ...] = ()
    unprotect: tuple[str, ...] = ()
    folder: Path | None = None
    hosts: tuple[str, ...] = ()  # what the folder requests
    requires: dict[str, str] = {}
    subagents: tuple[fmt.Subagent, ...] = ()  # if any, the only ones that it may call
    approve_plan: bool = False
    explain_output: bool = True
    variation: int | None = None
    sampling: Sampling = Sampling()

    @property
    def tool_names(self) -> tuple[str, ...]:
        scripts = sorted(tool.name for tool in self.scripts)
        return (*sorted(set(self.builtins)), *scripts, *sorted(t.name for t in self.functions))

    @property
    def workspace_tools(self) -> tuple[str, ...]:
        """The built-in tools that need a stage."""
        return tuple(name for name in self.builtins if name not in ("Skill", "ToolSearch"))

    @property
    def uses_workspace(self) -> bool:
        staged = self.workspace_tools or self.scripts or self.advise or self.checker.vocabulary
        return bool(staged) or any(map(self.checker.reads_files, self.checker.checks))

    @property
    def reads_settings(self) -> bool:
        return self.uses_workspace or bool(self.servers)

    @property
    def runs_code(self) -> bool:
        return (
            "Bash" in self.builtins or bool(self.scripts or self.advise) or self.checker.runs_code
        )

    def layout(
        self,
        workspace: Path,
        task: str,
        *,
        hold_unchanged: bool = True,
        earlier: Sequence[Change] = (),
    ) -> Layout:
        """With `hold_unchanged`, files that must stay as they are cannot be written at all.

        What the run changed `earlier` stays its own work, whatever the workspace now says.
        """
        checks = self.checker.checks
        held = [c.path for c in checks if isinstance(c, fmt.Unchanged) and hold_unchanged]
        made = [c.path for c in checks if isinstance(c, fmt.FileExists)]
        vocabulary = self.checker.vocabulary
        derived = [*(vocabulary.derived if vocabulary else ())]
        derived += (f"{entry.saves}/*.json" for entry in self.subagents if entry.saves)
        made += filter(None, map(fixed_part, derived))
        judge = Judge(
            workspace,
            self.checker.commands if self.checker.runs_code else None,
            protect=(*self.protect, *held),
            unprotect=(*self.unprotect, *(f"/{PurePosixPath(path)}" for path in derived)),
            task=task,
            made={change.path for change in earlier if change.before is None},
        )
        wanted = tuple(str(PurePosixPath(path)) for path in (*made, *self.unprotect))
        own = tuple(change.path for change in earlier)
        private = [fmt.TOOLS] * bool(self.scripts) + [entry.path for entry in self.subagents]
        hidden = tuple(self.folder / name for name in private) if self.folder else ()
        return Layout(
            workspace=workspace,
            judge=judge,
            agent=self.folder,
            wanted=wanted,
            own=own,
            hidden=hidden,
            subagents=tuple(entry.path for entry in self.subagents),
            requires=self.requires,
        )


class Seed(Struct, frozen=True):
    """What a fork starts from: changes to the workspace as it is, and words for the model."""

    parent: StoredRun
    changes: list[Change]
    tasks: tuple[str, ...]
    text: str


class Leg(Struct, frozen=True):
    """One reply of a chat. The first has no `message`: that is the run's task.

    `in_session` says that the hooks have heard of the chat's start already.
    """

    message: Prompted | None = None
    in_session: bool = False
    listener: Listener | None = None


class Options(Struct, frozen=True, kw_only=True):
    """`watch` is told of each event once it is stored.

    `settings` says whether settings files are read. A subagent has its `parent`'s id, and is given
    its `governance`; with `worktree`, hooks hear of its checkout. `answer` is for the question that
    parked the run. A `pool` of MCP servers that is given outlives the run. `admit` is called before
    each turn and summary, and may end the run with a `SeatrialError`.
    """

    workspace: Path = Path()
    apply: bool = False
    in_place: bool = False
    chat: bool = False
    leg: Leg | None = None
    images: tuple[Image, ...] = ()
    preamble: tuple[Message, ...] = ()
    seed: Seed | None = None
    dry_run: bool = False
    permissions: Permissions = Permissions()
    settings: bool = False
    governance: Governance | None = None
    pool: Pool | None = None
    run_id: str | None = None  # for a new run, if the caller must know it beforehand
    parent: str | None = None
    worktree: bool = False
    answer: Answer | None = None
    operator: Operator = field(default_factory=Operator)
    watch: Callable[[Event], None] | None = None
    admit: Callable[[], None] | None = None
    batch: str | None = None  # its id; the changes of a batch's run never reach the workspace


def split_tools(tools: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The built-in ones, and those of MCP servers."""
    served = tuple(name for name in tools if re.fullmatch(fmt.SERVER_TOOLS, name))
    return tuple(name for name in tools if name not in served), served


def can_edit(builtins: Sequence[str], scripts: Sequence[fmt.ScriptTool]) -> bool:
    return not (fmt.EDITING_TOOLS.isdisjoint(builtins) and all(tool.read_only for tool in scripts))


def rules_for(job: Job, options: Options, governance: Governance) -> Rules:
    checker = job.checker
    promotion: Promotion = "ask"
    if options.parent or options.batch:
        promotion = "never"
    elif options.in_place:
        promotion = "in_place"
    elif checker.judges_files:
        promotion = "verified"
    elif options.apply:
        promotion = "always"
    return Rules(
        limits=job.limits,
        gated=bool(checker.names),
        judges_answer=checker.judges_answer,
        takes_any_json=checker.takes_any_json,
        judges_files=checker.judges_files,
        baseline=checker.has_baseline,
        promotion=promotion,
        plan=governance.policy.mode == "plan" and not options.parent,
        stop_hook=governance.fires("SubagentStop" if options.parent else "Stop"),
        prose=checker.schema is None and not checker.judges_files,
        recall="Remember" in job.builtins and not is_wholly_denied(governance.policy, "Remember"),
        rereadable=tuple(sorted(_READERS - {tool.name for tool in job.functions})),
    )


def folder_job(folder: fmt.Folder, path: Path | None, extra: tuple[fmt.Check, ...] = ()) -> Job:
    manifest = folder.manifest
    edits_files = can_edit(manifest.tools, manifest.script_tools)
    checks = (*manifest.checks, *extra)
    builtins, servers = split_tools(manifest.tools)
    return Job(
        name=manifest.name,
        instructions=folder.instructions,
        checker=Checker(
            checks, manifest.output, manifest.blind_spots, edits_files, manifest.vocabulary
        ),
        builtins=builtins,
        servers=servers,
        scripts=manifest.script_tools,
        advise=manifest.advise,
        limits=manifest.limits,
        protect=manifest.protect,
        unprotect=manifest.unprotect,
        folder=path and path.resolve(),
        hosts=requested_hosts(manifest, path),
        requires=manifest.requires,
        subagents=manifest.subagents,
        approve_plan=manifest.approve_plan,
    )


def general_agent(*, small: bool, reachable: bool) -> fmt.Folder:
    """The agent behind `do`. `reachable` says that there is a person to ask, now or later."""
    tools = GENERAL_TOOLS
    if not small:
        tools += ("Delegate", "Patch", "Remember", "TodoWrite", "WebFetch")
        tools += ("AskUserQuestion",) if reachable else ()
    manifest = fmt.Manifest(
        format=fmt.FOLDER_FORMAT,
        name="general",
        purpose="Do a task on files",
        tools=(*tools, "mcp__*"),
    )
    return fmt.Folder(manifest=manifest, instructions=prompt("system/general"))
