"""Invokes whose ending goes nowhere, or that share an id."""

from collections.abc import Iterator

from seatrial.core.problem import Problem, Severity
from seatrial.workflow import machine as m
from seatrial.workflow.chart import handlers_of
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.places import invokes_of, quoted
from seatrial.workflow.lint.routes import is_concurrent, never_waits


def invokes(machine: m.Machine) -> Iterator[Problem]:
    catching = {state for state in machine.states.values() if _has_pattern(state)}
    for state in machine.states.values():
        for place, invoke in () if never_waits(state) else invokes_of(state):
            yield from _endings(place, invoke, [s for s in state.line if s in catching])
            yield from _retries(invoke)
    yield from _duplicates(machine)


def _has_pattern(state: m.State) -> bool:
    return any(key == "*" or key.startswith("xstate.") for key in state.raw.get("on", ()))


def _endings(place: str, invoke: m.Invoke, catching: list[m.State]) -> Iterator[Problem]:
    def is_caught(type: str) -> bool:
        return any(handlers_of(each, m.Trigger(type, invoke.id)) for each in catching)

    state, src = invoke.state, f"`{invoke.src}`"
    if not any(t.guard is None for t in invoke.on_error) and not is_caught(m.ERROR):
        lack = "only guarded transitions in `onError`" if invoke.on_error else "no `onError`"
        fault = f"`{place}` has {lack}, so a failure of {src} can end the run"
        fix = "add an `onError` without a guard"
        yield finding("invoke-without-on-error", state.path, fault, fix, "warning")
    if invoke.work != "decision" and not invoke.on_done and not is_caught(m.DONE):
        fault = f"`{place}` has no `onDone`, so the result of {src} goes nowhere"
        others = (t for above in state.line for t in above.transitions if t not in invoke.on_error)
        if state.children or is_concurrent(state) or state.kind == "final" or any(others):
            yield finding("invoke-without-on-done", state.path, fault, "add one", "warning")
        else:
            fault += " and the run rests for good"
            yield finding("invoke-without-on-done", state.path, fault, "add one")


def _retries(invoke: m.Invoke) -> Iterator[Problem]:
    state = invoke.state
    for each in (*invoke.on_done, *invoke.on_error):
        if state in each.targets and not each.reenter:
            has_more = _may_stay(invoke)
            fault = f"`{each.place}` leads to its own state, which does not restart `{invoke.src}`"
            fix = 'add `"reenter": true`' + ", or remove `target` to stay" * has_more
            severity: Severity = "warning" if has_more else "error"
            yield finding("retry-without-reenter", state.path, fault, fix, severity)


def _may_stay(invoke: m.Invoke) -> bool:
    """Whether something else can move the run on. A decision's events are its own."""
    state = invoke.state
    waits = invoke.work != "decision" and any("on" in each.raw for each in state.line)
    others = (other for each in state.line for other in each.invokes if other is not invoke)
    goes_on = any(each.always or each.timers for each in state.line) or any(others)
    return waits or goes_on or bool(state.children) or is_concurrent(state)


def _duplicates(machine: m.Machine) -> Iterator[Problem]:
    """States that are never active together may share an id."""
    below: dict[tuple[str, m.State], m.State] = {}
    for state in machine.states.values():
        for place, invoke in invokes_of(state):
            shared = next((s for s in state.line if (invoke.id, s) in below), None)
            other = below[invoke.id, shared] if shared else None
            below |= {(invoke.id, s): state for s in state.line if (invoke.id, s) not in below}
            if shared and other and (shared is other or shared.kind == "parallel"):
                fault = f"`{place}.id` is {quoted(invoke.id)}, as for an invoke of `{other.path}`"
                is_sure = _starts_with(state, shared) and _starts_with(other, shared)
                fault += f" that {'runs' if is_sure else 'may run'} at the same time"
                severity: Severity = "error" if is_sure else "warning"
                yield finding("duplicate-invoke-id", state.path, fault, "rename one", severity)


def _starts_with(state: m.State, above: m.State) -> bool:
    between = state.line[: state.line.index(above)]
    return all(each.line[1].initial in (each, None) for each in between)
