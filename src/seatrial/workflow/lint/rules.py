"""Every rule of lint, and every code that one can give."""

from collections.abc import Iterator

from seatrial.core.problem import Problem
from seatrial.workflow.lint.assignments import early_reads
from seatrial.workflow.lint.calls import calls, groundings
from seatrial.workflow.lint.cycles import eventless_cycles
from seatrial.workflow.lint.decisions import decisions
from seatrial.workflow.lint.expressions import expressions
from seatrial.workflow.lint.fit import misfits
from seatrial.workflow.lint.guards import constant_guards
from seatrial.workflow.lint.host import Host
from seatrial.workflow.lint.invokes import invokes
from seatrial.workflow.lint.routes import reached_in, traps, unreachable
from seatrial.workflow.lint.scopes import sites_of
from seatrial.workflow.lint.transitions import transitions
from seatrial.workflow.machine import Machine

CODES = (
    *("unknown-src", "unbound-actor", "unknown-guard", "unknown-action", "unknown-tool"),
    *("unknown-model", "unreachable-state", "missing-final", "dead-end", "cannot-finish"),
    *("eventless-cycle", "choice-without-default", "shadowed-transition", "enters-active-state"),
    *("undeclared-event", "ignored-action-key", "ignored-state-key", "invoke-without-on-done"),
    *("invoke-without-on-error", "retry-without-reenter", "duplicate-invoke-id", "unused-request"),
    *("prompt-xor-messages", "decide-without-events", "decide-allows-human-event"),
    *("decision-event-unhandled", "decision-can-self-approve", "invalid-expression"),
    *("expression-out-of-scope", "unknown-path", "read-before-assign", "constant-guard"),
    *("ambiguous-template", "object-in-text", "final-without-output", "output-mismatch"),
    *("input-mismatch", "invalid-setting", "ignored-setting", "invalid-grounding", "not-portable"),
)


def lint(machine: Machine, host: Host) -> Iterator[Problem]:
    """What tends to cause other findings comes first."""
    reached, sites = reached_in(machine), sites_of(machine)
    yield from eventless_cycles(reached)
    yield from decisions(machine)
    yield from transitions(machine)
    yield from invokes(machine)
    yield from calls(machine)
    yield from groundings(machine)
    yield from unreachable(machine, reached)
    yield from traps(machine, reached)
    yield from expressions(sites)
    yield from early_reads(machine, reached, sites)
    yield from constant_guards(sites)
    yield from misfits(machine, sites, host.inputs)
