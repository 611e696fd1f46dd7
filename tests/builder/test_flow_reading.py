"""The order, conditions and numbers that code reads off a sentence, whatever the model says."""

import asyncio
import random

import pytest

from seatrial.builder.answer.contract import Field
from seatrial.builder.asker import Unanswered
from seatrial.builder.flow import amounts
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.choice import calls_for_workflow
from seatrial.builder.flow.clauses import occasion
from seatrial.builder.flow.compiler import compile_outline
from seatrial.builder.flow.conditions import stated
from seatrial.builder.flow.declaration import condition_text, declare
from seatrial.builder.flow.drafting import ask_outline
from seatrial.builder.flow.gates import pass_gates
from seatrial.builder.flow.omissions import contradictions, omissions
from seatrial.builder.flow.verbs import verb_of
from seatrial.folder.format import Manifest


class Model:
    """It takes the last kind that is offered, and finds the labels red and blue, or a number."""

    async def ask(self, topic, question, schema, lint=None):
        if topic == "flow_steps":
            offered = schema["properties"]["steps"]["properties"]
            return {"input": "text", "steps": {k: v["enum"][-1] for k, v in offered.items()}}
        if topic == "flow_number":
            return {"number": "n"}
        labels = {"name": "c", "kind": "choice", "options": ["red", "blue"]}
        field = labels if "red or blue" in question else {"name": "n", "kind": "number"}
        return {"input": "text", "fields": [field]}


def brief(step):
    said = verb_of(step.text) if isinstance(step, o.Act) else type(step).__name__
    if isinstance(step, o.Approve):
        more = [step.deadline, step.revisable and f"revise {step.rounds}"]
        more += [f"{k} {brief(s)}" for k in ("rejected", "expired") for s in getattr(step, k)]
        said += "".join(f" [{each}]" for each in more if each)
    return f"{said} {condition_text(step.when)}" if step.when else said


@pytest.mark.parametrize(
    "case",
    [
        "Extract the sum, and if it is over 9 get approval, then pay"
        " => Read, Approve if n > 9, pay",
        "Pay an invoice, with approval if it is over 9 => Read, Approve if n > 9, pay",
        "Before paying a claim over 9, get approval => Read, Approve if n > 9, pay",
        "Pay a claim, but only after a manager has signed off => Approve, pay",
        "Refund it if it is under 9, otherwise get approval first"
        " => Read, refund if n < 9, Approve unless n < 9, refund unless n < 9",
        "Pay claims under 9; for claims of 9 or more get approval before paying"
        " => Read, pay if n < 9, Approve if n >= 9, pay unless n < 9",
        "Decline a loan if it is over 9; otherwise get approval, then issue it"
        " => Read, decline if n > 9, Approve unless n > 9, issue unless n > 9",
        "Approve claims under 9 automatically, send the rest for approval, then pay"
        " => Read, approve if n < 9, Approve unless n < 9, pay",
        "Draft a post and publish it if the editor approves within 4 hours"
        " => Write, Approve [PT4H], publish",
        "Draft an answer, get approval, then reply to the customer => Write, Approve, reply",
        "Answer a question and create a follow-up task => Write, create",
        "Read a customer review, and archive it => archive",
        "Book a trip, asking a manager first when it is above 9 => Read, Approve if n > 9, book",
        "Draft a note that a manager must approve before it is sent => Write, Approve, it",
        "Draft a post for approval, and publish it => Write, Approve, publish",
        "Draft a post, get approval; if approved, send it, and if not, rewrite it, at most twice"
        " => Write, Approve [revise 2], send",
        "Get approval, then ship it; if rejected, notify me; if nobody answers in a day, page Ann"
        " => Approve [P1D] [rejected notify] [expired page], ship",
        "Get approval from legal and then from the CEO, and post it => Approve, Approve, post",
        "Sort it as red or blue, send reds to Ann and blues to Bob, and finally log it"
        " => Read, send if c is red, send if c is blue, log",
        "Sort it as red or blue, draft a note for red ones and send it after a person confirms"
        " => Read, Write if c is red, Approve if c is red, send if c is red",
        "Sort it as red or blue; if red, draft a warning, otherwise draft a greeting, then send it"
        " => Read, Write if c is red, Write unless c is red, send",
        "Sort it as red or blue and notify the red team => Read, notify",
        "If a message is spam, ignore it; otherwise archive it"
        " => Read, Stop if message_spam, archive unless message_spam",
        "Extract the name, email and order number, write a reply in under 50 words, wait 3 days,"
        " then send it => Read, Write, Wait, send",
        "Draft a reply and send it after 3 days => Write, Wait, send",
        "Draft a reply, and after 2 days send it => Write, Wait, send",
        "Draft a reply, never mention prices, and send it => Write, send",
        "Publish it if the editor and the lawyer approve => Approve, publish",
        "Pay it if it is under 9, but get approval first => Read, Approve if n < 9, pay if n < 9",
        "If it is over 9, pay it, but get approval first => Read, Approve if n > 9, pay if n > 9",
        "Draft a contract, get approval, then send it back to the client => Write, Approve, send",
        "Draft a post, get approval, then summarise the background => Write, Approve, Write",
        "Draft a post, get approval, and if she wants changes go back to the draft; then send it"
        " => Write, Approve [revise None], send",
        "Draft a note and send it to Ann, not Bob => Write, send",
        "Draft a post, get approval, then post it twice => Write, Approve, post",
        "Draft a post, get approval; if rejected, send it back => Write, Approve [revise None]",
        "Get approval, then pay it; if rejected or nobody answers in 2 days, notify Ann"
        " => Approve [P2D] [rejected notify] [expired notify], pay",
    ],
)
def test_a_sentence_is_read_as_its_steps(case):
    sentence, steps = case.split(" => ")
    outline = asyncio.run(ask_outline(sentence, Model()))
    assert ", ".join(map(brief, outline.steps)) == steps
    assert outline.faults() + omissions(outline) + contradictions(outline) == []


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("over $5,000.50", [(">", 5000.5)]),
        ("no more than ten", [("<=", 10)]),
        ("at least 2.5k", [(">=", 2500)]),
        ("above a thousand", [(">", 1000)]),
        ("75 euros or less", [("<=", 75)]),
        ("below -5", [("<", -5)]),
        ("between 1 and 15%", [(">=", 1), ("<=", 15)]),
        ("in under 100 words", []),
        ("over twenty-five", []),
        ("over 1,5", []),
        ("over two hundred and fifty", []),
        ("over 2 billion", []),
        ("over 5 000", []),
        ("over 2.500", []),
        ("over 0.250", [(">", 0.25)]),
        ("greater than or equal to 7", [(">=", 7)]),
        ("equal to or under 7", [("<=", 7)]),
    ],
)
def test_a_threshold_is_read_exactly_or_not_at_all(text, bounds):
    assert [bound for each in amounts.comparisons(text) for bound in each.bounds] == bounds


def test_a_step_that_names_no_fields_gets_none_invented():
    first = asyncio.run(ask_outline("Triage a refund request, then pay", Model())).steps[0]
    assert [(field.name, field.kind) for field in first.fields] == [("assessment", "text")]


def test_a_lost_approval_or_threshold_is_a_fault():
    outline = o.Outline("Pay it, with approval over 500", "text", (o.Act(text="Pay it"),))
    assert omissions(outline) == [
        "the sentence asks for a person's approval, and no step does",
        'no step depends on "over 500"',
    ]


def test_a_threshold_that_cannot_be_read_is_a_fault():
    outline = asyncio.run(ask_outline("Pay claims under 1,5", Model()))
    assert omissions(outline) == ['"under 1,5" cannot be read; write it in plain digits']


@pytest.mark.slow
def test_any_row_of_words_is_refused_or_passes_every_gate():
    words = """if unless otherwise else not then and or , , , ; . ( ) " before after once with for
        approval get_approval approved rejected send pay draft extract wait stop it the over_5
        under_$1,000 sort_it_as_red_or_blue red revise until nobody_answers in_2_days when from
        to { é the_rest first""".split()  # noqa: SIM905
    rng, passed = random.Random(2), 0

    async def attempt(sentence):
        calls_for_workflow(sentence)
        try:
            return await ask_outline(sentence, Model())
        except Unanswered:
            return None

    for _ in range(300):
        sentence = " ".join(rng.choices(words, k=rng.randint(2, 14))).replace("_", " ")
        outline = asyncio.run(attempt(sentence))
        if outline and not outline.faults() + omissions(outline):
            passed += 1
            assert pass_gates(outline, compile_outline(outline)).errors == [], sentence
    assert passed > 100


def test_an_occasion_is_told_from_a_condition():
    assert occasion("When an invoice is received, pay it") == "When an invoice is received"
    assert occasion("Every morning, send a report") == "Every morning"
    assert occasion("When an invoice is late, send a reminder") is None


def steps_of(sentence):
    outline = asyncio.run(ask_outline(sentence, Model()))
    assert not outline.faults() and not omissions(outline)
    return outline.steps


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("it is not at least 9", "if n < 9"),
        ("it does not reach 9", "if n < 9"),
        ("it does not cost more than 9", "if n <= 9"),
        ("it doesn\u2019t go over 9", "if n <= 9"),
        ("it is not over 9", "if n <= 9"),
        ("it isn\u2019t red", "if c is not red"),
        ("it is not marked as red", "if c is not red"),
        ("it is anything other than red", "if c is not red"),
        ("it is anything but red", "if c is not red"),
        ("it is not red and is over 9", "if c is not red and n > 9"),
        ("it is not obviously red", "if not_obviously_red"),
    ],
)
def test_a_denial_is_never_lost(words, meant):
    steps = steps_of(f"Sort it as red or blue; if {words}, archive it")
    assert condition_text(steps[-1].when) == meant


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("if it is not a bug or a question", "if c is not bug and c is not question"),
        ("for all except bugs and questions", "if c is not bug and c is not question"),
        ("if it is not a bug but a question", "if c is not bug and c is question"),
        ("if it is not a bug or it is spam", "if c is not bug or c is spam"),
    ],
)
def test_a_denial_covers_its_whole_list(words, meant):
    fields = [Field("c", "choice", ("bug", "question", "spam"))]
    assert condition_text(asyncio.run(stated(words, fields, None, None))) == meant


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("twenty-four hours", "PT24H"),
        ("forty eight hours", "PT48H"),
        ("seventy-two hours", "PT72H"),
        ("sixteen days", "P16D"),
        ("a week", "P1W"),
        ("1.5 hours", "PT1.5H"),
    ],
)
def test_a_deadline_is_read_whole(words, meant):
    assert steps_of(f"Get approval within {words}, then pay it")[0].deadline == meant


@pytest.mark.parametrize(
    "time",
    [
        *("a month", "1 hour 30 minutes", "an hour and a half", "half an hour", "48h"),
        *("1,5 days", "2-3 days", "two and a half days", "a hundred and twenty minutes"),
    ],
)
@pytest.mark.parametrize("sentence", ["Get approval within {}, then pay", "Wait {}, then pay"])
def test_a_time_that_cannot_be_read_is_refused(sentence, time):
    with pytest.raises(Unanswered, match="cannot be read"):
        steps_of(sentence.format(time))


def test_a_denied_range_is_refused():
    with pytest.raises(Unanswered, match="denies a range"):
        steps_of("Extract the sum, and if it is not between 5 and 9 get approval, then pay")


@pytest.mark.parametrize("amount", ["2 dozen", "5 grand", "5 k", "3 bn"])
def test_a_multiple_is_not_taken_for_its_count(amount):
    assert not amounts.comparisons(f"over {amount}") and amounts.unread(f"over {amount}")


def test_a_denial_in_the_step_itself_is_read():
    steps = steps_of("Extract the sum, and pay claims that are not priced over 9")
    assert condition_text(steps[-1].when) == "if n <= 9"


@pytest.mark.parametrize(
    ("sentence", "meant"),
    [
        (
            "If it is over 90 escalate it, else if it is over 9 notify Ann, otherwise pay it",
            {5: ["pay"], 50: ["notify"], 95: ["escalate"]},
        ),
        (
            "If it is under 9, pay it; otherwise, if it is under 90, notify Ann",
            {5: ["pay"], 50: ["notify"], 95: []},
        ),
        (
            "Pay it unless it is over 9; otherwise escalate it if it is over 90; otherwise log it",
            {5: ["pay"], 50: ["log"], 95: ["escalate"]},
        ),
        ("Pay it, except when it is over 9", {9: ["pay"], 10: []}),
        ("Pay it, but not if it is over 9", {9: ["pay"], 10: []}),
        ("Pay all claims except those over 9", {9: ["pay"], 10: []}),
        ("Pay it if it is neither over 90 nor under 9", {5: [], 50: ["pay"], 95: []}),
    ],
)
def test_each_amount_sets_off_only_its_own_action(sentence, meant):
    acts = [step for step in steps_of(sentence) if isinstance(step, o.Act)]
    done = {n: [verb_of(act.text) for act in acts if act.when.holds({"n": n})] for n in meant}
    assert done == meant


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("Pay it if it is under 9 and a manager approves", "mixes an approval"),
        ("Get approval; if approved and it is urgent, page Ann", "mixes an approval"),
        ("Get approval; if approved, pay it; else if it is over 9, page Ann", "follows a refusal"),
        ("Pay it, but never without approval", "must not happen"),
        ("Draft a reply and don't send it until it is approved", "must not happen"),
        ("Extract the sum; claims over 9 cannot be paid without approval", "must not happen"),
        ("Pay claims under 9 that are not duplicates", "denies is unclear"),
    ],
)
def test_a_condition_that_would_be_lost_is_refused(sentence, reason):
    with pytest.raises(Unanswered, match=reason):
        steps_of(sentence)


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("Refund it, but never refund claims over 9", "in spite of"),
        ("Pay it, but do not pay it if it is over 9", "in spite of"),
        ("Pay it if it is under 90, but get approval first if it is over 9", "twice"),
    ],
)
def test_an_action_against_the_sentence_is_a_fault(sentence, fault):
    [found] = contradictions(o.Outline(sentence, "text", steps_of(sentence)))
    assert fault in found


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("Draft a reply, check if it is polite, and revise until it is", "until it is"),
        ("Draft a note and send it every 3 days", "every 3 days"),
        ("Draft a note and send it in 2 days", "in 2 days"),
        ("Get approval from legal and finance, then pay", "Get approval from legal and finance"),
    ],
)
def test_what_a_workflow_cannot_do_is_declared(sentence, words):
    outline = o.Outline(sentence, "text", steps_of(sentence))
    [said] = declare(outline, Manifest(format=1, name="a", purpose="b"), "m").left_out
    assert said.startswith(f'"{words}": ')


def test_a_threshold_on_another_thing_gets_a_number_of_its_own():
    class Naming(Model):
        async def ask(self, topic, *more):
            return {"number": "age"} if topic == "flow_number" else await super().ask(topic, *more)

    sentence = "Extract the price, and if the customer is older than 65 send a voucher"
    assert (
        condition_text(asyncio.run(ask_outline(sentence, Naming())).steps[-1].when) == "if age > 65"
    )


def test_one_action_under_an_approval_calls_for_a_workflow():
    assert calls_for_workflow("Pay an invoice if a manager approves")
