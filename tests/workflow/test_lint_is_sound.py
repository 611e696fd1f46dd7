"""What lint is sure of, no run of a random machine contradicts."""

from support.random_workflows import Maker, walk

from seatrial.folder.workflows import machine_of
from seatrial.workflow import moves
from seatrial.workflow.check import check
from seatrial.workflow.lint.routes import reached_in
from seatrial.workflow.lint.rules import CODES


def thinned(maker):
    """With fewer handlers and more eventless transitions, there is more to find."""
    document = maker.workflow()
    for path, state in maker.paths:
        if "on" in state and maker.maybe(0.4):
            del state["on"]
            if maker.maybe(0.3):
                state["always"] = maker.transition(path)
    return document


def entered_by_moves(machine):
    found = pending = set(moves.defaults_of(machine.root))
    while pending:
        taken = (t for state in pending if not state.is_end for t in state.transitions)
        entered = {s for t in taken if t.targets for s in moves.entries_of([t])}
        found, pending = found | entered, entered - found
    return found


def codes_of(seed):
    maker = Maker(seed, ours=True)
    machine = machine_of(thinned(maker))
    findings = check(machine, portable=True).findings
    assert set(reached_in(machine)) == entered_by_moves(machine), seed
    assert {each.path for each in findings} <= {*machine.states, "(root)", "context"}, seed

    def paths(code, text=""):
        return {each.path for each in findings if each.code == code and text in each.message}

    never = paths("unreachable-state") | paths("eventless-cycle", "would go round for ever,")
    doomed = paths("dead-end") | paths("cannot-finish")
    for _ in range(6):
        snapshots = list(walk(machine, maker))
        entered = {state.path for snapshot in snapshots for state in snapshot.entered}
        assert entered.isdisjoint(never), seed
        assert not (snapshots and snapshots[-1].is_done and entered & doomed), seed
    return {each.code for each in findings}


def test_a_run_never_contradicts_lint(monkeypatch):
    # Many of these machines go round, which would take nearly all of the time.
    monkeypatch.setattr("seatrial.workflow.interpreter.MAX_MICROSTEPS", 12)
    seen = set().union(*map(codes_of, range(25)))
    assert {"unreachable-state", "eventless-cycle", "dead-end", "cannot-finish"} <= seen <= {*CODES}
