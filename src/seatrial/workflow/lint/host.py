"""The names that a workflow leaves to its host: guards, actions, actors, tools and models."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from msgspec import Struct

from seatrial.core.messages import Json, Sampling
from seatrial.core.problem import Problem
from seatrial.workflow import machine as m
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.advice import Advisor
from seatrial.workflow.lint.places import (
    actions_of,
    calls_of,
    guards_of,
    has_template,
    invokes_of,
    is_literal,
    quoted,
)
from seatrial.workflow.pieces import form_of
from seatrial.workflow.settings import faults, sampling_of

DEFAULT_MODEL = "default"  # whichever the run was given

ModelJudge = Callable[[str], Problem | None]
"""What is wrong with a model's name. Its message and severity become the finding's."""

SamplingJudge = Callable[[str, Sampling], Iterable[str]]
"""Which of these settings the model of that name would not be sent, each in a sentence."""


class Host(Struct, frozen=True, kw_only=True):
    """What will be there when the workflow runs. `None` means that this is not known here.

    A name that a known host lacks is an error. One left to an unknown host is a warning.
    `agents` has the values of an actor's `agent` that lead to an agent folder.
    `inputs` has the name and, as text, the input's schema of each script that will be called.
    """

    guards: Collection[str] | None = None
    actions: Collection[str] | None = None
    actors: Collection[str] | None = None
    tools: Collection[str] | None = None
    agents: Collection[str] | None = None
    inputs: tuple[tuple[str, str], ...] = ()
    models: ModelJudge | None = None
    sampling: SamplingJudge | None = None


def host_names(machine: m.Machine, host: Host) -> Iterator[Problem]:
    names = _Names(machine, host)
    yield from names.sources()
    yield from names.guards_and_actions()
    yield from names.calls()


class _Names:
    def __init__(self, machine: m.Machine, host: Host) -> None:
        self._machine, self._host, self._advisor = machine, host, Advisor()
        self._told: set[tuple[str, str]] = set()

    def sources(self) -> Iterator[Problem]:
        document, host = self._machine.document, self._host
        actors = document.get("actors", {})
        built_in = (m.DECIDE, *m.INLINE_REQUESTS, *[m.USER_INPUT] * self._is_july)
        known = dict.fromkeys(
            (*document.get("requests", {}), *actors, *(host.actors or ()), *built_in)
        )
        for state in self._machine.states.values():
            for place, invoke in invokes_of(state):
                src, place = invoke.src, f"{place}.src"
                if src not in known:
                    yield self._unknown_source(invoke, place, known)
                elif invoke.work != "invoke" or src not in actors:
                    continue
                elif (agent := actors[src].get("agent")) is None:
                    yield from self._needs("actor", src, host.actors, state.path, place)
                elif host.agents is not None and agent not in host.agents:
                    fault = f"`actors.{src}.agent` is {quoted(agent)}, which is no agent folder"
                    fix = "give the path of one, relative to the workflow"
                    yield finding("unbound-actor", state.path, fault, fix)

    def guards_and_actions(self) -> Iterator[Problem]:
        for path, place, guard in guards_of(self._machine):
            for atom in m.atoms_of(guard):
                if isinstance(atom, m.Named):
                    yield from self._needs("guard", atom.name, self._host.guards, path, place)
        for state in self._machine.states.values():
            for place, raw in actions_of(state):
                if form_of(raw) == "type":
                    supplied = self._host.actions
                    yield from self._needs("action", raw["type"], supplied, state.path, place)

    def calls(self) -> Iterator[Problem]:
        judge = cache(self._host.models) if self._host.models else None
        for path, place, settings, work in calls_of(self._machine):
            tools = settings.get("tools")
            for name in tools if isinstance(tools, dict) else ():
                yield from self._needs("tool", name, self._host.tools, path, f"{place}.tools")
            model = settings.get("model")
            if not is_literal(model) or model == DEFAULT_MODEL:
                continue
            for said in self._withheld(str(model), work, settings):
                fix = "change that, or the model"
                yield finding("ignored-setting", path, f"`{place}`: {said}", fix, "warning")
            if judge and (why := judge(model)):
                fix = f"correct it, or write `{DEFAULT_MODEL}` for the run's own model"
                fault = f"`{place}.model`: {why.message}"
                yield finding("unknown-model", path, fault, fix, why.severity)

    def _withheld(self, model: str, work: m.Work, settings: dict[str, Json]) -> Iterable[str]:
        written = {key: value for key, value in settings.items() if not has_template(value)}
        if not self._host.sampling or any(faults(self._machine, work, written)):
            return ()
        return self._host.sampling(model, sampling_of(written))

    @property
    def _is_july(self) -> bool:
        return self._machine.dialect == "july"

    def _unknown_source(self, invoke: m.Invoke, place: str, known: Collection[str]) -> Problem:
        fault = f"`{place}` is {quoted(invoke.src)}, which is neither declared nor built in"
        fix = "declare it in `requests` or `actors`" + self._advisor.or_write(invoke.src, known)
        if invoke.src == m.USER_INPUT:
            fault = f"`{place}` is `{m.USER_INPUT}`, which only the July dialect has"
            fix = "wait for a person's event in `on`, or pass `--dialect july`"
        return finding("unknown-src", invoke.state.path, fault, fix)

    def _needs(
        self, kind: str, name: str, supplied: Collection[str] | None, path: str, place: str
    ) -> Iterator[Problem]:
        """Each name is reported once, where it is first used."""
        if name in (supplied or ()) or (kind, name) in self._told:
            return
        self._told.add((kind, name))
        code = "unbound-actor" if kind == "actor" else f"unknown-{kind}"
        fault = f"{quoted(place)} needs the {kind} {quoted(name)}"
        if kind == "guard" and name.startswith(("context.", "event.")):
            fix = f"to test that value, write `{{{{ {name} }}}}`"
            yield finding(code, path, f"{fault}, which the host does not supply", fix)
        elif supplied is None:
            fix = f"if the host will supply it, say so with `--{kind}`"
            yield finding(code, path, f"{fault}, and no host is known", fix, "warning")
        else:
            fix = "add a script tool or a function of that name"
            fix += self._advisor.or_write(name, supplied)
            yield finding(code, path, f"{fault}, which the host does not supply", fix)
