"""The state of a run. `fold` works it out from the run's events, and `decide` reads it."""

from typing import Literal

from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.budget import Cost, Usage
from seatrial.core.consent import Answer, Question, Todo
from seatrial.core.context import Context
from seatrial.core.exits import Continuation
from seatrial.core.ladders import Failures, Repeats, Rung
from seatrial.core.ledger import Account
from seatrial.core.messages import Message, ToolCall, User
from seatrial.core.problem import Problem
from seatrial.core.recall import Recollection


class State(Struct, frozen=True, kw_only=True):
    rules: ev.Rules = ev.Rules()
    prepared: ev.Prepared | None = None
    ready: bool = False  # the process that drives the run has prepared it
    model: str = ""
    failed_over: bool = False

    history: tuple[Message, ...] = ()  # as the model sees it; the journal has what upkeep removed
    standing: dict[str, int] = {}  # the places of the messages that upkeep spares, by label
    loaded: tuple[str, ...] = ()  # deferred tools, in the order in which they were found
    trail: str = ""  # a digest of every change to the history
    context: Context = Context()
    overflow: Problem | None = None  # the provider's refusal of the latest request
    saved: tuple[str, ...] = ()  # results that are whole only on disk
    seen: ev.Seen = {}  # the most recent last
    recollection: Recollection = Recollection()
    advised: str = ""  # the advisory verifier's newest baselines
    cwd: str = ""  # the folder of the workspace in which commands start
    continuation: Continuation = Continuation.NEXT_TURN

    unheard: ev.Prompted | None = None  # a chat's message, until the hooks have let it through
    news: str = ""  # of the user's edits, to go with the next message that the model gets
    task_place: int = 0  # of the user's newest message in the history
    earlier_turns: int = 0  # before that message
    compaction: Literal["due", "done", "failed"] | None = None  # that the user asked for

    turns: int = 0
    elapsed: float = 0.0
    usage: Usage = Usage()
    cost: Cost = Cost()
    accounts: tuple[Account, ...] = ()
    spent: dict[str, float] = {}  # by axis, reservations included

    pending: tuple[ToolCall, ...] = ()  # calls that have no result yet
    running: ev.CallStarted | None = None  # the first of them, once it has begun
    effects: int = 0  # calls so far that may have changed something outside the stage
    cut_off: bool = False  # the latest reply hit the output limit
    long_output: bool = False  # so the next request raises that limit
    partial: str = ""  # the answer so far, while it comes in pieces
    answer: str | None = None  # an attempt to finish that no check has refused
    due: Rung = None  # what a ladder asks for next
    said: str = ""  # the words of a hook or a person that the guidance which is due passes on

    question: Question | None = None  # kept, with its `reply`, until the call has its result
    reply: Answer | None = None
    parked: bool = False
    grants: tuple[str, ...] = ()  # allow rules that a person gave during the run
    denials: int = 0
    plan: str | None = None  # the digest that was approved
    todos: tuple[Todo, ...] = ()
    reminded: int | None = None  # the turn in which the model last heard of its mode or its list
    reminders: int = 0
    children: dict[str, str] = {}  # the runs of the latest reply's subagents, by call
    stop_heard: bool = False
    stop_blocks: int = 0
    summary_vetoed: bool = False

    empty_turns: int = 0
    cut_offs: int = 0
    failures: Failures = Failures()
    repeats: Repeats = Repeats()

    baseline: ev.Verified | None = None
    verdict: ev.Verified | None = None  # the latest, which may be about an older revision
    accepted: bool = False  # the checks passed `answer` on the newest revision
    seeded: bool = False  # the stage began with another run's changes
    revision: str = ev.UNCHANGED
    promoted: str = ev.UNCHANGED  # the revision that the workspace has
    changed: tuple[str, ...] = ()
    approved: bool | None = None

    is_workflow: bool = False
    concluded: ev.Concluded | None = None
    rested: ev.Rested | None = None

    failure: ev.Failed | None = None
    ended: ev.Ended | None = None

    @property
    def verified(self) -> bool:
        """A pass counts only if a check looked at the work, and there was work to look at."""
        if self.revision != ev.UNCHANGED:
            return self.accepted and self.rules.judges_files
        judged = self.answer_is_judged or self.rules.baseline
        return self.accepted and judged and not self.passed_before

    @property
    def answer_is_judged(self) -> bool:
        return self.rules.judges_answer and not self.rules.takes_any_json

    @property
    def planning(self) -> bool:
        return self.rules.plan and self.plan is None

    @property
    def owes_a_change(self) -> bool:
        """The checks on files have just failed, and only a tool call can alter that."""
        verdict = self.verdict or self.baseline
        late = self.turns > self.earlier_turns and self.recollection.holds(self.history[-1])
        last = self.history[-2 if late else -1]  # notes that came late ask for nothing
        told = isinstance(last, User) and not self.rules.judges_answer
        return told and verdict is not None and not (verdict.passed or self.planning)

    @property
    def passed_before(self) -> bool:
        return self.baseline is not None and self.baseline.passed
