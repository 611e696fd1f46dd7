"""The example, through the command line."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from support.workflows import FINAL, fields, flow, on, saved, to

from seatrial.store.runs import all_runs, find_run

REFUNDS = Path(__file__).parents[2] / "examples" / "refunds"
pytestmark = [pytest.mark.usefixtures("any_backend"), pytest.mark.slow]


def claim(amount):
    return json.dumps({"order": "A-1", "amount": amount, "message": "It came broken."})


@pytest.fixture
def parked(cli, server):
    server.plays({"result": "damaged"})
    return cli("run", str(REFUNDS), claim(250), *server.options).error


def test_a_large_refund_waits_and_is_paid_once_approved(cli, server, work, parked):
    assert (parked["exit_code"], parked["exit"], parked["state"]) == (9, "waiting", "review")
    assert parked["waiting"]["label"] == "Refund 250 for order A-1 (damaged)?"
    assert parked["waiting"]["events"] == ["APPROVE", "REJECT"]
    assert list(work.iterdir()) == []
    assert cli("runs", "prune", "--keep", "0", "--yes").data["spared"] == [parked["run_id"]]
    hint = shlex.split(parked["hint"])
    data = cli(*hint[hint.index("runs") :]).data
    assert (data["state"], data["verified"], data["unchecked"]) == ("paid", True, ["reason"])
    assert (data["turns"], len(server.requests), data["changed"]) == (1, 1, ["payments/A-1.json"])
    assert json.loads((work / "payments/A-1.json").read_text())["amount"] == 250
    assert cli(*hint[hint.index("runs") :]).error["code"] == "CONFLICT"
    assert [run["exit"] for run in cli("runs", "list").data] == ["completed"]
    assert cli("runs", "replay", data["run_id"]).data["exit"] == "completed"
    assert cli("runs", "undo", data["run_id"]).data["changed"] == ["payments/A-1.json"]
    assert list(work.iterdir()) == []


def test_what_the_wait_does_not_take_changes_nothing(cli, parked):
    run_id = parked["run_id"]
    before = find_run(run_id).journal.read_bytes()
    for words, said in [
        (["resume", "--event", "PAY"], "it takes `APPROVE`"),
        (["resume", "--event", "REJECT"], "payload"),
        (["resume", "--event", "xstate.after"], "only the engine"),
        (["resume", "--event", "{oops"], "not JSON"),
        (["resume", "--answer", "yes"], "does not take"),
        (["resume", "--approve"], "--event"),
        (["fork"], "cannot be forked"),
        (["apply"], "not finished"),
    ]:
        error = cli("runs", words[0], run_id, *words[1:]).error
        assert error["exit_code"] == 2 and said in error["message"]
    assert find_run(run_id).journal.read_bytes() == before
    data = cli("runs", "resume", run_id, "--event", '{"type": "REJECT", "reason": "used"}').data
    assert data["output"] == {"outcome": "declined", "reason": "used"}


def test_an_approval_that_comes_after_the_deadline_pays_nothing(cli, work, parked):
    journal = find_run(parked["run_id"]).journal
    events = [json.loads(line) for line in journal.read_text().splitlines()]
    aged = (e | {"time": e["time"] - 4 * 86_400} if "time" in e else e for e in events)
    journal.write_text("".join(json.dumps(event) + "\n" for event in aged))
    error = cli("runs", "resume", parked["run_id"], "--event", "APPROVE").error
    assert error["code"] == "CONFLICT" and "`expired`" in error["message"]
    assert cli("runs", "show", parked["run_id"]).data["result"]["output"]["outcome"] == "expired"
    assert list(work.iterdir()) == []


def test_a_waiting_run_can_be_cancelled(cli, parked):
    assert cli("runs", "cancel", parked["run_id"]).data["exit"] == "aborted"
    assert cli("runs", "replay", parked["run_id"]).data["exit"] == "aborted"


def test_a_small_refund_is_paid_at_once_and_only_once_and_rules_bind(cli, server):
    def run(*more):
        words = ("workflow", "run", str(REFUNDS), *server.options, *more)
        return cli(*words, stdin=claim(100).encode())

    server.plays({"result": "damaged"})
    denied = run("--deny", "pay").error
    assert (denied["exit_code"], denied["state"], denied["cause"]) == (6, "failed", "DENIED")
    assert cli("runs", "replay", denied["run_id"]).data["exit"] == "workflow_failed"
    assert run().data["output"]["outcome"] == "paid"
    assert "refunded already" in run().error["message"]


def test_a_threshold_that_breaks_the_property_keeps_it_from_starting(cli, server, work):
    file = shutil.copytree(REFUNDS, work / "refunds") / "workflow.json"
    file.write_text(file.read_text().replace('"<=", "value": 100', '"<=", "value": 500'))
    error = cli("run", "refunds", claim(250), *server.options).error
    assert (error["exit_code"], error["findings"][0]["code"]) == (6, "property-broken")
    assert server.requests == all_runs() == []


def test_a_dry_run_shows_the_first_request(cli, server):
    data = cli("run", str(REFUNDS), claim(250), "--dry-run", *server.options).data
    assert data["request"]["body"]["messages"][-1]["content"] == "It came broken."
    assert server.requests == all_runs() == []
    assert cli("run", str(REFUNDS), claim(-1)).error["exit_code"] == 2


@pytest.mark.parametrize("verdict", ["--approve", "--reject"])
def test_a_script_that_a_rule_asks_about_waits(cli, server, verdict):
    rules = ("--ask", "pay", "--on-ask", "wait", *server.plays({"result": "damaged"}).options)
    waiting = cli("run", str(REFUNDS), claim(5), *rules).error
    assert (waiting["exit_code"], waiting["question"]["input"]["amount"]) == (9, 5)
    assert cli("runs", "resume", waiting["run_id"]).error["exit_code"] == 9
    ended = cli("runs", "resume", waiting["run_id"], verdict)
    if verdict == "--approve":
        assert (ended.data["state"], ended.data["output"]["outcome"]) == ("paid", "paid")
    else:
        assert (ended.error["state"], ended.error["cause"]) == ("failed", "DENIED")


def test_a_claim_that_cannot_be_put_to_the_model_still_gets_an_outcome(cli, server):
    words = ("run", str(REFUNDS), claim(5).replace("It came broken.", ""), *server.options)
    assert cli(*words).error["waiting"]["label"] == "Refund 5 for order A-1 (unclear)?"
    assert "exactly one of" in cli(*words, "--dry-run").error["message"]
    assert server.requests == []


@pytest.mark.parametrize(("target", "code"), [("second", "CONFLICT"), ("first", None)])
def test_a_hint_answers_no_other_question_than_its_own(cli, work, target, code):
    first = on(YES="end") | {"after": {"P1D": to(target, reenter=True)}}
    file = saved(work, flow({target: on(YES="end"), "first": first, "end": FINAL}, initial="first"))
    parked = cli("workflow", "run", file).error
    journal = find_run(parked["run_id"]).journal
    started, *rest = map(json.loads, journal.read_text().splitlines())
    started["workflow"]["time"] -= 100_000
    journal.write_text("".join(json.dumps(event) + "\n" for event in (started, *rest)))
    hint = shlex.split(parked["hint"])
    resumed = cli(*hint[hint.index("runs") :])
    assert resumed.error["code"] == code if code else resumed.data["state"] == "end"


@pytest.mark.parametrize("type", ["-x", "{x", "GO"])
def test_the_hint_of_a_wait_runs(cli, work, type):
    payload = fields(n={"type": "integer", "minimum": 1}, kind={"const": "x"})
    more = {"schemas": {"events": {"GO": payload}}}
    file = saved(work, flow({"rest": on(**{type: "end"}), "end": FINAL}, **more))
    hint = shlex.split(cli("workflow", "run", file).error["hint"])
    assert cli(*hint[hint.index("runs") :]).data["state"] == "end"
