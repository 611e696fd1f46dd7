import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest
from support.agent_folders import SUPPORT, altered
from support.batches import PRICE, emails, rows_in, sort_email, task_of, warnings
from support.files import plant, snapshot
from support.scripted_model import error

from seatrial.batch.errors import ERRORS_IN_A_ROW


@pytest.fixture
def batch(cli, server, work):
    plant(work / "support", SUPPORT)
    server.plays(sort_email)

    def run(inputs=None, *options):
        if inputs is not None:
            (work / "in.csv").write_text(inputs)
        return cli("batch", "support", "in.csv", "--output", "out.jsonl", *server.options, *options)

    return run


def test_each_input_gets_a_row_and_a_rerun_pays_for_nothing(batch, server, work):
    data = batch(emails(1, 2), *PRICE).data
    assert rows_in(work / "out.jsonl")[0] | {"run_id": ""} == {
        "id": "e1",
        "task": "Refund A-1 please",
        "exit": "completed",
        "verdict": "verified",
        "output": {"label": "billing", "order": "A-1"},
        "cost": 0.01,
        "run_id": "",
        "reason": None,
        "files": [],
        "deleted": [],
    }
    assert (data["rows"]["verified"], data["cost"]["usd"]) == (2, 0.02)
    written = (work / "out.jsonl").read_bytes()
    assert batch().data == data
    assert (len(server.requests), (work / "out.jsonl").read_bytes()) == (2, written)


def test_a_field_that_no_check_judges_is_named_once(batch):
    assert batch(emails(1, 2, 3)).stderr.count("no check can judge `label`") == 1


def test_bad_rows_get_rows_of_their_own_and_stop_nothing(batch, work):
    inputs = emails(1) + "e1,Again A-9\ne2,\ne3,a,b\ne4,No order here\n,Refund A-5\n"
    failure = batch(inputs).error
    assert (failure["code"], failure["exit_code"]) == ("ROWS_FAILED", 6)
    rows = rows_in(work / "out.jsonl")
    assert [(row["id"], row["verdict"]) for row in rows] == [
        ("e1", "verified"),
        ("e1", "invalid"),
        ("e2", "invalid"),
        ("row-4", "invalid"),
        ("e4", "refused"),
        ("row-6", "verified"),
    ]
    assert rows[1]["reason"] == "row 2 has the same id as row 1"
    assert rows[4]["output"] is None and "invented" in rows[4]["reason"]


@pytest.mark.slow
def test_only_refused_inputs_get_new_runs_when_asked(batch, server):
    batch(emails(1) + "e2,No order here\n")
    server.plays({"label": "bug", "order": None})
    assert (batch().status, server.requests) == (6, [])
    assert batch(None, "--retry-failed").data["rows"]["verified"] == 2
    assert list(map(task_of, server.requests)) == ["No order here"]


@pytest.mark.parametrize(
    ("reply", "code"), [(error(401), "PROVIDER_REFUSED"), (error(503), "NETWORK_ERROR")]
)
@pytest.mark.slow
def test_a_fault_common_to_all_stops_the_batch_early(batch, server, work, reply, code):
    server.plays(reply)
    assert batch(emails(*range(12))).error["code"] == code
    assert len(rows_in(work / "out.jsonl")) == ERRORS_IN_A_ROW
    server.plays(sort_email)
    assert batch().data["rows"]["verified"] == len(rows_in(work / "out.jsonl")) == 12


@pytest.mark.slow
def test_inputs_that_always_meet_an_error_never_block_the_rest(batch, server):
    poison = [f"A-{n} " for n in range(ERRORS_IN_A_ROW)]
    server.plays(lambda r: error(400) if any(p in task_of(r) for p in poison) else sort_email(r))
    batch(emails(*range(8)))
    assert batch().error["batch"]["rows"]["verified"] == 3


@pytest.mark.slow
def test_one_error_stops_nothing_and_a_rerun_replaces_its_row(batch, server, work):
    server.plays(error(400), sort_email)
    failure = batch(emails(1, 2)).error
    assert (failure["code"], failure["exit_code"]) == ("ROWS_IN_ERROR", 8)
    failed = rows_in(work / "out.jsonl")[0]
    assert batch().status == 0
    rows = rows_in(work / "out.jsonl")
    assert [row["id"] for row in rows] == ["e2", "e1"]
    assert (failed["verdict"], rows[1]["run_id"]) == ("error", failed["run_id"])


@pytest.mark.slow
def test_a_run_that_was_resumed_past_its_limit_gets_a_new_row(batch, cli, server, work):
    server.plays("not JSON", sort_email)
    assert batch(emails(1, 2), "--max-turns", "1", *PRICE).status == 6
    assert cli("runs", "list").data == []
    stopped = rows_in(work / "out.jsonl")[0]
    assert cli("runs", "resume", stopped["run_id"], "--max-turns", "2").status == 0
    assert batch().data["cost"]["usd"] == 0.03
    assert [row["id"] for row in rows_in(work / "out.jsonl")] == ["e2", "e1"]


def test_an_account_without_credit_stops_the_batch_at_once(batch, server):
    server.plays(sort_email, error(429, code="insufficient_quota"))
    assert (batch(emails(1, 2, 3)).error["code"], len(server.requests)) == ("QUOTA_EXCEEDED", 2)


@pytest.mark.slow
def test_a_short_outage_fails_no_row(batch, server):
    server.plays(sort_email, *[error(503)] * 6, sort_email)
    outcome = batch(emails(1, 2, 3))
    assert (outcome.data["rows"]["verified"], "PROVIDER_DOWN" in warnings(outcome)) == (3, True)


def test_an_unknown_model_starts_no_run(batch, server, work):
    assert batch(emails(1), "--model", "other").error["code"] == "MODEL_NOT_FOUND"
    assert server.requests == rows_in(work / "out.jsonl") == []


@pytest.mark.slow
def test_the_cap_holds_across_reruns_and_held_runs_go_on_from_their_journals(batch, server, work):
    server.plays(lambda r: sort_email(r) if len(r["messages"]) > 2 else "not JSON")
    for _ in range(2):
        failure = batch(emails(1, 2, 3), *PRICE, "--max-usd", "0.025").error
        assert (failure["code"], failure["batch"]["cost"]["usd"]) == ("COST_LIMIT", 0.03)
        assert (len(server.requests), len(rows_in(work / "out.jsonl"))) == (3, 1)
    assert batch(None, *PRICE).data["cost"]["usd"] == 0.06
    assert len(server.requests) == 6


@pytest.mark.slow
def test_the_cap_is_overshot_only_by_the_calls_in_flight(batch, server):
    assert batch(emails(*range(40)), *PRICE, "--max-usd", "0.095", "--jobs", "4").status == 7
    assert 10 <= len(server.requests) <= 13


def test_a_home_that_nobody_has_is_no_bug(batch):
    assert batch(emails(1), "--output", "~no-such-user/o.csv").error["code"] == "INVALID_ARGUMENT"


def test_rate_limits_fail_no_row(batch, server):
    server.plays(*[error(429)] * 7, sort_email)
    outcome = batch(emails(1, 2))
    assert (outcome.data["rows"]["verified"], warnings(outcome)) == (2, ["THROTTLED"])


@pytest.mark.slow
def test_changed_and_added_inputs_are_run_and_nothing_else(batch, server, work):
    batch(emails(1, 2, 3))
    server.plays(sort_email)
    outcome = batch(emails(4, 1) + "e2,Now it is A-7\n")
    assert warnings(outcome) == ["INPUT_CHANGED", "INPUT_GONE"]
    orders = {row["id"]: row["output"]["order"] for row in rows_in(work / "out.jsonl")}
    assert (orders, len(server.requests)) == ({"e1": "A-1", "e4": "A-4", "e2": "A-7"}, 2)


@pytest.mark.slow
def test_rows_without_ids_are_known_by_their_content(batch, server, work):
    batch("task\nA-1\nA-2\nA-1\n")
    batch("task\nA-0\nA-1\nA-2\nA-1\n")
    orders = {row["id"]: row["output"]["order"] for row in rows_in(work / "out.jsonl")}
    assert (orders, len(server.requests)) == ({"1": "A-0", "2": "A-1", "3": "A-2", "4": "A-1"}, 4)


@pytest.mark.slow
def test_an_edited_agent_is_told_of_and_another_one_is_refused(batch, work):
    batch(emails(1))
    plant(work / "support", altered("Copy", "Quote", "instructions.md"))
    assert warnings(batch()) == ["AGENT_CHANGED"]
    plant(work / "support", altered('"support"', '"other"'))
    assert "the agent `support`" in batch().error["message"]


@pytest.mark.slow
def test_other_inputs_are_refused_and_nothing_is_lost(batch, work):
    batch(emails(1, 2))
    written = (work / "out.jsonl").read_bytes()
    assert batch(emails(3, 4)).error["code"] == "CONFLICT"
    assert batch(emails(1, 2)).status == 0
    assert (work / "out.jsonl").read_bytes() == written


@pytest.mark.slow
def test_a_batch_that_only_met_errors_may_be_given_other_inputs(batch, server):
    server.plays(error(401), error(401), sort_email)
    assert (batch(emails(1, 2)).status, batch(emails(3, 4)).status) == (8, 0)


def test_several_columns_must_be_chosen_from(batch, server):
    inputs = "Ticket,Subject,Body\n7,Refund,My order is A-1\n"
    assert batch(inputs).error["hint"].endswith("--input-column body --dry-run")
    columns = ("--input-column", "Subject", "--input-column", "body", "--id-column", "ticket")
    assert batch(None, *columns).status == 0
    assert task_of(server.requests[0]) == "Subject: Refund\nBody: My order is A-1"


def test_a_dry_run_writes_nothing_and_counts_what_is_left(batch, server, work):
    batch(emails(1))
    (work / "in.csv").write_text(emails(1, 2) + "e3,\n")
    before = snapshot(work)
    assert batch(None, "--dry-run").data["actions"] == [
        "run the agent on 1 input, on scripted",
        "start with `e2`: Refund A-2 please",
        "mark 1 input as invalid",
        "write 2 rows to out.jsonl",
    ]
    assert (snapshot(work), len(server.requests)) == (before, 1)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_after_a_signal_only_the_calls_in_flight_are_repeated(batch, server, work, number):
    arrived, over = threading.Semaphore(0), threading.Event()

    def play(request):
        if len(request["messages"]) == 2:
            return "not JSON"
        if not over.is_set() and int(task_of(request).split()[1][2:]) >= 5:
            arrived.release()
            over.wait(60)
        return sort_email(request)

    server.plays(play)
    (work / "in.csv").write_text(emails(*range(12)))
    words = ("batch", "support", "in.csv", "--output", "out.jsonl", "--jobs", "3", *server.options)
    command = [sys.executable, "-m", "seatrial", *words, *PRICE]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert all(arrived.acquire(timeout=60) for _ in range(3))
            assert "another process" in batch().error["message"]
        finally:
            os.kill(process.pid, number)
            said = process.communicate(timeout=60)[1]
            over.set()
    if number == signal.SIGINT:
        failure = json.loads(said.splitlines()[-1])["error"]
        assert (process.returncode, failure["batch"]["rows"]["verified"]) == (130, 5)
    assert batch(None, *PRICE).data["cost"]["usd"] == 0.24
    ids = Counter(row["id"] for row in rows_in(work / "out.jsonl"))
    assert (ids, len(server.requests)) == ({f"e{n}": 1 for n in range(12)}, 24 + 3)
