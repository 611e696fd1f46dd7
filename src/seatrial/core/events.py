"""What can happen in a run. The journal is a list of these, and nothing else is state.

A field that has its default is not stored, so no default may ever change, here or in a record that
an event holds. A new field needs a default that is right for the journals that lack it.
"""

from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Cost, Limits, Price, Usage
from seatrial.core.consent import Answer, Question, Todo
from seatrial.core.exits import Continuation, Exit, Guidance
from seatrial.core.ledger import Purpose
from seatrial.core.messages import Assistant, Image, Json, Message, ToolResult
from seatrial.core.permissions import Decision
from seatrial.core.position import Outset, Wait
from seatrial.core.problem import Problem
from seatrial.core.upkeep import ShedStage, SummaryStage

JOURNAL_FORMAT = 1

UNCHANGED = ""
"""The revision of a stage that equals the workspace, and of a run that has no stage."""

Stage = Literal["schema", "validate", "sanitise", "backfill", "hooks", "permission", "call"]
"""The seven stages of dispatch, in order."""

Promotion = Literal["verified", "always", "ask", "in_place", "never"]
"""When changes reach the workspace: after the checks pass, at the end whether checked or not,
when a person agrees, or after every tool call. A subagent's go to its parent instead."""


class Rules(Struct, frozen=True, kw_only=True):
    """The settings that `decide` reads."""

    limits: Limits = Limits()
    gated: bool = False  # checks judge each attempt to finish
    judges_answer: bool = False  # some of them look at the answer
    takes_any_json: bool = False  # but only to see that it is JSON, which verifies nothing
    judges_files: bool = False  # some look at the stage
    baseline: bool = False  # some need no answer, and also run before the first model call
    promotion: Promotion = "ask"
    plan: bool = False  # a person must approve a plan before anything is changed
    stop_hook: bool = False  # hooks hear of each attempt to finish
    prose: bool = True  # the answer is free text, so one that was cut off can be continued
    rereadable: tuple[str, ...] = ()  # tools that only read
    recall: bool = False  # notes from earlier runs are sought for each message of the user's


Seen = dict[str, str]
"""Files that the model was shown or wrote, each with the digest of that content."""


class _Event(Struct, frozen=True, kw_only=True, tag_field="event", omit_defaults=True):
    elapsed: float = 0.0  # seconds for which the run has been driven


class Started(_Event, frozen=True, kw_only=True, tag="started"):
    """`recipe` is what the runtime needs to take the run up again.

    A fork names its `parent`, and the `earlier_tasks` of its line. Its stage starts at `revision`.
    `inheritance` tells the model of both. `preamble` is a conversation that precedes the task.
    """

    format: int
    run_id: str
    at: str
    version: str
    agent: str
    task: str
    model: str
    system: str
    rules: Rules
    images: tuple[Image, ...] = ()
    tools: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()  # the project's files that `system` quotes
    workspace: str | None = None
    recipe: Json = None
    parent: str | None = None
    revision: str = UNCHANGED
    earlier_tasks: tuple[str, ...] = ()
    inheritance: str = ""
    preamble: tuple[Message, ...] = ()
    workflow: Outset | None = None


class Resumed(_Event, frozen=True, kw_only=True, tag="resumed"):
    """Another process takes the run up, perhaps with other limits.

    `remodelled` says that the model, its server or a setting of it is another. `revision` is an
    earlier one that the run goes back to, since the newest is lost, and `news` tells the model so.
    """

    at: str
    version: str
    model: str
    rules: Rules
    recipe: Json
    remodelled: bool = False
    revision: str | None = None
    news: str = ""


class Prompted(_Event, frozen=True, kw_only=True, tag="prompted"):
    """A further message of a chat's user, or with `compact` their wish for a summary.

    `revision`, which changes `paths`, is what stands of the run's changes after the user's own
    edits. `news` tells the model of those, and `stale` are the files that it must read again.
    """

    text: str = ""
    compact: bool = False
    revision: str = UNCHANGED
    paths: tuple[str, ...] = ()
    news: str = ""
    stale: tuple[str, ...] = ()


class Prepared(_Event, frozen=True, kw_only=True, tag="prepared"):
    """Everything that the run needs is there. `sandbox` names the backend.

    `briefing` shows the model the workspace, in a run whose baseline does not. `prefix` is the
    size of the system prompt and the tools, and `prompt_hash` their digest with the model's name.
    `commit` is the workspace's.
    """

    briefing: str = ""
    standing: dict[str, str] = {}  # messages that upkeep spares, by label
    seen: Seen = {}
    stage: str | None = None
    sandbox: str | None = None
    window: int | None = None
    prefix: int = 0
    prompt_hash: str = ""
    commit: str | None = None
    trusted: bool = False  # the workspace's own hooks or grants are in force
    settings: str = ""  # a digest of the rules and hooks in the settings files
    advised: str = ""  # the blob that holds the advisory verifier's baselines


class Replied(_Event, frozen=True, kw_only=True, tag="replied"):
    """`model` is the one that answered, `id` the reply's and `finish` the reason that it stopped,
    all in the provider's words. `price` is what `cost` was worked out with. `could_grow` says that
    a reply that was cut off would have more room under `Request.long_output`. `trail` is the
    digest of the conversation that it answers.
    """

    message: Assistant
    continuation: Continuation = Continuation.NEXT_TURN
    cut_off: bool = False
    usage: Usage = Usage()
    cost: Cost = Cost()
    model: str = ""
    price: Price | None = None
    id: str = ""
    finish: str = ""
    could_grow: bool = False
    window: int | None = None
    trail: str = ""


class Charged(_Event, frozen=True, kw_only=True, tag="charged"):
    """A call that gave no reply, or one that a subagent made to `model`.

    A workflow names the run that made it, and counts a reply as a `turn`.
    """

    cost: Cost
    usage: Usage = Usage()
    price: Price | None = None
    model: str = ""
    purpose: Purpose = "turns"
    run_id: str = ""
    turn: bool = False


class Overflowed(_Event, frozen=True, kw_only=True, tag="overflowed"):
    """The provider refused the request as too long. The numbers are its own, if it gave any."""

    problem: Problem
    window: int | None = None
    tokens: int | None = None


class FailedOver(_Event, frozen=True, kw_only=True, tag="failed_over"):
    """The first model cannot answer, so `model` does from here on."""

    problem: Problem
    model: str
    window: int | None = None


class Shortened(Struct, frozen=True, omit_defaults=True):
    """The new text of the message at `place`, whose text had the digest `was`."""

    place: int
    was: str
    text: str
    saved: str = ""


class Trimmed(_Event, frozen=True, kw_only=True, tag="trimmed"):
    stage: ShedStage
    messages: tuple[Shortened, ...]


class Summarised(_Event, frozen=True, kw_only=True, tag="summarised"):
    """`text` stands for `history[start:end]` from here on.

    `reply` is the paid call, if there was one. `failure` says why the text is not the model's.
    """

    stage: SummaryStage
    start: int
    end: int
    text: str
    seen: Seen = {}
    reply: Replied | None = None
    failure: str | None = None


class SummaryVetoed(_Event, frozen=True, kw_only=True, tag="summary_vetoed"):
    """A hook forbade it. That holds until the next reply."""

    reason: str


class Recalled(_Event, frozen=True, kw_only=True, tag="recalled"):
    """`text`, if any, shows the entries `keys`, and with `indexed` lists the others.

    `again` says that a summary had dropped them. `reply` is the paid call in which `model` chose
    them, if there was one. `failure` says why it chose none. With `pending`, the choice goes on.
    """

    text: str = ""
    keys: tuple[str, ...] = ()
    indexed: bool = False
    again: bool = False
    pending: bool = False
    reply: Replied | None = None
    model: str = ""
    failure: str | None = None


class Hooked(_Event, frozen=True, kw_only=True, tag="hooked"):
    """What the hooks of one event said. It is a record only: the step acts on it."""

    hook: str
    sources: tuple[str, ...] = ()
    block: str | None = None
    stop: str | None = None
    permission: str | None = None
    rewritten: dict[str, Json] | None = None
    errors: tuple[str, ...] = ()


class StopHeard(_Event, frozen=True, kw_only=True, tag="stop_heard"):
    """The hooks have seen an attempt to finish. They may have changed files."""

    block: str | None = None
    revision: str = UNCHANGED


class Asked(_Event, frozen=True, kw_only=True, tag="asked"):
    question: Question


class Answered(_Event, frozen=True, kw_only=True, tag="answered"):
    answer: Answer


class Parked(_Event, frozen=True, kw_only=True, tag="parked"):
    """Nobody is there to answer. The calls that are pending stay so."""


class Listed(_Event, frozen=True, kw_only=True, tag="listed"):
    todos: tuple[Todo, ...]


class Delegated(_Event, frozen=True, kw_only=True, tag="delegated"):
    """A subagent's run has begun for a call of the latest reply."""

    call_id: str
    run_id: str
    agent: str


class CallStarted(_Event, frozen=True, kw_only=True, tag="call_started"):
    """The intent to run a tool, stored before its effects.

    A `contained` call has none outside the stage, so after a crash it can be run again.
    """

    call_id: str
    contained: bool = False
    decision: Decision | None = None
    approved_by: str | None = None


class CallFinished(_Event, frozen=True, kw_only=True, tag="call_finished"):
    """`revision` names the stage's content afterwards; `rejected` the stage that refused."""

    result: ToolResult
    revision: str = UNCHANGED
    rejected: Stage | None = None
    decision: Decision | None = None  # of a call that the ladder denied
    seen: Seen = {}
    advised: str = ""  # as in `Prepared`, if the call changed them
    label: str = ""  # under which upkeep spares the result
    loaded: tuple[str, ...] = ()  # deferred tools that can be called from now on
    cwd: str | None = None  # where in the workspace commands start from now on, if that changed


class Reserved(_Event, frozen=True, kw_only=True, tag="reserved"):
    """Part of a named budget is set aside. If a crash keeps it from being settled, it is spent."""

    axis: str
    amount: float


class Settled(_Event, frozen=True, kw_only=True, tag="settled"):
    axis: str
    reserved: float
    used: float


class Verified(_Event, frozen=True, kw_only=True, tag="verified"):
    """The checks' verdict. `subject` is a digest of everything that they looked at.

    `revision` is the stage with the artefacts of a vocabulary that passed.
    """

    findings: tuple[Problem, ...] = ()
    subject: str = ""
    output: Json = None
    unchecked: tuple[str, ...] = ()
    baseline: bool = False
    revision: str | None = None

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


class Guided(_Event, frozen=True, kw_only=True, tag="guided"):
    guidance: Guidance
    text: str
    seen: Seen = {}


class Reviewed(_Event, frozen=True, kw_only=True, tag="reviewed"):
    """A person's answer on changes that no check has judged. Nobody there is a no."""

    approved: bool


class Promoted(_Event, frozen=True, kw_only=True, tag="promoted"):
    """The workspace now has `revision`, which changes `paths`. `by` may name a later command."""

    revision: str
    paths: tuple[str, ...]
    by: Literal["run", "apply", "undo"] = "run"
    reply: bool = False  # the undo was of one reply of a chat


class Invoked(_Event, frozen=True, kw_only=True, tag="invoked"):
    """The intent to do the work of a workflow's invoke, which `serial` names for the whole run.

    After a crash, work that is `contained` is done again, and the run `run_id` is resumed.
    """

    serial: int
    src: str
    state: str
    contained: bool = False
    run_id: str = ""


class Returned(_Event, frozen=True, kw_only=True, tag="returned"):
    """The result of an invoke, or of one attempt at a decision. `time` is in seconds since 1970."""

    serial: int
    src: str
    time: float
    output: Json = None
    error: dict[str, Json] | None = None
    revision: str = UNCHANGED


class Received(_Event, frozen=True, kw_only=True, tag="received"):
    """An event for a workflow, with the answers of the named guards that let it in."""

    message: dict[str, Json]
    time: float
    by: str
    guards: tuple[tuple[str, bool], ...] = ()


class Fired(_Event, frozen=True, kw_only=True, tag="fired"):
    serial: int
    state: str
    delay: str
    time: float


class Guarded(_Event, frozen=True, kw_only=True, tag="guarded"):
    name: str
    holds: bool


class Acting(_Event, frozen=True, kw_only=True, tag="acting"):
    """The intent to perform a workflow's next named action."""

    name: str
    contained: bool = False


class Acted(_Event, frozen=True, kw_only=True, tag="acted"):
    name: str
    error: dict[str, Json] | None = None
    revision: str = UNCHANGED


class Concluded(_Event, frozen=True, kw_only=True, tag="concluded"):
    """The workflow is in a final state. Its work is judged and delivered like any other."""

    output: Json = None


class Rested(_Event, frozen=True, kw_only=True, tag="rested"):
    """Where a process left a workflow. It is a record for readers: no step depends on it."""

    state: Json = None
    emitted: tuple[dict[str, Json], ...] = ()
    wait: Wait | None = None


class Failed(_Event, frozen=True, kw_only=True, tag="failed"):
    """A step could not be performed, and no edit by the model could change that."""

    exit: Exit
    problem: Problem


class Ended(_Event, frozen=True, kw_only=True, tag="ended"):
    exit: Exit
    problem: Problem | None = None


Event = (
    Started
    | Resumed
    | Prompted
    | Prepared
    | Replied
    | Charged
    | Overflowed
    | FailedOver
    | Trimmed
    | Summarised
    | SummaryVetoed
    | Recalled
    | Hooked
    | StopHeard
    | Asked
    | Answered
    | Parked
    | Listed
    | Delegated
    | CallStarted
    | CallFinished
    | Reserved
    | Settled
    | Verified
    | Guided
    | Reviewed
    | Promoted
    | Invoked
    | Returned
    | Received
    | Fired
    | Guarded
    | Acting
    | Acted
    | Concluded
    | Rested
    | Failed
    | Ended
)
