"""Whatever fits the vocabulary, and has no faults, compiles to a workflow that passes the gates."""

import random

import pytest

from seatrial.builder.answer.contract import Field
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.compiler import compile_outline, state_names
from seatrial.builder.flow.gates import GATES, pass_gates
from seatrial.folder.workflows import machine_of
from seatrial.workflow.check import check
from seatrial.workflow.simulate import Script, simulate

TEXTS = ["pay it", "done", "{{ context.x }} {y}", "3 € à $b", "支払う", "agent.decide now", "a"]
KINDS = ["choice", "yes_no", "scale", "quote", "list", "number", "date", "text", "computed"]
LARGE = o.Condition(((o.Test("amount", ">", 100),),))
AMOUNT = o.Read(text="find the amount", fields=(Field("amount", "number"),))
REFUND = o.Outline(
    "s", "request", (AMOUNT, o.Approve(text="ask", when=LARGE, deadline="P2D"), o.Act(text="pay"))
)


def random_outline(rng):
    known, names = [], (f"v{n}" for n in range(99))

    def a_test():
        field = rng.choice(known)
        if field.kind in o.NUMBERS:
            value = rng.choice([-1, 0, 2, 2.5, 5, 100])
            return o.Test(field.name, rng.choice(["<", "<=", ">", ">="]), value)
        return o.Test(field.name, rng.choice(["==", "!="]), rng.choice(field.options or [True]))

    def some(make, least, most):
        return tuple(make() for _ in range(rng.randint(least, most)))

    def field():
        kind = rng.choice([*KINDS, "choice", "number"])
        return Field(next(names), kind, ("a", "b", "{{c}}") * (kind == "choice"), 1, 5)

    def plain(**common):
        common["text"] = rng.choice(TEXTS)
        return o.Act(**common) if rng.random() < 0.6 else o.Write(name=next(names), **common)

    def step():
        when = None
        if known and rng.random() < 0.6:
            when = o.Condition(some(lambda: some(a_test, 1, 2), 1, 2), rng.random() < 0.3)
        common, roll = {"text": rng.choice(TEXTS), "when": when}, rng.random()
        if roll < 0.3:
            fields = some(field, 1, 2)
            known.extend(f for f in fields if f.kind in (*o.NUMBERS, "choice", "yes_no"))
            return o.Read(fields=fields, **common)
        if roll < 0.5:
            deadline = rng.choice([None, "PT1H"])
            return o.Approve(
                deadline=deadline,
                revisable=rng.random() < 0.5,
                rounds=rng.choice([None, 2]),
                rejected=some(plain, 0, 1),
                expired=some(plain, 0, 2) if deadline else (),
                **common,
            )
        if roll < 0.6:
            return o.Stop(**common) if roll < 0.56 else o.Wait(delay="P1D", **common)
        return plain(when=when)

    return o.Outline("a sentence", rng.choice(TEXTS), some(step, 1, 7))


@pytest.mark.slow
def test_every_outline_without_faults_passes_every_gate():
    rng = random.Random(1)
    sound = [each for each in (random_outline(rng) for _ in range(200)) if not each.faults()]
    assert len(sound) > 80
    for outline in sound:
        proof = pass_gates(outline, compile_outline(outline))
        assert (proof.findings, proof.gates) == ((), GATES), outline


def run(outline, answers, *events):
    events = [{"type": event} if isinstance(event, str) else event for event in events]
    script = Script(input={"text": "x"}, text=answers, events=events)
    return simulate(machine_of(compile_outline(outline)), script)


@pytest.mark.parametrize(
    ("amount", "events", "outcome", "paid"),
    [
        (100, [], "done", 1),
        (101, ["APPROVE"], "done", 1),
        (101, ["REJECT"], "rejected", 0),
        (101, ["xstate.after"], "expired", 0),
        (None, [], "incomplete", 0),
    ],
)
def test_a_large_refund_is_paid_only_after_a_yes(amount, events, outcome, paid):
    ran = run(REFUND, {"find_amount_1": [{"amount": amount}]}, *events)
    assert ran.output == {"outcome": outcome, "amount": amount}
    event = {"type": "PAY", "action": "pay", "text": "x", "amount": amount}
    assert ran.effects == [{"emit": event}] * paid


def test_a_text_goes_back_as_often_as_is_allowed():
    approval = o.Approve(text="ask", revisable=True, rounds=1)
    outline = o.Outline("s", "email", (o.Write(text="reply", name="reply"), approval))
    answers = {"reply_1": ["long"], "ask_2_revise1": ["short"]}
    back = {"type": "REVISE", "text": "cut it"}
    ran = run(outline, answers, back, "APPROVE")
    assert ran.output == {"outcome": "done", "reply": "short"}
    assert ran.prompts[-1]["prompt"] == "email: x\n\nreply: long\n\nfeedback: cut it"
    assert run(outline, answers, back, back).problem.code == "event-not-accepted"


def test_the_gates_see_an_approval_that_can_be_passed_by():
    document, (_, ask, pay) = compile_outline(REFUND), state_names(REFUND)
    document["states"][ask]["after"]["P2D"]["target"] = pay
    del document["states"]["expired"]
    proof = pass_gates(REFUND, document)
    assert (proof.gates, proof.errors[0].code) == (GATES[:4], "property-broken")


def test_the_gates_see_a_threshold_that_is_not_the_outlines():
    document = compile_outline(REFUND)
    document["states"]["ask_2_if"]["choice"][1]["guard"]["value"] = 500
    assert pass_gates(REFUND, document).errors[0].code == "simulation-differs"


def test_a_yes_or_no_needs_no_comparison():
    spam = o.Read(text="judge", fields=(Field("spam", "yes_no"),))
    unless = o.Condition(((o.Test("spam", "==", True),),), negated=True)
    document = compile_outline(o.Outline("s", "email", (spam, o.Act(text="send", when=unless))))
    del document["properties"], document["states"]["failed"]["meta"]
    assert check(machine_of(document), portable=True).findings == []


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ((o.Act(text="pay", when=LARGE),), "no step before"),
        ((AMOUNT, AMOUNT), "cannot be the name"),
        ((o.Stop(text="stop"), o.Act(text="pay")), "no input leads"),
        ((o.Approve(text="ask", revisable=True),), "nothing is written"),
        ((o.Approve(text="ask", expired=(o.Act(text="page"),)),), "how long"),
    ],
)
def test_steps_that_do_not_fit_together_have_a_fault(steps, said):
    assert said in o.Outline("s", "input", steps).faults()[0]
