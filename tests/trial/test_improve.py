import json
import random

import pytest
from support.agent_folders import SUPPORT
from support.files import plant, snapshot
from support.scripted_model import Reply, error

from seatrial.builder.improvement import divide
from seatrial.folder.format import Case, Work
from seatrial.store.home import state_folder

RULE = "A crash is always a bug."
CASES = {
    f"cases/{n}.json": json.dumps(
        {
            "input": f"Order K-{n} crashed the whole app when I tried to pay for it",
            "reference": {"output": {"label": "bug", "order": f"K-{n}"}},
        }
    )
    for n in range(6)
}


def model(helped):
    """It labels rightly where it has the rule, and `helped` holds of the case."""

    def reply(request):
        system, task = (message["content"] for message in request["messages"][:2])
        if system.startswith("You improve"):
            return {"rules": [RULE]}
        order = task.split()[1]
        return {"label": "bug" if helped(RULE in system, order[2:]) else "billing", "order": order}

    return reply


@pytest.fixture
def improve(cli, server, work):
    plant(work / "a", {n: text for n, text in SUPPORT.items() if "cases" not in n} | CASES)
    return lambda *more: cli("improve", "a", *server.options, *more)


def test_a_rule_that_helps_is_kept_and_scored_on_cases_that_nothing_saw(improve, cli, server, work):
    server.plays(model(lambda has_rule, case: has_rule))
    before, data = snapshot(work / "a"), improve().data
    assert (data["before"]["right"]["count"], data["after"]["right"]["count"]) == (0, 2)
    after = snapshot(work / "a")
    assert {name for name in after if after[name] != before.get(name)} == {
        "instructions.md",
        "evidence.json",
    }
    assert (work / "a/instructions.md").read_text().endswith(f"Copy the order.\n\n- {RULE}\n")
    (asked,) = (r for r in server.requests if r["messages"][0]["content"].startswith("You improve"))
    shown = [n for n in "012345" if f"K-{n}" in json.dumps(asked)]
    assert shown == data["parts"]["learn"]
    cli("check", "a", "--record")
    later = cli("trial", "a", "--no-plain", *server.options).data
    assert [attempt["case"] for attempt in later["attempts"]] == data["parts"]["report"]


@pytest.mark.slow
@pytest.mark.parametrize("answered", [1, 3, 12])
def test_what_was_cut_short_goes_on_and_pays_for_no_run_twice(improve, server, answered):
    helpful = model(lambda has_rule, case: has_rule)

    def paid(request):
        return Reply(json.dumps(helpful(request)), usage=(100_000, 0))

    server.plays(*[paid] * answered, error(401))
    assert improve("--price", "1,1", "--jobs", "1").status == 8
    server.plays(paid)
    outcome = improve("--price", "1,1")
    assert answered + len(server.requests) == 13
    assert outcome.data["cost"]["usd"] == pytest.approx(1.3, abs=0.01)
    assert outcome.data["after"]["right"]["count"] == 2 and "TRIAL_RESUMED" in outcome.stderr
    assert not list((state_folder() / "trials").iterdir())


def test_a_rule_that_harms_other_cases_is_dropped(improve, server, work):
    learn = improve("--dry-run").data["actions"][0]
    server.plays(model(lambda has_rule, case: has_rule == (case in learn)))
    before, data = snapshot(work / "a"), improve("--rounds", "1").data
    assert not data["changed"] and snapshot(work / "a") == before
    assert data["revisions"][0]["why"] == "worse on other cases: right 2 to 0, wrong 0 to 2, of 2"


def test_a_rule_that_changes_nothing_is_dropped(improve, server):
    server.plays(model(lambda has_rule, case: False))
    assert [revision["kept"] for revision in improve().data["revisions"]] == [False, False]


def test_an_edit_made_meanwhile_is_not_overwritten(improve, server, work):
    def editing(has_rule, case):
        (work / "a/instructions.md").write_text("Mine.")
        return has_rule

    server.plays(model(editing))
    failed = improve().error
    assert (failed["code"], (work / "a/instructions.md").read_text()) == ("CONFLICT", "Mine.")


def test_damaged_evidence_does_not_make_seen_cases_unseen(improve, cli, server, work):
    damaged = plant(work / "a", {"evidence.json": "<<<<<<< HEAD\n{}"}) / "evidence.json"
    for outcome in (improve(), cli("trial", "a", *server.options), cli("check", "a", "--record")):
        assert outcome.error["code"] == "INVALID_AGENT"
    assert damaged.read_text().startswith("<") and not server.requests


def test_too_few_cases_are_refused_before_any_call(cli, server, work):
    plant(work / "a", SUPPORT)
    assert "three different cases" in cli("improve", "a", *server.options).error["message"]
    assert not server.requests


def test_the_parts_share_no_input_and_report_on_no_seen_case():
    chance = random.Random(3)
    for _ in range(100):
        inputs = [f"t{chance.randrange(12)}" for _ in range(chance.randint(1, 15))]
        cases = {str(n): Case(input=text, reference=Work()) for n, text in enumerate(inputs)}
        seen = [name for name, case in cases.items() if case.input < "t3"]
        if (parts := divide(cases, seen)) is None:
            assert len(set(inputs)) < 3 or len(seen) == len(cases)
            continue
        groups = [parts.learn, parts.choose, parts.report]
        assert all(groups) and sorted(sum(groups, ())) == sorted(cases)
        assert sum(len({cases[name].input for name in group}) for group in groups) == len(
            set(inputs)
        )
        assert set(seen).isdisjoint(parts.report)


@pytest.mark.slow
def test_what_a_hidden_test_prints_reaches_no_model(improve, server, work, any_backend):
    truth = {"run": 'grep -q bug "$SEATRIAL_ANSWER" || { echo hush; exit 1; }'}
    plant(work / "a", {n: json.dumps(json.loads(c) | {"truth": truth}) for n, c in CASES.items()})
    server.plays(model(lambda has_rule, case: has_rule))
    assert improve().data["changed"] and "hush" not in json.dumps(server.requests)


def test_a_seen_case_measures_nothing(improve, cli, server):
    server.plays(model(lambda has_rule, case: has_rule))
    seen = improve().data["parts"]["learn"][0]
    data = cli("trial", "a", "--case", seen, *server.options).data
    assert data["level"] == "checker proven" and seen not in data["seen"]


@pytest.mark.slow
def test_a_revision_that_cannot_be_written_is_not_paid_for_twice(improve, server, work):
    evidence = work / "a/evidence.json"

    def obstructing(has_rule, case):
        evidence.mkdir(exist_ok=True)
        return has_rule

    server.plays(model(obstructing))
    assert improve().error and RULE not in (work / "a/instructions.md").read_text()
    paid = len(server.requests)
    evidence.rmdir()
    assert improve().data["changed"] and len(server.requests) == paid
