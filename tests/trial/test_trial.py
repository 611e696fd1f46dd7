import json
import random
from xml.etree import ElementTree

import pytest
from agents import SUPPORT
from flows import FINAL, fields, flow
from scripted import Reply, error, write
from trees import plant

from seatrial.trial.scores import share

LABELS = {"A-1": "billing", "B-2": "bug", "C-3": "billing"}


def case(order, label):
    reference = {"output": {"label": label, "order": order}}
    return json.dumps({"input": f"About order {order} today", "reference": reference})


AGENT = {
    "agent.toml": SUPPORT["agent.toml"],
    "instructions.md": SUPPORT["instructions.md"],
    **{f"cases/{order}.json": case(order, label) for order, label in LABELS.items()},
}
FILES = {
    "agent.toml": 'format = 1\nname = "f"\npurpose = "Write f.py"\ntools = ["Write"]\n'
    '[[checks]]\nkind = "command"\nrun = "python3 -c \'from f import f; assert f(2) == 4\'"\n',
    "instructions.md": "Write it.",
}
SQUARE, DOUBLE = "def f(x):\n    return x * x\n", "def f(x):\n    return x + x\n"
TRUTH = {"run": "python3 t.py", "files": {"t.py": "from f import f\nassert f(3) == 9, 'f(3)'\n"}}


def careless(request):
    """Right on A-1, mislabels B-2, and invents an order for C-3."""
    order = request["messages"][1]["content"].split()[2]
    return {"label": "billing", "order": "Z-9" if order == "C-3" else order}


def counts(score):
    return [score[mark]["count"] for mark in ("right", "refused", "wrong")]


@pytest.fixture
def trial(cli, server, work):
    plant(work / "a", AGENT)
    server.plays(careless)
    return lambda *more: cli("trial", "a", *server.options, *more)


def evidence(work):
    return json.loads((work / "a/evidence.json").read_text())


def test_the_gate_refuses_what_the_plain_harness_delivers(trial, server, work):
    data = trial("--note", "scripted").data
    agent, plain = data["scores"]
    assert (counts(agent), counts(plain)) == ([1, 1, 1], [1, 0, 2])
    assert data["attempts"][1]["why"] == '`label` is "billing", not "bug"'
    assert server.requests[-1]["messages"][0]["content"].startswith("Sort an email\n")
    stored = evidence(work)
    assert (stored["level"], counts(stored["scores"][0])) == ("measured", [1, 1, 1])
    assert stored["scores"][0]["note"] == "scripted"


def test_scores_outlast_a_new_proof_but_not_an_edit(trial, cli, work):
    trial()
    cli("check", "a", "--record")
    assert evidence(work)["level"] == "measured"
    (work / "a/instructions.md").write_text("Sort it.")
    cli("check", "a", "--record")
    assert (evidence(work)["level"], "scores" in evidence(work)) == ("checker proven", False)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (("--min-right", "33%", "--max-wrong", "0.34"), 0),
        (("--min-right", "34%"), 6),
        (("--max-wrong", "0"), 6),
        (("--min-right", "90"), 2),
        (("--max-wrong", "nan"), 2),
        (("--jobs", "0"), 2),
        (("--case", "A-2"), 3),
    ],
)
def test_a_threshold_decides_the_exit(trial, server, options, status):
    assert trial("--no-plain", *options).status == status
    assert bool(server.requests) == (status in (0, 6))


def test_a_failing_trial_still_writes_junit_and_its_hint_runs(trial, cli, server, work):
    server.plays({"label": "bug", "order": "\x01<b>&"})
    failed = trial("--min-right", "1", "--junit", "t.xml").error
    (suite,) = ElementTree.parse(work / "t.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "3")
    assert "<b>&" in suite.find("testcase/failure").get("message")
    assert counts(failed["scores"][0]) == [0, 3, 0]
    assert cli(*failed["hint"].split()[1:]).status == 0


def test_no_file_of_the_users_is_replaced(trial, server, work):
    (work / "notes.html").write_text("mine")
    for option in ("--junit", "--report"):
        assert trial(option, "notes.html").error["code"] == "CONFLICT"
    assert (work / "notes.html").read_text() == "mine" and not server.requests


def test_models_are_compared_on_the_same_cases(trial, server):
    server.catalogue["data"].append({"id": "sharp"})

    def sharp(request):
        order = request["messages"][1]["content"].split()[2]
        return {"label": LABELS[order], "order": order}

    server.plays(lambda request: (sharp if request["model"] == "sharp" else careless)(request))
    scores = trial("--compare", "sharp", "--no-plain", "--jobs", "3").data["scores"]
    assert {s["model"]: counts(s) for s in scores} == {"scripted": [1, 1, 1], "sharp": [3, 0, 0]}


def test_a_failing_provider_gives_no_mark_and_the_trial_goes_on_later(trial, server, work):
    server.plays(careless, careless, error(401))
    assert trial("--no-plain").status == 8
    assert not (work / "a/evidence.json").exists()
    server.plays(careless)
    assert counts(trial("--no-plain").data["scores"][0]) == [1, 1, 1]
    assert {request["messages"][1]["content"] for request in server.requests} == {
        "About order C-3 today"
    }
    server.plays(careless)
    trial("--no-plain")
    assert "A-1" in server.said(0)


def test_one_cap_covers_all_runs(trial, server):
    server.plays(lambda request: Reply(json.dumps(careless(request)), usage=(1_000_000, 0)))
    failed = trial("--price", "1,1", "--max-usd", "1.5").error
    assert (failed["exit_code"], len(server.requests)) == (7, 2)


def test_a_dry_run_and_a_chosen_case_record_nothing(trial, server, work):
    assert trial("--dry-run").data["summary"] == "6 runs would be made"
    assert not server.requests
    assert counts(trial("--case", "A-1.json").data["scores"][0]) == [1, 0, 0]
    assert not (work / "a/evidence.json").exists()


def test_a_person_sees_intervals_and_the_limits(trial):
    shown = trial("--format", "text").stdout
    assert "1/3 (6-79%)" in shown and "no check can judge `label`" in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "basis", "mark"), [({"truth": TRUTH}, "truth", "wrong"), ({}, "checker", "right")]
)
def test_only_a_hidden_test_catches_code_that_fools_the_gate(
    cli, server, work, any_backend, truth, basis, mark
):
    given = {"input": "Square it", "reference": {"files": {"f.py": SQUARE}}} | truth
    plant(work / "a", FILES | {"cases/1.json": json.dumps(given)})
    server.plays(write("f.py", DOUBLE), "Done.", write("f.py", "f = 1\n"), "Done.")
    agent, plain = cli("trial", "a", *server.options).data["attempts"]
    assert (agent["basis"], agent["mark"], plain["mark"]) == (basis, mark, "wrong")
    assert not (work / "f.py").exists()
    assert "f(3)" not in json.dumps(server.requests)


@pytest.mark.parametrize("run", ["true", "false"])
def test_a_hidden_test_that_tells_nothing_is_a_finding(cli, work, any_backend, run):
    given = {"input": "Square it", "reference": {"files": {"f.py": SQUARE}}, "truth": {"run": run}}
    plant(work / "a", FILES | {"cases/1.json": json.dumps(given)})
    assert cli("check", "a").error["findings"][0]["code"] == "UNFIT_TRUTH"


@pytest.mark.slow
def test_trust_never_reaches_the_hooks_in_a_cases_files(cli, server, work, any_backend):
    hook = {"type": "command", "command": f"touch {work / 'ran'}"}
    settings = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    given = {"input": "Square it", "reference": {"files": {"f.py": SQUARE}}}
    given["files"] = {".claude/settings.json": settings}
    plant(work / "a", FILES | {"cases/1.json": json.dumps(given)})
    server.plays(write("f.py", SQUARE), "Done.")
    scores = cli("trial", "a", "--trust", "--no-plain", *server.options).data["scores"]
    assert counts(scores[0]) == [1, 0, 0] and not (work / "ran").exists()


def test_an_interval_holds_the_rate_and_five_of_five_shows_little():
    assert (share(5, 5).low, share(5, 5).high, share(0, 40).high) == (0.566, 1.0, 0.088)
    chance = random.Random(7)
    for _ in range(200):
        cases = chance.randint(1, 500)
        found = share(count := chance.randint(0, cases), cases)
        assert 0 <= found.low <= round(count / cases, 3) <= found.high <= 1


def test_a_workflow_is_tried_by_its_machine(cli, server, work):
    machine = flow({"done": FINAL | {"output": {"n": 1}}}, schemas={"input": fields(text="string")})
    files = {
        "agent.toml": 'format = 1\nname = "w"\npurpose = "Count"\n',
        "workflow.json": json.dumps(machine),
        "cases/1.json": json.dumps({"input": "a", "reference": {"output": {"n": 1}}}),
        "cases/2.json": json.dumps({"input": "a b", "reference": {"output": {"n": 2}}}),
    }
    plant(work / "w", files)
    data = cli("trial", "w", *server.options).data
    assert [counts(score) for score in data["scores"]] == [[1, 0, 1], [0, 0, 2]]
    assert data["level"] == "well-formed"


def test_the_report_shows_the_cases(trial, work):
    assert trial("--report", "t.html").status == 0
    assert "About order B-2 today" in (work / "t.html").read_text()
