"""Proofs, and the paths that break them."""

import shlex

import pytest
from support.workflows import FINAL, choice, fields, flow, group, job, on, saved, to, where

from seatrial.folder.workflows import machine_of
from seatrial.workflow.exploration.explore import explore

LARGE = where("context.sum", ">", 100)


def verdict(document, *, cap=5000, **claim):
    machine = machine_of(document | {"properties": [claim]})
    return explore(machine, machine.properties, cap).verdicts[0]


def refunds(route, sum="number", **states):
    steps = {"route": choice(route, "review"), "review": on(YES="pay", NO="end", REDO="route")}
    steps |= {"pay": job("end", "end"), "end": FINAL} | states
    context = {"sum": "{{ input.sum }}", "copy": "{{ input.sum }}"}
    return flow(steps, context=context, schemas={"input": fields(sum=sum)})


@pytest.mark.parametrize(
    ("guard", "sum", "breaking"),
    [
        (where("context.sum", "<=", 100), "number", None),
        (where("context.copy", "<=", 100), "number", None),
        (where("context.sum", "<", 101), "number", 100.5),
        (where("context.sum", "<", 101), "integer", None),
        ({"any": [{"not": LARGE}, where("context.sum", "==", 7777)]}, "number", 7777),
        ("{{ context.sum }}", {"type": "number", "minimum": 500}, 500),
        ("hosts", "number", 101),
    ],
)
def test_a_threshold_is_proved_for_every_amount_or_broken_by_one(guard, sum, breaking):
    found = verdict(refunds(to("pay", guard), sum), before=["YES", "pay"], when=LARGE)
    assert found.status == ("proved" if breaking is None else "broken")
    assert breaking is None or [step.data for step in found.witness] == [{"sum": breaking}]


def test_a_failure_or_a_timer_can_be_the_way_round():
    small = to("pay", {"not": LARGE})
    late = refunds(
        small,
        review=on(YES="pay") | {"after": {"P1D": to("ask"), "P2D": to("pay")}},
        ask=job("end", "pay"),
    )
    found = verdict(late, before=["YES", "pay"], when=LARGE)
    assert [(step.kind, step.name) for step in found.witness[1:]] == [
        ("timer", "P1D"),
        ("error", "job"),
    ]


@pytest.mark.parametrize(("meta", "status"), [({"actor": "human"}, "proved"), ({}, "broken")])
def test_a_decision_cannot_send_a_persons_event(meta, status):
    decide = job(None, "end", "agent.decide", input={"model": "x", "prompt": "?"}) | on(
        ASK="review"
    )
    top = group({"decide": decide, "review": {}, "end": {}}, **on(YES=to("pay", meta=meta)))
    top["states"]["end"] = {"always": to("review")}
    assert verdict(flow({"top": top, "pay": FINAL}), before=["review", "pay"]).status == status


def test_a_nested_output_and_a_label_steer_the_proof():
    inner = group(
        {"w": on(YES="yes", NO="no"), "yes": FINAL | {"output": {"ok": True}}, "no": FINAL}
    )
    inner["onDone"] = [to("sort", "{{ event.output.ok }}"), to("end")]
    routes = [to("pay", where("event.output.kind", "==", k)) for k in "ab"] + [to("odd")]
    states = {"inner": inner, "sort": job(routes, "end"), "pay": FINAL, "odd": FINAL, "end": FINAL}
    document = flow(states, actors={"job": {"output": fields(kind={"enum": ["a", "b"]})}})
    assert (
        verdict(document, before=["yes", "pay"]).status
        == verdict(document, never="odd").status
        == "proved"
    )
    assert verdict(document, reachable="pay").witness[-1].data == {"kind": "a"}
    assert verdict(document, reachable="odd").status == "broken"


AGAIN = to("a", reenter=True, actions={"increment": "n"})


@pytest.mark.parametrize(
    ("state", "fault"),
    [
        (job("end", [AGAIN | {"guard": where("context.n", "<", 40)}, to("end")]), None),
        (on(REDO=to("a", reenter=True), OK="end") | {"after": {"P1D": AGAIN}}, None),
        (job("end", AGAIN), "for ever without a person"),
        (job("end", None), "nothing handles that"),
        (job("end", "a"), "stuck in `a`"),
        (on(OK=to("end", "{{ context.flag }}")), "stuck in `a`"),
        (on(REDO=AGAIN), "no path finishes"),
        (choice(to("end", "{{ context.flag }}")), "no branch"),
    ],
)
def test_always_finishing(state, fault):
    document = flow({"a": state, "end": FINAL}, context={"n": 0, "flag": "{{ input.flag }}"})
    found = verdict(document, finishes=True)
    assert (found.status, (fault or "") in found.message) == (
        "broken" if fault else "proved",
        True,
    ), found


def test_many_flags_do_not_multiply_the_states():
    states = {
        f"c{n}": choice(to(f"c{n + 1}", f"{{{{ context.f{n} }}}}"), f"c{n + 1}") for n in range(60)
    }
    context = {f"f{n}": f"{{{{ input.f{n} }}}}" for n in range(60)}
    assert (
        verdict(flow(states | {"c60": FINAL}, context=context), cap=200, finishes=True).status
        == "proved"
    )


def test_what_the_search_only_allows_is_not_called_shown():
    odd = {"all": [{"not": "{{ context.order }}"}, "{{ context.order.id }}"]}
    document = flow(
        {"a": choice(to("b", odd), "end"), "b": FINAL, "end": FINAL},
        context={"order": "{{ input }}"},
    )
    assert (
        verdict(document, reachable="b").status == verdict(document, never="b").status == "unproved"
    )


def test_the_commands_give_a_proof_a_witness_or_a_plain_nothing(cli, work):
    file = saved(work, refunds(to("pay", {"not": LARGE}), spare={}))
    data = cli("workflow", "explore", file, "--before", "route", "pay", "--finishes").data
    assert (data["complete"], data["unreached"]) == (True, ["spare"])
    broken = cli("workflow", "explore", file, "--before", "review", "pay").error
    assert (broken["exit_code"], broken["witness"][0]["entered"]) == (6, ["route", "pay"])
    capped = cli("workflow", "explore", file, "--before", "route", "pay", "--max-states", "2").error
    assert "proved nothing" in capped["message"] and capped["hint"].endswith("--max-states 10")
    assert (
        "write `review`" in cli("workflow", "explore", file, "--reach", "reveiw").error["message"]
    )

    saved(
        work, refunds(to("pay", "hosts"), spare={}) | {"properties": [{"before": ["pay", "spare"]}]}
    )
    assert "shows nothing" in cli("workflow", "explore", file).error["message"]
    script = {"input": {"sum": 5}, "guards": {"hosts": False}, "events": [{"type": "NO"}]}
    data = cli("workflow", "simulate", file, "--script", saved(work, script, "s.json")).data
    assert (data["status"], data["state"], len(data["trail"])) == ("done", "end", 2)
    wrong = saved(work, {"event": []}, "s.json")
    assert "`events`" in cli("workflow", "simulate", file, "--script", wrong).error["message"]


def test_a_search_that_hits_its_cap_succeeds_only_with_all_that_was_asked_proved(cli, work):
    file = saved(work, flow({f"s{n}": on(GO=f"s{n + 1}") for n in range(9)} | {"s9": FINAL}))
    explore = ("workflow", "explore", file, "--max-states", "3")
    capped = cli(*explore).error
    assert (capped["exit_code"], capped["complete"]) == (6, False)
    assert cli(*shlex.split(capped["hint"])[1:]).data["complete"]
    for claim in (["--before", "s0", "s9"], ["--never", "s9"], ["--reach", "s9"], ["--finishes"]):
        assert cli(*explore, "--reach", "s1", *claim).status == 6
    assert cli(*explore, "--reach", "s1").data["verdicts"][0]["status"] == "proved"


def test_a_simulation_warns_of_an_output_that_a_run_would_refuse(cli, work):
    file = saved(work, flow({"end": FINAL}, schemas={"output": fields(n="number")}))
    outcome = cli("workflow", "simulate", file)
    assert (outcome.data["status"], "OUTPUT_MISMATCH" in outcome.stderr) == ("done", True)


def test_a_simulation_and_an_exploration_say_which_end_fails_a_run(cli, work):
    bad = FINAL | {"meta": {"failure": True}, "description": "Out of stock."}
    states = {"a": on(YES="ok", NO="bad"), "ok": FINAL | {"output": {"n": 1}}, "bad": bad}
    file = saved(work, flow(states, schemas={"output": fields(n="number")}))
    said = "the workflow ended in `bad`: Out of stock."

    def simulation(type):
        script = saved(work, {"events": [{"type": type}]}, "s.json")
        return cli("workflow", "simulate", file, "--script", script)

    failed, fine = simulation("NO"), simulation("YES")
    assert (failed.data["status"], failed.data["problem"]["code"]) == ("done", "failure-state")
    assert "FAILURE_STATE" in failed.stderr and f"a run would fail: {said}" in failed.stderr
    assert (fine.data.get("problem"), fine.stderr) == (None, "")
    endings = cli("workflow", "explore", file).data["endings"]
    assert {end["state"]: end.get("message") for end in endings} == {
        "ok": None,
        "bad": "a run fails here",
    }


@pytest.mark.parametrize("key", ["*", "order.*", "a*b"])
def test_a_pattern_gives_an_event_that_fits_it(key):
    assert verdict(flow({"a": {"on": {key: to("b")}}, "b": FINAL}), never="b").status == "broken"


def test_an_undeclared_actor_is_simulated_only_if_the_script_plays_it(cli, work):
    file = saved(work, flow({"a": job("end", "end", "other"), "end": FINAL}))
    assert cli("workflow", "simulate", file).error["findings"][0]["code"] == "unknown-src"
    script = saved(work, {"invokes": {"other": [1]}}, "s.json")
    assert cli("workflow", "simulate", file, "--script", script).data["status"] == "done"


@pytest.mark.parametrize(
    ("schema", "status"),
    [
        ({"type": ["integer", "object"]}, "broken"),
        ({"properties": {"n": {"type": "number", "not": {"$ref": "#/$defs/low"}}}}, "unproved"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/$defs/low"}, "unproved"),
    ],
)
def test_a_payload_is_made_for_an_odd_schema(schema, status):
    events = {"GO": schema | {"$defs": {"low": {"type": "number", "maximum": 3}}}}
    document = flow({"a": on(GO="b"), "b": FINAL}, schemas={"events": events})
    assert verdict(document, never="b").status == status


def test_disabling_a_loop_does_not_skip_the_proofs(cli, work):
    states = {"a": on(GO="paid", SPIN="b"), "b": choice("c"), "c": choice("b"), "paid": FINAL}
    file = saved(work, flow(states, properties=[{"never": "paid"}]))
    error = cli("workflow", "check", file, "--disable", "eventless-cycle").error
    assert error["findings"][0]["code"] == "property-broken"


@pytest.mark.parametrize("verb", ["run", "simulate"])
def test_a_hint_keeps_the_dialect(cli, work, verb):
    file = saved(work, flow({"a": job("b", "b", "nobody"), "b": FINAL}))
    hint = cli("workflow", verb, file, *["{}"] * (verb == "run"), "--dialect", "july").error["hint"]
    assert hint == f"seatrial workflow check {file} --dialect july"


@pytest.mark.parametrize("claim", [{"never": "pay"}, {"finishes": True}])
@pytest.mark.parametrize(
    "when",
    ["{{ context.sum > 100 }}", where("context.smu", ">", 100), where("input.sum", ">", 100)],
)
def test_a_condition_that_reads_nothing_proves_nothing(cli, work, claim, when):
    document = refunds(to("pay", LARGE), pay=job("end", None))
    assert verdict(document, **claim, when=LARGE).status == "broken"
    assert verdict(document, **claim, when=where("context.sum", "==", "")).status == "proved"
    file = saved(work, document | {"properties": [claim | {"when": when}]})
    error = cli("workflow", "explore", file).error
    assert (error["exit_code"], error["verdicts"][0]["status"]) == (6, "vacuous")
    assert "is always missing" in error["message"]


def test_the_command_refuses_a_first_name_that_is_a_state_and_an_event(cli, work):
    waiting = {"on": {"approve": {"target": "paid"}}, "after": {"P1D": {"target": "paid"}}}
    states = {"approve": waiting, "paid": {"type": "final"}}
    file = saved(work, {"id": "m", "initial": "approve", "states": states})
    error = cli("workflow", "explore", file, "--before", "approve", "paid").error
    assert error["code"] == "INVALID_ARGUMENT" and "write `#m.approve`" in error["message"]
    data = cli("workflow", "explore", file, "--before", "#m.approve", "paid").data
    assert [each["status"] for each in data["verdicts"]] == ["proved"]
