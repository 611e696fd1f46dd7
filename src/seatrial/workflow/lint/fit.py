"""Values that cannot fit their schema: outputs, events, inputs, settings and the first context."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from seatrial.core.messages import Json
from seatrial.core.problem import Problem, Severity
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.calls import invalid_setting
from seatrial.workflow.lint.places import quoted
from seatrial.workflow.lint.scopes import Site, rendered
from seatrial.workflow.lint.shapes import Form, Shape, described, is_firm, present, shape_of
from seatrial.workflow.schemas import mismatch
from seatrial.workflow.settings import schema_of
from seatrial.workflow.templates import NOTHING, Constant, Fields, Lookup, Template, Text, render
from seatrial.workflow.values import MISSING

_MAX_DEPTH = 4  # of fields within fields

_Misfit = tuple[str, bool]
"""What is wrong, and whether that is sure."""


def misfits(
    machine: m.Machine, sites: Iterable[Site], inputs: Iterable[tuple[str, str]]
) -> Iterator[Problem]:
    """`inputs` are a `Host`'s."""
    judge, scripts = _Judge(machine), {name: json.loads(text) for name, text in inputs}
    for site in sites:
        if work := _work_of(site):
            yield from _settings(site, schema_of(machine, work))
        elif site.callee in scripts and _is_the_hosts(machine, site):
            yield from _arguments(site, scripts[site.callee])
        if site.role == "context" and "context" in machine.document:
            yield from judge.fit(site, site.template, "input-mismatch", "schemas", "context")
        elif isinstance(invoke := site.owner, m.Invoke):
            group = "requests" if machine.request(invoke.src) else "actors"
            yield from judge.fit(site, site.template, "input-mismatch", group, invoke.src, "input")
        elif site.role == "output" and site.state and site.state.is_end:
            yield from () if site.state.is_failure else judge.output(site)
        elif site.role == "emit":
            yield from judge.emitted(site)


def _work_of(site: Site) -> m.Work | None:
    """Of the call to a model, if the site has its settings."""
    if isinstance(invoke := site.owner, m.Invoke) and invoke.src in (m.DECIDE, *m.INLINE_REQUESTS):
        return invoke.work
    return "text" if site.role == "request" else None


def _is_the_hosts(machine: m.Machine, site: Site) -> bool:
    if not isinstance(invoke := site.owner, m.Invoke):
        return True
    return invoke.work == "invoke" and "agent" not in machine.declared(invoke)


def _settings(site: Site, schema: Json) -> Iterator[Problem]:
    """What templates give. `calls` judges the settings that are written out."""
    template = site.template
    if isinstance(template, Fields):
        fields = template.fields.items()
        template = Fields({key: item for key, item in fields if isinstance(item, Lookup | Text)})
    for why, is_sure in _misfits(rendered(template, site.scope), shape_of(schema), ()):
        yield invalid_setting(site.path, site.place, why, "error" if is_sure else "warning")


def _arguments(site: Site, schema: Json) -> Iterator[Problem]:
    """A script's call drops some nulls and private keys, so a misfit is not sure beside one."""
    template = Fields({}) if site.template is NOTHING else site.template
    given = rendered(template, site.scope)
    may_drop = any(
        key.startswith("_") or all(each.type == "null" for each in present(form.at(key)))
        for form in given
        for key in form.keys
    )
    for why, is_sure in _judged(site, template, schema, shape_of(schema)):
        severity: Severity = "error" if is_sure and not may_drop else "warning"
        fault = f"{quoted(site.place)} does not fit the script `{site.callee}`: {why}"
        fix = "change the value or the schema"
        yield finding("input-mismatch", site.path, fault, fix, severity)


class _Judge:
    def __init__(self, machine: m.Machine) -> None:
        self._machine = machine
        self._wanted: Callable[[tuple[str, ...]], Shape] = cache(
            lambda keys: shape_of(self._schema(keys))
        )

    def output(self, site: Site) -> Iterator[Problem]:
        schema = self._machine.schema("output") or {}
        if site.template is not NOTHING:
            yield from self.fit(site, site.template, "output-mismatch", "schemas", "output")
            return
        # A run judges no output as null, which fields without a `type` allow only by oversight.
        keys = schema.get("required") or schema.get("properties")
        is_nullable = any(form.type == "null" for form in shape_of(schema))
        if mismatch(schema, None) or (keys and not is_nullable):
            fault = "it ends the run with no `output`, though `schemas.output` describes one"
            fix = f"add one with {names(keys)}" if keys else "add one"
            yield finding("final-without-output", site.path, fault, fix)

    def emitted(self, site: Site) -> Iterator[Problem]:
        event, declared = site.template, self._machine.schema("emitted")
        if not any(form.type in ("any", "object") for form in rendered(event, site.scope)) or (
            isinstance(event, Fields) and "type" not in event.fields
        ):
            fault, fix = f"{quoted(site.place)} is no event", 'write `{"type": "NAME", ...}`'
            yield finding("output-mismatch", site.path, fault, fix, "warning")
        elif declared and isinstance(event, Fields):
            type = event.fields["type"]
            if not (isinstance(type, Constant) and isinstance(name := type.value, str)):
                return
            if name not in declared:
                fault = f"{quoted(site.place)} sends {quoted(name)}, which `schemas.emitted` lacks"
                yield finding("undeclared-event", site.path, fault, "declare it", "warning")
                return
            if "type" not in declared[name].get("properties", ()):
                event = Fields({key: item for key, item in event.fields.items() if key != "type"})
            yield from self.fit(site, event, "output-mismatch", "schemas", "emitted", name)

    def fit(self, site: Site, template: Template, code: str, *keys: str) -> Iterator[Problem]:
        """`keys` lead to the schema. Upstream does not enforce an actor's, so that only warns."""
        if (schema := self._schema(keys)) is None:
            return
        if template is NOTHING:
            is_wanted = mismatch(schema, None) and (keys[0] == "requests" or mismatch(schema, {}))
            found = [("it is not given", True)] if is_wanted else []
        else:
            found = _judged(site, template, schema, self._wanted(keys))
        for why, is_sure in found:
            severity: Severity = "error" if is_sure and keys[0] != "actors" else "warning"
            fault = f"{quoted(site.place)} does not fit `{'.'.join(keys)}`: {why}"
            yield finding(code, site.path, fault, "change the value or the schema", severity)

    def _schema(self, keys: tuple[str, ...]) -> Json:
        found: Json = self._machine.document
        for key in keys:
            found = found.get(key) if found else None
        return found


def _judged(site: Site, template: Template, schema: Json, wanted: Shape) -> list[_Misfit]:
    if any(site.parts()):
        return list(_misfits(rendered(template, site.scope), wanted, ()))
    return [(why, True)] if (why := mismatch(schema, render(template, {}))) else []


def _misfits(given: Shape, wanted: Shape, path: tuple[str, ...]) -> Iterator[_Misfit]:
    """Only where nothing that the value may be would fit."""
    given, wanted = present(given), present(wanted)
    if not (given and wanted) or any(form.type == "any" for form in (*given, *wanted)):
        return
    name = quoted(".".join(path)) if path else "it"
    is_sure = is_firm(given) and is_firm(wanted)
    alike = [(one, other) for one in given for other in wanted if one.type == other.type]
    if not alike:
        yield f"{name} is {described(given)}, not {described(wanted)}", is_sure
    elif not any(MISSING in (a.value, b.value) or a.value == b.value for a, b in alike):
        allowed = names((json.dumps(form.value, ensure_ascii=False) for _, form in alike), 6)
        yield f"{name} is never one of {allowed}", is_sure
    elif len(alike) == len(given) == 1 and given[0].type == "object" and len(path) < _MAX_DEPTH:
        yield from _fields(*alike[0], path)


def _fields(given: Form, wanted: Form, path: tuple[str, ...]) -> Iterator[_Misfit]:
    if wanted.schema is None:
        return
    required = wanted.schema.get("required", ())
    lacking = [key for key in required if not present(given.at(key))]
    if lacking:
        is_sure = all(is_firm(given.at(key)) for key in lacking)
        yield f"it lacks {names('.'.join((*path, key)) for key in lacking)}", is_sure
    for key in given.keys:
        if key in wanted.keys:
            yield from _misfits(given.at(key), wanted.at(key), (*path, key))
        elif wanted.is_closed:
            is_there = all(form.type not in ("any", "missing") for form in given.at(key))
            yield f"{quoted('.'.join((*path, key)))} is not allowed", is_there and given.firm
