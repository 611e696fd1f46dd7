"""A cluster's batch when it is stopped, moved or pruned."""

import signal

import pytest
from support.cluster_workers import CALL_USD, TURNS
from support.waiting import until

pytestmark = pytest.mark.slow


def left_running(fleet, inputs):
    fleet.inputs(inputs)
    fleet.batch().until_said("NO_WORKER").send(signal.SIGINT).wait()


def test_a_terminal_without_the_variable_does_not_pay_again(fleet):
    left_running(fleet, 2)
    here = ("batch", "agent", "in.jsonl", "--output", "out.jsonl", *fleet.model.options)
    assert "on a cluster" in fleet.start(*here, SEATRIAL_TEMPORAL="").error["message"]
    assert not fleet.model.calls


def test_a_batch_stops_even_if_its_agent_and_inputs_are_gone(fleet):
    left_running(fleet, 2)
    (fleet.work / "in.jsonl").unlink()
    (fleet.work / "agent/agent.toml").unlink()
    fleet.batch("--stop").until_said("BATCH_STOPPED").wait()
    assert fleet.sql("SELECT stopped FROM seatrial.batches") == [(True,)]


def test_a_client_tells_of_workers_that_use_another_database(fleet, postgres):
    postgres.sql(f"CREATE DATABASE d{fleet.queue}")
    fleet.worker("w", SEATRIAL_DATABASE_URL=postgres.url(f"d{fleet.queue}"))
    fleet.inputs(1)
    client = fleet.batch()
    until(lambda: "same database" in "".join(client.said("NO_WORKER")), "the warning")


def test_prune_takes_only_what_no_row_and_no_run_needs(fleet):
    def pruned():
        fleet.sql("UPDATE seatrial.contents SET used = used - interval '2 days'")
        fleet.sql("UPDATE seatrial.batches SET opened = opened - interval '31 days'")
        deleted = fleet.start("runs", "prune", "--keep", 0, "--yes").data["deleted"]
        tables = ("batches", "inputs", "spending", "contents")
        return len(deleted), [t for t in tables if fleet.sql(f"SELECT 1 FROM seatrial.{t}")]

    left_running(fleet, 2)
    fleet.worker("w")
    done = "SELECT count(*) FROM seatrial.inputs WHERE state = 'settled'"
    until(lambda: fleet.sql(done) == [(2,)], "the runs")
    assert pruned() == (0, ["batches", "inputs", "spending", "contents"])
    assert fleet.batch().data["rows"]["verified"] == 2
    assert pruned() == (2, [])
    fleet.inputs(3)
    assert fleet.batch().data["cost"]["usd"] == round(3 * TURNS * CALL_USD, 8)
    assert len(fleet.model.calls) == 3 * TURNS


def test_the_cap_counts_what_was_spent_elsewhere_and_nothing_twice(database):
    from seatrial.cluster.batches import Batches

    def spent_before(known):
        batches.open("b", {}, "q", jobs=1, cap=None, spent=known, stopped=False)
        return batches.standing("b").spent_before

    batches = Batches(database)
    assert spent_before(1) == 1
    database.query("INSERT INTO seatrial.spending VALUES ('b', 0, 2)")
    assert [spent_before(known) for known in (1, 3, 7)] == [1, 1, 5]
    database.query("DELETE FROM seatrial.batches")
    assert spent_before(7) == 5
