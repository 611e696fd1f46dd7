"""Whatever a run can do, exploration has seen; and what it shows, a run can do."""

import pytest
from support.random_workflows import Maker, walk
from support.workflows import FINAL, choice, fields, flow, group, job, on, simulated, to, where

from seatrial.folder.workflows import machine_of
from seatrial.workflow import machine as m
from seatrial.workflow.exploration.explore import explore
from seatrial.workflow.exploration.forking import AT_REST, Forker
from seatrial.workflow.exploration.graph import Graph
from seatrial.workflow.findings import InvalidWorkflow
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


def is_proved(document, **claim):
    machine = machine_of(document | {"properties": [claim]})
    return explore(machine, machine.properties).verdicts[0].status == "proved"


NUMBER, SMALL = {"type": "number"}, {"type": "number", "maximum": 100}
BESIDE = fields(n={"$ref": "#/$defs/n"} | SMALL) | {"$defs": {"n": NUMBER}}


@pytest.mark.parametrize(
    "schema",
    [
        BESIDE | {"additionalProperties": {"items": [{}]}},  # draft 7 reads nothing beside `$ref`
        fields(n={"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}),
        fields(n={"$id": "urn:a:b", "$ref": "#/$defs/n", "$defs": {"n": NUMBER}})
        | {"$defs": {"n": SMALL}},
        fields(n={"$ref": "#/$defs/a%20b"}) | {"$defs": {"a b": NUMBER, "a%20b": SMALL}},
        {"properties": {"n": {"$ref": "#"}}},
    ],
)
def test_a_schema_is_not_taken_for_stricter_than_its_validator(schema):
    states = {"a": on(PAY=to("bad", where("event.n", ">", 100))), "bad": FINAL}
    document = flow(states, schemas={"events": {"PAY": schema}})
    assert simulated(document, {"type": "PAY", "n": 500}).state == "bad"
    assert not is_proved(document, never="bad")
    assert is_proved(flow(states, schemas={"events": {"PAY": BESIDE}}), never="bad")


def test_a_counter_may_round():
    count = choice(to("bad", where("context.n", "<=", 1)), "end")
    states = {"a": {"always": to("b", actions={"increment": "n"})}, "b": count}
    more = {"context": {"n": "{{ input }}"}, "schemas": {"input": NUMBER | {"exclusiveMinimum": 0}}}
    document = flow(states | {"bad": FINAL, "end": FINAL}, **more)
    assert simulated(document, input=1e-20).state == "bad"
    assert not is_proved(document, never="bad")


def test_no_event_from_outside_fits_a_pattern_of_the_engines():
    document = flow({"a": {"on": {"xstate.*": to("bad")}}, "bad": FINAL})
    assert is_proved(document, never="bad")
    assert simulated(document, "xstate").problem.code == "event-not-accepted"


def test_a_state_that_fills_a_gap_takes_events():
    regions = {
        "a": group({"a1": on(GO={"reenter": True, "assign": {"left": True}})}),
        "b": group({"b1": on(GO="#m.top.out")}),
    }
    both = {"type": "parallel", "states": regions} | on(LATE=to("#m.bad", "{{ context.left }}"))
    out = group({"deep": {}})
    document = flow({"top": group({"both": both, "out": out}), "bad": FINAL})
    assert simulated(document, "GO", "LATE").state == "bad"
    assert not is_proved(document, never="bad")


def test_finishing_rests_on_no_event_that_is_forgotten_or_cannot_be_sent():
    stuck = flow({"a": on(GO="b"), "b": {}})
    assert not is_proved(stuck, finishes=True, when=where("event.type", "==", "GO"))

    def taking(payload):
        return flow({"a": on(GO="b"), "b": FINAL}, schemas={"events": {"GO": payload}})

    assert not is_proved(taking({"type": "string"}), finishes=True)
    typed = taking(fields(type="string"))
    assert is_proved(typed, reachable="b") and simulated(typed, "GO").state == "b"


def test_a_model_cannot_take_a_persons_transition_through_a_pattern():
    events = {"pay.small": to("end", "{{ context.small }}")}
    events["pay.*"] = to("paid", meta={"actor": "human"})
    asking = job(None, "end", "agent.decide", input={"prompt": "pick", "maxRetries": 0})
    document = flow({"a": asking | {"on": events}, "paid": FINAL, "end": FINAL})
    assert simulated(document, decisions={"agent.decide": [{"type": "pay.small"}]}).state == "end"
    assert is_proved(document, never="paid")


def test_a_constant_beyond_any_float_is_refused():
    with pytest.raises(InvalidWorkflow, match="value"):
        machine_of(flow({"a": on(GO=to("b", where("event.n", ">", 10**400))), "b": FINAL}))


def test_a_name_of_both_a_state_and_an_event_is_not_taken_for_the_state():
    waiting = on(approve="paid") | {"after": {"P1D": to("paid")}}
    document = flow({"approve": waiting, "paid": FINAL})
    assert simulated(document, "xstate.after").state == "paid"
    with pytest.raises(InvalidWorkflow, match=r"both a state and an event; write `#m\.approve`"):
        is_proved(document, before=["approve", "paid"])
    assert is_proved(document, before=["#m.approve", "paid"])
    assert is_proved(document, reachable="approve")


def test_a_simulation_takes_no_event_without_a_name():
    ways = [to("end", "{{ event.type }}"), to("bad")]
    document = flow({"a": {"on": {"*": ways}}, "bad": FINAL, "end": FINAL})
    assert is_proved(document, never="bad")
    assert simulated(document, "").problem.code == "invalid-script"
