"""Take a compiled workflow through the gates: validate, build, lint, simulate, explore."""

from collections.abc import Iterator

from msgspec import Struct

from seatrial.builder.flow import outline as o
from seatrial.builder.flow.compiler import APPROVE, Document, state_names
from seatrial.core.problem import Problem
from seatrial.folder.workflows import machine_of
from seatrial.workflow import machine as m
from seatrial.workflow.check import Host, Unproved, check
from seatrial.workflow.exploration.explore import Verdict, explore
from seatrial.workflow.exploration.stubs import stub
from seatrial.workflow.findings import InvalidWorkflow, finding
from seatrial.workflow.simulate import Queues, Script, simulate


class FlowProof(Struct, frozen=True, kw_only=True):
    """`gates` are those that were passed. `routes` were simulated, and `states` explored."""

    gates: tuple[str, ...]
    findings: tuple[Problem, ...] = ()
    routes: int = 0
    states: int = 0
    verdicts: tuple[Verdict, ...] = ()

    @property
    def errors(self) -> list[Problem]:
        return [each for each in self.findings if each.severity == "error"]


_BARE_HOST = Host(guards=(), actions=(), actors=(), tools=(), agents=())
GATES = ("validate", "build", "lint", "simulate", "explore")


def pass_gates(outline: o.Outline, document: Document) -> FlowProof:
    """It stops at the first gate that fails."""
    try:
        machine = machine_of(document)
    except InvalidWorkflow as error:
        return FlowProof(gates=(), findings=error.findings)
    report = check(machine, _BARE_HOST)
    findings = tuple(report.findings)
    if any(not isinstance(each, Unproved) for each in report.errors):
        return FlowProof(gates=GATES[:2], findings=findings)
    routes = {(route.taken, route.lacking): route for route in outline.routes()}.values()
    if strayed := [each for route in routes for each in _simulated(outline, machine, route)]:
        return FlowProof(gates=GATES[:3], findings=(*strayed, *findings))
    explored = explore(machine, ())
    findings += tuple(
        finding("unreachable-state", path, "no path enters it", "correct the conditions before it")
        for path in explored.unreached
    )
    return FlowProof(
        gates=GATES if report.ok and not explored.unreached else GATES[:4],
        findings=findings,
        routes=len(routes),
        states=explored.states,
        verdicts=tuple(report.verdicts),
    )


def _simulated(outline: o.Outline, machine: m.Machine, route: o.Route) -> Iterator[Problem]:
    """The machine must take exactly the steps that the outline takes for the same values."""
    names, answers, events = state_names(outline), Queues(), []
    for place in route.taken:
        match step := outline.steps[place]:
            case o.Read():
                values = {f.name: route.values.get(f.name, _any(f.schema())) for f in step.fields}
                answers[names[place]] = [values]
            case o.Write():
                answers[names[place]] = ["text"]
            case o.Approve() | o.Wait():
                events.append({"type": APPROVE if isinstance(step, o.Approve) else m.AFTER})
    ran = simulate(machine, Script(input={"text": "text"}, text=answers, events=events))
    taken, meant = [n for n in ran.entered if n in names], [names[n] for n in route.taken]
    if ran.status != "done" or taken != meant:
        stopped = ran.problem if ran.status == "error" else None
        fault = stopped.message if stopped else f"it takes {taken}, and not {meant}"
        yield finding("simulation-differs", m.ROOT, fault, "say the steps more plainly")


def _any(schema: Document) -> object:
    """A stub need not fit a pattern, but whatever has one here may be null."""
    return None if "anyOf" in schema else stub(schema)
