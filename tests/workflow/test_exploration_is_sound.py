"""Whatever a run can do, exploration has seen; and what it shows, a run can do."""

from machines import Maker, walk

from seatrial.folder.workflows import machine_of
from seatrial.workflow import machine as m
from seatrial.workflow.explore import explore
from seatrial.workflow.forking import AT_REST, Forker
from seatrial.workflow.graph import Graph
from seatrial.workflow.values import lookup

CAP = 400


def check(seed):
    maker = Maker(seed, ours=True)
    machine = machine_of(maker.workflow())
    graph = Graph(forker := Forker(machine, ()), CAP)
    if not graph.is_complete:
        return False
    cells, resting = forker.cells, [p for p in graph.points if p and p.phase == AT_REST]

    def covers(point, snapshot):
        scope = {"context": snapshot.context}
        masks = ((path, point.data >> at & cells.full) for path, at in cells.offsets.items())
        same = point.configuration.states == snapshot.configuration.states and not point.failure
        return same and all(
            not mask or cells.kinds.of(lookup(scope, p)) & mask for p, mask in masks
        )

    first, then = (maker.pick(list(machine.states.values())) for _ in range(2))
    found = explore(machine, [m.Property(m.Before(first, then)), m.Property(m.Reachable(then))])
    before, reachable = found.verdicts
    for _ in range(8):
        entered = []
        for snapshot in walk(machine, maker):
            assert any(covers(point, snapshot) for point in resting), seed
            entered += snapshot.entered
        assert {state.path for state in entered} <= set(found.reached), seed
        if then in entered:
            assert reachable.status != "broken", seed
            early = first not in entered[: entered.index(then)]
            assert not early or before.status in ("broken", "unproved"), seed
    if before.status == "broken":
        entered = [path for step in before.witness for path in step.entered]
        assert first.path not in entered[: entered.index(then.path)], seed
    return True


def test_exploration_has_seen_whatever_a_run_reaches(monkeypatch):
    monkeypatch.setattr("seatrial.workflow.interpreter.MAX_MICROSTEPS", 30)
    assert sum(map(check, range(30))) >= 12
