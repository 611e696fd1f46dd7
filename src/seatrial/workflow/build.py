"""The second gate: a valid document becomes a `Machine`, with every target resolved."""

from itertools import combinations

from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import shorten
from seatrial.workflow import Dialect
from seatrial.workflow import machine as m
from seatrial.workflow.delays import FORMS, seconds_of
from seatrial.workflow.findings import MAX_FINDINGS, InvalidWorkflow, finding, one_of
from seatrial.workflow.pieces import many, parse_actions, parse_guard
from seatrial.workflow.templates import NOTHING, parse_template

DEFAULT_ID = "(machine)"
RESERVED = "agent."


def build(document: dict[str, Json], dialect: Dialect | None = None) -> m.Machine:
    """Raises `InvalidWorkflow`. Whether the host has what the machine names is judged later."""
    stated: Dialect = "july" if document.get("meta", {}).get("dialect") == "july" else "current"
    builder = _Builder(document)
    context = parse_template(document.get("context", {}))
    machine = m.Machine(document, dialect or stated, builder.root, builder.states, context)
    machine.properties = builder.properties()
    if builder.findings:
        raise InvalidWorkflow(builder.findings)
    return machine


def find_state(states: dict[str, m.State], root: m.State, name: str) -> m.State | None:
    """By its path or its id, or by its key if no other state has that."""
    path = name.removeprefix("#").removeprefix(f"{root.id}.")
    keyed = [state for state in states.values() if state.key == name]
    return states.get(name) or states.get(path) or (keyed[0] if len(keyed) == 1 else None)


def events_of(states: dict[str, m.State]) -> list[str]:
    """The types that have a handler of their own."""
    types = (type for state in states.values() for type in state.on)
    return list(dict.fromkeys(t for t in types if not (m.is_pattern(t) or m.is_engines(t))))


class _Builder:
    def __init__(self, document: dict[str, Json]) -> None:
        self._document, self._id = document, document.get("id", DEFAULT_ID)
        self.findings: list[Problem] = []
        self.states: dict[str, m.State] = {}
        self.root = m.State(self._id, m.ROOT, self._id, "compound", -1, document, None)
        self._grow(self.root)
        for name in (*document.get("requests", {}), *document.get("actors", {})):
            if name.startswith(RESERVED):
                fault = f"`{name}` starts with `{RESERVED}`, as only built-in sources may"
                self._report("reserved-name", self.root, fault, "rename it")
        for state in self.states.values():
            self._wire(state)

    def properties(self) -> tuple[m.Property, ...]:
        made = (self._property(raw) for raw in self._document.get("properties", ()))
        return tuple(each for each in made if each)

    def _grow(self, state: m.State) -> None:
        state.line = (state, *(state.parent.line if state.parent else ()))
        for key, raw in state.raw.get("states", {}).items():
            path = f"{state.path}.{key}" if state.parent else key
            kind = raw.get("type", "compound" if raw.get("states") else "atomic")
            id = f"@state.{path}" if "onDone" in raw else f"{self._id}.{path}"
            child = m.State(key, path, id, kind, len(self.states), raw, state)
            if "." in key:
                self._report("dot-in-state-key", child, "a state's key has a dot", "use `_` or `-`")
            state.children[key] = self.states[path] = child
            self._grow(child)
        self._check_kind(state)

    def _check_kind(self, state: m.State) -> None:
        raw, children = state.raw, state.children
        if raw.get("type") == "history":
            fix = "keep what to return to in the context, and route with a choice"
            self._report("history-state", state, "history states cannot be used", fix)
        elif state.kind == "compound" and "initial" not in raw:
            fix = f'add `"initial": "{next(iter(children))}"`'
            self._report("missing-initial", state, "it has states but no `initial`", fix)
        elif state.kind == "compound":
            if (initial := children.get(raw["initial"])) is None:
                fault = f"`initial` names `{shorten(raw['initial'], 60)}`, which is not its state"
                self._report("unknown-initial", state, fault, one_of(raw["initial"], children))
            state.initial = initial
        elif state.kind == "choice" and not raw.get("choice"):
            self._report("missing-choice", state, "it has no branches", "list them in `choice`")
        elif bool(children) != (state.kind == "parallel"):
            fault = f"a {state.kind} state {'has no' if children else 'needs'} `states`"
            self._report("invalid-state", state, fault, "change its `type`")

    def _wire(self, state: m.State) -> None:
        raw = state.raw
        state.entry, state.exit = (parse_actions(many(raw.get(k))) for k in ("entry", "exit"))
        state.output = parse_template(raw["output"]) if "output" in raw else NOTHING
        for type, listed in raw.get("on", {}).items():
            self._add(state, f"on.{type}", listed, m.Trigger(type))
        self._add(state, "onDone", raw.get("onDone"), m.Trigger(m.FINISHED, state.id))
        for index, given in enumerate(many(raw.get("invoke"))):
            place = f"invoke[{index}]" if isinstance(raw["invoke"], list) else "invoke"
            state.invokes.append(self._invoke(state, index, place, given))
        for delay, listed in raw.get("after", {}).items():
            if (seconds := seconds_of(delay)) is None:
                fault = f"`{shorten(delay, 40)}` is not a delay"
                self._report("unknown-delay", state, fault, f"write {FORMS}")
            state.timers.append(timer := m.Timer(state, delay, seconds or 0.0))
            self._add(state, f"after.{delay}", listed, timer.trigger)
        key = "choice" if state.kind == "choice" else "always"
        state.always = self._add(state, key, raw.get(key), None)
        for branch in state.always if state.kind == "choice" else ():
            self._check_branch(branch)

    def _invoke(self, state: m.State, index: int, place: str, raw: dict[str, Json]) -> m.Invoke:
        src, id = raw["src"], raw.get("id", f"{index}.{state.id}")
        asks = src in m.INLINE_REQUESTS or src in self._document.get("requests", {})
        work: m.Work = "decision" if src == m.DECIDE else "text" if asks else "invoke"
        if work == "decision" and "onDone" in raw:
            fault = "a decision never finishes: it sends one of the state's events"
            self._report("ondone-on-decision", state, fault, "handle those in `on`")
        given = parse_template(raw["input"]) if "input" in raw else NOTHING
        done = self._add(state, f"{place}.onDone", raw.get("onDone"), m.Trigger(m.DONE, id))
        failed = self._add(state, f"{place}.onError", raw.get("onError"), m.Trigger(m.ERROR, id))
        return m.Invoke(state, id, src, work, given, raw, done, failed)

    def _add(
        self, state: m.State, place: str, listed: Json, trigger: m.Trigger | None
    ) -> list[m.Transition]:
        made = []
        for index, raw in enumerate(many(listed)):
            actions = [{"assign": raw["assign"]}] if "assign" in raw else []
            transition = m.Transition(
                source=state,
                place=f"{place}[{index}]" if isinstance(listed, list) else place,
                raw=raw,
                trigger=trigger,
                guard=parse_guard(raw["guard"]) if "guard" in raw else None,
                actions=parse_actions([*actions, *many(raw.get("actions"))]),
                reenter=raw.get("reenter", False) and place != "choice",
            )
            transition.targets = self._targets(transition)
            made.append(transition)
        if trigger and made:
            state.on.setdefault(trigger.type, []).extend(made)
        return made

    def _targets(self, transition: m.Transition) -> tuple[m.State, ...]:
        source, written = transition.source, many(transition.raw.get("target"))
        targets = tuple(filter(None, (self._target(transition, name) for name in written)))
        for left, right in combinations(targets, 2):
            shared = next(state for state in left.line if state in right.line)
            if shared.kind != "parallel" or shared in (left, right):
                fault = f"`{transition.place}` leads to both `{left.path}` and `{right.path}`"
                fix = "name one state, or one in each region of a parallel state"
                self._report("invalid-target-set", source, fault, fix)
                break
        return targets

    def _target(self, transition: m.Transition, name: str) -> m.State | None:
        source = transition.source
        assert source.parent
        if name.startswith("#"):
            lead, base = f"#{self._id}.", self.root
        else:
            lead, base = (".", source) if name.startswith(".") else ("", source.parent)
        prefix = f"{base.path}." if base.parent else ""
        if name.startswith(lead) and (found := self.states.get(prefix + name.removeprefix(lead))):
            return found
        fix = one_of(name, (lead + key for key in base.children))
        if elsewhere := find_state(self.states, self.root, name.lstrip(".")):
            fix = f"write `#{self._id}.{elsewhere.path}`"
        fault = f"`{transition.place}` leads to `{shorten(name, 80)}`, which is no state from here"
        self._report("unknown-target", source, fault, fix)
        return None

    def _check_branch(self, branch: m.Transition) -> None:
        state, place = branch.source, f"`{branch.place}`"
        if "actions" in branch.raw:
            fix = "use `assign`, or move them to the target's `entry`"
            self._report("actions-on-choice", state, f"{place} has `actions`", fix)
        if "target" not in branch.raw:
            self._report("choice-without-target", state, f"{place} leads nowhere", "add `target`")
        if branch.guard is None and branch is not state.always[-1]:
            fault = f"{place} has no guard, so no later branch can be taken"
            self._report("shadowed-transition", state, fault, "put it last")

    def _property(self, raw: dict[str, Json]) -> m.Property | None:
        claim: m.Before | m.Never | m.Reachable | m.Finishes = m.Finishes()
        name = raw["before"][1] if "before" in raw else raw.get("never", raw.get("reachable"))
        if name is not None:
            if (state := self._named(name)) is None:
                return None
            claim = m.Never(state) if "never" in raw else m.Reachable(state)
            if "before" in raw:
                if (first := self._named(raw["before"][0], events_of(self.states))) is None:
                    return None
                claim = m.Before(first, state)
        when = parse_guard(raw["when"]) if "when" in raw else None
        return m.Property(claim, when, raw.get("description", ""))

    def _named(self, name: str, events: Json = ()) -> Json:
        """The state or the event of that name."""
        if (state := find_state(self.states, self.root, name)) and name in events:
            fault = f"a property names `{shorten(name, 80)}`, which is both a state and an event"
            fix = f"write `#{self._id}.{state.path}` for the state, or rename one of them"
            self._report("ambiguous-name", self.root, fault, fix)
        if found := state or (name in events and name):
            return found
        fault = f"a property names `{shorten(name, 80)}`, which the workflow does not have"
        self._report("unknown-state", self.root, fault, one_of(name, (*self.states, *events)))
        return None

    def _report(self, code: str, state: m.State, fault: str, fix: str) -> None:
        self.findings.append(finding(code, state.path, fault, fix))
        if len(self.findings) >= MAX_FINDINGS:
            raise InvalidWorkflow(self.findings)
