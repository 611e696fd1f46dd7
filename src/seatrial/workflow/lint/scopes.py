"""Every template and guard of a machine, with what it can see from where it stands."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, assert_never

from seatrial.core.messages import Json
from seatrial.workflow import machine as m
from seatrial.workflow.jobs import VERBATIM
from seatrial.workflow.lint import shapes
from seatrial.workflow.lint.places import invokes_of, listed
from seatrial.workflow.lint.routes import is_concurrent
from seatrial.workflow.lint.shapes import ABSENT, ANY, Form, Shape, inside, shape_of, union
from seatrial.workflow.pieces import form_of
from seatrial.workflow.templates import (
    Constant,
    Fields,
    Items,
    Lookup,
    Template,
    Text,
    parse_template,
)
from seatrial.workflow.values import Path

Role = Literal["context", "request", "guard", "assign", "emit", "params", "input", "output"]
Scope = dict[str, Shape]

_MAX_CHOICES = 8  # in a row, through which the latest event is followed
_TEXT, _NUMBER = (Form("string"),), (Form("number"),)


@dataclass(eq=False, slots=True)
class Site:
    """`owner` is the transition or the invoke, where there is one. A guard has a site per atom.

    `callee` is the action or the `src` that is given the value.
    """

    path: str
    place: str
    role: Role
    template: Template
    scope: Scope
    state: m.State | None = None
    owner: m.Transition | m.Invoke | None = None
    atom: m.Truthy | m.Compare | None = None
    callee: str | None = None

    def parts(self) -> Iterator[tuple[str, Lookup | Text]]:
        """Each string that has a template, with its place."""
        return _strings(self.place, self.template)

    def lookups(self) -> Iterator[tuple[str, Lookup, bool]]:
        """Each with its place, and whether it stands within a text."""
        for place, part in self.parts():
            for each in part.parts if isinstance(part, Text) else (part,):
                if isinstance(each, Lookup):
                    yield place, each, each is not part


def sites_of(machine: m.Machine) -> list[Site]:
    return _Sites(machine).sites


def shape_at(scope: Scope, path: Path) -> Shape:
    shape = scope.get(path[0], ABSENT) if path else ANY
    for key in path[1:]:
        shape = inside(shape, key)
    return shape


def rendered(template: Template, scope: Scope) -> Shape:
    """A path that leads nowhere has a finding of its own, and causes no others."""
    match template:
        case Constant(value):
            return (shapes.constant(value),)
        case Lookup(path):
            return found if shapes.present(found := shape_at(scope, path)) else ANY
        case Text():
            return _TEXT
        case Items():
            return (Form("array"),)
        case Fields(fields):
            return _record(**{key: rendered(item, scope) for key, item in fields.items()})
        case _:
            assert_never(template)


class _Sites:
    def __init__(self, machine: m.Machine) -> None:
        self._machine, states = machine, machine.states.values()
        self._invokes = {t: i for s in states for i in s.invokes for t in (*i.on_done, *i.on_error)}
        self._incoming: dict[m.State, list[m.Transition]] = defaultdict(list)
        for transition in (t for state in states for t in state.transitions):
            for target in transition.targets:
                self._incoming[target].append(transition)
        self._payload: Callable[[str], Shape] = cache(self._make_payload)
        self._result: Callable[[str], Shape] = cache(self._make_result)
        self._arrival: Callable[[m.State, int], Shape] = cache(self._make_arrival)
        self._examples = {invoke.src: invoke for invoke in self._invokes.values()}
        self._counters: set[str] = set()

        # What is assigned may come from the context, which is anything until all writes are known.
        start = {"input": shape_of(machine.schema("input"))}
        self.sites = [Site("context", "context", "context", machine.context, start)]
        self.sites += (site for state in states for site in self._of_state(state))
        for index, each in enumerate(machine.properties):
            place = f"properties[{index}].when"
            self.sites += _guarding(m.ROOT, place, each.when, _scope(ANY), None)
        context = self._context()
        for site in self.sites[1:]:
            site.scope["context"] = context
        self.sites += list(self._of_requests())

    def _of_state(self, state: m.State) -> Iterator[Site]:
        path, arrival = state.path, self._arrival(state, 0)
        yield from self._of_actions(state, "entry", state.raw.get("entry"), _scope(arrival), None)
        yield from self._of_actions(state, "exit", state.raw.get("exit"), _scope(ANY), None)
        for place, invoke in invokes_of(state):
            scope, place = _scope(arrival), f"{place}.input"
            yield Site(path, place, "input", invoke.input, scope, state, invoke, callee=invoke.src)
        if state.kind == "final":
            yield Site(path, "output", "output", state.output, _scope(arrival), state)
        for each in state.transitions:
            scope, place, raw = _scope(self._event(each, 0)), each.place, each.raw
            yield from _guarding(path, f"{place}.guard", each.guard, scope, each)
            if "assign" in raw:
                patch = parse_template(raw["assign"])
                yield Site(path, f"{place}.assign", "assign", patch, scope, state, each)
            yield from self._of_actions(state, f"{place}.actions", raw.get("actions"), scope, each)

    def _of_actions(
        self, state: m.State, where: str, given: Json, scope: Scope, owner: m.Transition | None
    ) -> Iterator[Site]:
        roles: dict[str, Role] = {"assign": "assign", "emit": "emit", "type": "params"}
        for place, raw in listed(where, given):
            if (form := form_of(raw)) == "increment":
                self._counters.add(raw[form])
                continue
            role, callee = roles[form], raw[form] if form == "type" else None
            template, place = parse_template(raw.get(role, {})), f"{place}.{role}"
            yield Site(state.path, place, role, template, scope, state, owner, callee=callee)

    def _of_requests(self) -> Iterator[Site]:
        passed: dict[str, list[Template]] = defaultdict(list)
        for site in self.sites:
            if isinstance(site.owner, m.Invoke):
                passed[site.owner.src].append(site.template)
        for name, request in self._machine.document.get("requests", {}).items():
            shape, inputs = shape_of(request["input"]), passed[name]
            if inputs and all(isinstance(each, Fields) for each in inputs):
                keys = [k for form in shape for k in form.keys]
                keys += (k for each in inputs if isinstance(each, Fields) for k in each.fields)
                shape = _record(**{k: shapes.present(inside(shape, k)) or ANY for k in keys})
            fields = {key: value for key, value in request.items() if key not in VERBATIM}
            place, template = f"requests.{name}", parse_template(fields)
            yield Site(m.ROOT, place, "request", template, {"input": shape})

    def _context(self) -> Shape:
        """A key holds whatever is assigned to it anywhere. Only its first value is validated."""
        declared = shape_of(self._machine.schema("context"), firm=False)
        writes: dict[str, list[Shape]] = defaultdict(list, {k: [_NUMBER] for k in self._counters})
        for site in self.sites:
            if site.role in ("context", "assign") and isinstance(site.template, Fields):
                for key, item in site.template.fields.items():
                    writes[key].append(rendered(item, site.scope))
        initial, fields = self._machine.document.get("context", {}), {}
        for key in (*(key for form in declared for key in form.keys), *writes):
            if (shape := union(writes.get(key, [ANY]))) is ANY:
                shape = stated if shapes.present(stated := inside(declared, key)) else ANY
            fields[key] = shape if key in initial else union([shape, ABSENT])
        return _record(**fields)

    def _event(self, transition: m.Transition, depth: int) -> Shape:
        trigger, source = transition.trigger, transition.source
        if trigger is None:
            return self._arrival(source, depth) if source.kind == "choice" else ANY
        if invoke := self._invokes.get(transition):
            ending = {"error": ANY} if trigger.type == m.ERROR else {}
            ending = ending or {"output": self._result(invoke.src)}
            return _record(type=_TEXT, actorId=_TEXT, **ending)
        if trigger.subject:
            more = {"delay": ANY} if trigger.type == m.AFTER else {"output": ANY}
            return _record(type=_TEXT, stateId=_TEXT, **more)
        is_outside = "*" not in trigger.type and not trigger.type.startswith(m.ENGINE)
        return self._payload(trigger.type) if is_outside else ANY

    def _make_arrival(self, state: m.State, depth: int) -> Shape:
        """The latest event as the state is entered, if only transitions to itself enter it."""
        is_implied = state.children or state.line[1].initial is state or is_concurrent(state)
        if is_implied or depth > _MAX_CHOICES or any(t.reenter for t in state.transitions):
            return ANY
        return union(self._event(each, depth + 1) for each in self._incoming[state]) or ANY

    def _make_payload(self, type: str) -> Shape:
        schema = self._machine.schema("events", type)
        forms = shape_of(schema)
        if any(form.type != "object" or form.schema is None for form in forms):
            return ANY
        own: dict[str, Shape] = {"type": _TEXT}
        return tuple(
            Form("object", f.firm, fields=own, schema=f.schema, root=schema) for f in forms
        )

    def _make_result(self, src: str) -> Shape:
        """Upstream does not hold an actor to its schema, so that is not firm."""
        machine, invoke = self._machine, self._examples[src]
        result = shape_of(machine.result_schema(invoke), firm=invoke.work == "text")
        if not machine.wraps(invoke):
            return result
        fields = {"result": result, "messages": (Form("array"),)}
        return (Form("object", fields=fields, is_wrapper=True),)


def _scope(event: Shape) -> Scope:
    return {"context": ANY, "event": event}


def _record(**fields: Shape) -> Shape:
    return (Form("object", fields=fields),)


def _guarding(
    path: str, place: str, guard: m.Guard | None, scope: Scope, owner: m.Transition | None
) -> Iterator[Site]:
    for atom in m.atoms_of(guard):
        if not isinstance(atom, m.Named):
            state = owner.source if owner else None
            yield Site(path, place, "guard", atom.subject, scope, state, owner, atom)


def _strings(place: str, template: Template) -> Iterator[tuple[str, Lookup | Text]]:
    match template:
        case Lookup() | Text():
            yield place, template
        case Items(items):
            for index, item in enumerate(items):
                yield from _strings(f"{place}[{index}]", item)
        case Fields(fields):
            for key, item in fields.items():
                yield from _strings(f"{place}.{key}", item)
