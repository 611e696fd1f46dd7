"""Turn an outline into a workflow's document. It is pure, and the same outline gives the same one.

Every step leads forward, so only a person can make the workflow go round.
"""

import re
from collections.abc import Iterable, Sequence
from typing import assert_never

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field
from seatrial.builder.flow import outline as o
from seatrial.builder.shapes import Schema, one_of, record
from seatrial.core.messages import Json
from seatrial.prompts import prompt

Document = dict[str, Json]

APPROVE, REJECT, REVISE = "APPROVE", "REJECT", "REVISE"
ENDINGS = {
    "done": "Every step that applied was taken.",
    "stopped": "The job ends early in this case.",
    "rejected": "A person said no.",
    "expired": "Nobody answered in time.",
    "incomplete": "The input does not state a number that a condition needs.",
    "failed": "A model's step failed.",
}
_FAILURES = ("incomplete", "failed")
_STRING: Schema = {"type": "string"}
_HUMAN = {"meta": {"actor": "human"}}


def compile_outline(outline: o.Outline) -> Document:
    """For an outline without faults."""
    return _Compiler(outline).document()


def state_names(outline: o.Outline) -> list[str]:
    """In the order of the steps. The place keeps each apart from every other state."""
    return [f"{_name(step.text)}_{place}" for place, step in enumerate(outline.steps, 1)]


def event_of(step: o.Act) -> str:
    return _name(step.text).upper()


class _Compiler:
    def __init__(self, outline: o.Outline) -> None:
        self._outline, self._routes, self._names = outline, outline.routes(), state_names(outline)
        fields = (field for step in outline.every_step() for field in o.fields_of(step))
        self._values = {field.name: _or_null(field) for field in fields}
        self._context: Document = {"text": "{{ input.text }}"} | dict.fromkeys(self._values)
        self._schemas: Document = {"text": _STRING} | self._values
        self._states: Document = {}
        self._requests: Document = {}
        self._events: Document = {}
        self._emitted: Document = {}
        self._endings: set[str] = set()

    def document(self) -> Document:
        initial, known = self._start_of(0), list[Field]()
        for place, step in enumerate(self._outline.steps):
            if step.when:
                self._branch(place, step.when)
            if isinstance(step, o.Approve):
                self._approval(place, step, known)
            elif isinstance(step, o.Stop):
                self._pass(self._names[place], step.text, self._end("stopped"))
            else:
                self._plain(self._names[place], step, known, self._start_of(place + 1))
            known += o.fields_of(step)
        endings = [name for name in ENDINGS if name in self._endings]
        for name in endings:
            output = {"outcome": name} | _from_context(self._values)
            self._states[name] = {"type": "final", "description": ENDINGS[name], "output": output}
            if name in _FAILURES:
                self._states[name]["meta"] = {"failure": True}
        schemas = {
            "input": record({"text": _STRING | {"minLength": 1}}),
            "context": record(self._schemas),
            "output": record({"outcome": one_of(endings)} | self._values),
            "events": self._events,
            "emitted": self._emitted,
        }
        return {
            "id": _name(self._outline.input),
            "description": self._outline.sentence,
            "schemas": {key: schema for key, schema in schemas.items() if schema},
            "context": self._context,
            "requests": self._requests,
            "initial": initial,
            "states": self._states,
            "properties": self._properties(),
        }

    def _start_of(self, place: int) -> str:
        if place == len(self._names):
            return self._end("done")
        return self._names[place] + "_if" * bool(self._outline.steps[place].when)

    def _end(self, name: str) -> str:
        self._endings.add(name)
        return name

    def _branch(self, place: int, when: o.Condition) -> None:
        """A missing number is on neither side of a threshold, so it must not slip past one."""
        choice: list[Document] = []
        if any(route.lacking == place for route in self._routes):
            for name, tests in when.needs():
                missing = {"path": f"context.{name}", "op": "==", "value": None}
                guard = _joined("all", [*map(_test, tests), missing])
                choice.append({"guard": guard, "target": self._end("incomplete")})
        targets = [self._names[place], self._start_of(place + 1)]
        first, second = reversed(targets) if when.negated else targets
        choice += [{"guard": _alternatives(when), "target": first}, {"target": second}]
        self._states[self._start_of(place)] = {"type": "choice", "choice": choice}

    def _pass(self, name: str, description: str, then: str, **more: Json) -> None:
        self._states[name] = {"description": description, **more, "always": {"target": then}}

    def _plain(
        self, name: str, step: o.Write | o.Read | o.Act | o.Wait, known: Sequence[Field], then: str
    ) -> None:
        match step:
            case o.Write():
                self._write(name, step, "flow_write", [field.name for field in known], then)
            case o.Read():
                lines = "\n".join(f"- {field.describe()}" for field in step.fields)
                system = prompt("builder/flow_read", step=step.text, fields=lines)
                output = record({field.name: field.schema() for field in step.fields})
                assign = {f.name: f"{{{{ event.output.result.{f.name} }}}}" for f in step.fields}
                texts = [field.name for field in known if field.kind == "text"]
                done = {"target": then, "assign": assign}
                self._ask(name, step.text, system, texts, output, done)
                if grounded := {f.name: f.match for f in step.fields if f.extracted}:
                    self._states[name]["meta"] = {"grounded": grounded}
            case o.Act():
                self._emitted[event_of(step)] = record({"action": _STRING} | self._payload())
                event = {"type": event_of(step), "action": _inert(step.text)}
                entry = {"emit": event | _from_context(self._payload())}
                self._pass(name, step.text, then, entry=entry)
            case o.Wait():
                after = {step.delay: {"target": then}}
                self._states[name] = {"description": step.text, "after": after}
            case _:
                assert_never(step)

    def _payload(self) -> Document:
        return {"text": _STRING} | self._values

    def _write(self, name: str, step: o.Write, topic: str, given: list[str], then: str) -> None:
        system = prompt(f"builder/{topic}", step=step.text, name=step.name)
        done = {"target": then, "assign": {step.name: "{{ event.output.result }}"}}
        self._ask(name, step.text, system, given, _STRING | {"minLength": 1}, done)

    def _ask(
        self, name: str, text: str, system: str, given: list[str], output: Schema, done: Document
    ) -> None:
        lines = (f"{key}: {{{{ input.{key} }}}}" for key in given)
        self._requests[name] = {
            "model": "default",
            "system": _inert(system),
            "prompt": "\n\n".join((f"{_inert(self._outline.input)}: {{{{ input.text }}}}", *lines)),
            "input": record({key: self._schemas[key] for key in ("text", *given)}),
            "output": output,
        }
        invoke = {"src": name, "input": _from_context(("text", *given)), "onDone": done}
        failing = {"onError": {"target": self._end("failed")}}
        self._states[name] = {"description": text, "invoke": invoke | failing}

    def _approval(self, place: int, step: o.Approve, known: Sequence[Field]) -> None:
        name = self._names[place]
        shown = ["text", *(field.name for field in known)]
        label = "\n".join((_inert(step.text), *(f"{key}: {{{key}}}" for key in shown)))
        interaction: Document = {"label": label, "events": {APPROVE: "Approve", REJECT: "Reject"}}
        state = self._states[name] = {"description": step.text, "tags": ["approval"]}
        self._events |= {APPROVE: record({}), REJECT: record({})}
        self._pass(f"{name}_approved", "A person said yes.", self._start_of(place + 1))
        on: Document = {
            APPROVE: {"target": f"{name}_approved"} | _HUMAN,
            REJECT: {"target": self._refusal(name, "rejected", step.rejected, known)} | _HUMAN,
        }
        if step.revisable:
            on[REVISE] = self._revisions(place, step)
            interaction["events"][REVISE] = "Ask for changes"
            interaction["textEvent"] = REVISE
        state |= {"meta": {"interaction": interaction}, "on": on}
        if step.deadline:
            late = self._refusal(name, "expired", step.expired, known)
            state["after"] = {step.deadline: {"target": late}}

    def _refusal(
        self, name: str, ending: str, steps: Sequence[o.Write | o.Act], known: Sequence[Field]
    ) -> str:
        names = [*(f"{name}_{ending}{n}" for n in range(1, len(steps) + 1)), self._end(ending)]
        for place, step in enumerate(steps):
            self._plain(names[place], step, known, names[place + 1])
            known = [*known, *o.fields_of(step)]
        return names[0]

    def _revisions(self, place: int, step: o.Approve) -> list[Document]:
        """Only the text is written again, so no action in between happens twice."""
        name, drafts = self._names[place], self._outline.drafts_at(place, self._routes)
        self._events[REVISE] = record({"text": _STRING})
        self._context["feedback"], self._schemas["feedback"] = "", _STRING
        counted: Document = {}
        within: list[Json] = []
        if step.rounds:
            counter = f"{name}_revisions"
            self._context[counter], self._schemas[counter] = 0, {"type": "integer"}
            counted = {"actions": {"increment": counter}}
            within = [{"path": f"context.{counter}", "op": "<", "value": step.rounds}]
        transitions = []
        for number, draft in enumerate(drafts, 1):
            if draft:
                target = f"{name}_revise{number}"
                self._write(target, draft, "flow_revise", [draft.name, "feedback"], name)
                guards = within + [f"{{{{ context.{draft.name} }}}}"] * (number < len(drafts))
                transition = {"guard": _joined("all", guards)} if guards else {}
                transition |= {"target": target, "assign": {"feedback": "{{ event.text }}"}}
                transitions.append(transition | counted | _HUMAN)
        return transitions

    def _properties(self) -> list[Document]:
        steps, names = self._outline.steps, self._names
        claims: list[Document] = [{"finishes": True}]
        for place, step in enumerate(steps):
            if not isinstance(step, o.Approve):
                continue
            later = {n for r in self._routes if place in r.taken for n in r.taken if n > place}
            when = {"when": guard_of(step.when)} if step.when else {}
            claims += (
                {"before": [f"{names[place]}_approved", names[n]]} | when
                for n in sorted(later)
                if isinstance(steps[n], o.Act)
            )
        return claims


def guard_of(when: o.Condition) -> Json:
    return {"not": _alternatives(when)} if when.negated else _alternatives(when)


def _alternatives(when: o.Condition) -> Json:
    return _joined("any", [_joined("all", [*map(_test, tests)]) for tests in when.alternatives])


def _test(test: o.Test) -> Json:
    """A template where one will do, since comparisons are not portable."""
    if test.value is True and test.op == "==":
        return f"{{{{ context.{test.field} }}}}"
    return {"path": f"context.{test.field}", "op": test.op, "value": test.value}


def _joined(how: str, guards: list[Json]) -> Json:
    return guards[0] if len(guards) == 1 else {how: guards}


def _from_context(keys: Iterable[str]) -> Document:
    return {key: f"{{{{ context.{key} }}}}" for key in keys}


def _or_null(field: Field) -> Schema:
    """A value is null until its step has been taken."""
    schema = field.schema()
    if "anyOf" in schema or "null" in schema["type"]:
        return schema
    options = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | options


def _name(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", read.slug(text, 3)).strip("_")
    return name if name[:1].isalpha() else f"step_{name}".rstrip("_")


def _inert(text: str) -> str:
    """Templates have no escape for a brace."""
    return text.replace("{", "(").replace("}", ")")
