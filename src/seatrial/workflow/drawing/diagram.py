"""What a drawing shows, in either form: nodes, arrows, their words, and the path to highlight.

Every text here is one printable line of bounded length. Each form escapes it in its own way.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seatrial.core.text import printable, shorten
from seatrial.workflow import machine as m
from seatrial.workflow.build import DEFAULT_ID
from seatrial.workflow.exploration.explore import Verdict, guard_text
from seatrial.workflow.exploration.witness import Step, step_text

_NAME, _PHRASE, _SENTENCE = 60, 120, 400  # characters
_NUMBERS = 4  # of the steps that take one arrow; a loop may be taken a thousand times


class Remark(NamedTuple):
    """A line under a state's name. A `stay` is a transition without a target."""

    kind: Literal["description", "work", "wait", "stay", "fault"]
    text: str
    steps: str = ""


@dataclass(eq=False, slots=True)
class Node:
    """A state, or the marker of an initial one. `id` holds nothing that an author wrote."""

    id: str
    kind: m.Kind | Literal["initial"]
    parent: "Node | None"
    name: str = ""
    path: str = ""
    remarks: list[Remark] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)
    is_on_path: bool = False

    @property
    def waits(self) -> bool:
        return any(remark.kind == "wait" for remark in self.remarks)

    def line(self) -> list["Node"]:
        """Itself, then its ancestors."""
        return [self, *(self.parent.line() if self.parent else ())]

    def below(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.below()


@dataclass(eq=False, slots=True)
class Arrow:
    """`steps` has the numbers of the highlighted steps that take it, as text."""

    source: Node
    target: Node
    event: str = ""
    guard: str = ""
    steps: str = ""
    is_failure: bool = False


@dataclass(frozen=True, slots=True)
class Diagram:
    """`fault` says which claim fails, and `steps` tell the path on which it does."""

    root: Node
    arrows: list[Arrow]
    fault: str
    steps: list[str]


def diagram_of(machine: m.Machine, failed: Verdict | None = None) -> Diagram:
    steps = (failed.witness if failed else None) or []
    taken, begun = _taken(steps), _begun(machine, steps)
    entered = {path for step in steps for path in step.entered}
    title = "" if machine.root.id == DEFAULT_ID else _plain(machine.root.id, _NAME)
    nodes = {machine.root: Node("root", "compound", None, title, remarks=_described(machine.root))}
    for state in machine.states.values():
        assert state.parent
        parent, name = nodes[state.parent], _plain(state.key, _NAME)
        node = nodes[state] = Node(f"s{state.order}", state.kind, parent, name, state.path)
        node.remarks, node.is_on_path = _remarks(state), state.path in entered
        parent.children.append(node)
    arrows = []
    for state, node in nodes.items():
        if first := state.initial:
            marker = Node(f"{node.id}-initial", "initial", node, is_on_path=first in begun)
            node.children.insert(0, marker)
            arrows.append(Arrow(marker, nodes[first], steps=_numbers(begun.get(first, ()))))
        for each, event, guard in _labelled(state):
            numbers = _numbers(taken.get((state.path, each.place), ()))
            fails = each.trigger is not None and each.trigger.type == m.ERROR
            arrows += (Arrow(node, nodes[to], event, guard, numbers, fails) for to in each.targets)
            if not each.targets:
                words = filter(None, (event or "always", guard and f"[{guard}]"))
                is_sent = each.trigger and not m.is_engines(each.trigger.type)
                effect = "is refused" if each.is_empty and is_sent else "stays here"
                node.remarks.append(Remark("stay", " ".join((*words, effect)), numbers))
    if failed and (where := machine.states.get(failed.path)):
        how = "fails" if failed.status == "broken" else "is not proved"
        nodes[where].remarks.append(Remark("fault", f"the claim {how} here"))
    told = [_plain(step_text(step, "→"), _SENTENCE) for step in steps]
    return Diagram(nodes[machine.root], arrows, fault_text(failed) if failed else "", told)


def fault_text(failed: Verdict) -> str:
    return _plain(f"that {failed.claim} {failed.fault}", _SENTENCE)


def _taken(steps: Sequence[Step]) -> dict[tuple[str, str], list[int]]:
    numbers = defaultdict(list)
    for number, step in enumerate(steps, 1):
        for transition in step.taken:
            numbers[transition].append(number)
    return numbers


def _begun(machine: m.Machine, steps: Sequence[Step]) -> dict[m.State, list[int]]:
    """The steps that enter a state as its parent's initial one, and not as a target."""
    numbers = defaultdict(list)
    for number, step in enumerate(steps, 1):
        aimed_at = [
            state
            for path, place in step.taken
            for each in machine.states[path].transitions
            if each.place == place
            for state in {state for target in each.targets for state in target.line}
        ]
        for state in map(machine.states.__getitem__, dict.fromkeys(step.entered)):
            is_start = step.kind == "start" and state is machine.root.initial
            if is_start or step.entered.count(state.path) > aimed_at.count(state):
                numbers[state].append(number)
    return numbers


def _numbers(numbers: Sequence[int]) -> str:
    distinct = list(dict.fromkeys(numbers))
    return ", ".join([*map(str, distinct[:_NUMBERS]), *["…"] * (len(distinct) > _NUMBERS)])


def _labelled(state: m.State) -> Iterator[tuple[m.Transition, str, str]]:
    """Each transition, with its event and its guard in words."""
    guarded = set()
    for each in state.transitions:
        guard = guard_text(each.guard) if each.guard else "else" * (each.trigger in guarded)
        if each.guard:
            guarded.add(each.trigger)
        yield each, _plain(_event_text(state, each.trigger), _NAME), _plain(guard, _PHRASE)


def _event_text(state: m.State, trigger: m.Trigger | None) -> str:
    if trigger is None:
        return "" if state.kind == "choice" else "always"
    if trigger.delay is not None:
        return f"after {trigger.delay}" + " ms" * trigger.delay.isdigit()
    if trigger.subject is None:
        return trigger.type
    word = "error" if trigger.type == m.ERROR else "done"
    sources = [invoke.src for invoke in state.invokes if invoke.id == trigger.subject]
    is_ambiguous = len(state.invokes) + bool(state.children) > 1
    return f"{sources[0]} {word}" if sources and is_ambiguous else word


def _remarks(state: m.State) -> list[Remark]:
    remarks = _described(state)
    for invoke in (each for each in state.invokes if each.src != m.USER_INPUT):
        verb = "asks a model:" if invoke.work == "text" else "runs"
        text = "a model decides" if invoke.work == "decision" else f"{verb} {invoke.src}"
        remarks.append(Remark("work", _plain(text, _PHRASE)))
    return remarks + [Remark("wait", "waits for a person")] * _waits(state)


def _described(state: m.State) -> list[Remark]:
    text = _plain(state.raw.get("description", ""), _PHRASE)
    return [Remark("description", text)] * bool(text)


def _waits(state: m.State) -> bool:
    """Events from outside come only when nothing is in flight."""
    if any(invoke.src == m.USER_INPUT for invoke in state.invokes):
        return True
    passes = any(each.targets and not each.guard for each in state.always)
    if state.kind != "atomic" or passes or any(above.invokes for above in state.line):
        return False
    return any(not type.startswith(m.ENGINE) for above in state.line for type in above.on)


def _plain(text: str, limit: int) -> str:
    return shorten(printable(shorten(text, limit)), limit)
