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
from seatrial.builder.flow.declaration import condition_text
from seatrial.builder.flow.drafting import ask_outline
from seatrial.builder.flow.gates import pass_gates
from seatrial.builder.flow.omissions import omissions
from seatrial.builder.flow.verbs import verb_of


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
    ],
)
def test_a_sentence_is_read_as_its_steps(case):
    sentence, steps = case.split(" => ")
    outline = asyncio.run(ask_outline(sentence, Model()))
    assert ", ".join(map(brief, outline.steps)) == steps
    assert outline.faults() + omissions(outline) == []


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
