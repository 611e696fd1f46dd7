"""The order of a step, and what a script does. `benchmarks/xstate.py` compares far more."""

import pytest
from support.workflows import FINAL, choice, fields, flow, group, job, on, simulated, to, where

from seatrial.folder.workflows import machine_of
from seatrial.workflow.findings import InvalidWorkflow


def says(word):
    return {"emit": {"type": word, "n": "{{ context.n }}"}}


def noisy(name, **state):
    return {"entry": says(f"+{name}"), "exit": says(f"-{name}"), **state}


def heard(found):
    return " ".join(f"{e['emit']['type']}{e['emit'].get('n', '')}" for e in found.effects)


def test_exits_see_the_old_context_and_the_rest_the_new():
    regions = {"type": "parallel", "states": {"l": noisy("l"), "r": noisy("r")}}
    leave = on(GO=to("b", assign={"n": 2}, actions=says("go")))
    found = simulated(
        flow({"a": noisy("a", **regions, **leave), "b": noisy("b")}, context={"n": 1}), "GO"
    )
    assert heard(found) == "+a1 +l1 +r1 -r1 -l1 -a1 go2 +b2"
    assert [entry["state"] for entry in found.trail] == [{"a": {"l": {}, "r": {}}}, "b"]


@pytest.mark.parametrize(
    ("transition", "steps"),
    [
        (to("a"), "-k +k"),
        (to(".j"), "-k +j"),
        (to("a", reenter=True), "-k -a +a +k"),
        ({"assign": {}}, ""),
    ],
)
def test_a_state_is_left_for_itself_only_with_reenter(transition, steps):
    state = noisy("a", **group({"k": noisy("k"), "j": noisy("j")}), **on(GO=transition))
    assert heard(simulated(flow({"a": state}), "GO")) == f"+a +k {steps}".strip()


@pytest.mark.parametrize(
    ("event", "state"), [("p.q", "pattern"), ("p", "pattern"), ("px", "any"), ("UP", "any")]
)
def test_a_refused_handler_gives_way_to_a_pattern(event, state):
    own = {"*": to("any"), "p.*": to("pattern"), "p.q": to("exact", "{{ context.no }}")}
    inner = group({"a": {"on": own}, "any": {}, "pattern": {}, "exact": {}}, **on(UP="out"))
    assert simulated(flow({"top": inner, "out": {}}), event).state == {"top": state}


def test_regions_share_an_event_and_their_outputs_are_gathered():
    def region(n):
        return group(
            {"w": on(GO=to("f", assign={n: "{{ context.n }}", "n": n})), "f": FINAL | {"output": n}}
        )

    both = {"type": "parallel", "states": {"l": region("x"), "r": region("y")}}
    both["onDone"] = to("end", assign={"all": "{{ event.output }}"})
    states = {"both": both, "end": FINAL | {"output": "{{ context }}"}}
    found = simulated(flow(states, context={"n": 0}), "GO")
    assert (found.status, found.output) == (
        "done",
        {"n": "y", "x": 0, "y": 0, "all": {"l": "x", "r": "y"}},
    )


def test_a_counter_bounds_a_retry_and_errors_come_before_answers():
    again = to("try", where("context.tries", "<", 2), reenter=True, actions={"increment": "tries"})
    document = flow(
        {"try": job("ok", [again, to("failed")]), "ok": FINAL, "failed": FINAL},
        context={"tries": 0},
    )
    ends = [
        simulated(document, errors={"job": [0] * n}, invokes={"job": [1]}).state for n in (2, 3)
    ]
    assert ends == ["ok", "failed"]


@pytest.mark.parametrize(("meta", "path"), [({}, "result.n"), ({"dialect": "july"}, "n")])
def test_a_request_sees_only_its_input_and_answers_by_dialect(meta, path):
    ask = {
        "model": "x",
        "prompt": "{{ input.q }}{{ context.q }}?",
        "input": {},
        "output": fields(n="number"),
    }
    done = to("end", assign={"n": f"{{{{ event.output.{path} }}}}"})
    states = {"a": job(done, None, "ask", input={"q": "{{ context.q }}"}), "end": FINAL}
    document = flow(states, requests={"ask": ask}, context={"q": "why"}, meta=meta)
    found = simulated(document, text={"ask": [{"n": 3}]})
    assert (found.context["n"], found.prompts[0]["prompt"]) == (3, "why?")
    assert simulated(document, text={"ask": [{"n": "3"}]}).problem.code == "invalid-scripted-output"


@pytest.mark.parametrize(
    ("answers", "state"),
    [
        (["OWN", "NOPE", {"type": "PAY", "sum": 5}], "paid"),
        (
            [{"type": "PAY"}, {"type": "PAY", "sum": 50}, "OWN", {"type": "PAY", "sum": 5}],
            "gave_up",
        ),
    ],
)
def test_a_decision_is_checked_and_tried_three_times(answers, state):
    handlers = on(
        PAY=to("paid", where("event.sum", "<", 10)), OWN=to("paid", meta={"actor": "human"})
    )
    decide = job(None, "gave_up", "agent.decide", input={"model": "x", "prompt": "?"})
    schemas = {"events": {"PAY": fields(sum="number")}}
    document = flow({"a": decide | handlers, "paid": FINAL, "gave_up": FINAL}, schemas=schemas)
    events = [{"type": each} if isinstance(each, str) else each for each in answers]
    assert simulated(document, decisions={"agent.decide": events}).state == state


@pytest.mark.parametrize(
    ("given", "answer", "end"),
    [
        (1, 2, ("done", None)),
        ("1", 2, ("error", "invalid-actor-input")),
        (1, "2", ("done", "output-mismatch")),
    ],
)
def test_a_simulation_holds_data_to_the_schemas_that_a_run_enforces(given, answer, end):
    step = job(to("end", assign={"n": "{{ event.output }}"}), "end", input="{{ context.n }}")
    document = flow(
        {"a": step, "end": FINAL | {"output": "{{ context.n }}"}},
        context={"n": "{{ input }}"},
        actors={"job": {"input": {"type": "number"}}},
        schemas={"output": {"type": "number"}},
    )
    found = simulated(document, input=given, invokes={"job": [answer]})
    assert (found.status, found.problem and found.problem.code) == end


def test_a_script_can_let_the_shortest_timer_run_out():
    states = {"a": {"after": {"PT1M": to("late"), "1.5s": to("soon")}}, "soon": {}, "late": {}}
    assert [simulated(flow(states), *e).state for e in ([], ["xstate.after"])] == ["a", "soon"]


DOUBLING = {
    "always": {"assign": {"x": ["{{ context.x }}", "{{ context.x }}"], "y": "={{ context.x }}"}}
}


@pytest.mark.parametrize(
    ("state", "script", "code"),
    [
        ({"always": to("a", reenter=True, assign={"n": 1})}, {}, "eventless-cycle"),
        (DOUBLING, {}, "value-too-large"),
        (choice(to("a", "{{ context.no }}")), {}, "choice-without-default"),
        (job("a", None), {"errors": {"job": ["no"]}}, "machine-error"),
        (job("a", None), {}, "script-dry"),
        ({"on": {"*": {}}}, {"events": [{"type": "GO"}]}, "event-not-accepted"),
        ({"on": {"*": to("a")}}, {"events": [{"type": "xstate.done.actor"}]}, "event-not-accepted"),
    ],
)
def test_what_cannot_go_on_is_an_error(state, script, code, monkeypatch):
    monkeypatch.setattr("seatrial.workflow.values.MAX_SIZE", 5000)
    assert simulated(flow({"a": state}), **script).problem.code == code


@pytest.mark.parametrize(
    ("state", "code", "fix"),
    [
        (on(GO="ned"), "unknown-target", "write `end`"),
        (group({"k": on(GO="end")}), "unknown-target", "write `#m.end`"),
        (on(GO=to(["a", "end"])), "invalid-target-set", "one state"),
        ({"states": {"k": {}}}, "missing-initial", '"initial": "k"'),
        (group({"k.j": {}}), "dot-in-state-key", "`_`"),
        ({"type": "history"}, "history-state", "choice"),
        ({"after": {"5m": to("end")}}, "unknown-delay", "PT5M"),
        (choice("end", "a"), "shadowed-transition", "last"),
        (choice(to("end", actions=says("x"))), "actions-on-choice", "entry"),
        (job("end", None, "agent.decide"), "ondone-on-decision", "`on`"),
        ({"on": {"GO": "end"}}, "invalid-document", '{"target": "next"}'),
        ({"invokes": {}}, "invalid-document", "write `invoke`"),
        (on(GO=to("end", where("context.n", ">", "1"))), "invalid-document", "on.GO.guard.value"),
        (on(GO=to("end", "context.n > 1")), "invalid-document", '"op"'),
    ],
)
def test_a_workflow_that_cannot_be_built_says_where_and_how_to_mend_it(state, code, fix):
    with pytest.raises(InvalidWorkflow) as raised:
        machine_of(flow({"a": state, "end": FINAL}))
    (found,) = raised.value.findings
    assert (found.code, found.path[0], fix in found.message) == (code, "a", True), found
