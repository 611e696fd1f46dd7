"""Calls to a model that cannot be sent, or that ask for what has no effect."""

from collections.abc import Iterator

from seatrial.core.messages import Json
from seatrial.core.problem import Problem, Severity
from seatrial.core.text import names
from seatrial.workflow import machine as m
from seatrial.workflow.findings import InvalidWorkflow, finding
from seatrial.workflow.grounding import grounded_in
from seatrial.workflow.lint.places import calls_of, is_literal, quoted
from seatrial.workflow.settings import faults, is_strict, unsent
from seatrial.workflow.templates import Lookup, Text, parse_template


def calls(machine: m.Machine) -> Iterator[Problem]:
    used = {invoke.src for state in machine.states.values() for invoke in state.invokes}
    for name in machine.document.get("requests", ()):
        if name not in used:
            fault, fix = f"no state invokes `requests.{name}`", "name it in a `src`, or remove it"
            yield finding("unused-request", m.ROOT, fault, fix, "warning")
    for path, place, settings, work in calls_of(machine):
        severity: Severity = "error" if is_strict(machine, work) else "warning"
        yield from _prompt(path, place, settings, work, severity)
        for value, why in faults(machine, work, settings):
            if is_literal(value) or not isinstance(value, str):  # `fit` judges the templates
                yield invalid_setting(path, place, why)
        if "model" not in settings:
            fix = 'add `"model": "default"`'
            yield finding("input-mismatch", path, f"`{place}` names no model", fix, "warning")
        if ignored := unsent(machine, work, settings, is_request=path == m.ROOT):
            fault = f"`{place}` has {names(ignored)}, which Seatrial does not send to the model"
            yield finding("ignored-setting", path, fault, "remove that", "warning")
        choice, tools = settings.get("toolChoice"), settings.get("tools", {})
        name = choice.get("name") if isinstance(choice, dict) else None
        if is_literal(name) and isinstance(tools, dict) and name not in tools:
            fault = f"`{place}.toolChoice` names {quoted(str(name))}, which is not in its `tools`"
            yield finding("unknown-tool", path, fault, "add it there")


def groundings(machine: m.Machine) -> Iterator[Problem]:
    for state in machine.states.values():
        try:
            grounded_in(machine, state)
        except InvalidWorkflow as error:
            yield from error.findings


def invalid_setting(path: str, place: str, why: str, severity: Severity = "error") -> Problem:
    fault = f"{quoted(place)} cannot be sent: {why}"
    return finding("invalid-setting", path, fault, "change that value", severity)


def _prompt(
    path: str, place: str, settings: dict[str, Json], work: m.Work, severity: Severity
) -> Iterator[Problem]:
    given = [settings[key] for key in ("prompt", "messages") if settings.get(key)]
    if not given and work == "text":
        fault = f"`{place}` has neither `prompt` nor `messages`"
        yield finding("prompt-xor-messages", path, fault, "add one", severity)
    elif given[1:]:
        fault = f"`{place}` has both `prompt` and `messages`"
        severity = "warning" if any(map(_may_be_empty, given)) else severity
        yield finding("prompt-xor-messages", path, fault, "keep one", severity)


def _may_be_empty(value: Json) -> bool:
    template = parse_template(value)
    parts = template.parts if isinstance(template, Text) else (template,)
    return all(isinstance(part, Lookup) for part in parts)
