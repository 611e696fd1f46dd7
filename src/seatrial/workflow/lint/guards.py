"""Guards that always give the same answer."""

import json
from collections.abc import Iterable, Iterator

from seatrial.core.problem import Problem, Severity
from seatrial.core.text import names, shorten
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.places import quoted
from seatrial.workflow.lint.scopes import Site, shape_at
from seatrial.workflow.lint.shapes import Form, Shape, constant, described, is_firm, present
from seatrial.workflow.values import MISSING, compare, is_truthy

_EITHER = frozenset((True, False))


def constant_guards(sites: Iterable[Site]) -> Iterator[Problem]:
    """A constant of the context may be a switch that the author flips, so that only warns."""
    for site in sites:
        if (atom := site.atom) is None:
            continue
        shape = shape_at(site.scope, atom.subject.path)
        answers = {answer for form in shape for answer in _answers(atom, form)}
        if not present(shape) or answers == _EITHER:
            continue
        subject = atom.subject.written
        fault = f"the test of {quoted(subject)} in {quoted(site.place)} is always"
        fault += f" {json.dumps(answers.pop())}, as that is {_told(present(shape))}"
        fix = "compare it with a value that it can have, or assign it one"
        severity: Severity = "warning"
        if isinstance(atom, m.Truthy):
            fix = "assign it another value somewhere, or remove the guard"
            if (types := {form.type for form in shape}) <= {"array", "object"}:
                fault += ", which is true even when empty"
                fix = f"test {quoted(f'{subject}.length')}" if "array" in types else "test a field"
                severity = "error" if is_firm(shape) else "warning"
        yield finding("constant-guard", site.path, fault, fix, severity)


def _answers(atom: m.Truthy | m.Compare, form: Form) -> frozenset[bool]:
    value = {} if form.type in ("array", "object") else form.value
    if form.type == "null":
        value = None
    is_known = value is not MISSING or form.type == "missing"
    if isinstance(atom, m.Truthy):
        return frozenset([is_truthy(value)]) if is_known else _EITHER
    if is_known or form.type not in ("any", constant(atom.value).type):
        return frozenset([compare(value, atom.op, atom.value)])
    return _EITHER


def _told(shape: Shape) -> str:
    if any(form.value is MISSING for form in shape):
        return described(shape)
    values = (shorten(json.dumps(form.value, ensure_ascii=False), 30) for form in shape)
    return ("one of " if shape[1:] else "always ") + names(values, 6)
