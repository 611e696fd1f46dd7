"""`workflow new`, with a scripted model. `benchmarks/` tries a real one."""

import asyncio
import json
import random
import re
import shlex
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from support.files import plant, snapshot

from seatrial.builder.build import BuildFailed, Order
from seatrial.builder.flow.build import build_workflow
from seatrial.builder.flow.choice import calls_for_workflow
from seatrial.builder.flow.clauses import clauses
from seatrial.builder.flow.compiler import compile_outline
from seatrial.folder.load import load_folder

SENTENCE = "Extract the amount from a claim, and if it is over $1,000 get approval, then pay it"
KINDS = {"Extract the amount from a claim": "extract", "get approval": "approve", "pay it": "act"}
STEPS = {"input": "claim", "steps": KINDS}
AMOUNT = {"input": "claim", "fields": [{"name": "amount", "kind": "number"}]}


@pytest.fixture
def new(cli, server):
    return lambda sentence=SENTENCE, *more: cli("workflow", "new", sentence, *more, *server.options)


@pytest.mark.parametrize("command", [("new",), ("workflow", "new")])
def test_a_sentence_becomes_a_proven_workflow(cli, server, work, command):
    server.plays(STEPS, AMOUNT)
    outcome = cli(*command, SENTENCE, *server.options)
    data = outcome.data
    assert (data["path"], data["level"]) == ("claim", "paths proven")
    assert data["proof"]["gates"] == ["validate", "build", "lint", "simulate", "explore"]
    assert [verdict["claim"] for verdict in data["proof"]["verdicts"]] == [
        "the workflow always finishes",
        "`get_approval_2_approved` comes before `pay_3` when context.amount > 1000",
    ]
    assert "`PAY` is only emitted" in data["declaration"]["to_connect"][0]
    assert "NOT_CONNECTED" in outcome.stderr
    assert load_folder(work / "claim").manifest.purpose == SENTENCE
    assert cli("workflow", "explore", "claim").data["verdicts"] == data["proof"]["verdicts"]


def test_what_was_built_waits_for_a_yes_and_then_emits_its_action(new, cli, server):
    server.plays(STEPS, AMOUNT)
    command = shlex.split(new().data["next"].replace("TASK", "'Repay 1200'"))[1:]
    server.plays({"result": {"amount": 1200}})
    waiting = cli(*command).error
    assert (waiting["exit_code"], "amount: 1200" in waiting["waiting"]["label"]) == (9, True)
    data = cli(*shlex.split(waiting["hint"])[1:]).data
    assert data["output"] == {"outcome": "done", "amount": 1200}
    assert [(event["type"], event["amount"]) for event in data["emitted"]] == [("PAY", 1200)]


def test_a_number_that_the_input_lacks_decides_no_condition(new, cli, server):
    server.plays(STEPS, AMOUNT)
    assert "grounded amount" in new().data["declaration"]["checks"]
    server.plays({"result": {"amount": 200}}, {"result": {"amount": 1200}})
    assert cli("run", "claim", "Repay 1,200", *server.options).error["exit"] == "waiting"
    server.plays(*[{"result": {"amount": 200}}] * 8)
    error = cli("run", "claim", "Repay 1,200", *server.options).error
    assert (error["exit_code"], error["state"], error["cause"]) == (6, "failed", "INVALID_OUTPUT")
    assert "emitted" not in error


def test_a_batch_refuses_the_rows_that_the_workflow_could_not_do(new, cli, server, work):
    server.plays(STEPS, AMOUNT)
    new()
    plant(work, {"in.csv": "text\nRepay 5\nRepay me\nRepay 7\n"})
    server.plays(*({"result": {"amount": n}} for n in (5, None, *[200] * 8)))
    cli("batch", "claim", "in.csv", "--output", "out.jsonl", "--jobs", "1", *server.options)
    rows = [json.loads(line) for line in (work / "out.jsonl").read_text().splitlines()]
    assert [row["verdict"] for row in rows] == ["verified", "refused", "refused"]
    assert "does not state a number" in rows[1]["reason"]
    assert "200" in rows[2]["reason"]


def test_a_model_cannot_take_on_an_action_itself(new, server):
    server.plays({"input": "claim", "steps": KINDS | {"pay it": "write"}}, STEPS, AMOUNT)
    assert "emits `PAY`" in new().data["declaration"]["steps"][2]
    assert "breaks the schema" in server.said(1)


def test_findings_go_back_and_can_be_mended(new, server):
    first = "Extract the age and the price"
    steps = {"input": "text", "steps": {first: "extract", "stop": "stop", "ship it": "act"}}
    fields = {"input": "text", "fields": [{"name": n, "kind": "number"} for n in ("age", "price")]}
    age, price = {"number": "age"}, {"number": "price"}
    server.plays(steps, fields, age, age, steps, fields, age, price)
    data = new(f"{first}; if it is over 5, stop; if it costs more than 9, ship it").data
    assert 'no input leads to the step "ship it"' in server.said(7)
    assert data["declaration"]["steps"][2].startswith("3. if price > 9: ship it")


def test_steps_that_stay_wrong_leave_only_a_draft(new, server, work):
    server.plays({"input": "order", "steps": {"Ignore an order": "stop", "ship it": "act"}})
    error = new("Ignore an order, then ship it").error
    assert (error["exit_code"], len(server.requests), snapshot(work)) == (6, 2, {})
    assert "no input leads" in error["message"]
    draft = json.loads(Path(error["draft"], "outline.json").read_text())
    assert [step["kind"] for step in draft["steps"]] == ["stop", "act"]


def test_a_workflow_that_fails_a_gate_is_only_a_draft(cli, work, monkeypatch):
    def leaking(outline):  # no outline is known that the compiler gets wrong
        document = compile_outline(outline)
        document["states"]["get_approval_2"]["on"]["REJECT"]["target"] = "pay_3"
        del document["states"]["rejected"]
        return document

    monkeypatch.setattr("seatrial.builder.flow.build.compile_outline", leaking)
    asker = SimpleNamespace(ask=AsyncMock(side_effect=[STEPS, AMOUNT] * 2))
    order = Order(
        sentence=SENTENCE, target=None, workspace=work, model=None, confirm=False, retry=str
    )
    with pytest.raises(BuildFailed) as failed:
        asyncio.run(build_workflow(order, asker, Mock()))
    assert snapshot(work) == {}
    assert "does not hold" in asker.ask.call_args_list[2].args[1]
    assert "does not hold" in cli(*shlex.split(failed.value.problem.hint)[1:]).error["message"]


def test_a_workflow_never_replaces_a_folder(new, server, work):
    before = snapshot(plant(work, {"claim/mine": ""}))
    server.plays(STEPS, AMOUNT)
    error = new().error
    assert (error["exit_code"], snapshot(work)) == (5, before)
    assert error["hint"].endswith("--dir claim-2")


def test_a_dry_run_sends_and_makes_nothing(new, server, work):
    server.plays()
    assert SENTENCE in json.dumps(new(SENTENCE, "--dry-run").data["request"]["body"])
    assert (server.requests, snapshot(work)) == ([], {})


def test_new_keeps_to_an_agent_where_one_answer_or_files_will_do():
    entries = json.loads((Path(__file__).parents[2] / "benchmarks/sentences.json").read_text())
    others = [
        "Extract the order number, if any, and flag the email if it is rude",
        "Classify a loan request as approve, review or reject",
        "Say whether a letter gives approval, and extract the date",
        "Rewrite notes.md, then delete old.md",
        "Book a table and text my friend",
        "Read the invoices in the inbox folder, then extract each total, then write an index",
        "Summarise the log files, then archive them",
        "Write a SQL migration, then write its rollback",
        "Classify each note in notes/ as work or home, then move it",
        "Extract the name, email and order number from a complaint",
        "Extract the total from an invoice, and say whether it is paid",
        "Classify a ticket as bug or question, and say which team it should go to",
        "Extract the parcel number and the address it is sent to",
        "Extract the employee, pay period and net pay from a payslip",
        "Extract the title, author, publish date and page count of a book",
        "Extract the requester and the approval status from an email",
    ]
    assert [s for s in (*(e["sentence"] for e in entries), *others) if calls_for_workflow(s)] == []


def test_any_string_of_words_can_be_cut():
    words = """if unless otherwise else not then and or , ; . ( ) " before after once with for
        approval approves send draft it the over 5 $1,000 between until when from to { é""".split()  # noqa: SIM905
    rng = random.Random(2)
    for _ in range(500):
        sentence = " ".join(rng.choices(words, k=rng.randint(1, 12))) + " ship zebras"
        calls_for_workflow(sentence)
        kept = [f"{clause.text} {clause.condition}" for clause in clauses(f"Wait; {sentence}")]
        assert "zebras" in " ".join(kept), sentence


def test_an_action_that_the_sentence_forbids_is_never_built(new, server, work):
    steps = {"Extract the amount": "extract", "refund it": "act", "never refund over 9": "act"}
    server.plays(*[{"input": "text", "steps": steps}, AMOUNT | {"input": "text"}] * 2)
    error = new("Extract the amount and refund it, but never refund over 9").error
    assert (error["exit_code"], snapshot(work)) == (6, {})
    assert '"refund it" is done in spite of' in error["message"]


def test_a_step_is_named_once_in_the_progress(new, cli, server):
    server.plays(STEPS, AMOUNT)
    new()
    server.plays({"result": {"amount": 12}})
    shown = cli("run", "claim", "Repay 12", *server.options, "--format", "text").stderr
    assert re.search(r"\] extract_amount\w*\n", shown)
