"""What the commands on agents, runs and memory take."""

from typing import Annotated, Literal

from msgspec import Meta, field

from seatrial.commands.cluster_parameters import TemporalOption
from seatrial.commands.options import (
    AgentArgument,
    AllowHostOption,
    AllowOption,
    ApiOption,
    ApplyOption,
    AskOption,
    CallParameters,
    DatabaseOption,
    DenyOption,
    ModelParameters,
    ModeOption,
    OnAskOption,
    OverwriteOption,
    Parameters,
    RunIdArgument,
    TrustOption,
    WorkspaceOption,
    argument,
    option,
)
from seatrial.core.problem import SeatrialError


class WorkParameters(ModelParameters, frozen=True, kw_only=True):
    check: Annotated[
        tuple[str, ...], option("A command that must exit 0. May be repeated.", "CMD")
    ] = ()
    advise: Annotated[
        tuple[str, ...],
        option("A linter to tell the model what an edit broke. May be repeated.", "CMD"),
    ] = ()
    protect: Annotated[
        tuple[str, ...], option("Files that the model may not change. May be repeated.", "GLOB")
    ] = ()
    unprotect: Annotated[
        tuple[str, ...], option("Lift the default protection of these files.", "GLOB")
    ] = ()
    image: Annotated[
        tuple[str, ...], option("A picture to show with the task. May be repeated.", "FILE")
    ] = ()
    mode: ModeOption = None
    allow: AllowOption = ()
    ask: AskOption = ()
    deny: DenyOption = ()
    allow_host: AllowHostOption = ()
    on_ask: OnAskOption = "deny"
    trust: TrustOption = False
    apply: ApplyOption = False
    in_place: Annotated[bool, option("Apply each change at once, before any check.")] = False


DirOption = Annotated[
    str | None, option("The folder to make. Default: named after the job.", "DIR")
]


class New(ModelParameters, frozen=True, kw_only=True):
    sentence: Annotated[str | None, argument("The job, in one sentence.", "text")] = None
    dir: DirOption = None
    examples: Annotated[
        str | None, option("Your own cases: a CSV, JSONL or JSON file, or a folder.", "PATH")
    ] = None
    input_column: Annotated[
        tuple[str, ...], option("A column that the agent reads. May be repeated.", "NAME")
    ] = ()
    answer_column: Annotated[
        tuple[str, ...], option("A column that it must give. May be repeated.", "NAME")
    ] = ()
    column_kind: Annotated[
        tuple[str, ...],
        option("An answer's kind, such as quote, number or text. May be repeated.", "NAME=KIND"),
    ] = ()
    from_: Annotated[
        str | None, option("Copy a shipped example, with no sentence and no model.", "EXAMPLE")
    ] = field(default=None, name="from")
    scripts: Annotated[
        Literal["auto", "always", "never"],
        option(
            "Whether the model writes check scripts and tools. auto: any but the embedded one.",
            "auto|always|never",
        ),
    ] = "auto"
    no_trial: Annotated[bool, option("Do not try the agent on its cases.")] = False


class WorkflowNew(ModelParameters, frozen=True, kw_only=True):
    sentence: Annotated[str, argument("The job, in one sentence.", "text")]
    dir: DirOption = None


class Check(Parameters, frozen=True, kw_only=True):
    agent: AgentArgument
    record: Annotated[bool, option("Write the result to the folder's evidence.json.")] = False
    dry_run: Annotated[bool, option("Prove the checker, and write nothing.")] = False


class Run(WorkParameters, frozen=True, kw_only=True):
    agent: AgentArgument
    task: Annotated[
        str | None, argument("The input. Without it, or with -, stdin is read.", "text")
    ] = None


class Do(WorkParameters, frozen=True, kw_only=True):
    task: Annotated[str, argument("What to do. With -, stdin is read.", "text")]


class Chat(CallParameters, frozen=True, kw_only=True):
    agent: Annotated[str | None, argument("The agent's folder. Default: the general one.")] = None
    resume: Annotated[str | None, option("Go on with an earlier chat.", "RUN")] = None
    workspace: WorkspaceOption = "."
    mode: ModeOption = None
    allow: AllowOption = ()
    ask: AskOption = ()
    deny: DenyOption = ()
    allow_host: AllowHostOption = ()
    trust: TrustOption = False


class RunsList(Parameters, frozen=True, kw_only=True):
    limit: Annotated[int, option("How many runs a page holds. Default: 50.", "N"), Meta(ge=1)] = 50
    all: Annotated[bool, option("Also show subagents, a batch's runs, and `new`'s.")] = False
    database: DatabaseOption = None


class OneRun(Parameters, frozen=True, kw_only=True):
    run_id: RunIdArgument
    database: DatabaseOption = None


MoveNothingOption = Annotated[bool, option("Name the files, and change none.")]


class RunsApply(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, option("Apply the changes of a run that failed.")] = False
    overwrite: OverwriteOption = False
    dry_run: MoveNothingOption = False


class RunAgain(CallParameters, frozen=True, kw_only=True):
    run_id: RunIdArgument
    apply: ApplyOption = False
    trust: TrustOption = False
    dry_run: Annotated[bool, option("Say what would be done, and call no model.")] = False


class RunsResume(RunAgain, frozen=True, kw_only=True):
    temporal: TemporalOption = None
    database: DatabaseOption = None
    approve: Annotated[bool, option("Approve the call or the plan that the run waits on.")] = False
    subject: Annotated[
        str, option("Answer only the question whose subject starts so.", "DIGEST")
    ] = ""
    reject: Annotated[bool, option("Reject it.")] = False
    event: Annotated[
        str | None,
        option("For a waiting workflow: a type, or JSON with a payload.", "EVENT", "text"),
    ] = None
    answer: Annotated[
        str | None, option("The answer to its question, or the reason to reject.", "TEXT")
    ] = None

    def approval(self) -> bool | None:
        """`None` if neither option is given. Raises `SeatrialError` if both are."""
        if self.approve and self.reject:
            raise SeatrialError("INVALID_ARGUMENT", "`--approve` and `--reject` exclude each other")
        return self.approve if self.approve or self.reject else None


class RunsFork(RunAgain, frozen=True, kw_only=True):
    task: Annotated[str | None, argument("The new task. Default: the same one.", "text")] = None
    turn: Annotated[
        Annotated[int, Meta(ge=0)] | None, option("Start from the work after this turn.", "N")
    ] = None


class RunsCancel(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, option("Not needed: a cancelled run can be resumed.")] = False
    dry_run: Annotated[bool, option("Say whether the run would stop, and leave it.")] = False


class RunsUndo(OneRun, frozen=True, kw_only=True):
    turn: Annotated[int, option("Go back only to the end of this turn.", "N"), Meta(ge=0)] = 0
    overwrite: OverwriteOption = False
    yes: Annotated[bool, option("Not needed: `runs apply` brings the changes back.")] = False
    dry_run: MoveNothingOption = False


class RunsPrune(Parameters, frozen=True, kw_only=True):
    older_than: Annotated[
        str | None, option("Time since a run's last event. Without --keep: 30d.", "TIME")
    ] = None
    keep: Annotated[
        Annotated[int, Meta(ge=0)] | None, option("Keep this many of the newest runs.", "N")
    ] = None
    unfinished: Annotated[bool, option("Also delete runs whose work could still be saved.")] = False
    dry_run: Annotated[bool, option("List the runs, and delete nothing.")] = False
    yes: Annotated[bool, option("Delete without asking.")] = False
    database: DatabaseOption = None


class MemoryList(Parameters, frozen=True, kw_only=True):
    agent: Annotated[str, option("An agent's name or folder. Default: general.", "AGENT")] = (
        "general"
    )
    scope: Annotated[
        Literal["private", "team"] | None, option("Only such entries.", "private|team")
    ] = None
    workspace: Annotated[str, option("The folder worked on. Default: this one.", "DIR")] = "."


class MemoryShow(MemoryList, frozen=True, kw_only=True):
    name: Annotated[str, argument("The entry, as `memory list` shows it.", "name")]


class MemoryForget(MemoryShow, frozen=True, kw_only=True):
    dry_run: Annotated[bool, option("Name the file, and delete nothing.")] = False
    yes: Annotated[bool, option("Delete without asking.")] = False


class Doctor(Parameters, frozen=True, kw_only=True):
    model: Annotated[
        str | None, option("Look this model up in its server's catalogue.", "MODEL")
    ] = None
    base_url: Annotated[str | None, option("The address of a server of your own.", "URL")] = None
    api: ApiOption = None
    call: Annotated[bool, option("Also make one tiny call to the model, which is paid.")] = False
