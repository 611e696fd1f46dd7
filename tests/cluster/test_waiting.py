"""Runs that wait for a person or a timer, and `runs resume` on a cluster."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from support.files import plant
from support.scripted_model import Reply, call, write
from support.waiting import until
from support.workflows import FINAL, flow, on

pytestmark = pytest.mark.slow

ASKING = {
    "asking/agent.toml": """format = 1
name = "asking"
purpose = "Ask, then write"
tools = ["AskUserQuestion", "Write", "WebFetch"]

[[checks]]
kind = "file_exists"
path = "a.txt"
""",
    "asking/instructions.md": "Ask first.",
}


def by_turn(*replies):
    return lambda request: replies[sum(m["role"] == "assistant" for m in request["messages"])]


def test_a_waiting_run_holds_nothing_and_its_row_follows_the_answer(fleet, any_backend):
    plant(fleet.work, ASKING)
    fleet.inputs(["one", "two", "three"])
    question = call("AskUserQuestion", question="Which colour?")
    fleet.model.plays(by_turn(question, write("a.txt", "1"), Reply("Done.")))
    first = fleet.worker("first", "--concurrency", 1)
    options = ("--jobs", 1, "--on-ask", "wait", "--ask", "Edit(a.txt)", "--max-turns", 2)
    assert fleet.batch(*options, agent="asking").error["batch"]["rows"]["waiting"] == 3
    run_id = next(row["run_id"] for row in fleet.rows if row["id"] == "i1")
    assert first.send(signal.SIGTERM).wait() == 0
    fleet.worker("second")

    def resume(*more):
        return fleet.start("runs", "resume", run_id, *more)

    assert "`--model` would have no effect" in resume("--model", "other").error["message"]
    assert resume("--answer", "x", "--subject", "zz").error["code"] == "CONFLICT"
    assert "on a worker" in resume("--answer", "red", "--dry-run").data["actions"][0]
    asked = resume("--answer", "green", "--temporal", fleet.address).error
    assert fleet.model.results == ["The user answers: green"]
    assert asked["hint"].endswith(f"--approve --temporal {fleet.address}")
    assert fleet.start(*shlex.split(asked["hint"])[1:]).error["code"] == "MAX_TURNS"
    assert resume("--max-turns", 5).data["verified"]
    assert fleet.batch(*options, agent="asking").error["batch"]["rows"]["waiting"] == 2
    assert {r["id"]: r["verdict"] for r in fleet.rows} == {
        "i0": "waiting",
        "i1": "verified",
        "i2": "waiting",
    }
    assert (fleet.work / "out.jsonl.files/i1/a.txt").read_text() == "1"
    assert len(fleet.model.requests) == 5


def test_a_plan_is_approved_on_another_worker(fleet, any_backend):
    plant(fleet.work, ASKING)
    fleet.inputs(["one"])
    fleet.model.plays("I will write a.txt.", write("a.txt", "1"), "Done.")
    first = fleet.worker("first")
    assert fleet.batch("--mode", "plan", agent="asking").error["code"] == "WAITING"
    assert first.send(signal.SIGTERM).wait() == 0
    for folder in fleet.top.glob("first-*"):
        shutil.rmtree(folder)
    fleet.worker("second")
    assert fleet.start("runs", "resume", fleet.rows[0]["run_id"], "--approve").data["verified"]


def test_an_approval_opens_no_host_that_the_worker_has_not(fleet, any_backend):
    plant(fleet.work, ASKING)
    fleet.inputs(["one"])
    fetch = call("WebFetch", url=f"{fleet.model.url}/page")
    fleet.model.plays(by_turn(fetch, write("a.txt", "1"), Reply("Done.")))
    fleet.worker("w")
    assert fleet.batch("--on-ask", "wait", agent="asking").error["code"] == "WAITING"
    resume = ("runs", "resume", fleet.rows[0]["run_id"])
    refused = fleet.start(*resume, "--approve").error
    assert f"--allow-host 127.0.0.1:{fleet.model.port}" in refused["message"]
    assert not any("page" in path for path, _ in fleet.model.gets)
    assert fleet.start(*resume, "--reject").data["verified"]


def test_a_workflow_takes_an_event_after_it_was_handed_on(fleet, any_backend):
    shutil.copytree(Path(__file__).parents[2] / "examples/refunds", fleet.work / "refunds")
    claims = ({"order": f"A-{usd}", "amount": usd, "message": "broken"} for usd in (20, 500))
    fleet.inputs(map(json.dumps, claims))
    fleet.model.plays({"result": "damaged"})
    worker = fleet.worker("w", "--slice", "0.001s")
    assert fleet.batch(agent="refunds").error["batch"]["rows"]["waiting"] == 1
    assert worker.said("RUN_HANDED_ON")
    resume = ("runs", "resume", next(r["run_id"] for r in fleet.rows if r["id"] == "i1"))
    assert "does not take" in fleet.start(*resume, "--event", "NONSENSE").error["message"]
    assert fleet.start(*resume, "--event", "APPROVE").data["output"]["outcome"] == "paid"
    assert fleet.batch(agent="refunds").data["rows"]["verified"] == 2
    assert len(fleet.model.requests) == 2


def test_a_parked_timer_fires_with_no_client_unless_its_run_was_cancelled(fleet):
    resting = on(GO="gone") | {"after": {"15000": {"target": "late"}}}
    states = {"resting": resting, "gone": FINAL, "late": FINAL | {"output": {"late": True}}}
    manifest = 'format = 1\nname = "timer"\npurpose = "Wait"\n'
    document = flow(states, actors={})
    plant(fleet.work, {"t/agent.toml": manifest, "t/workflow.json": json.dumps(document)})
    fleet.inputs(["{}", "{}"])
    fleet.worker("w")
    assert fleet.batch(agent="t").error["code"] == "WAITING"
    assert fleet.start("runs", "cancel", fleet.rows[0]["run_id"]).data["cancelled"]
    busy = "SELECT 1 FROM seatrial.inputs WHERE due IS NOT NULL OR state = 'running'"
    until(lambda: not fleet.sql(busy), "the timers")
    exits = fleet.sql("SELECT exit FROM seatrial.runs ORDER BY exit")
    assert exits == [("aborted",), ("completed",)]
    assert fleet.batch(agent="t").error["code"] == "ROWS_FAILED"
    outputs = {row["exit"]: row["output"] for row in fleet.rows}
    assert outputs == {"aborted": None, "completed": {"late": True}}


def test_a_cancelled_run_stays_cancelled(fleet):
    fleet.worker("w")
    fleet.inputs(1)
    fleet.model.holding.add("w")
    client = fleet.batch()
    until(lambda: fleet.model.held, "the call")
    [(run_id,)] = fleet.sql("SELECT id FROM seatrial.runs")
    assert fleet.start("runs", "resume", run_id, "--max-turns", 9).error["code"] == "CONFLICT"
    assert fleet.start("runs", "cancel", run_id).data["cancelled"]
    assert client.error["code"] == fleet.batch().error["code"] == "ROWS_FAILED"
    assert ([row["exit"] for row in fleet.rows], len(fleet.model.calls)) == (["aborted"], 1)
