import json
import random
from xml.etree import ElementTree

import pytest
from support.agent_folders import SUPPORT
from support.files import plant
from support.scripted_model import Reply, error, write
from support.workflows import FINAL, fields, flow, job

from seatrial.trial import bench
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
    assert "TypeError" in plain["why"]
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


def files_case(work, agent=FILES, **more):
    given = {"input": "Square it", "reference": {"files": {"f.py": SQUARE}}} | more
    plant(work / "a", agent | {"cases/1.json": json.dumps(given)})


def test_a_hidden_tests_files_stay_inside_the_workspace(cli, work, any_backend):
    (mine := work / "mine.txt").write_text("mine")
    files_case(work, truth=TRUTH | {"files": TRUTH["files"] | {str(mine): "lost"}})
    outcome = cli("check", "a")
    assert mine.read_text() == "mine" and outcome.error["code"] == "INVALID_AGENT"


@pytest.mark.slow
def test_a_hidden_test_is_tried_even_where_there_is_no_check(cli, work, any_backend):
    unchecked = FILES | {"agent.toml": FILES["agent.toml"].partition("[[checks]]")[0]}
    files_case(work, unchecked, truth={"run": "true"})
    assert cli("check", "a").error["findings"][0]["code"] == "UNFIT_TRUTH"


def test_work_may_put_a_file_where_a_folder_was(work):
    bench.plant(work, {"d/old": "x"})
    bench.plant(work, {"d": "now a file", "d/old": None})
    assert (work / "d").read_text() == "now a file"


@pytest.mark.slow
def test_a_threshold_that_cannot_be_missed_is_a_warning(cli, server, work, any_backend):
    files_case(work)
    server.plays(write("f.py", DOUBLE), "Done.")
    outcome = cli("trial", "a", "--no-plain", "--max-wrong", "0", *server.options)
    assert outcome.status == 0 and "ONLY_OWN_CHECKS" in outcome.stderr


def test_a_test_runners_settings_are_no_junit_report(trial, work):
    (work / "phpunit.xml").write_text(settings := "<phpunit><testsuites/></phpunit>")
    assert trial("--junit", "phpunit.xml").error["code"] == "CONFLICT"
    assert (work / "phpunit.xml").read_text() == settings
    assert [trial("--junit", "t.xml", "--no-plain").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["t.html", "a/evidence.json", "a/cases/t.xml"])
def test_junit_goes_over_nothing_else_that_the_trial_needs(trial, server, name):
    assert trial("--report", "t.html", "--junit", name).status == 2 and not server.requests


def test_what_an_unmarked_run_spent_counts_when_the_trial_goes_on(trial, server):
    server.plays(Reply('{"label": "bug", "order": "Z-9"}', usage=(1_000_000, 0)))
    capped = ("--no-plain", "--price", "1,1", "--max-usd")
    assert [trial(*capped, "0.5").status for _ in range(2)] == [7, 7]
    assert len(server.requests) == 1
    assert "$1.0000 is spent" in trial(*capped, "0.5").error["details"]
    server.plays(lambda request: Reply(json.dumps(careless(request)), usage=(0, 0)))
    assert trial(*capped, "2").data["cost"]["usd"] >= 1


def test_no_other_model_earns_a_models_score(trial, server, work):
    server.catalogue["data"].append({"id": "spare"})
    server.plays(lambda r: careless(r) if r["model"] == "spare" else error(402))
    assert trial("--no-plain", "--fallback-model", "spare").status == 8
    assert not (work / "a/evidence.json").exists()


@pytest.mark.slow
def test_workflows_that_run_together_share_the_cap(cli, server, work):
    steps = {f"s{n}": job(f"s{n + 1}", "s9", "ask", input={}) for n in range(9)}
    machine = flow(steps | {"s9": FINAL}, actors={}, schemas={"input": fields(text="string")})
    shapes = {"input": {"type": "object"}, "output": {"type": "string"}}
    machine["requests"] = {"ask": {"model": "default", "prompt": "Say a word", **shapes}}
    given = ({"input": text, "reference": {"output": "x"}} for text in "abc")
    files = {f"cases/{n}.json": json.dumps(each) for n, each in enumerate(given)}
    files["agent.toml"] = 'format = 1\nname = "w"\npurpose = "Talk"\n'
    plant(work / "w", files | {"workflow.json": json.dumps(machine)})
    server.plays(Reply('{"output": "word"}', usage=(1_000_000, 0)))
    options = ("--jobs", "3", "--price", "1,1", "--max-usd", "4", *server.options)
    outcome = cli("trial", "w", *options)
    assert outcome.status == 7, outcome.error
    assert len(server.requests) <= 4 + 2  # the cap, and the calls in flight


@pytest.mark.slow
def test_a_subagent_stops_when_other_runs_have_spent_the_cap(cli, server, work):
    manifest = 'format = 1\nname = "d"\npurpose = "Ask"\ntools = ["Delegate", "List"]\n'
    given = ({"input": text, "reference": {"output": "x"}} for text in "abcd")
    files = {f"cases/{n}.json": json.dumps(each) for n, each in enumerate(given)}
    plant(work / "d", files | {"agent.toml": manifest, "instructions.md": "Delegate."})
    paid = []

    def reply(request):
        if "Delegate" in json.dumps(request["tools"]):
            return Reply(calls=[("Delegate", '{"task": "look"}')], usage=(0, 0))
        paid.append(request)
        return Reply(calls=[("List", json.dumps({"path": "./" * len(paid)}))], usage=(10**6, 0))

    server.plays(reply)
    options = ("--jobs", "4", "--price", "1,1", "--max-usd", "5", *server.options)
    assert cli("trial", "d", *options).status == 7
    assert 5 <= len(paid) <= 5 + 3  # the cap, and the calls in flight


@pytest.mark.slow
@pytest.mark.parametrize("truth", [{"truth": TRUTH}, {}])
def test_check_warns_of_a_case_that_only_the_checks_can_mark(cli, work, any_backend, truth):
    given = {"input": "Square it", "reference": {"files": {"f.py": SQUARE}}} | truth
    plant(work / "a", FILES | {"cases/1.json": json.dumps(given)})
    assert ("NO_TRUTH" in cli("check", "a").stderr) == (not truth)


def test_a_score_names_the_options_that_overrode_the_agents_own(trial, work, monkeypatch):
    assert trial("--no-plain", "--max-usd", "3").data["scores"][0]["overrides"] == []
    monkeypatch.setenv("SEATRIAL_MAX_TURNS", "7")
    trial("--no-plain", "--deny", "Read(a b)", "--mode", "dontAsk")
    assert evidence(work)["scores"][0]["overrides"] == [
        "--max-turns 7",
        "--mode dontAsk",
        "--deny 'Read(a b)'",
    ]


def test_a_trial_without_the_plain_harness_keeps_its_earlier_score(trial, work):
    trial()
    trial("--no-plain", "--note", "again")
    scores = evidence(work)["scores"]
    assert [(s["arm"], s.get("note")) for s in scores] == [("agent", "again"), ("plain", None)]


def test_a_chosen_case_of_an_agent_without_any(trial, work):
    for file in (work / "a/cases").iterdir():
        file.unlink()
    assert trial("--case", "x").error["message"].endswith("has no cases")


@pytest.mark.slow
@pytest.mark.parametrize(("option", "name"), [("--report", "t.html"), ("--junit", "t.xml")])
def test_a_file_that_cannot_be_written_costs_no_second_trial(trial, server, work, option, name):
    def obstructing(request):
        (work / name).mkdir(exist_ok=True)
        return careless(request)

    server.plays(obstructing)
    assert trial(option, name, "--no-record").error
    paid = len(server.requests)
    assert counts(trial(option, f"other-{name}").data["scores"][0]) == [1, 1, 1]
    assert len(server.requests) == paid and (work / f"other-{name}").is_file()
