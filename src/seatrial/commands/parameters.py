"""What each command takes. A field is an option, unless it is marked as an argument."""

from typing import Annotated

from msgspec import Meta, Struct

from seatrial.core.budget import DEFAULT_TURNS, DEFAULT_USD
from seatrial.workflow import MAX_STATES


def _option(description: str, metavar: str | None = None) -> Meta:
    return Meta(description=description, extra={"metavar": metavar})


def _argument(description: str) -> Meta:
    return Meta(description=description, extra={"argument": True})


_Agent = Annotated[str, _argument("The agent's folder.")]
_RunId = Annotated[str, _argument("The run, as `runs list` shows it.")]
_Apply = Annotated[bool, _option("Apply changes that no check has judged.")]
_Trust = Annotated[
    bool, _option("Trust the workspace's hooks and grants and the agent's hosts, as they are now.")
]
_Workspace = Annotated[str, _option("The folder to work on. Default: this one.", "DIR")]
_Mode = Annotated[
    str | None, _option("default, acceptEdits, plan, dontAsk or bypassPermissions.", "MODE")
]
_Allow = Annotated[tuple[str, ...], _option("Allow such calls. May be repeated.", "RULE")]
_Ask = Annotated[tuple[str, ...], _option("Ask about such calls. May be repeated.", "RULE")]
_Deny = Annotated[tuple[str, ...], _option("Deny such calls. May be repeated.", "RULE")]
_AllowHost = Annotated[
    tuple[str, ...], _option("A host that commands may reach. May be repeated.", "HOST")
]
_Registry = Annotated[str | None, _option("The skill registry, or off. Default: skills.sh.", "URL")]
_Overwrite = Annotated[
    bool, _option("Replace files that you changed meanwhile, keeping a copy of each.")
]


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CallParameters(Parameters, frozen=True, kw_only=True):
    model: Annotated[
        str | None, _option("provider/name, local, or a bare name with --base-url.", "MODEL")
    ] = None
    base_url: Annotated[str | None, _option("The address of a server of your own.", "URL")] = None
    api: Annotated[
        str | None, _option("openai-chat, openai-responses, anthropic or gemini.", "API")
    ] = None
    fallback_model: Annotated[
        str | None, _option("The model that takes over if the first one fails.", "MODEL")
    ] = None
    reasoning: Annotated[str | None, _option("low, medium or high.", "EFFORT")] = None
    window: Annotated[int | None, _option("The model's context window.", "TOKENS")] = None
    price: Annotated[
        str | None, _option("USD a million tokens: in,out[,cache read[,cache write]].", "USD,USD")
    ] = None
    no_stream: Annotated[bool, _option("Ask for each reply whole.")] = False
    max_usd: Annotated[float | None, _option(f"Cap on cost. Default: {DEFAULT_USD:g}.", "USD")] = (
        None
    )
    max_turns: Annotated[
        int | None, _option(f"Cap on model calls. Default: {DEFAULT_TURNS}.", "N")
    ] = None
    max_time: Annotated[str | None, _option("Cap on time, such as 90s or 10m.", "TIME")] = None
    yes: Annotated[bool, _option("Agree to a model's download, and to what `new` declares.")] = (
        False
    )


class ModelParameters(CallParameters, frozen=True, kw_only=True):
    workspace: _Workspace = "."
    dry_run: Annotated[bool, _option("Print the first request, and send nothing.")] = False


class WorkParameters(ModelParameters, frozen=True, kw_only=True):
    check: Annotated[
        tuple[str, ...], _option("A command that must exit 0. May be repeated.", "CMD")
    ] = ()
    advise: Annotated[
        tuple[str, ...],
        _option("A linter to tell the model what an edit broke. May be repeated.", "CMD"),
    ] = ()
    protect: Annotated[
        tuple[str, ...], _option("Files that the model may not change. May be repeated.", "GLOB")
    ] = ()
    unprotect: Annotated[
        tuple[str, ...], _option("Lift the default protection of these files.", "GLOB")
    ] = ()
    image: Annotated[
        tuple[str, ...], _option("A picture to show with the task. May be repeated.", "FILE")
    ] = ()
    mode: _Mode = None
    allow: _Allow = ()
    ask: _Ask = ()
    deny: _Deny = ()
    allow_host: _AllowHost = ()
    on_ask: Annotated[
        str, _option("With nobody to ask: deny the call, or wait for `runs resume`.", "deny|wait")
    ] = "deny"
    trust: _Trust = False
    apply: _Apply = False
    in_place: Annotated[bool, _option("Apply each change at once, before any check.")] = False


class New(ModelParameters, frozen=True, kw_only=True):
    sentence: Annotated[str, _argument("The job, in one sentence.")]
    dir: Annotated[
        str | None, _option("The folder to make. Default: named after the job.", "DIR")
    ] = None


class Check(Parameters, frozen=True, kw_only=True):
    agent: _Agent
    record: Annotated[bool, _option("Write the result to the folder's evidence.json.")] = False


class Run(WorkParameters, frozen=True, kw_only=True):
    agent: _Agent
    task: Annotated[str | None, _argument("The input. Without it, or with -, stdin is read.")] = (
        None
    )


class Do(WorkParameters, frozen=True, kw_only=True):
    task: Annotated[str, _argument("What to do. With -, stdin is read.")]


class Chat(CallParameters, frozen=True, kw_only=True):
    agent: Annotated[str | None, _argument("The agent's folder. Default: the general one.")] = None
    resume: Annotated[str | None, _option("Go on with an earlier chat.", "RUN")] = None
    workspace: _Workspace = "."
    mode: _Mode = None
    allow: _Allow = ()
    ask: _Ask = ()
    deny: _Deny = ()
    allow_host: _AllowHost = ()
    trust: _Trust = False


class RunsList(Parameters, frozen=True, kw_only=True):
    limit: Annotated[int, _option("How many runs to show. Default: 50.", "N"), Meta(ge=1)] = 50
    all: Annotated[bool, _option("Also show subagents, and the questions of `new`.")] = False


class OneRun(Parameters, frozen=True, kw_only=True):
    run_id: _RunId


class RunsApply(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, _option("Apply the changes of a run that failed.")] = False
    overwrite: _Overwrite = False


class RunAgain(CallParameters, frozen=True, kw_only=True):
    run_id: _RunId
    apply: _Apply = False
    trust: _Trust = False


class RunsResume(RunAgain, frozen=True, kw_only=True):
    approve: Annotated[bool, _option("Approve the call or the plan that the run waits on.")] = False
    subject: Annotated[
        str, _option("Answer only the question whose subject starts so.", "DIGEST")
    ] = ""
    reject: Annotated[bool, _option("Reject it.")] = False
    event: Annotated[
        str | None, _option("For a waiting workflow: a type, or JSON with a payload.", "EVENT")
    ] = None
    answer: Annotated[
        str | None, _option("The answer to its question, or the reason to reject.", "TEXT")
    ] = None


class RunsFork(RunAgain, frozen=True, kw_only=True):
    task: Annotated[str | None, _argument("The new task. Default: the same one.")] = None
    turn: Annotated[
        Annotated[int, Meta(ge=0)] | None, _option("Start from the work after this turn.", "N")
    ] = None


class RunsCancel(OneRun, frozen=True, kw_only=True):
    yes: Annotated[bool, _option("Not needed: a cancelled run can be resumed.")] = False


class RunsUndo(OneRun, frozen=True, kw_only=True):
    turn: Annotated[int, _option("Go back only to the end of this turn.", "N"), Meta(ge=0)] = 0
    overwrite: _Overwrite = False
    yes: Annotated[bool, _option("Not needed: `runs apply` brings the changes back.")] = False


class RunsPrune(Parameters, frozen=True, kw_only=True):
    older_than: Annotated[
        str | None, _option("Time since a run's last event. Without --keep: 30d.", "TIME")
    ] = None
    keep: Annotated[
        Annotated[int, Meta(ge=0)] | None, _option("Keep this many of the newest runs.", "N")
    ] = None
    unfinished: Annotated[bool, _option("Also delete runs whose work could still be saved.")] = (
        False
    )
    dry_run: Annotated[bool, _option("List the runs, and delete nothing.")] = False
    yes: Annotated[bool, _option("Delete without asking.")] = False


class MemoryList(Parameters, frozen=True, kw_only=True):
    agent: Annotated[str, _option("An agent's name or folder. Default: general.", "AGENT")] = (
        "general"
    )
    scope: Annotated[str | None, _option("Only such entries.", "private|team")] = None
    workspace: Annotated[str, _option("The folder worked on. Default: this one.", "DIR")] = "."


class MemoryShow(MemoryList, frozen=True, kw_only=True):
    name: Annotated[str, _argument("The entry, as `memory list` shows it.")]


class MemoryForget(MemoryShow, frozen=True, kw_only=True):
    dry_run: Annotated[bool, _option("Name the file, and delete nothing.")] = False
    yes: Annotated[bool, _option("Delete without asking.")] = False


class SkillScope(Parameters, frozen=True, kw_only=True):
    workspace: _Workspace = "."
    agent: Annotated[
        str | None, _option("An agent's folder. Default: the general agent.", "AGENT")
    ] = None


class SkillList(SkillScope, frozen=True, kw_only=True):
    limit: Annotated[
        Annotated[int, Meta(ge=1)] | None, _option("How many skills to show. Default: all.", "N")
    ] = None


class SkillShow(SkillScope, frozen=True, kw_only=True):
    name: Annotated[str, _argument("The skill, as `skill list` shows it.")]


class SkillNew(Parameters, frozen=True, kw_only=True):
    name: Annotated[str, _argument("Lower-case letters, digits and hyphens.")]
    description: Annotated[str | None, _option("What it does, and when to use it.", "TEXT")] = None
    workspace: _Workspace = "."
    dry_run: Annotated[bool, _option("Name the files, and write nothing.")] = False


class SkillLint(Parameters, frozen=True, kw_only=True):
    path: Annotated[
        tuple[str, ...], _argument("A skill, its file or a folder of them. Default: the project's.")
    ] = ()


class SkillSearch(Parameters, frozen=True, kw_only=True):
    query: Annotated[tuple[str, ...], _argument("Up to 8 queries. Quote one of several words.")]
    owner: Annotated[str | None, _option("Only this owner's skills.", "OWNER")] = None
    registry: _Registry = None


class SkillVerify(Parameters, frozen=True, kw_only=True):
    agent: Annotated[str | None, _option("This agent folder's skills.", "DIR")] = None
    workspace: _Workspace = "."


class SkillAdd(SkillVerify, frozen=True, kw_only=True):
    source: Annotated[str, _argument("owner/repo, a git or tree URL, or a folder.")]
    skill: Annotated[tuple[str, ...], _option("Only this skill. May be repeated.", "NAME")] = ()
    user: Annotated[bool, _option("Install for all of your projects.")] = False
    scripts: Annotated[bool, _option("Allow a skill that has scripts.")] = False
    accept: Annotated[
        tuple[str, ...], _option("Accept `publisher` or a kind of flag. May be repeated.", "KIND")
    ] = ()
    content: Annotated[
        str | None, _option("Install only the files that a dry run showed.", "DIGEST")
    ] = None
    max_skills: Annotated[int, _option("How many at once. Default: 6.", "N"), Meta(ge=1)] = 6
    overwrite: _Overwrite = False
    registry: _Registry = None
    git_base: Annotated[str | None, _option("Where owner/repo is. Default: GitHub.", "URL")] = None
    dry_run: Annotated[bool, _option("Fetch, audit and print the plan. Install nothing.")] = False
    yes: Annotated[bool, _option("Install without asking, if every concern is accepted.")] = False


class WorkflowFile(Parameters, frozen=True, kw_only=True):
    file: Annotated[str, _argument("The workflow's JSON, or the agent folder that has it.")]
    dialect: Annotated[str | None, _option("Default: the file's, or current.", "current|july")] = (
        None
    )


class WorkflowCheck(WorkflowFile, frozen=True, kw_only=True):
    portable: Annotated[bool, _option("Report what upstream's loader would not read.")] = False
    strict: Annotated[bool, _option("Fail on a warning too.")] = False
    disable: Annotated[
        tuple[str, ...], _option("Leave out a code, everywhere or at one path.", "CODE[:PATH]")
    ] = ()
    guard: Annotated[tuple[str, ...], _option("A guard that the host supplies.", "NAME")] = ()
    action: Annotated[tuple[str, ...], _option("An action that the host supplies.", "NAME")] = ()
    actor: Annotated[tuple[str, ...], _option("An actor that the host supplies.", "NAME")] = ()
    tool: Annotated[tuple[str, ...], _option("A tool that the host supplies.", "NAME")] = ()
    model: Annotated[tuple[str, ...], _option("A model that the host serves.", "NAME")] = ()
    max_states: Annotated[
        int, _option(f"Where a proof gives up. Default: {MAX_STATES}.", "N"), Meta(ge=1)
    ] = MAX_STATES


class WorkflowSimulate(WorkflowFile, frozen=True, kw_only=True):
    script: Annotated[str | None, _option("JSON with the input and every answer.", "FILE")] = None


class WorkflowClaims(WorkflowFile, frozen=True, kw_only=True):
    before: Annotated[
        tuple[tuple[str, str], ...],
        _option("B is never entered before A, a state or an event. May be repeated.", "A B"),
    ] = ()
    reach: Annotated[tuple[str, ...], _option("Some path enters it.", "STATE")] = ()
    never: Annotated[tuple[str, ...], _option("No path enters it.", "STATE")] = ()
    finishes: Annotated[bool, _option("No path fails, gets stuck or goes round by itself.")] = False
    max_states: Annotated[
        int, _option(f"Where the search gives up. Default: {MAX_STATES}.", "N"), Meta(ge=1)
    ] = MAX_STATES


class WorkflowExplore(WorkflowClaims, frozen=True, kw_only=True):
    pass


class WorkflowDraw(WorkflowClaims, frozen=True, kw_only=True):
    output: Annotated[str | None, _option("Write a .svg picture, or a .mmd file.", "FILE")] = None
    overwrite: Annotated[bool, _option("Replace a file that this command did not draw.")] = False
    dry_run: Annotated[bool, _option("Draw, but write nothing.")] = False


class WorkflowRun(ModelParameters, frozen=True, kw_only=True):
    file: Annotated[str, _argument("The workflow's JSON, or the agent folder that has it.")]
    input: Annotated[
        str | None, _argument("JSON, or a lone text. Without it, or with -, stdin is read.")
    ] = None
    dialect: Annotated[str | None, _option("Default: the file's, or current.", "current|july")] = (
        None
    )
    check: Annotated[
        tuple[str, ...], _option("A command that must exit 0 at the end. May be repeated.", "CMD")
    ] = ()
    protect: Annotated[
        tuple[str, ...], _option("Files that no step may change. May be repeated.", "GLOB")
    ] = ()
    mode: _Mode = None
    allow: _Allow = ()
    ask: _Ask = ()
    deny: _Deny = ()
    allow_host: _AllowHost = ()
    on_ask: Annotated[
        str, _option("With nobody to ask: deny the call, or wait for `runs resume`.", "deny|wait")
    ] = "deny"
    trust: _Trust = False
    apply: _Apply = False


class Doctor(Parameters, frozen=True, kw_only=True):
    model: Annotated[
        str | None, _option("Look this model up in its server's catalogue.", "MODEL")
    ] = None
    base_url: Annotated[str | None, _option("The address of a server of your own.", "URL")] = None
    api: Annotated[
        str | None, _option("openai-chat, openai-responses, anthropic or gemini.", "API")
    ] = None
    call: Annotated[bool, _option("Also make one tiny call to the model, which is paid.")] = False
