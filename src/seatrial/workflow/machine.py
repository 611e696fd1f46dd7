"""A workflow once it is built: states that know their transitions, and those their targets.

States and transitions refer to one another, so they are told apart by identity. Nothing changes
them after `build`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.workflow import Dialect
from seatrial.workflow.templates import NOTHING, Lookup, Template

ROOT = "(root)"

DONE, ERROR = "xstate.done.actor", "xstate.error.actor"
FINISHED, AFTER, INIT = "xstate.done.state", "xstate.after", "@xstate.init"
ENGINE = ("xstate.", "@xstate.", "@agent.")

DECIDE, USER_INPUT = "agent.decide", "agent.userInput"
INLINE_REQUESTS = ("agent.generateText", "agent.streamText")

Kind = Literal["atomic", "compound", "parallel", "final", "choice"]
Work = Literal["text", "decision", "invoke"]
"""A request, a decision, or the work of an actor."""


class Truthy(Struct, frozen=True):
    subject: Lookup


class Compare(Struct, frozen=True):
    subject: Lookup
    op: str
    value: Json


class Named(Struct, frozen=True):
    """The host answers."""

    name: str


class Junction(Struct, frozen=True):
    """`all` of the guards, or else any."""

    all: bool
    guards: tuple["Guard", ...]


class Not(Struct, frozen=True):
    guard: "Guard"


Atom = Truthy | Compare | Named
Guard = Atom | Junction | Not


class Emit(Struct, frozen=True):
    event: Template


class Act(Struct, frozen=True):
    name: str
    params: Template


class Increment(Struct, frozen=True):
    """One more than the key holds now. What is not a number counts as 0."""


class Actions(Struct, frozen=True):
    """A list's assigns as one `patch`, by key of the context, and its other actions in order."""

    patch: dict[str, Template | Increment] | None = None
    effects: tuple[Emit | Act, ...] = ()


class Trigger(NamedTuple):
    """As much of an event as selects a transition. `subject` is an invoke's or a state's id."""

    type: str
    subject: str | None = None
    delay: str | None = None


@dataclass(eq=False, slots=True)
class Transition:
    """`place` says where it stands in its state, as in `on.APPROVE[1]`. `raw` is its JSON."""

    source: "State"
    place: str
    raw: dict[str, Json]
    trigger: Trigger | None
    guard: Guard | None
    actions: Actions
    reenter: bool
    targets: tuple["State", ...] = ()

    @property
    def is_human(self) -> bool:
        return bool(self.raw.get("meta", {}).get("actor") == "human")

    @property
    def is_empty(self) -> bool:
        """Then its event is not accepted, and no handler above it is tried."""
        return not (self.targets or self.actions.effects) and self.actions.patch is None


@dataclass(eq=False, slots=True)
class Invoke:
    state: "State"
    id: str
    src: str
    work: Work
    input: Template
    raw: dict[str, Json]
    on_done: list[Transition] = field(default_factory=list)
    on_error: list[Transition] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Timer:
    state: "State"
    delay: str
    seconds: float

    @property
    def trigger(self) -> Trigger:
        return Trigger(AFTER, self.state.id, self.delay)


@dataclass(eq=False, slots=True, repr=False)
class State:
    """`order` is its place in the document. `line` is itself, then its ancestors up to the root.

    `on` has the engine's events too. A choice's branches are its `always`.
    """

    key: str
    path: str
    id: str
    kind: Kind
    order: int
    raw: dict[str, Json]
    parent: "State | None"
    line: tuple["State", ...] = ()
    children: dict[str, "State"] = field(default_factory=dict)
    initial: "State | None" = None
    on: dict[str, list[Transition]] = field(default_factory=dict)
    always: list[Transition] = field(default_factory=list)
    invokes: list[Invoke] = field(default_factory=list)
    timers: list[Timer] = field(default_factory=list)
    entry: Actions = field(default_factory=Actions)
    exit: Actions = field(default_factory=Actions)
    output: Template = NOTHING

    def __repr__(self) -> str:
        return f"<{self.path}>"

    @property
    def transitions(self) -> Iterator[Transition]:
        for listed in self.on.values():
            yield from listed
        yield from self.always

    @property
    def is_end(self) -> bool:
        """Whether it is a top-level final state."""
        return self.kind == "final" and len(self.line) == 2

    @property
    def is_failure(self) -> bool:
        return bool(self.raw.get("meta", {}).get("failure"))

    def is_within(self, other: "State") -> bool:
        """Whether `other` is a proper ancestor."""
        depth = len(self.line) - len(other.line)
        return depth > 0 and self.line[depth] is other


class Before(Struct, frozen=True):
    """`then` is never entered before the state `first` is, or the event `first` is taken."""

    first: State | str
    then: State


class Never(Struct, frozen=True):
    state: State


class Reachable(Struct, frozen=True):
    state: State


class Finishes(Struct, frozen=True):
    """No path fails, gets stuck, or goes round for ever without a person."""


class Property(Struct, frozen=True):
    """With `when`, the claim is only about the moments at which that guard holds."""

    claim: Before | Never | Reachable | Finishes
    when: Guard | None = None
    description: str = ""


@dataclass(eq=False, slots=True)
class Machine:
    """`states` is by path, in the document's order, and lacks the root."""

    document: dict[str, Json]
    dialect: Dialect
    root: State
    states: dict[str, State]
    context: Template
    properties: tuple[Property, ...] = ()

    def schema(self, *keys: str) -> Json:
        """One of the document's `schemas`, or `None`."""
        found = self.document.get("schemas", {})
        for key in keys:
            found = found.get(key) if found else None
        return found

    def request(self, src: str) -> dict[str, Json] | None:
        found: dict[str, Json] | None = self.document.get("requests", {}).get(src)
        return found

    def declared(self, invoke: Invoke) -> dict[str, Json]:
        """The entry of its `src` in `requests` or `actors`, if it has one."""
        return self.request(invoke.src) or self.document.get("actors", {}).get(invoke.src) or {}

    def result_schema(self, invoke: Invoke) -> Json:
        """Of what the model or the actor gives back, or `None` if that may be anything."""
        if invoke.src in (*INLINE_REQUESTS, USER_INPUT):
            return {"type": "string"}
        return self.declared(invoke).get("output")

    def wraps(self, invoke: Invoke) -> bool:
        """Whether that result arrives as `event.output.result`."""
        return invoke.work == "text" and self.dialect == "current"


def is_engines(type: str) -> bool:
    """Whether only the engine may send it. `xstate` alone would fit the pattern `xstate.*`."""
    return f"{type}.".startswith(ENGINE)


def is_pattern(type: str) -> bool:
    return type == "*" or type.endswith(".*")


def atoms_of(guard: Guard | None) -> Iterator[Atom]:
    match guard:
        case Junction(_, guards):
            yield from (atom for each in guards for atom in atoms_of(each))
        case Not(inner):
            yield from atoms_of(inner)
        case Truthy() | Compare() | Named():
            yield guard
